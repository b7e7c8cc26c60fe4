"""The swapped models that have not run yet. One layer's first call tells what the others will get."""

from collections.abc import Iterable
from weakref import WeakSet

from torch import Tensor, nn

Factors = tuple[Tensor, Tensor | None]  # a weight of (outputs, inputs), and its bias

_waiting: list[WeakSet[nn.Module]] = []


def expect(layers: Iterable[nn.Module]) -> None:
    _waiting[:] = [*filter(None, _waiting), WeakSet(layers)]


def _factors(layers: Iterable[nn.Module]) -> Iterable[Factors]:
    for layer in layers:
        # Not the attribute, which a parametrisation would compute.
        weight, bias = (layer._parameters.get(name) for name in ("weight", "bias"))
        if type(weight) is nn.Parameter and weight.ndim == 2:
            yield weight if isinstance(layer, nn.Linear) else weight.T, bias


def take_layers_beside(weight: Tensor) -> list[Factors]:
    """Those of the waiting model that has such a weight. Autocast may have copied it."""
    for model in reversed(_waiting):
        layers = [x for x in _factors(model) if x[0].device == weight.device]
        if own := [other for other, _ in layers if other.shape == weight.shape]:
            model.clear()
            return [x for x in layers if x[0].dtype == own[0].dtype]
    return []
