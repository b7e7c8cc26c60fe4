"""From one launch's problem on the CPU to those of all launches like it."""

from collections.abc import Iterator

from ck_jit._launch import Fields

_ANY, _HALVES = "1..", ("f16", "bf16")
# For each operand of a product, its rows and columns and its place in the layout.
_MATRICES = {"a": ("mk", 0), "b": ("kn", 1), "d": ("mn", 2)}


def _of_product(fields: Fields) -> Fields:
    layout = str(fields["layout"])
    usual = "k" if fields.get("grouping") == "k" else "m" if layout[2] == "r" else "n"
    fixed = str(fields.get("fixed", "mnk".replace(usual, "")))
    wide = {name: x for name, x in fields.items() if "stride_" not in name and name != "ldc"}
    for letter, (axes, place) in _MATRICES.items():
        if axes[layout[place] == "r"] not in fixed:
            wide.pop(f"ld{letter}", None)
    return wide | {size: _ANY for size in "mnk" if size not in fixed}


def widened(fields: Fields) -> Fields:
    op = str(fields.get("op", "gemm"))
    if op == "gemm":
        return _of_product(fields)
    if op.startswith("attention"):
        return fields | {"batch": 1} | {x: _ANY for x in ("q_len", "kv_len") if x in fields}
    if op.startswith("conv"):
        return fields  # a row stands for all sizes
    has_dynamic_rows = op == "group_norm" or isinstance(fields.get("n"), str)
    return fields | {"m": _ANY} | ({"n": _ANY} if has_dynamic_rows else {})


def on_any_device(fields: Fields, under_autocast: bool) -> Iterator[Fields]:
    """The trace runs on the CPU, where PyTorch asks for some row operations in other forms."""
    yield fields
    op = str(fields.get("op", ""))
    if op != "softmax" and not op.endswith("_norm"):
        return
    # A GPU's autocast widens their inputs, and its group norm has channels first.
    forms = [{name: x for name, x in fields.items() if name != "channels_last"}]
    if under_autocast:
        forms += [{name: "f32" if x in _HALVES else x for name, x in forms[0].items()}]
    yield from forms
    # Only there does softmax read f16 and write f32.
    if op == "softmax" and (under_autocast or fields["dtype"] == "f32"):
        yield fields | {"dtype": "f16", "y_dtype": "f32"}
