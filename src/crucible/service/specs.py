"""Turns stored resources into what the runtime runs. A setting that is absent takes the model's default."""

import ipaddress
import os
from dataclasses import replace
from pathlib import Path
from typing import Any, cast
from uuid import UUID

from google.protobuf.message import Message

from crucible._native.net.tls import Tls
from crucible.adapters.registry import adapter_for, parse_endpoint
from crucible.adapters.urls import listen_address
from crucible.model.arena import SERVING_NAME, Arena, Contender, Limits, NoiseRules, Tolerance
from crucible.model.endpoint import Endpoint
from crucible.model.errors import AbortedError, as_invalid_argument, blaming, require
from crucible.model.interlay import Certificate, Handling, InterlaySpec, Route, Timeouts
from crucible.model.names import spelled_as_reported
from crucible.model.run import Semantics
from crucible.runtime.run import native_rules
from crucible.store.control.records import Record, Transaction
from crucible.store.control.vault import Vault
from crucible.v1 import arena_pb2, endpoint_pb2, interlay_pb2
from crucible.v1.run_pb2 import Run

HANDLINGS = {"name": Handling.NAME_ONLY, "read": Handling.READ, "write": Handling.WRITE, "exclude": Handling.EXCLUDE}


class MemoryFile:
    """PEM text under a path, which is how OpenSSL takes it, without a private key touching the disk."""

    def __init__(self, label: str, text: str) -> None:
        self._label = label
        self._descriptor = os.memfd_create(label)
        os.write(self._descriptor, text.encode())

    def __del__(self) -> None:
        os.close(self._descriptor)

    def __fspath__(self) -> str:
        return f"/proc/self/fd/{self._descriptor}"

    def __str__(self) -> str:
        return self._label


def _file(path: str, label: str, text: str) -> Path | None:
    return Path(path) if path else cast(Path, MemoryFile(label, text)) if text else None


def _set(message: Message, *names: str) -> dict[str, Any]:
    return {field.name: value for field, value in message.ListFields() if not names or field.name in names}


def endpoint(vault: Vault, record: Record[endpoint_pb2.Endpoint], name: str, *, serves: bool = False) -> Endpoint:
    message = record.message
    url = message.url
    if sealed := record.notes.get("login"):
        url = url.replace("://", f"://{vault.unseal(sealed)}@", 1)
    parsed = parse_endpoint(name, url, serves=serves, ca_file=_file(message.ca_file, "ca_pem", message.ca_pem))
    if parsed.tls and parsed.tls.ca_file:
        with as_invalid_argument():
            Tls.connecting(parsed.tls.name, parsed.tls.ca_file, parsed.tls.verify)
    return replace(parsed, uuid=UUID(message.uuid))


def serving_endpoint(vault: Vault, transaction: Transaction, uuid: str, *, as_tested: bool) -> Endpoint:
    """One that was promoted is reached as it was while a contender."""
    return endpoint(vault, transaction.get(endpoint_pb2.Endpoint, uuid), SERVING_NAME, serves=not as_tested)


def serves_as_tested(interlay: Record[interlay_pb2.Interlay], uuid: str, *, otherwise: bool = False) -> bool:
    """An endpoint that has served an interlay before serves it in the same way again."""
    return bool(interlay.notes.get("as_tested", {}).get(uuid, otherwise))


def note_serving(interlay: Record[interlay_pb2.Interlay], uuid: str, *, as_tested: bool) -> None:
    earlier = {interlay.message.serving_endpoint_uuid: False} | interlay.notes.get("as_tested", {})
    interlay.message.serving_endpoint_uuid, interlay.notes["as_tested"] = uuid, earlier | {uuid: as_tested}


def interlay(vault: Vault, transaction: Transaction, record: Record[interlay_pb2.Interlay]) -> InterlaySpec:
    message, tls = record.message, record.message.tls
    chain = _file(tls.certificate_file, "tls.certificate_pem", tls.certificate_pem)
    key = _file(tls.key_file, "tls.key_pem", vault.unseal(record.notes["tls_key"]) if "tls_key" in record.notes else "")
    certificate = Certificate(chain, key or chain) if chain else None
    with as_invalid_argument():
        if certificate:
            Tls.accepting(certificate.chain_file, certificate.key_file)
    with blaming("allowed_networks"), as_invalid_argument():
        networks = tuple(ipaddress.ip_network(text.strip()) for text in message.allowed_networks)
    with blaming("listen"):
        require(not (message.embedded and message.listen), "an embedded interlay has no address")
        listen = None if message.embedded else listen_address(message.listen)
    as_tested = serves_as_tested(record, message.serving_endpoint_uuid)
    return InterlaySpec(
        uuid=UUID(message.uuid),
        listen=listen,
        serving=serving_endpoint(vault, transaction, message.serving_endpoint_uuid, as_tested=as_tested),
        certificate=certificate,
        routes=tuple(Route(text, HANDLINGS[name]) for name, texts in _set(message.routes).items() for text in texts),
        timeouts=Timeouts(**_set(message.timeouts)),
        allowed_networks=networks,
        **_set(message, "threads", "max_connections"),
    )


def run_arena(vault: Vault, transaction: Transaction, run: Record[Run]) -> Arena:
    """A reverse run reaches the earlier endpoint as it was reached while it served."""
    return arena(vault, transaction, run.message.arena, as_served=run.notes.get("as_served", False))


def arena(vault: Vault, transaction: Transaction, message: arena_pb2.Arena, *, as_served: bool = False) -> Arena:
    """Of a message whose `serving` contender, if it lists one, has been marked."""
    contenders = tuple(
        Contender(
            endpoint(vault, transaction.get(endpoint_pb2.Endpoint, each.endpoint_uuid), each.name, serves=as_served),
            each.mirror_writes,
            each.forward_credentials,
        )
        for each in message.contenders
        if not each.serving
    )
    rules = message.rules
    result = Arena(
        uuid=UUID(message.uuid),
        contenders=contenders,
        semantics=Semantics.OUTCOME_ONLY if message.outcome_only else Semantics.CANONICAL,
        rules=NoiseRules(
            tuple(rules.ignore),
            tuple(rules.unordered),
            tuple(Tolerance(**{"path": ""} | _set(each)) for each in rules.tolerances),
        ),
        compared_headers=tuple(message.compare_headers),
        credential_names=tuple(message.credentials),
        harmless_names=tuple(message.not_credentials),
        pinned_names=tuple(map(spelled_as_reported, message.pins)),
        pin_learned_names=message.pin_names,
        limits=Limits(**_set(message.limits)),
        **_set(message, "sample_ratio", "retention_days"),
    )
    with as_invalid_argument():
        native_rules(result)
        adapter_for(contenders[0].endpoint).check_arena(result)
    return result


def require_unmoved(transaction: Transaction, used: Endpoint) -> None:
    """For an endpoint that was read in an earlier transaction."""
    stored = transaction.get(endpoint_pb2.Endpoint, str(used.uuid)).message
    now = parse_endpoint(stored.name, stored.url)
    if (now.address, now.url, now.scope) != (used.address, used.url, used.scope):
        raise AbortedError(f"the endpoint {stored.name} was changed meanwhile: try again", "ENDPOINT_CHANGED")


def state_defaults(message: Any, model: object) -> None:
    """Writes the model's value into each optional field, so that a later version's defaults do not change it."""
    for field in message.DESCRIPTOR.fields:
        if field.name in ("limits", "timeouts"):
            state_defaults(getattr(message, field.name), getattr(model, field.name))
        elif field.has_presence and field.message_type is None:
            setattr(message, field.name, getattr(model, field.name))
