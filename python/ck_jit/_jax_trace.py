"""gemm() under jax.jit: a callback that launches on XLA's own stream when the program runs."""

import sys
from collections.abc import Mapping
from typing import Any

from ck_jit._call import Call, leaves_rows
from ck_jit._errors import ArgumentError
from ck_jit._frameworks import JAX
from ck_jit._spec import CPU, Spec, dtype_named


def is_traced(tensors: Mapping[str, Any]) -> bool:
    tracer = getattr(sys.modules.get("jax.core"), "Tracer", None)
    return tracer is not None and any(isinstance(x, tracer) for x in tensors.values())


def stage(call: Call, tensors: Mapping[str, Any], stream: object) -> Any:
    import jax
    from jax.experimental.buffer_callback import buffer_callback

    if stream is not None:
        raise ArgumentError("a stream is given, but a traced call runs on XLA's")
    for name in call.written(tensors):
        raise ArgumentError(f"{name} is a JAX array, which cannot be changed")
    # XLA hands over packed buffers. Their device is not known yet, and plays no part in shapes.
    specs = {
        name: Spec.packed(dtype_named(name, x.dtype), x.shape, CPU) for name, x in tensors.items()
    }
    result = call.prepare(specs).out

    def launch(execution: Any, out: Any, *inputs: Any) -> None:
        on_cpu = JAX.device("out", out) == CPU
        call.run({**inputs[-1], "out": out}, 0 if on_cpu else execution.stream)

    shape = jax.ShapeDtypeStruct(result.shape, JAX.dtype(result))
    # The result takes the place of the zeros.
    zeros = [jax.numpy.zeros(shape.shape, shape.dtype)] if leaves_rows(tensors) else []
    aliases = {0: 0} if zeros else None
    callback = buffer_callback(
        launch, shape, vmap_method="sequential", input_output_aliases=aliases
    )
    return callback(*zeros, dict(tensors))
