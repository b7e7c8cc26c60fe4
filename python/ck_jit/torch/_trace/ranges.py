"""From one launch's problem to that of all launches with its compiled-in sizes."""

from ck_jit._launch import Fields

_ANY = "1.."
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
