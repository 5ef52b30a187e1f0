"""The config file of `crucible serve`. docs/configuration.md describes it."""

from collections.abc import Mapping
from dataclasses import astuple, dataclass, field, replace
from functools import reduce
from pathlib import Path
from typing import Any

from crucible._native.wire.fields.rules import Rules
from crucible.adapters.registry import parse_endpoint
from crucible.adapters.urls import listen_address, split_url
from crucible.cli.config_tables import NAME, NAME_RULE, Table, read_toml
from crucible.cli.flag_groups import Flag, Given
from crucible.cli.messages import ARENA_SETTINGS, INTERLAY_SETTINGS, arena_message, existing_file, interlay_message
from crucible.model import values
from crucible.model.arena import Arena, Contender, NoiseRules
from crucible.model.declaration import Declaration, HookSpec
from crucible.model.endpoint import Endpoint
from crucible.model.errors import InvalidArgumentError, as_invalid_argument, require
from crucible.model.interlay import InterlaySpec
from crucible.model.names import spelled_as_reported
from crucible.model.run import Semantics
from crucible.service import webhooks
from crucible.service.audit import EVENTS
from crucible.v1 import arena_pb2, endpoint_pb2, interlay_pb2, webhook_pb2

SECTIONS = ("server", "endpoints", "interlays", "arenas", "webhooks")
SERVER_KEYS = ("data_dir", "grpc", "http", "control_store", "evidence_store", "tls_cert", "tls_key", "disk_budget")
ENDPOINT_KEYS = ("url", "password_env", "password_file", "ca_file")
INTERLAY_KEYS = ("listen", "embedded", "serving", *INTERLAY_SETTINGS, "hook", "hook_timeout")
ARENA_KEYS = ("interlay", "contenders", *ARENA_SETTINGS, "run")
WEBHOOK_KEYS = ("url", "events", "secret_env", "secret_file")


@dataclass(frozen=True, kw_only=True)
class Config:
    declaration: Declaration = field(default_factory=Declaration, repr=False)
    data_dir: Path | None = None
    grpc: str | None = None
    http: str | None = None
    control_store: str | None = field(default=None, repr=False)
    evidence_store: str | None = field(default=None, repr=False)
    tls_cert: Path | None = None
    tls_key: Path | None = None
    disk_budget_bytes: int | None = None


def load_config(path: Path) -> Config:
    """Raises InvalidArgumentError, naming the file and the key."""
    try:
        root = Table(read_toml(path), "", path.absolute().parent, SECTIONS)
        return replace(_server(root.table("server", SERVER_KEYS)), declaration=_declaration(root))
    except InvalidArgumentError as error:
        raise InvalidArgumentError(values.without_credentials(f"{path}: {error}"), "INVALID_CONFIG") from None


def _server(table: Table) -> Config:
    require("tls_cert" in table or "tls_key" not in table, f"{table.spell('tls_key')}: needs {table.spell('tls_cert')}")
    budget = table.text("disk_budget") if "disk_budget" in table else None
    with table.blaming("disk_budget"):
        budget_bytes = None if budget is None else values.size_bytes(budget)
    return Config(
        data_dir=table.path("data_dir") if "data_dir" in table else None,
        grpc=_address(table, "grpc") if "grpc" in table else None,
        http=_address(table, "http") if "http" in table else None,
        control_store=table.text("control_store") if "control_store" in table else None,
        evidence_store=table.text("evidence_store") if "evidence_store" in table else None,
        tls_cert=_file(table, "tls_cert"),
        tls_key=_file(table, "tls_key"),
        disk_budget_bytes=budget_bytes,
    )


def _declaration(root: Table) -> Declaration:
    endpoints = {name: _endpoint(name, table) for name, table in root.named_tables("endpoints", ENDPOINT_KEYS)}
    interlays, hooks = {}, {}
    for name, table in root.named_tables("interlays", INTERLAY_KEYS):
        interlays[name] = _interlay(name, table, endpoints)
        if "hook" in table or "hook_timeout" in table:
            hooks[name] = _hook(table)
    arenas = []
    running: dict[str, str] = {}
    for name, table in root.named_tables("arenas", ARENA_KEYS):
        arenas.append(arena := _arena(name, table, interlays))
        if table.boolean("run"):
            first = running.setdefault(arena.interlay_uuid, name)
            require(first == name, f"{table.spell('run')}: an interlay has one run at a time, and {first} runs there")
    return Declaration(
        endpoints=tuple(endpoints.values()),
        interlays=tuple(interlays.values()),
        arenas=tuple(arenas),
        running=tuple(running.values()),
        webhooks=tuple(_webhook(name, table) for name, table in root.named_tables("webhooks", WEBHOOK_KEYS)),
        hooks=hooks,
    )


def _endpoint(name: str, table: Table) -> endpoint_pb2.Endpoint:
    url, ca_file = table.text("url"), _file(table, "ca_file")
    with table.blaming("url"):
        parse_endpoint(name, url)
    return endpoint_pb2.Endpoint(name=name, url=url, password=table.secret("password"), ca_file=str(ca_file or ""))


def _interlay(name: str, table: Table, endpoints: Mapping[str, endpoint_pb2.Endpoint]) -> interlay_pb2.Interlay:
    embedded = bool(table.boolean("embedded"))
    require(not (embedded and "listen" in table), f"{table.spell('listen')}: an embedded interlay has no address")
    listen = "" if embedded else _address(table, "listen")
    serving, settings = table.text("serving"), table.settings(INTERLAY_SETTINGS)
    with table.blaming("serving"):
        _require_name(serving, "endpoints")
        if serving in endpoints:
            parse_endpoint(serving, endpoints[serving].url, serves=True)
    spec = InterlaySpec(listen=None, serving=_stand_in(serving))
    _check_numbers(table, settings, INTERLAY_SETTINGS, spec)
    interlay = interlay_message(settings, table.spell)
    interlay.name, interlay.serving_endpoint_uuid, interlay.embedded = name, serving, embedded
    interlay.listen = f"unix:{table.resolve(listen.removeprefix('unix:'))}" if listen.startswith("unix:") else listen
    return interlay


def _hook(table: Table) -> HookSpec:
    command = table.texts("hook")
    timeout = table.text("hook_timeout") if "hook_timeout" in table else str(HookSpec.timeout_s)
    with table.blaming("hook"):
        require(command and command[0].strip(), "names no program")
        require(not any("\0" in word for word in command), "has a null character")
        # A bare name is looked up in PATH.
        program = str(table.resolve(command[0])) if "/" in command[0] else command[0]
        require(
            " " not in command[0] or Path(program).exists(),
            'no shell reads it, so give the program and each argument apart: ["./promote", "--now"]',
        )
    with table.blaming("hook_timeout"):
        timeout_s = values.duration_s(timeout)
        require(timeout_s > 0, "a timeout must be above 0")
    return HookSpec((program, *command[1:]), timeout_s)


def _arena(name: str, table: Table, interlays: Mapping[str, interlay_pb2.Interlay]) -> arena_pb2.Arena:
    interlay, contenders, settings = table.text("interlay"), table.texts("contenders"), table.settings(ARENA_SETTINGS)
    with table.blaming("interlay"):
        _require_name(interlay, "interlays")
    serving = interlays[interlay].serving_endpoint_uuid if interlay in interlays else None
    with table.blaming("contenders"):
        for contender in contenders:
            _require_name(contender, "endpoints")
        # After a promotion, the only contender is also what serves.
        copied = [each for each in contenders if each != serving] or ["promoted"] * len(contenders)
        model = Arena(contenders=tuple(Contender(_stand_in(each)) for each in copied))
    _check_numbers(table, settings, ARENA_SETTINGS, model)
    arena = arena_message(settings, (arena_pb2.Contender(endpoint_uuid=each) for each in contenders), table.spell)
    _check_rules(table, settings, model)
    arena.name, arena.interlay_uuid = name, interlay
    return arena


def _check_numbers(table: Table, settings: Given, flags: Mapping[str, Flag], model: Any) -> None:
    """Offers them to the model one at a time, so that the one it refuses can be named."""
    for key, value in settings.items():
        if type(value) in (int, float):
            *parents, name = flags[key].field.split(".")
            with table.blaming(key):
                replace(reduce(getattr, parents, model), **{name: value})


def _check_rules(table: Table, settings: Given, model: Arena) -> None:
    ignore, unordered = tuple(settings.get("ignore", ())), tuple(settings.get("unordered", ()))
    tolerances = tuple(map(values.tolerance, settings.get("tolerance", ())))
    with table.blaming("ignore"), as_invalid_argument():
        Rules(ignore)
    with table.blaming("unordered"), as_invalid_argument():
        Rules(ignore, unordered)
    with table.blaming("tolerance"), as_invalid_argument():
        Rules(ignore, unordered, [astuple(tolerance) for tolerance in tolerances])
    with table.blaming("pin"):
        for name in settings.get("pin", ()):
            spelled_as_reported(name)
    if settings.get("outcome_only"):
        rules, headers = NoiseRules(ignore, unordered, tolerances), tuple(settings.get("compare_header", ()))
        with table.blaming("outcome_only"):
            replace(model, semantics=Semantics.OUTCOME_ONLY, rules=rules, compared_headers=headers)


def _webhook(name: str, table: Table) -> webhook_pb2.Webhook:
    url, secret = table.text("url"), table.secret("secret")
    with table.blaming("url"):
        split_url(url, webhooks.PORTS, None)
    require(secret, f"{table.where}: needs secret_env or secret_file, to sign its deliveries")
    events = [event.strip().lower() for event in table.texts("events")] if "events" in table else []
    with table.blaming("secret_file" if "secret_file" in table else "secret_env"):
        webhooks.signing_key(secret)
    with table.blaming("events"):
        for event in events:
            require(event in EVENTS, f"{event!r} is not one of {', '.join(EVENTS)}")
    return webhook_pb2.Webhook(name=name, url=url, events=events, secret=secret)


def _address(table: Table, key: str) -> str:
    text = table.text(key)
    with table.blaming(key):
        listen_address(text)
    return text


def _file(table: Table, key: str) -> Path | None:
    if key not in table:
        return None
    path = table.path(key)
    with table.blaming(key):
        return existing_file(path)


def _require_name(text: str, section: str) -> None:
    require(NAME.fullmatch(text), f"takes the NAME of [{section}.NAME], and {NAME_RULE}")


def _stand_in(name: str) -> Endpoint:
    """The model's rules need an endpoint, and the real one may have been made through the API."""
    return parse_endpoint(name, "http://stand-in.invalid")
