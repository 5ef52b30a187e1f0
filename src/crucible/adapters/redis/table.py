"""Classifies commands from the server's own table (COMMAND), our corrections to it, and the operator's routes."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from crucible._native.core.vocabulary import Access, Reason
from crucible._native.wire.redis.commands import Role, Shape
from crucible.adapters.redis import known
from crucible.model.errors import require
from crucible.model.interlay import Handling, Route

Trait = TypeVar("Trait")

READ, WRITE = Access.ACCESS_READ, Access.ACCESS_WRITE
CAUTION = (Handling.NAME_ONLY, Handling.READ, Handling.WRITE, Handling.EXCLUDE)


@dataclass(frozen=True)
class Command:
    name: str
    access: Access
    skip: Reason
    role: Role
    shape: Shape
    first_key: int = 0
    last_key: int = 0
    key_step: int = 1
    key_count_at: int = 0


def command_table(reported: Sequence[Any], routes: Iterable[Route]) -> list[Command]:
    """`reported` is the reply to COMMAND, or empty if the server would not give it."""
    # The wire must follow these whether or not the server lists them.
    special = {*known.DESTRUCTIVE, *known.WRITES, *known.KEYED_ADMINISTRATIVE}
    special.update(*(names for role, names in known.ROLES.items() if role >= Role.WATCHES))
    table = {name: _classify(name, set()) for name in sorted(special)}
    table |= {command.name: command for command in (_from_server(reported) if reported else _fallback())}
    for name in list(table):
        parent = name.partition(" ")[0]
        table.setdefault(parent, _classify(parent, set()))
    for route in sorted(routes, key=lambda route: CAUTION.index(route.handling)):
        _apply(route, table, is_complete=bool(reported))
    return list(table.values())


def _from_server(entries: Sequence[Any]) -> Iterator[Command]:
    for entry in filter(None, entries):
        # Before Redis 7 an entry ends after the key positions or the ACL categories.
        name, _, flags, first, last, step = entry[:6]
        tips, key_specs, subcommands = entry[7:10] or ((), (), ())
        command = _classify(name.upper().replace("|", " "), {*flags, *tips}, has_keys=bool(first))
        count_at = _key_count_position(key_specs)
        if "movablekeys" in flags and not count_at:
            first, last, step = 1, -1, 1  # Any word may be a key.
        if command.name not in known.UNBOUNDED:
            command = replace(command, first_key=first, last_key=last, key_step=step, key_count_at=count_at)
        yield command
        yield from _from_server(subcommands)


def _key_count_position(key_specs: Sequence[Any]) -> int:
    for spec in map(_as_dict, key_specs):
        search, keys = _as_dict(spec["begin_search"]), _as_dict(spec["find_keys"])
        if (search["type"], keys["type"]) == ("index", "keynum"):
            counted = _as_dict(keys["spec"])
            if (counted["firstkey"] - counted["keynumidx"], counted["keystep"]) == (1, 1):
                return int(_as_dict(search["spec"])["index"] + counted["keynumidx"])
    return 0


def _as_dict(flat: Sequence[Any]) -> dict[str, Any]:
    return dict(zip(flat[::2], flat[1::2], strict=True))


def _fallback() -> Iterator[Command]:
    for traits, last_key, names in known.FALLBACK:
        for name in sorted(names):
            yield replace(_classify(name, set(traits.split())), first_key=int(last_key != 0), last_key=last_key)


def _classify(name: str, traits: set[str], has_keys: bool = False) -> Command:
    role = _listed(name, known.ROLES, Role.BLOCKS if "blocking" in traits else Role.PLAIN)
    is_unordered = traits & {"nondeterministic_output_order", "sort_for_script"}
    shape = _listed(name, known.SHAPES, Shape.UNORDERED if is_unordered else Shape.AS_SENT)
    is_random = name in known.NONDETERMINISTIC or bool(traits & {"nondeterministic_output", "random"})
    if name in known.REPLAYABLE or role in (Role.POPS_AT_RANDOM, Role.ADDS_TO_STREAM):
        is_random = False
    skip = Reason.REASON_NONDETERMINISTIC if is_random else Reason.REASON_NONE
    if name in known.DESTRUCTIVE or {"admin", "write"} <= traits:
        return Command(name, WRITE, Reason.REASON_ADMINISTRATIVE, role, shape)
    if "admin" not in traits and name not in known.KEYED_ADMINISTRATIVE:
        if "readonly" in traits:
            return Command(name, READ, skip, role, shape)
        if "write" in traits or name in known.WRITES or has_keys or "module" in traits:
            return Command(name, WRITE, skip, role, shape)
    return Command(name, READ, Reason.REASON_ADMINISTRATIVE, role, shape)


def _listed(name: str, lists: Mapping[Trait, frozenset[str]], otherwise: Trait) -> Trait:
    return next((trait for trait, names in lists.items() if name in names), otherwise)


def _apply(route: Route, table: dict[str, Command], is_complete: bool) -> None:
    """A command's route also covers its subcommands."""
    name = " ".join(route.pattern.upper().replace("|", " ").split())
    is_name = name.isascii() and name.isprintable() and name[:1].isalpha() and name.count(" ") <= 1 and "/" not in name
    # A command that was renamed on the server can only be admitted by saying what it does.
    may_be_new = not is_complete or route.handling in (Handling.READ, Handling.WRITE)
    require(is_name and (name in table or may_be_new), f"{route.pattern!r} is not one of the server's commands")
    for missing in (name.partition(" ")[0], name):
        table.setdefault(missing, _classify(missing, {"write"}))
    for command in [each for each in table.values() if name in (each.name, each.name.partition(" ")[0])]:
        if route.handling is Handling.EXCLUDE and command.skip is not Reason.REASON_ADMINISTRATIVE:
            table[command.name] = replace(command, skip=Reason.REASON_EXCLUDED)
        elif route.handling in (Handling.READ, Handling.WRITE) and command.skip is not Reason.REASON_ADMINISTRATIVE:
            table[command.name] = replace(command, access=READ if route.handling is Handling.READ else WRITE)
        elif command.name == name and route.handling in (Handling.READ, Handling.WRITE):
            require(" " not in name and any(each.startswith(f"{name} ") for each in table), f"{name} is never copied")
