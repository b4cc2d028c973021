"""What a worker is asked to do. These classes travel, so they import nothing heavy."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from focibench.cell import Cell


@dataclass(frozen=True)
class Job:
    """One replicate of one cell, or with ``part`` one piece of it.

    ``stored`` is its Ẑ if that was fitted ahead, and ``parts`` are its finished pieces.
    """

    cell: Cell
    replicate: int
    stored: Any = None
    part: int | None = None
    parts: list[Any] | None = None


@dataclass(frozen=True)
class Stack:
    """Confounder fits to train together."""

    jobs: list[Job]


class Outcome(NamedTuple):
    """The result of a job or a stack. ``error`` is None for a success."""

    value: Any
    error: str | None
    seconds: float
