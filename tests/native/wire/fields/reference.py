"""Equivalence as the documentation states it, by brute force over the standard library's JSON, and ways to vary it."""

import itertools
import json
import random
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import Any

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

from crucible._native.wire.fields.rules import Rules
from crucible._native.wire.workbench import Reply, Verdict, Workbench

KEY = bytes(range(16))
quick = settings(max_examples=200, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))


class Members(list[tuple[str, Any]]):
    """An object, with its duplicate names."""


def compare(served: str, contender: str, **rules: Any) -> Verdict:
    replies = (Reply().add_json(text.encode()) for text in (served, contender))
    return Workbench(KEY, Rules(**rules)).compare(*replies)


def matches(served: str, contender: str, **rules: Any) -> bool:
    """Also holds the digest to the same answer, where it can give one."""
    verdict = compare(served, contender, **rules)
    assert not verdict.too_complex
    if not rules.get("tolerances"):
        digest = Workbench(KEY, Rules(**rules)).digest_json
        assert (digest(served.encode()) == digest(contender.encode())) == (not verdict.differences)
    return not verdict.differences


def load(text: str) -> Any:
    def refuse(constant: str) -> None:
        raise ValueError(constant)

    return json.loads(text, parse_int=Decimal, parse_float=Decimal, parse_constant=refuse, object_pairs_hook=Members)


def spell(value: Any, chance: random.Random) -> str:
    """One of the many texts of a value."""
    gap = chance.choice(["", "", " ", "\n" + " " * chance.randrange(20), "\t\r"])
    if isinstance(value, Members):
        rank = {name: chance.random() for name, _ in value}
        members = sorted(value, key=lambda member: rank[member[0]])
        return "{" + gap + ",".join(f"{spell(name, chance)}:{spell(item, chance)}" for name, item in members) + "}"
    if isinstance(value, list):
        return "[" + ",".join(spell(item, chance) for item in value) + gap + "]"
    if isinstance(value, Decimal):
        sign, digits, exponent = value.as_tuple()
        zeroes = chance.choice([0, 0, 1, 30])
        padded = Decimal((sign, digits + (0,) * zeroes, int(exponent) - zeroes))
        return gap + format(padded, chance.choice("ffeE"))
    return gap + json.dumps(value, ensure_ascii=chance.random() < 0.5) + gap


def mutate(value: Any, chance: random.Random) -> Any:
    """A value that is close to this one."""
    if isinstance(value, Decimal):
        return value + chance.choice([-2, -1, 0, 0, 0, 1, 2])
    if not isinstance(value, list):
        return value if chance.random() < 0.9 else chance.choice([None, "", Members(), []])
    if isinstance(value, Members):
        children: list[Any] = Members((name, mutate(item, chance)) for name, item in value)
    else:
        children = [mutate(item, chance) for item in value]
    if chance.random() < 0.5:
        chance.shuffle(children)
    if children and chance.random() < 0.1:
        children.pop()
    return children


def documents(scalars: st.SearchStrategy[Any], names: st.SearchStrategy[str]) -> st.SearchStrategy[Any]:
    return st.recursive(
        scalars,
        lambda inner: st.lists(inner, max_size=4) | st.lists(st.tuples(names, inner), max_size=4).map(Members),
        max_leaves=12,
    )


decimals = st.builds("{}e{}".format, st.integers(), st.integers(-40, 40)).map(Decimal)
any_documents = documents(st.none() | st.booleans() | decimals | st.text(), st.text())
# So few names and values that rules and near misses meet often.
small_documents = documents(st.integers(0, 3).map(Decimal) | st.sampled_from([None, "x"]), st.sampled_from("ab"))
paths = st.lists(st.sampled_from([".a", ".b", "[*]", ".*", "[0]", "[1]", "..a", "..*"]), max_size=3).map(tuple)

Steps = tuple[str, ...]
Location = tuple[str | int | None, ...]  # None for an element of an unordered array


def selects(steps: Steps, location: Location) -> bool:
    if not steps or not location:
        return not steps and not location
    if steps[0].startswith("..") and selects(steps, location[1:]):
        return True
    return steps[0].strip(".[]") in ("*", str(location[0])) and selects(steps[1:], location[1:])


@dataclass
class Model:
    ignore: list[Steps]
    unordered: list[Steps]
    tolerances: list[tuple[Steps, str, str]]

    def as_arguments(self) -> dict[str, Any]:
        return {
            "ignore": ["$" + "".join(steps) for steps in self.ignore],
            "unordered": ["$" + "".join(steps) for steps in self.unordered],
            "tolerances": [("$" + "".join(steps), *amounts) for steps, *amounts in self.tolerances],
        }

    def same(self, served: Any, contender: Any, at: Location = ()) -> bool:
        if self._ignores(at):
            return True
        if type(served) is not type(contender):
            return False
        if isinstance(served, Members):
            return all(self._same_members(served, contender, (*at, name)) for name, _ in served + contender)
        if isinstance(served, list):
            return len(served) == len(contender) and self._same_elements(served, contender, at)
        if isinstance(served, Decimal):
            return abs(Fraction(served) - Fraction(contender)) <= self._allowance(Fraction(served), at)
        return bool(served == contender)

    def _ignores(self, at: Location) -> bool:
        return any(selects(steps, at) for steps in self.ignore)

    def _same_members(self, served: Members, contender: Members, at: Location) -> bool:
        left, right = ([item for name, item in side if name == at[-1]] for side in (served, contender))
        return self._ignores(at) or (len(left) == len(right) and all(map(self.same, left, right, itertools.repeat(at))))

    def _same_elements(self, served: list[Any], contender: list[Any], at: Location) -> bool:
        if not any(selects(steps, at) for steps in self.unordered):
            return all(self.same(item, contender[index], (*at, index)) for index, item in enumerate(served))
        fits = [[self.same(left, right, (*at, None)) for right in contender] for left in served]
        return any(all(map(list.__getitem__, fits, order)) for order in itertools.permutations(range(len(served))))

    def _allowance(self, served: Fraction, at: Location) -> Fraction:
        for depth in range(len(at), -1, -1):
            for steps, absolute, relative in reversed(self.tolerances):
                if selects(steps, at[:depth]):
                    return Fraction(absolute) + Fraction(relative) * abs(served)
        return Fraction(0)


NO_RULES = Model([], [], [])
