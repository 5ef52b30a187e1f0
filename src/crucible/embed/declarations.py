"""Turns the arguments of `Engine.compare` into what the service declares."""

import os
from collections.abc import Iterable, Mapping
from decimal import Decimal
from pathlib import Path
from typing import TypedDict

from crucible.adapters.registry import parse_endpoint
from crucible.model.arena import SERVING_NAME, Contender
from crucible.model.declaration import Declaration
from crucible.model.errors import as_invalid_argument, blaming, require
from crucible.model.values import tolerance
from crucible.service.requests import valid_name
from crucible.v1 import arena_pb2
from crucible.v1.endpoint_pb2 import Endpoint
from crucible.v1.interlay_pb2 import Interlay

Texts = str | Iterable[str]
ROUTES = {"name": "route", "read": "read", "write": "write", "exclude": "exclude"}


class Settings(TypedDict, total=False):
    """Each means what the flag of `crucible compare` with that name means."""

    sample_ratio: float
    mirror_writes: Texts
    forward_credentials: Texts
    credential: Texts
    not_credential: Texts
    ignore: Texts
    unordered: Texts
    tolerance: Mapping[str, float | Decimal | str]
    compare_header: Texts
    outcome_only: bool
    route: Texts
    read: Texts
    write: Texts
    exclude: Texts
    pin: Texts
    pin_names: bool
    retention_days: int
    timeout_s: float
    reread_after_s: float
    queue_age_s: float
    concurrency: int
    queue_requests: int
    capture_bytes: int
    ca_file: str | os.PathLike[str]


def declaration_of(name: str, serving: str, contenders: Mapping[str, str], settings: Settings) -> Declaration:
    for unknown in settings.keys() - Settings.__annotations__.keys():
        raise TypeError(f"{unknown!r} is not a setting; there are {', '.join(Settings.__annotations__)}")
    if not isinstance(contenders, Mapping):
        raise TypeError(f"contenders must map names to URLs, and not be a {type(contenders).__name__}")
    for what, value in (
        ("name", name),
        ("serving", serving),
        *(("a contender's URL", url) for url in contenders.values()),
    ):
        if not isinstance(value, str):
            raise TypeError(f"{what} must be a str, not {type(value).__name__}")
    for key, kind in Settings.__annotations__.items():
        allowed = (int, float) if kind is float else kind
        if kind in (int, float, bool) and not isinstance(given := settings.get(key, kind()), allowed):
            raise TypeError(f"{key} must be {kind.__name__}, not {type(given).__name__}")
    with blaming("serving"):
        parse_endpoint(SERVING_NAME, serving, serves=True)
    for label, url in contenders.items():
        with blaming(f"contender {label}"):
            Contender(parse_endpoint(label, url))
    trusted = str(Path(settings["ca_file"]).absolute()) if "ca_file" in settings else ""
    routes = {field: _texts(settings, key) for field, key in ROUTES.items()}
    with as_invalid_argument():
        return Declaration(
            endpoints=tuple(
                Endpoint(name=label, url=url, ca_file=trusted)
                for label, url in {SERVING_NAME: serving, **contenders}.items()
            ),
            interlays=(
                Interlay(
                    name=valid_name(name, "a tap"), embedded=True, serving_endpoint_uuid=SERVING_NAME, routes=routes
                ),
            ),
            arenas=(_arena(list(contenders), settings),),
        )


def _arena(names: list[str], settings: Settings) -> arena_pb2.Arena:
    mirrored, trusted = _texts(settings, "mirror_writes"), _texts(settings, "forward_credentials")
    for chosen in (*mirrored, *trusted):
        require(chosen in names, f"no contender is named {chosen!r}; there are {', '.join(names)}")
    limits = arena_pb2.Limits.DESCRIPTOR.fields_by_name
    return arena_pb2.Arena(
        contenders=[
            arena_pb2.Contender(
                endpoint_uuid=name, name=name, mirror_writes=name in mirrored, forward_credentials=name in trusted
            )
            for name in names
        ],
        sample_ratio=settings.get("sample_ratio"),
        outcome_only=settings.get("outcome_only"),
        rules=arena_pb2.Rules(
            ignore=_texts(settings, "ignore"),
            unordered=_texts(settings, "unordered"),
            tolerances=[
                arena_pb2.Tolerance(**vars(tolerance(f"{path}={amount}")))
                for path, amount in settings.get("tolerance", {}).items()
            ],
        ),
        compare_headers=_texts(settings, "compare_header"),
        credentials=_texts(settings, "credential"),
        not_credentials=_texts(settings, "not_credential"),
        pins=_texts(settings, "pin"),
        pin_names=settings.get("pin_names"),
        retention_days=settings.get("retention_days"),
        limits={key: value for key, value in settings.items() if key in limits},
    )


def _texts(settings: Mapping[str, object], key: str) -> list[str]:
    """One text stands for a list of it, and not of its letters."""
    value = settings.get(key, ())
    texts = [value] if isinstance(value, str) or not isinstance(value, Iterable) else list(value)
    if not all(isinstance(text, str) for text in texts):
        raise TypeError(f"{key} must be a str, or several")
    return list(map(str, texts))
