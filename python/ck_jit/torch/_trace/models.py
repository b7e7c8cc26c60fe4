"""Runs a model of transformers or diffusers on inputs that are made for it."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import torch
import transformers

from ck_jit._errors import ArgumentError
from ck_jit.torch._trace import diffusion, examples, layers
from ck_jit.torch._trace.rehearsal import Problems, rehearsing, step

_MOST_NAMED = 3


@dataclass
class Trace:
    training: bool = False
    autocast: torch.dtype | None = None
    problems: Problems = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)


def cause_of(error: BaseException) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"


def _candidates(model: Any) -> Callable[[int, int], list[examples.Inputs]]:
    is_transformers = isinstance(model, transformers.PreTrainedModel)
    return partial((examples if is_transformers else diffusion).candidates, model)


def first_that_runs(model: Any) -> int:
    """One that fails has often run a part that the others leave out, such as a vision tower."""
    causes = []
    for position, inputs in enumerate(_candidates(model)(*examples.SIZES[0])):
        try:
            step(partial(model.eval(), **inputs), False)
        except Exception as error:
            causes.append(cause_of(error))
        else:
            return position
    raise ArgumentError(next(iter(causes), "none of its inputs is text, an image or sound"))


def parts_of(model: Any) -> Iterator[Any]:
    """The models within it, such as a tower and a language model."""
    for child in model.children():
        if isinstance(child, transformers.PreTrainedModel):
            yield child
        else:
            yield from parts_of(child)


def _run_at_all_sizes(model: Any, position: int, trace: Trace) -> None:
    # A frozen part passes gradients on with its dropout off.
    modes = [(False, False), (True, True), (False, True)] if trace.training else [(False, False)]
    for is_training, has_gradients in modes:
        for batch, tokens in examples.SIZES:
            plain = _candidates(model)(batch, tokens)[position]
            for inputs in filter(None, (plain, examples.padded(model, plain))):
                try:
                    step(partial(model.train(is_training), **inputs), has_gradients)
                except Exception as error:
                    trace.remarks.append(
                        f"{batch} x {tokens} tokens were left out: {cause_of(error)}"
                    )
                model.zero_grad()


def _run(model: Any, unused: dict[Any, str], trace: Trace) -> bool:
    """As a whole, and then each part that this left out. False if nothing ran."""
    try:
        _run_at_all_sizes(model, first_that_runs(model), trace)
        has_run = True
    except ArgumentError as error:
        trace.remarks.append(f"{type(model).__name__} did not run as a whole: {error}")
        has_run = False
    for part in parts_of(model):
        if not has_run or any(x in unused for x in part.modules()):
            has_run |= _run(part, unused, trace)
    return has_run


def _run_as_one_layer(model: Any, trace: Trace) -> None:
    """The experts, as `experts_implementation="ck_jit"` and serving engines run them."""
    if any(x.experts for x in layers.layers_of(model, 1)):
        with suppress(ValueError):  # the model has its own implementation
            model.set_experts_implementation("ck_jit")
            _run(model, {}, trace)


def add_to(trace: Trace, model: Any) -> None:
    unused = layers.sized_by_themselves(model)
    for layer in unused:
        layer.register_forward_pre_hook(lambda layer, _: unused.pop(layer, None) and None)
    with rehearsing(trace.autocast) as problems:
        if not _run(model, unused, trace):
            raise ArgumentError(
                f"{trace.remarks[0]}. From Python, ck_jit.torch.trace takes inputs of your own"
            )
        _run_as_one_layer(model, trace)
        if unused:
            named = ", ".join(list(unused.values())[:_MOST_NAMED])
            trace.remarks.append(
                f"{len(unused)} layers, such as {named}, were never called. They are listed, but "
                "any attention among them is not"
            )
        for layer in list(unused):
            example = layers.example_for(layer, next(layer.parameters(), model).dtype)
            for is_training in (False, True)[: 1 + trace.training]:
                step(partial(layer, example), is_training)
    trace.problems |= problems
