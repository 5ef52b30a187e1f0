"""The settings of arenas and interlays, which flags and the config file spell alike, and the messages they make."""

from collections.abc import Callable, Iterable, Mapping
from decimal import Decimal
from functools import reduce
from ipaddress import ip_network
from pathlib import Path
from typing import Annotated, Any

from google.protobuf.message import Message

from crucible.cli import options as flag
from crucible.cli.flag_groups import Flag, FlagGroup, Given
from crucible.cli.options import Texts
from crucible.cli.report_words import size
from crucible.model import values
from crucible.model.arena import Arena, Limits
from crucible.model.errors import as_invalid_argument, blaming, require
from crucible.model.interlay import InterlaySpec, Timeouts
from crucible.v1 import arena_pb2, interlay_pb2

QueueAge = Annotated[float, flag.duration("--queue-age", flag.LIMITS, "How long a copy may wait for a contender.")]
AllowNetworks = Annotated[
    Texts, flag.option("--allow-network", "CIDR", flag.INTERLAY, "Admit only clients from here, such as 10.0.0.0/8.")
]

CONTENDER_SETTINGS = {
    "mirror_writes": Flag(flag.MirrorWrites, None, "contenders"),
    "forward_credentials": Flag(flag.ForwardCredentials, None, "contenders"),
}
ARENA_SETTINGS = {
    "sample": Flag(flag.Sample, Arena.sample_ratio, "sample_ratio"),
    **CONTENDER_SETTINGS,
    "credential": Flag(flag.Credentials, None, "credentials"),
    "not_credential": Flag(flag.NotCredentials, None, "not_credentials"),
    "ignore": Flag(flag.Ignores, None, "rules.ignore"),
    "unordered": Flag(flag.Unordered, None, "rules.unordered"),
    "tolerance": Flag(flag.Tolerances, None, "rules.tolerances"),
    "compare_header": Flag(flag.CompareHeaders, None, "compare_headers"),
    "outcome_only": Flag(flag.OutcomeOnly, False, "outcome_only"),
    "reread_after": Flag(flag.RereadAfter, Limits.reread_after_s, "limits.reread_after_s"),
    "pin": Flag(flag.Pins, None, "pins"),
    "pin_names": Flag(flag.PinNames, False, "pin_names"),
    "retention_days": Flag(flag.RetentionDays, Arena.retention_days, "retention_days"),
    "timeout": Flag(flag.Timeout, Limits.timeout_s, "limits.timeout_s"),
    "concurrency": Flag(flag.Concurrency, Limits.concurrency, "limits.concurrency"),
    "queue": Flag(flag.Queue, Limits.queue_requests, "limits.queue_requests"),
    "queue_age": Flag(QueueAge, Limits.queue_age_s, "limits.queue_age_s"),
    "capture_limit": Flag(flag.CaptureLimit, None, "limits.capture_bytes"),
}
FORWARDING_SETTINGS = {
    "threads": Flag(flag.Threads, InterlaySpec.threads, "threads"),
    "tls_cert": Flag(flag.TlsCert, None, "tls"),
    "tls_key": Flag(flag.TlsKey, None, "tls"),
    "allow_network": Flag(AllowNetworks, None, "allowed_networks"),
    "max_connections": Flag(flag.MaxConnections, InterlaySpec.max_connections, "max_connections"),
    "connect_timeout": Flag(flag.ConnectTimeout, Timeouts.connect_s, "timeouts.connect_s"),
    "client_timeout": Flag(flag.ClientTimeout, Timeouts.client_s, "timeouts.client_s"),
    "reply_timeout": Flag(flag.ReplyTimeout, Timeouts.reply_s, "timeouts.reply_s"),
    "idle_timeout": Flag(flag.IdleTimeout, Timeouts.idle_s, "timeouts.idle_s"),
}
INTERLAY_SETTINGS = {
    **FORWARDING_SETTINGS,
    "read": Flag(flag.Reads, None, "routes.read"),
    "write": Flag(flag.Writes, None, "routes.write"),
    "exclude": Flag(flag.Excludes, None, "routes.exclude"),
    "route": Flag(flag.Routes, None, "routes.name"),
}

ArenaSettings = Annotated[Given, FlagGroup(ARENA_SETTINGS)]
InterlaySettings = Annotated[Given, FlagGroup(INTERLAY_SETTINGS)]
ForwardingSettings = Annotated[Given, FlagGroup(FORWARDING_SETTINGS)]

Spelling = Callable[[str], str]
"""How an error names a setting."""


def as_flag(key: str) -> str:
    return "--" + key.replace("_", "-")


def arena_message(
    settings: Given, contenders: Iterable[arena_pb2.Contender], spell: Spelling = as_flag
) -> arena_pb2.Arena:
    """The settings refer to a contender by its name, or if it has none by its endpoint."""
    arena = arena_pb2.Arena(contenders=contenders)
    names = [contender.name or contender.endpoint_uuid for contender in arena.contenders]
    for key, value in settings.items():
        with blaming(spell(key)):
            if key in CONTENDER_SETTINGS:
                for name in value:
                    require(name in names, f"no contender is named {name!r}; there are {', '.join(names)}")
                for name, contender in zip(names, arena.contenders, strict=True):
                    setattr(contender, key, name in value)
            elif key == "tolerance":
                arena.rules.tolerances.extend(arena_pb2.Tolerance(**vars(values.tolerance(text))) for text in value)
            else:
                _set(arena, ARENA_SETTINGS[key].field, value)
    return arena


def interlay_message(settings: Given, spell: Spelling = as_flag) -> interlay_pb2.Interlay:
    """It names its TLS files, as only the server's own flags and config file may."""
    interlay = interlay_pb2.Interlay()
    for key, value in settings.items():
        with blaming(spell(key)):
            if key == "tls_cert":
                interlay.tls.certificate_file = str(existing_file(value))
            elif key == "tls_key":
                require("tls_cert" in settings, f"needs {spell('tls_cert')}")
                interlay.tls.key_file = str(existing_file(value))
            elif key == "allow_network":
                with as_invalid_argument():
                    interlay.allowed_networks.extend(str(ip_network(text.strip())) for text in value)
            else:
                _set(interlay, INTERLAY_SETTINGS[key].field, value)
    if interlay.tls.certificate_file and not interlay.tls.key_file:
        interlay.tls.key_file = interlay.tls.certificate_file
    return interlay


def changed_fields(keys: Iterable[str], known: Mapping[str, Flag]) -> set[str]:
    return {known[key].field for key in keys}


def settings_of(message: Message, known: Mapping[str, Flag]) -> dict[str, object]:
    """What a message sets, spelled as its flags would take it. Contenders and certificates are left out."""
    found: dict[str, object] = {}
    for key, setting in known.items():
        *parents, name = setting.field.split(".")
        holder = reduce(getattr, parents, message)
        value = next((value for field, value in holder.ListFields() if field.name == name), None)
        if value is None or name in ("contenders", "tls"):
            continue
        if key == "tolerance":
            value = [_tolerance_text(each) for each in value]
        elif name.endswith("_bytes"):
            value = size(value)
        elif isinstance(value, float):
            value = f"{value:g}" + "s" * name.endswith("_s")
        found[as_flag(key).removeprefix("--")] = value
    return found


def _tolerance_text(tolerance: arena_pb2.Tolerance) -> str:
    absolute, relative = Decimal(tolerance.absolute or 0), Decimal(tolerance.relative or 0)
    amounts = [f"{absolute:f}"] * bool(absolute or not relative) + [f"{relative.scaleb(2):f}%"] * bool(relative)
    return f"{tolerance.path}={'+'.join(amounts)}"


def existing_file(path: Path) -> Path:
    require(path.exists(), f"{path} does not exist")
    return path.absolute()


def _set(message: Message, path: str, value: Any) -> None:
    *parents, name = path.split(".")
    holder = reduce(getattr, parents, message)
    with as_invalid_argument():
        if isinstance(value, list | tuple):
            getattr(holder, name).extend(value)
        else:
            setattr(holder, name, value)
