"""Runs a model's calls of ck_jit as far as their problems, and launches nothing."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from threading import RLock
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_leaves, tree_map_only

from ck_jit import _context, _torch_launch
from ck_jit._frameworks import dtype_in
from ck_jit._launch import Fields, Launch
from ck_jit.torch._aten.enabling import enable
from ck_jit.torch._trace import hollow
from ck_jit.torch._trace.ranges import on_any_device, widened

Problems = dict[str, None]  # their texts, in the order of first use
_one_at_a_time = RLock()


@contextmanager
def rehearsing(autocast: torch.dtype | None = None) -> Iterator[Problems]:
    problems: Problems = {}

    def rehearse(fields: Fields, launch: Launch) -> Callable[[], list[Tensor]]:
        for form in on_any_device(widened(fields), autocast is not None):
            problems[_context.problem_text(form)] = None
        specs = launch.new.values()
        return lambda: [hollow.zeros(x.shape, x.strides, dtype_in(torch, x.dtype)) for x in specs]

    with (
        _one_at_a_time,
        _context.simulating(),
        _torch_launch.rehearsing(rehearse),
        enable(),
        hollow.sparing_memory(),
        torch.random.fork_rng(devices=[]),
        torch.autocast("cpu", autocast, enabled=True) if autocast else nullcontext(),
    ):
        yield problems


def step(run: Callable[[], Any], training: bool) -> None:
    with torch.set_grad_enabled(training):
        results = run()
    leaves = tree_leaves(dict(results) if isinstance(results, Mapping) else results)
    wanted = [x for x in leaves if isinstance(x, Tensor) and x.grad_fn is not None]
    if wanted:
        with torch.autocast("cpu", enabled=False):
            torch.autograd.backward(wanted, [torch.zeros_like(x) for x in wanted])


def trace(
    model: Callable[..., Any],
    *args: Any,
    training: bool = False,
    autocast: torch.dtype | None = None,
    **kwargs: Any,
) -> list[str]:
    """The problems that `model(*args, **kwargs)` has under `enable`, each for all its dynamic sizes.

    A module may be on any device, "meta" too. A copy of it runs on the CPU, with zeros for weights.
    `training` adds the backward pass, and `autocast` is a type to run under. Meanwhile other threads
    get PyTorch's own operators, and an error from ck_jit's.
    """

    def moved(x: Tensor) -> Tensor:
        return hollow.on_cpu(x).requires_grad_(x.requires_grad)

    run = hollow.copy_of(model) if isinstance(model, nn.Module) else model
    args, kwargs = tree_map_only(Tensor, moved, (args, kwargs))
    with rehearsing(autocast) as problems:
        step(lambda: run(*args, **kwargs), training)
    return list(problems)
