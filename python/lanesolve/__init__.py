"""`numpy.linalg` for a million small matrices, on CPUs and GPUs.

>>> import lanesolve as la
>>> la.solve([[2, 1], [1, 3]], [4, 7])
array([1., 2.])

The last axes of an array hold one system, and those before them are the batch. The functions take
the arrays of NumPy, PyTorch, JAX, CuPy and other DLPack libraries, and return the same kind.

A function raises a `BatchError` if any system fails. Its `_ex` form returns a status for each
system after the result instead: 0 for success, -1 if a number is not finite, and otherwise a
positive number that its docstring explains.

These keywords apply to the whole batch, in the functions that take them:

where
    Which systems to work on, as in a ufunc. The others are not read. Their status is 0, and their
    results are 0, or else what `out` held.
check_pivots
    Whether a pivot that is only rounding noise counts as a failure. The default is True.
equilibrate
    Whether pivots are chosen as if all rows had the same size. The default is False.
"""

from numpy.linalg import LinAlgError

from ._errors import (
    BatchError,
    ConvergenceError,
    NotPositiveDefiniteError,
    SingularMatrixError,
    SpectrumError,
)
from ._methods.band import solve_banded, solve_banded_ex, solve_tridiagonal, solve_tridiagonal_ex
from ._methods.cholesky import (
    cho_solve,
    cho_solve_ex,
    cholesky,
    cholesky_ex,
    inv_definite,
    inv_definite_ex,
    logdet_definite,
    logdet_definite_ex,
    solve_definite,
    solve_definite_ex,
)
from ._methods.determinant import SlogdetResult, det, det_ex, rcond, rcond_ex, slogdet, slogdet_ex
from ._methods.eigh import EighResult, eigh, eigh_ex, eigvalsh, eigvalsh_ex
from ._methods.factors import lu_factor, lu_factor_ex, lu_solve, lu_solve_ex
from ._methods.lstsq import LstsqResult, lstsq, lstsq_ex
from ._methods.polar import PolarResult, pinv, pinv_ex, polar, polar_ex
from ._methods.qr import QRResult, qr, qr_ex
from ._methods.solve import inv, inv_ex, solve, solve_ex
from ._methods.svd import SVDResult, svd, svd_ex, svdvals, svdvals_ex
from ._native import VERSION as __version__  # noqa: F401

__all__ = [
    "BatchError",
    "ConvergenceError",
    "EighResult",
    "LinAlgError",
    "LstsqResult",
    "NotPositiveDefiniteError",
    "PolarResult",
    "QRResult",
    "SVDResult",
    "SingularMatrixError",
    "SlogdetResult",
    "SpectrumError",
    "cho_solve",
    "cho_solve_ex",
    "cholesky",
    "cholesky_ex",
    "det",
    "det_ex",
    "eigh",
    "eigh_ex",
    "eigvalsh",
    "eigvalsh_ex",
    "inv",
    "inv_definite",
    "inv_definite_ex",
    "inv_ex",
    "logdet_definite",
    "logdet_definite_ex",
    "lstsq",
    "lstsq_ex",
    "lu_factor",
    "lu_factor_ex",
    "lu_solve",
    "lu_solve_ex",
    "pinv",
    "pinv_ex",
    "polar",
    "polar_ex",
    "qr",
    "qr_ex",
    "rcond",
    "rcond_ex",
    "slogdet",
    "slogdet_ex",
    "solve",
    "solve_banded",
    "solve_banded_ex",
    "solve_definite",
    "solve_definite_ex",
    "solve_ex",
    "solve_tridiagonal",
    "solve_tridiagonal_ex",
    "svd",
    "svd_ex",
    "svdvals",
    "svdvals_ex",
]
