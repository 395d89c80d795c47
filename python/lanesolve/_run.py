"""The one way to run an operation, on any kind of array."""

import math
import sys
from collections.abc import Callable
from typing import TypedDict

import numpy as np

from . import _dlpack
from ._arrays import Array, ArrayLike, as_array, is_jax, is_torch
from ._native import FLAGS
from ._operation import OnFailure, Operation, Settings


class Options(TypedDict, total=False):
    """The keywords that every function takes."""

    where: ArrayLike | None
    """Which systems to work on. The others are not read; their status is 0, and their results are
    0, or else what `out` held."""


class CheckOptions(Options, total=False):
    """The keywords of the functions that factor a matrix by elimination."""

    check_pivots: bool
    """Whether a pivot that is only rounding noise is a failure. The default is True."""


class PivotOptions(CheckOptions, total=False):
    """The keywords of dense LU."""

    equilibrate: bool
    """Whether pivots are chosen as if all rows had the same size. The default is False."""


_SWITCHES = {"check_pivots": FLAGS["CHECK_PIVOTS"], "equilibrate": FLAGS["EQUILIBRATE"]}
_ALWAYS = FLAGS["CHECK_PIVOTS"]

PIVOTS_FROM_ZERO = FLAGS["PIVOTS_FROM_ZERO"]
"""The given pivots count rows from 0, as SciPy's do. NumPy's are renumbered without a full copy."""


def run(
    operation: Operation,
    inputs: tuple[ArrayLike, ...],
    on_failure: OnFailure = "ignore",
    options: Options | None = None,
    out: Array | None = None,
    *,
    flags: int = 0,
    tolerance: float = 0.0,
) -> tuple[Array, ...]:
    """Runs `operation`, and gives its outputs in the order of the table.

    An operand's core is its rows and columns in the table, without any that are fixed at 1. The
    axes before it broadcast. `out` receives the first output.
    """
    flags |= _ALWAYS
    if out is not None:
        _require_array(out)
    if options:
        for name, value in options.items():
            if operation.flags & _SWITCHES.get(name, 0):
                flags = flags | _SWITCHES[name] if value else flags & ~_SWITCHES[name]
            elif name != "where":
                raise TypeError(f"got an unexpected keyword argument {name!r}")
            elif value is not None:
                inputs = (*inputs, value)
    for x in inputs:
        if type(x) is not np.ndarray:
            inputs = tuple([as_array(x) for x in inputs])
            if backend := _backend(inputs):
                if flags & PIVOTS_FROM_ZERO:
                    at, flags = operation.names.index("pivots"), flags & ~PIVOTS_FROM_ZERO
                    inputs = (*inputs[:at], inputs[at] + 1, *inputs[at + 1 :])
                return backend(operation, inputs, Settings(flags, tolerance), on_failure, out)
            break
    return operation.routine.run_on_host(inputs, (flags, tolerance), on_failure, out)


def run_on_columns(
    operation: Operation,
    inputs: tuple[ArrayLike, ...],
    b: ArrayLike,
    on_failure: OnFailure,
    options: Options,
    out: Array | None = None,
    *,
    flags: int = 0,
    tolerance: float = 0.0,
) -> tuple[Array, ...]:
    """`run`, with right-hand sides as the last input and a solution as the first output.

    As in NumPy, `b` is a vector only if it has one axis, and the solution is then one too.
    """
    b = as_array(b)
    if b.ndim != 1:
        return run(
            operation, (*inputs, b), on_failure, options, out, flags=flags, tolerance=tolerance
        )
    inputs, column = (*inputs, b[:, None]), None if out is None else _require_array(out)[..., None]
    results = run(operation, inputs, on_failure, options, column, flags=flags, tolerance=tolerance)
    return (results[0][..., 0] if out is None else out, *results[1:])


def tolerance_of(name: str, given: float | None) -> float:
    """A cutoff for singular values, as the kernels take it: to them, 0 means the default."""
    if given is None:
        return 0.0
    if not isinstance(given, float | int) and np.ndim(given):
        raise TypeError(f"{name} must be one number for the whole batch, and not an array")
    if not 0 <= given < math.inf:
        raise ValueError(f"{name} is {given}, but must be None, or finite and not negative")
    return max(float(given), sys.float_info.min)


def _require_array(out: object) -> Array:
    if not hasattr(out, "__dlpack__"):
        raise TypeError(f"out must be an array, not {type(out).__name__}")
    return out


def _backend(inputs: tuple[Array, ...]) -> Callable[..., tuple[Array, ...]] | None:
    """What runs a call on the first input that is not NumPy's, if there is one."""
    for x in inputs:
        if is_torch(x):
            from . import _torch

            return _torch.run
        if is_jax(x):
            from . import _jax

            return _jax.run
        if type(x) is not np.ndarray:
            return _dlpack.run
    return None
