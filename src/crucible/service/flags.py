"""Names what `compare`, `proxy` and an Engine declare, so that the same flags find the same resources again."""

import re
from copy import deepcopy
from dataclasses import replace
from itertools import count
from typing import Any

from crucible.adapters.urls import listen_address
from crucible.model.declaration import Declaration
from crucible.model.errors import AlreadyExistsError
from crucible.service import endpoints
from crucible.store.control.records import Record, Transaction
from crucible.store.control.vault import Vault
from crucible.v1.arena_pb2 import Arena
from crucible.v1.endpoint_pb2 import Endpoint
from crucible.v1.interlay_pb2 import Interlay

MAX_STEM_CHARACTERS = 56


def named(vault: Vault, transaction: Transaction, declaration: Declaration) -> Declaration:
    """A proxy is known by its address, and an endpoint by its URL. Neither takes over one made in another way."""
    declaration = deepcopy(declaration)
    (interlay,) = declaration.interlays
    interlay.name = _tap_name(transaction, interlay) if interlay.embedded else _listener_name(transaction, interlay)
    names: dict[str, str] = {}
    for endpoint in declaration.endpoints:
        draft = Record(deepcopy(endpoint), "")
        endpoints.settle(vault, draft)
        stem = endpoint.name[:MAX_STEM_CHARACTERS]
        alike = (
            each.name
            for each in _from_flags(transaction, Endpoint)
            if each.url == draft.message.url and re.fullmatch(rf"{re.escape(stem)}(-\d+)?", each.name)
        )
        unused = (name for name in alike if name not in names.values())
        name = next(unused, "") or _free_name(transaction, [Endpoint], stem, list(names.values()))
        names[endpoint.name], endpoint.name = name, name
    interlay.serving_endpoint_uuid = names[interlay.serving_endpoint_uuid]
    for arena in declaration.arenas:
        arena.name = arena.interlay_uuid = interlay.name
        for contender in arena.contenders:
            contender.endpoint_uuid = names[contender.endpoint_uuid]
    return replace(declaration, running=tuple(arena.name for arena in declaration.arenas))


def _tap_name(transaction: Transaction, interlay: Interlay) -> str:
    resources: list[type[Any]] = [Interlay, Arena]
    for resource in resources:
        holder = transaction.first(resource, name=interlay.name)
        is_own = holder is None or (holder.notes.get("from_flags") and (resource is Arena or holder.message.embedded))
        if not is_own:
            message = f"{interlay.name!r} was made in another way: use crucible.attach, or another name"
            raise AlreadyExistsError(message, "NAME_TAKEN")
    return interlay.name


def _listener_name(transaction: Transaction, interlay: Interlay) -> str:
    listen = str(listen_address(interlay.listen))
    same = next((each for each in _from_flags(transaction, Interlay) if each.listen == listen), None)
    place = listen.rpartition(":")[2]
    stem = "interlay" if place == "0" else re.sub(r"\W+", "-", f"port-{place}" if place.isdigit() else place)
    return str(same.name) if same else _free_name(transaction, [Interlay, Arena], stem)


def _from_flags(transaction: Transaction, resource: type[Any]) -> list[Any]:
    return [record.message for record in transaction.all(resource) if record.notes.get("from_flags")]


def _free_name(transaction: Transaction, resources: list[type[Any]], stem: str, taken: list[str] | None = None) -> str:
    stem = stem[-MAX_STEM_CHARACTERS:].lstrip("-") or "interlay"
    candidates = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return next(
        name
        for name in candidates
        if name not in (taken or ()) and not any(transaction.first(resource, name=name) for resource in resources)
    )
