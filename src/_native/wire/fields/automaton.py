"""Compiles rules into one deterministic automaton, so that a walk pays one look-up a field however many there are."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from crucible._native.wire.fields.jsonpath import Step, parse_path

MAX_RULES = 256
MAX_STEPS = 2048  # in all paths together
MAX_STATES = 4096


@dataclass(frozen=True)
class State:
    """What the rules say about a field, and the numbers of the states of its children."""

    ignored: bool
    unordered: bool
    tolerance: int | None  # the number of the rule that ends here
    selected: dict[bytes | int, int]
    other: int | None  # None once no rule can apply


def compile_rules(ignore: Sequence[str], unordered: Sequence[str], tolerant: Sequence[str]) -> list[State]:
    """The first state is the root's. There are none without rules."""
    count = len(ignore) + len(unordered) + len(tolerant)
    if count > MAX_RULES:
        raise ValueError(f"{count} rules are too many: the limit is {MAX_RULES}")
    return _Compiler(ignore, unordered, tolerant).compile() if count else []


class _Compiler:
    """The subset construction. A position is a point within one rule's path, and a set of them is a bit mask."""

    def __init__(self, ignore: Sequence[str], unordered: Sequence[str], tolerant: Sequence[str]) -> None:
        self._awaited: list[Step | None] = []  # by position; None at the end of a path
        self._starts = 0
        self._ignore_ends = sum(map(self._add_path, ignore))
        self._unordered_ends = sum(map(self._add_path, unordered))
        self._tolerant_ends = [self._add_path(path) for path in tolerant]
        self._masks = [self._starts]
        self._numbers = {self._starts: 0}

    def compile(self) -> list[State]:
        states: list[State] = []
        while len(states) < len(self._masks):
            states.append(self._state(self._masks[len(states)]))
        return states

    def _add_path(self, path: str) -> int:
        self._starts |= 1 << len(self._awaited)
        self._awaited += [*parse_path(path), None]
        if len(self._awaited) - self._starts.bit_count() > MAX_STEPS:
            raise ValueError(f"the rules' paths have more than {MAX_STEPS} steps in all")
        return 1 << len(self._awaited) - 1

    def _number(self, mask: int) -> int:
        if mask & self._ignore_ends:
            mask = self._ignore_ends  # nothing below an ignored field matters, so one state serves them all
        if mask not in self._numbers:
            if len(self._masks) == MAX_STATES:
                raise ValueError("the rules overlap in too many ways: use fewer paths with .. or *")
            self._numbers[mask] = len(self._masks)
            self._masks.append(mask)
        return self._numbers[mask]

    def _state(self, mask: int) -> State:
        if mask & self._ignore_ends:
            return State(ignored=True, unordered=False, tolerance=None, selected={}, other=None)
        other = 0
        selected: dict[bytes | int, int] = defaultdict(int)
        for position in _positions(mask):
            if (step := self._awaited[position]) is None:
                continue
            if step.at_any_depth:
                other |= 1 << position
            if step.selector is None:
                other |= 2 << position
            else:
                selected[step.selector] |= 2 << position
        return State(
            ignored=False,
            unordered=bool(mask & self._unordered_ends),
            tolerance=max((rule for rule, end in enumerate(self._tolerant_ends) if mask & end), default=None),
            selected={selector: self._number(advanced | other) for selector, advanced in selected.items()},
            other=self._number(other) if other else None,
        )


def _positions(mask: int) -> Iterator[int]:
    while mask:
        position = mask.bit_length() - 1
        yield position
        mask ^= 1 << position
