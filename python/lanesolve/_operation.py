"""An operation of the table, with the one derivative rule that PyTorch and JAX share.

A rule takes a `Call` and a cotangent for each output but the statuses, and returns a gradient for
each input: None for one that has none. It follows PyTorch's convention for complex numbers, in
which the gradient of y = A x with respect to x is Aᴴ ȳ. It may use the functions of `call.xp` that
`torch` and `jax.numpy` have in common, and run other operations. It need not think of broadcasting,
masks or types: `pull_back` sees to those.
"""

from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

from ._arrays import Array, form
from ._errors import BatchError
from ._native import Routine

OnFailure: TypeAlias = type[BatchError] | Literal["status", "ignore"]
"""Whether a call raises this exception, returns the statuses after its results, or does neither."""


class Settings(NamedTuple):
    """What a call needs besides its arrays. `RawSettings` in the native module has these fields."""

    flags: int
    tolerance: float


class Call(NamedTuple):
    """A call that has run, as its derivative rule sees it."""

    xp: Any
    """`torch` or `jax.numpy`."""
    inputs: Sequence[Array]
    """In the types that the kernels took, but not broadcast."""
    outputs: Sequence[Array]
    settings: Settings
    needed: Sequence[bool]
    """Which gradients will be used. A rule may return None for the others."""


Forms: TypeAlias = list[tuple[list[int], str]]
"""The shape and the type of each of some arrays."""

Rule: TypeAlias = Callable[..., Sequence[Array | None]]


class Operation:
    """The operation that has this name in `kernels/ops/src/table.rs`."""

    def __init__(self, name: str, rule: Rule) -> None:
        self.name = name
        self.rule = rule
        self.routine = Routine(name)
        self.flags = self.routine.flags
        self.names = tuple(name for name, _ in self.routine.inputs)
        self.ranks = tuple(rank for _, rank in self.routine.inputs)
        """The core rank of each input, and then of the mask."""
        self.arity = len(self.ranks) - 1
        """The number of inputs without the mask."""
        OPERATIONS[name] = self

    def plan_one(self, inputs: Sequence[Array], settings: Settings) -> tuple[Forms, Forms]:
        """The routine's plan for one system. PyTorch can then keep the batch's size symbolic."""
        cores = []
        for x, rank in zip(inputs, self.ranks):
            shape, dtype = form(x)
            cores.append(([int(side) for side in shape[max(len(shape) - rank, 0) :]], dtype))
        return self.routine.plan(cores, settings)

    def pull_back(self, call: Call, cotangents: Sequence[Array]) -> list[Array | None]:
        """The gradient for each input, in the input's shape and type.

        Here the call's inputs are the caller's, with any mask, and its outputs end in the
        statuses. The cotangent of an integer output is None.
        """
        xp, (*outputs, status), masks = call.xp, call.outputs, call.inputs[self.arity :]
        forms, _ = self.plan_one(call.inputs, call.settings)
        inputs = [_cast(x, getattr(xp, dtype)) for x, (_, dtype) in zip(call.inputs, forms)]
        own = call._replace(inputs=inputs[: self.arity], outputs=outputs)
        gradients = self.rule(own, *cotangents)

        # The NaN of a failed system must not reach a loss that leaves that system out.
        is_idle = status != 0
        for cotangent in cotangents:
            if cotangent is not None:
                is_idle = is_idle & _reduced(cotangent == 0, status.ndim)
        for mask in masks:
            is_idle = is_idle | (mask == 0)

        results: list[Array | None] = [None] * len(call.inputs)
        for at, (gradient, x, rank) in enumerate(zip(gradients, call.inputs, self.ranks)):
            if gradient is not None and call.needed[at]:
                gradient = xp.where(is_idle[(..., *[None] * rank)], 0, gradient)
                results[at] = _cast(_summed_to(gradient, x.shape), x.dtype)
        return results


OPERATIONS: dict[str, Operation] = {}


def _reduced(is_true: Array, ndim: int) -> Array:
    while is_true.ndim > ndim:
        is_true = is_true.all(-1)
    return is_true


def _summed_to(gradient: Array, shape: Sequence[int]) -> Array:
    """Undoes broadcasting."""
    extra = gradient.ndim - len(shape)
    spread = [extra + at for at, side in enumerate(shape) if side != gradient.shape[extra + at]]
    axes = (*range(extra), *spread)
    return gradient.sum(axes).reshape(shape) if axes else gradient


def _cast(x: Array, dtype: Any) -> Array:
    if "complex" in str(x.dtype) and "complex" not in str(dtype):
        x = x.real
    return x.to(dtype) if hasattr(x, "to") else x.astype(dtype)
