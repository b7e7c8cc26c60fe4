"""Ways to differentiate a function of three tensors, in every order and mode."""

import torch
from torch import func
from torch.autograd import forward_ad
from torch.utils._pytree import tree_leaves

from support import DEVICE

ALL = (0, 1, 2)


def loss_of(function):
    return lambda *x: function(*x).sin().sum()


def learning(x):
    return [y.clone().requires_grad_() for y in x]


def slopes(x):
    return tuple(y.cos() for y in x)


def duals(function, x, which=ALL):
    with forward_ad.dual_level():
        x = [forward_ad.make_dual(y, y.cos()) if i in which else y for i, y in enumerate(x)]
        return tuple(forward_ad.unpack_dual(function(*x)))


def backward_of_duals(function, x):
    def gradients(*x):
        return torch.cat([y.flatten() for y in torch.autograd.grad(loss_of(function)(*x), x)])

    return duals(gradients, learning(x))


def backward_of_tangent(function, x):
    x = learning(x)
    return torch.autograd.grad(duals(loss_of(function), x)[1], x)


def third_order(function, x):
    x = learning(x)
    value = loss_of(function)(*x)
    for _ in range(3):
        gradients = torch.autograd.grad(value, x, create_graph=True)
        value = sum(y.square().sum() for y in gradients)
    return gradients


def through_zero_tensors(function, x):
    """The derivative of sign() has no memory, and cat() hands out slices of it."""
    x = learning(x)
    y = torch.cat([function(*x), function(*x)])
    (slope,) = torch.autograd.grad(y.abs().sum(), x[0], create_graph=True)
    return torch.autograd.grad(slope.square().sum(), x[:2])


def under_a_function_mode(function, x):
    with torch.device(DEVICE):
        return func.jvp(function, x, slopes(x)), duals(function, x)


def without_recording(function, x):
    with torch.no_grad():
        return duals(function, x), func.grad(loss_of(function))(*x)


WAYS = {
    "duals": lambda f, x: [duals(f, x, which) for which in (ALL, (0,), (1,), (2,))],
    "jvp": lambda f, x: func.jvp(f, x, slopes(x)),
    "vjp": lambda f, x: func.vjp(f, *x)[1](x[0]),
    "jacfwd": lambda f, x: [func.jacfwd(f, which)(*x) for which in (ALL, *ALL)],
    "jacrev": lambda f, x: func.jacrev(f, ALL)(*x),
    "hessian": lambda f, x: func.hessian(loss_of(f), ALL)(*x),
    "hessian_times_vector": lambda f, x: func.jvp(func.grad(loss_of(f), ALL), x, slopes(x)),
    "forward_twice": lambda f, x: func.jacfwd(func.jacfwd(loss_of(f), ALL), ALL)(*x),
    "reverse_twice": lambda f, x: func.jacrev(func.grad(loss_of(f), ALL), ALL)(*x),
    "reverse_of_forward": lambda f, x: func.jacrev(func.jacfwd(loss_of(f), ALL), ALL)(*x),
    "per_sample": lambda f, x: func.vmap(func.grad(loss_of(f), ALL), (0, None, None))(*x),
    "vectorised": lambda f, x: [
        torch.autograd.functional.jacobian(f, x, vectorize=True, strategy=strategy)
        for strategy in ("reverse-mode", "forward-mode")
    ],
    "linearize": lambda f, x: func.linearize(f, *x)[1](*slopes(x)),
    "backward_of_duals": backward_of_duals,
    "backward_of_tangent": backward_of_tangent,
    "third_order": third_order,
    "zero_tensors": through_zero_tensors,
    "function_mode": under_a_function_mode,
    "no_grad": without_recording,
}


def assert_same(found, expected):
    torch.testing.assert_close(tree_leaves(found), tree_leaves(expected))
