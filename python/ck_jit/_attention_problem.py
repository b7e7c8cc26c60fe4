"""From the shapes and strides of attention's tensors to its problem."""

from typing import NamedTuple

from ck_jit import _expression
from ck_jit._errors import ArgumentError
from ck_jit._expression import Expression, operand_label
from ck_jit._launch import Description, Fields, OperandStrides, Specs, size_field
from ck_jit._placement import StrideError
from ck_jit._spec import Shape, Spec

_AXES = ("batch", "head", "token", "column")
_BROADCAST = -1


class Settings(NamedTuple):
    """The problem's fields that no tensor tells."""

    causal: bool = False
    top_left: bool = False
    window_left: int = -1
    window_right: int = -1
    score: str = ""
    mask: str = ""
    dropout: float = 0.0
    batch_invariant: bool = False
    flush_denormals: bool = False


def has_heads_inside(shape: Shape, strides: Shape) -> bool:
    """Whether a token's heads lie together. A result then lies likewise."""
    return min(shape[1:3]) > 1 and 0 < strides[1] < strides[2] and strides[3] != 0


class _Builder:
    def __init__(self, op: str, specs: Specs, first: str) -> None:
        self.specs, self.first = specs, self.of_rank(specs, first, 4)
        self.fields: Fields = {"op": op, "dtype": self.first.dtype}
        self.constants: dict[str, int] = {}
        self.outputs: dict[str, Spec] = {}
        self.rows = self.first.shape[:3]

    @staticmethod
    def of_rank(specs: Specs, name: str, rank: int) -> Spec:
        if len(specs[name].shape) != rank:
            shape = specs[name].shape
            raise ArgumentError(f"{name} has the shape {shape}, but must have {rank} axes")
        return specs[name]

    def check(self, name: str, spec: Spec, dtype: str, shape: Shape) -> None:
        if spec.shape != shape:
            raise ArgumentError(f"{name} has the shape {spec.shape}, but must have {shape}")
        if spec.dtype != dtype:
            raise ArgumentError(f"{name} has the type {spec.dtype}, but must have {dtype}")

    def place(self, name: str, spec: Spec) -> None:
        if 0 in spec.shape:
            return
        steps = [
            step if size > 1 else 0 for size, step in zip(spec.shape, spec.strides, strict=True)
        ]
        if len(steps) == 3 or spec.shape[3] == 1:
            steps[3:] = [1]
        if min(steps) < 0 or steps[3] == 0:
            raise StrideError(name, spec, "none may be negative, and the last must not be 0")
        self.constants |= {f"{name}_{x}_stride": y for x, y in zip(_AXES, steps, strict=True)}

    def add_input(self, name: str, dtype: str, shape: Shape) -> None:
        if name in self.specs:
            self.check(name, self.specs[name], dtype, shape)
            self.place(name, self.specs[name])

    def add_output(self, name: str, dtype: str, shape: Shape, like: Spec | None = None) -> None:
        new = Spec.packed(dtype, shape, self.first.device)
        if like is not None and has_heads_inside(like.shape, like.strides):
            swap = (0, 2, 1, 3)
            new = Spec.packed(dtype, new.permuted(swap).shape, new.device).permuted(swap)
        spec = self.outputs[name] = self.specs.get(name, new)
        self.check(name, spec, dtype, shape)
        self.place(name, spec)

    def add_vector(self, name: str, dtype: str, length: int) -> None:
        if (spec := self.specs.get(name)) is not None:
            self.check(name, spec, dtype, (length,))
            if not spec.is_packed():
                raise StrideError(name, spec, "it may have no gaps")


class _Attention(_Builder):
    def __init__(self, op: str, specs: Specs, settings: Settings) -> None:
        super().__init__(op, specs, "q")
        self.settings, self.is_packed = settings, "q_offsets" in specs
        self.batch, self.heads, self.q_len, self.head_dim = self.first.shape
        if self.is_packed:
            self.batch = max(self.of_rank(specs, "q_offsets", 1).shape[0] - 1, 0)
        self.add_input(
            "q", self.first.dtype, (1 if self.is_packed else self.batch, *self.first.shape[1:])
        )
        for name in ("q_offsets", "kv_offsets"):
            self.add_vector(name, "i32", self.batch + 1)
        self.add_vector("kv_lens", "i32", self.batch)
        self.add_vector("sinks", "f32", self.heads)
        self.add_vector("device_seed", "i32", 2)

        is_split = "page_table" in specs and len(specs["k"].shape) == 5
        self.kv_len, self.v_head_dim = self.add_split_cache() if is_split else self.add_keys()
        if "page_table" in specs:
            self.add_page_table()
        self.out_shape = (*self.rows, self.v_head_dim)
        self.fields |= {
            x: y for x, y in settings._asdict().items() if y != Settings._field_defaults[x]
        }
        self.fields |= {
            "batch": self.batch,
            "heads": self.heads,
            "kv_heads": specs["k"].shape[1],
            "q_len": size_field(self.q_len, True),
            "kv_len": self.kv_len,
            "head_dim": self.head_dim,
            "v_head_dim": self.v_head_dim,
            "packed": self.is_packed or None,
            "kv_dtype": specs["k"].dtype if specs["k"].dtype != self.first.dtype else None,
        }
        for name, size in (("k", specs["k"].shape[1]), ("v", self.v_head_dim)):
            if size == 0:
                raise ArgumentError(f"{name} has the shape {specs[name].shape}, with no head")

    def add_keys(self) -> tuple[int, int]:
        k, v = (self.of_rank(self.specs, name, 4) for name in "kv")
        count = 1 if "kv_offsets" in self.specs else self.batch
        rows = (k.shape[0] if "page_table" in self.specs else count, *k.shape[1:3])
        self.add_input("k", k.dtype, (*rows, self.head_dim))
        self.add_input("v", k.dtype, (*rows, v.shape[3]))
        return k.shape[2], v.shape[3]

    def add_split_cache(self) -> tuple[int, int]:
        k, v = self.specs["k"], self.of_rank(self.specs, "v", 4)
        pages, heads, _, page, _ = k.shape
        chunk = {"f32": 4, "f16": 8, "bf16": 8}.get(k.dtype, 16)
        self.check("k", k, k.dtype, (pages, heads, self.head_dim // chunk, page, chunk))
        self.check("v", v, k.dtype, (pages, heads, v.shape[2], page))
        if k.shape[2] > 1 and k.strides[2] <= 0:
            raise StrideError("k", k, "that of its chunks must be positive")
        self.place("k", k.permuted((0, 1, 3, 4)))
        self.place("v", v.permuted((0, 1, 3, 2)))
        self.constants["k_chunk_stride"] = max(k.strides[2], 0)
        self.fields["split_cache"] = True
        return page, v.shape[2]

    def add_page_table(self) -> None:
        is_flat = "kv_offsets" in self.specs
        table = self.of_rank(self.specs, "page_table", 1 if is_flat else 2)
        entries = table.shape[-1]
        self.check("page_table", table, "i32", (entries,) if is_flat else (self.batch, entries))
        if (entries > 1 and table.strides[-1] != 1) or (
            table.shape[0] > 1 and table.strides[0] < 1
        ):
            raise StrideError("page_table", table, "each row must be dense, and its own")
        if self.kv_len == 0:
            raise ArgumentError(f"k has the shape {self.specs['k'].shape}, with empty pages")
        self.fields["page_size"] = self.kv_len
        self.kv_len *= entries
        self.constants["pages"] = self.specs["k"].shape[0]
        self.constants["page_table_stride"] = 0 if is_flat else max(table.strides[0], 0)

    def add_scales(self) -> None:
        kv_heads = self.specs["k"].shape[1]
        for name in ("k_scale", "v_scale"):
            if (spec := self.specs.get(name)) is not None:
                is_shared = spec.shape in ((), (1,))
                self.check(name, spec, "f32", spec.shape if is_shared else (kv_heads,))
                self.constants[f"{name}_stride"] = 0 if is_shared else spec.strides[0]

    def operand_strides(self, name: str, axes: str) -> OperandStrides:
        label = operand_label(name)
        spec = self.specs[label]
        sizes = {"b": self.batch, "h": self.heads, "i": self.q_len, "j": self.kv_len}
        shape = tuple(sizes[axis] for axis in axes)
        pairs = zip(spec.shape, shape, strict=False)
        if len(spec.shape) != len(shape) or any(own not in (1, size) for own, size in pairs):
            use = f"{name}[{','.join(axes)}]" if axes else name
            raise ArgumentError(f"{label} has the shape {spec.shape}, but {use} needs {shape}")
        steps = [
            step if size > 1 else 0 for size, step in zip(spec.shape, spec.strides, strict=True)
        ]
        if min(steps, default=0) < 0:
            raise StrideError(label, spec, "none may be negative")
        outer, inner, ld, last = (step or _BROADCAST for step in [0, 0, 0, 0, *steps][-4:])
        return ld, inner, outer, last

    def finish(self) -> Description:
        texts = self.settings.score, self.settings.mask
        uses = [use for text in texts for use in _expression.scan("attention", text).uses]
        given = [(name, axes) for name, axes in uses if operand_label(name) in self.specs]
        strides = {name: self.operand_strides(name, axes) for name, axes in given}
        types = (f"{x}:{self.specs[operand_label(x)].dtype.replace('bool', 'i8')}" for x in strides)
        self.fields["operand_types"] = " ".join(types) or None
        both = Expression("; ".join(filter(None, texts)), uses, set(), False, "score or mask")
        # Tokens may lie outside all sequences.
        zeroed = self.is_packed or ("kv_offsets" in self.specs and "dk" in self.outputs)
        return Description(self.fields, self.outputs, {}, self.constants, both, strides, zeroed)


def describe(specs: Specs, settings: Settings, has_lse: bool) -> Description:
    x = _Attention("attention", specs, settings)
    x.add_scales()
    x.add_output("out", x.first.dtype, x.out_shape, x.first)
    if has_lse:
        x.add_output("lse", "f32", x.rows)
    return x.finish()


def describe_backward(specs: Specs, settings: Settings, gradient_of: str) -> Description:
    """The outputs are dq, dk, dv and delta, and then dsinks and the operand's gradient, if any."""
    x = _Attention("attention_backward", specs, settings._replace(batch_invariant=False))
    for name in ("out", "dout"):
        x.add_input(name, x.first.dtype, x.out_shape)
    for name in ("lse", "dlse"):
        x.add_input(name, "f32", x.rows)
    for name in "qkv":
        x.add_output(f"d{name}", x.first.dtype, specs[name].shape, specs[name])
    x.add_output("delta", "f32", (*x.rows, 2))
    if "sinks" in specs:
        x.outputs["dsinks"] = Spec.packed("f32", (x.heads,), x.first.device)
    if gradient_of:
        x.fields["gradient_of"] = gradient_of
        x.add_output("gradient", "f32", (*x.rows, x.kv_len))
    return x.finish()


def describe_merge(specs: Specs) -> Description:
    x = _Builder("attention_merge", specs, "first")
    for name in ("first", "second"):
        x.add_input(name, x.first.dtype, x.first.shape)
        x.add_input(f"{name}_lse", "f32", x.rows)
    x.add_output("out", x.first.dtype, x.first.shape, x.first)
    x.add_output("lse", "f32", x.rows)
    x.fields |= zip(("batch", "heads", "q_len", "head_dim"), x.first.shape, strict=True)
    return Description(x.fields, x.outputs, {}, x.constants)
