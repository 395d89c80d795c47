"""The exceptions for systems that fail."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ._arrays import Array

_MOST_NAMED = 5


class BatchError(np.linalg.LinAlgError):
    """Some systems of a batch failed. The `_ex` form of each function returns statuses instead.

    Attributes:
        count: How many failed.
        indices: Which ones, as `numpy.nonzero` gives them, so `a[error.indices]` selects them.
        statuses: The status of each.
        shape: The shape of the batch.
    """

    problem: ClassVar[str]
    """How the message begins, which is as NumPy's does."""

    covers_non_finite: ClassVar[bool] = False
    """Whether it is also raised for the status -1, which otherwise only gives NaN."""

    def __init__(
        self, shape: tuple[int, ...], places: NDArray[Any], statuses: NDArray[np.int32]
    ) -> None:
        super().__init__(shape, places, statuses)
        order = np.argsort(places)
        self.shape = shape
        self.count = len(places)
        self.statuses = statuses[order]
        self.indices = np.unravel_index(places[order].astype(np.intp), shape) if shape else ()

    def __str__(self) -> str:
        problem = self.problem + self._detail()
        if not self.shape:
            return problem
        first = np.transpose([axis[:_MOST_NAMED] for axis in self.indices])
        named = ", ".join(str(index) for index in first.tolist())
        return (
            f"{problem}: {self.count} of {np.prod(self.shape)} systems failed, at {named}"
            f"{', ...' if self.count > _MOST_NAMED else ''}"
        )

    def _detail(self) -> str:
        """What the statuses add to the `problem`."""
        return ""

    @classmethod
    def covers(cls, status: Array) -> Array:
        """Which of these statuses it is raised for."""
        return status != 0 if cls.covers_non_finite else status > 0

    @classmethod
    def check(cls, status: Array) -> None:
        """Raises if any system failed. On a GPU it waits for the statuses."""
        if cls.covers(status).any():
            statuses = np.array(status.tolist(), np.int32).ravel()
            places = np.flatnonzero(cls.covers(statuses))
            raise cls(tuple(status.shape), places, statuses[places])


class SingularMatrixError(BatchError):
    """Some matrices of a batch are singular, exactly or but for rounding.

    >>> a = np.array([[[2, 1], [1, 3]], [[1, 3], [3, 9]]])
    >>> try:
    ...     la.inv(a)
    ... except np.linalg.LinAlgError as error:
    ...     print(error)
    ...     print(a[error.indices].tolist())
    Singular matrix: 1 of 2 systems failed, at [1]
    [[[1, 3], [3, 9]]]
    """

    problem = "Singular matrix"


class NotPositiveDefiniteError(BatchError):
    """Some matrices of a batch are not positive definite, or are singular but for rounding.

    >>> try:
    ...     la.cholesky([[[4]], [[np.nan]]])
    ... except np.linalg.LinAlgError as error:
    ...     print(error)
    Matrix is not positive definite: 1 of 2 systems failed, at [1]
    """

    problem = "Matrix is not positive definite"


class ConvergenceError(BatchError):
    """An iteration did not converge for some matrices of a batch."""

    problem = "The iteration did not converge"


class SpectrumError(ConvergenceError):
    """Eigenvalues or singular values were not found, as happens if a matrix is not finite.

    >>> try:
    ...     la.eigh([[[4]], [[np.nan]]])
    ... except np.linalg.LinAlgError as error:
    ...     print(error)
    No result (a matrix is not finite, or its result overflows): 1 of 2 systems failed, at [1]
    """

    problem = "No result"
    covers_non_finite = True

    def _detail(self) -> str:
        causes = {-1: "a matrix is not finite, or its result overflows", 1: "no convergence"}
        return f" ({'; '.join(causes[status] for status in np.unique(self.statuses).tolist())})"
