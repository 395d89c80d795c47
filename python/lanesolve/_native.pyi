from collections.abc import Sequence
from typing import Any, Literal, Self, final

from numpy.typing import NDArray

from ._errors import BatchError

__all__ = ["FLAGS", "VERSION", "XLA_HANDLERS", "Routine"]

FLAGS: dict[str, int]
"""The bit of each flag in the table of operations, by its name."""

VERSION: str

XLA_HANDLERS: dict[str, object]
"""A capsule with the handler for each of XLA's platforms."""

@final
class Routine:
    """An operation of the table, by its name there."""

    def __new__(cls, name: str) -> Self: ...
    @property
    def inputs(self) -> list[tuple[str, int]]:
        """Each input's name and core rank. The last is the mask, which a call may leave out."""
    @property
    def outputs(self) -> list[tuple[str, int]]:
        """Each output's name and core rank. The last is the statuses."""
    @property
    def flags(self) -> int:
        """The bits of the flags that affect it."""
    def plan(
        self, inputs: Sequence[tuple[Sequence[int], str]], settings: Sequence[float]
    ) -> tuple[list[tuple[list[int], str]], list[tuple[list[int], str]]]:
        """Checks the inputs' shapes and types, without running anything.

        Gives the shape and type of each input once it is broadcast and converted, and of each
        output.
        """
    def run_on_host(
        self,
        inputs: tuple[NDArray[Any], ...],
        settings: Sequence[float],
        on_failure: type[BatchError] | Literal["status", "ignore"],
        out: object,
    ) -> tuple[Any, ...]:
        """Gives the outputs, of which the first is `out` unless that is None."""
    def run_on_gpu(
        self,
        inputs: Sequence[object],
        outputs: Sequence[object],
        settings: Sequence[float],
        stream: int,
    ) -> None:
        """Enqueues the operation on DLPack capsules, which have the types of the plan."""
