"""One call of gemm(): reading its tensors, choosing its stream, and launching."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from ck_jit import _epilogue, _native
from ck_jit._errors import ArgumentError
from ck_jit._frameworks import JAX, Allocator, View, framework_of, stream_handle
from ck_jit._placement import StrideError
from ck_jit._product import Product, Request, operand_label, prepare
from ck_jit._spec import CPU, Spec, one_device

_OVERLAP = re.compile(r"(\w+) overlaps (\w+)")
_MATRICES = {"A": "a", "B": "b", "C": "c", "D": "out"}


def _reword_overlap(error: ArgumentError, views: Mapping[str, View]) -> None:
    """The library finds which tensors share memory, but knows them by its own names."""
    if (found := _OVERLAP.match(str(error))) is None:
        return
    written, other = (
        operand_label(x) if operand_label(x) in views else _MATRICES.get(x, x)
        for x in found.groups()
    )
    if other == "itself":
        rule = "its elements overlap, and it is written"
        raise StrideError(written, views[written].spec, rule) from None
    raise ArgumentError(f"{written} is written, but shares memory with {other}") from None


def leaves_rows(tensors: Mapping[str, Any]) -> bool:
    """Whether the launch may leave rows unwritten. Only the device knows which are in no group."""
    return "group_offsets" in tensors


class Call(NamedTuple):
    """All but the tensors, which are passed by the names that errors give them."""

    context: _native.Context
    alpha: float
    beta: float
    out_dtype: str | None
    epilogue: str
    operands: tuple[tuple[str, float | None], ...]  # None for a tensor
    math: str
    dynamic: str | None

    def prepare(self, specs: Mapping[str, Spec]) -> Product:
        return prepare(
            Request(
                a=specs["a"],
                b=specs["b"],
                out=specs.get("out"),
                out_dtype=self.out_dtype,
                c=specs.get("c"),
                epilogue=self.epilogue,
                operands=tuple((x, specs.get(operand_label(x))) for x, _ in self.operands),
                a_scale=specs.get("a_scale"),
                b_scale=specs.get("b_scale"),
                b_zero=specs.get("b_zero"),
                group_offsets=specs.get("group_offsets"),
                math=self.math,
                dynamic=self.dynamic,
            )
        )

    def written(self, tensors: Mapping[str, Any]) -> list[str]:
        names = ["out", *map(operand_label, _epilogue.scan(self.epilogue).saved)]
        return [name for name in names if name in tensors]

    def launch(
        self, product: Product, views: Mapping[str, View], handle: int, allocate: Allocator | None
    ) -> None:
        addresses = {name: view.address for name, view in views.items()}
        product.launch.run(
            self.context,
            handle,
            allocate,
            addresses["a"],
            addresses["b"],
            addresses["out"],
            tuple(addresses[operand_label(x)] if y is None else y for x, y in self.operands),
            a_scale=addresses.get("a_scale", 0),
            b_scale=addresses.get("b_scale", 0),
            b_zero=addresses.get("b_zero", 0),
            group_offsets=addresses.get("group_offsets", 0),
            c=addresses.get("c", 0),
            alpha=self.alpha,
            beta=self.beta,
        )

    def run(self, tensors: Mapping[str, Any], stream: object) -> Any:
        frameworks = {name: framework_of(x) for name, x in tensors.items()}
        device = one_device({name: frameworks[name].device(name, x) for name, x in tensors.items()})
        # The result is used next, so its framework's stream is the one to run on.
        host = frameworks.get("out", frameworks["a"])
        if stream is not None:
            handle = stream_handle(stream)
        else:
            handle = 0 if device == CPU else host.current_stream(device)
        if device == CPU and handle != 0:
            raise ArgumentError("a stream is given, but the tensors are on the CPU")

        views = {
            name: frameworks[name].view(name, x, device, handle) for name, x in tensors.items()
        }
        product = self.prepare({name: view.spec for name, view in views.items()})
        written = self.written(tensors)
        for name in written:
            frameworks[name].check_writable(name, views[name])

        with host.on(device, handle):
            if (out := tensors.get("out")) is None:
                out = host.new(
                    product.out, tensors["a"], "zeros" if leaves_rows(tensors) else "empty"
                )
                views["out"] = host.view("out", out, device, handle)
                if views["out"].spec != product.out:  # a framework may lay it out as it likes
                    product = self.prepare({name: view.spec for name, view in views.items()})
            try:
                self.launch(product, views, handle, host.allocator(device))
            except ArgumentError as error:
                _reword_overlap(error, views)
                raise
        for name in written:
            frameworks[name].note_written(tensors[name])

        # Unless the caller or one framework orders what follows, a tensor could be read too
        # early, or freed too early. JAX lets no caller do that.
        used = set(frameworks.values())
        if JAX in used or (stream is None and not (host.has_streams and used == {host})):
            _native.synchronize(device.native(), handle)
        return out
