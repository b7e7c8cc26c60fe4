"""A call under jax.jit: a callback that launches on XLA's own stream when the program runs."""

import sys
from collections.abc import Callable, Mapping
from typing import Any

from ck_jit._errors import ArgumentError
from ck_jit._frameworks import JAX
from ck_jit._launch import Launch, Specs
from ck_jit._spec import CPU, Spec, dtype_named


def is_traced(tensors: Mapping[str, Any]) -> bool:
    tracer = getattr(sys.modules.get("jax.core"), "Tracer", None)
    return tracer is not None and any(isinstance(x, tracer) for x in tensors.values())


def specs_of(tensors: Mapping[str, Any]) -> Specs:
    """XLA hands over packed buffers. Their device is not known yet, and plays no part in shapes."""
    return {
        name: Spec.packed(dtype_named(name, x.dtype), x.shape, CPU) for name, x in tensors.items()
    }


def stage(
    launch: Launch,
    run: Callable[[dict[str, Any], int], object],
    tensors: Mapping[str, Any],
    stream: object,
) -> list[Any]:
    import jax
    from jax.experimental.buffer_callback import buffer_callback

    if stream is not None:
        raise ArgumentError("a stream is given, but a traced call runs on XLA's")
    for name in launch.written:
        raise ArgumentError(f"{name} is a JAX array, which cannot be changed")

    def callback(execution: Any, outputs: list[Any], *inputs: Any) -> None:
        on_cpu = JAX.device("out", outputs[0]) == CPU
        buffers = inputs[-1] | dict(zip(launch.new, outputs, strict=True))
        run(buffers, 0 if on_cpu else execution.stream)

    shapes = [jax.ShapeDtypeStruct(x.shape, JAX.dtype(x)) for x in launch.new.values()]
    # The outputs take the place of the zeros.
    zeros = [jax.numpy.zeros(x.shape, x.dtype) for x in shapes if launch.zeroed]
    aliases = {index: index for index in range(len(zeros))}
    staged = buffer_callback(
        callback, shapes, vmap_method="sequential", input_output_aliases=aliases
    )
    return list(staged(*zeros, dict(tensors)))
