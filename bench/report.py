"""Figures, the rows that judge them, and the table and JSON that show them."""

import math
import statistics
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any

MB = 1_000_000
HEADINGS = ("Measure", "Crucible", "Peer", "", "Ratio", "Target", "Result")
RIGHT_ALIGNED = (1, 3, 4)


@dataclass(frozen=True)
class Figure:
    samples: Sequence[float]
    problem: str | None = None
    """Why it does not count."""

    @property
    def value(self) -> float | None:
        return None if self.problem else statistics.median(self.samples)


class Better(Enum):
    LOWER = "lower"
    HIGHER = "higher"


@dataclass(frozen=True)
class Row:
    measure: str
    unit: str
    ours: Figure
    peer_name: str = ""
    peer: Figure | None = None
    better: Better | None = Better.LOWER
    """None shows the peer without a ratio."""
    min_ratio: float | None = None
    max_value: float | None = None

    @property
    def problem(self) -> str | None:
        sides = (("Crucible", self.ours), (self.peer_name, self.peer))
        return "; ".join(f"{name}: {side.problem}" for name, side in sides if side and side.problem) or None

    @property
    def ratio(self) -> float | None:
        """Above 1, Crucible is the better."""
        if self.peer is None or self.better is None or not (self.ours.value and self.peer.value):
            return None
        return self.peer.value / self.ours.value if self.better is Better.LOWER else self.ours.value / self.peer.value

    @property
    def target(self) -> str | None:
        if self.min_ratio is not None:
            return f">= {self.min_ratio:.3g}x"
        return None if self.max_value is None else f"<= {self.max_value:g} {self.unit}"

    @property
    def result(self) -> str | None:
        if self.problem:
            return "invalid"
        if self.min_ratio is not None:
            met = self.ratio is not None and self.ratio >= self.min_ratio
        elif self.max_value is not None:
            met = self.ours.value <= self.max_value
        else:
            return None
        return "met" if met else "missed"


def first_problem(problems: Iterable[str | None]) -> str | None:
    return next(filter(None, problems), None)


def number(value: float) -> str:
    """At least three significant digits."""
    whole_digits = math.floor(math.log10(max(abs(value), 1))) + 1
    return f"{value:,.{max(0, 3 - whole_digits)}f}"


def as_table(suites: Mapping[str, Sequence[Row]]) -> str:
    sections = {name: [_cells(row) for row in rows] for name, rows in suites.items()}
    every_line = [HEADINGS, *(cells for section in sections.values() for cells in section)]
    widths = [max(map(len, column)) for column in zip(*every_line, strict=True)]

    def line(cells: Sequence[str]) -> str:
        padded = (
            cell.rjust(width) if column in RIGHT_ALIGNED else cell.ljust(width)
            for column, (cell, width) in enumerate(zip(cells, widths, strict=True))
        )
        return "  ".join(padded).rstrip()

    lines = [line(HEADINGS)]
    for name, section in sections.items():
        lines += ["", f"[{name}]", *map(line, section)]
    return "\n".join([*lines, "", "A ratio above 1 is in Crucible's favour."])


def as_records(suites: Mapping[str, Sequence[Row]]) -> list[dict[str, Any]]:
    def side(figure: Figure) -> dict[str, Any]:
        return {"value": figure.value, "samples": list(figure.samples)}

    return [
        {
            "suite": name,
            "measure": row.measure,
            "unit": row.unit,
            "crucible": side(row.ours),
            "peer": row.peer and {"name": row.peer_name, **side(row.peer)},
            "ratio": row.ratio,
            "target": row.target,
            "result": row.result,
            "problem": row.problem,
        }
        for name, rows in suites.items()
        for row in rows
    ]


def _cells(row: Row) -> tuple[str, ...]:
    def amount(figure: Figure | None) -> str:
        if figure is None:
            return ""
        return "-" if figure.value is None else f"{number(figure.value)} {row.unit}"

    return (
        row.measure,
        amount(row.ours),
        row.peer_name,
        amount(row.peer),
        "" if row.ratio is None else f"{number(row.ratio)}x",
        row.target or "",
        f"{row.result} ({row.problem})" if row.problem else row.result or "",
    )
