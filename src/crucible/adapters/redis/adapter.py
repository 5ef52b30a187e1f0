"""Builds the native Redis parts, from what the servers say about themselves."""

from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass

import trio

from crucible._native.wire.protocol import Plan
from crucible._native.wire.redis.commands import CommandTable
from crucible._native.wire.redis.framing import RedisWire
from crucible._native.wire.redis.plan import RedisPlan
from crucible._native.wire.redis.reader import RedisReader
from crucible.adapters.adapter import Comparing, DispatchPlan, Handover, Serving
from crucible.adapters.redis.probe import Findings, RedisEndpoint, admits_anyone, packed, probe
from crucible.adapters.redis.readiness import clustered_mode, examine, is_replica, open_handover, open_relay, readiness
from crucible.adapters.redis.table import command_table
from crucible.adapters.urls import EndpointUrl
from crucible.model.arena import Arena, Contender
from crucible.model.checks import Check, Readiness
from crucible.model.endpoint import Endpoint
from crucible.model.errors import InvalidArgumentError, require
from crucible.model.interlay import InterlaySpec

PLAN_VERSION = 1


@dataclass(frozen=True, kw_only=True)
class RedisServing(Serving):
    table: CommandTable
    command_names: tuple[str, ...]
    found: Findings
    admitted_anyone: bool | None
    """When it began to serve. A failover may be unable to ask again."""


class RedisAdapter:
    kind = "redis"
    protocol_family = "resp"
    version = 1
    forwards_credentials = False
    how_to_tell_apart = ""

    def __init__(self) -> None:
        self.default_ports = {"redis": 6379, "rediss": 6379, "valkey": 6379, "valkeys": 6379}

    def endpoint(self, name: str, url: EndpointUrl, *, serves: bool) -> Endpoint:
        url.allow_options([])
        require(url.path in ("", "/0"), f"{url.shown} names a database, but each client selects its own; leave it out")
        # As for redis-cli, a lone word before the @ is the default user's password.
        login = [word for word in (url.user or None, url.password) if word is not None]
        return RedisEndpoint(
            name=name,
            kind=self.kind,
            address=url.address,
            tls=url.trust(url.scheme in ("rediss", "valkeys")),
            url=url.shown,
            scope="",
            authentication=packed("AUTH", *login) if any(login) else b"",
        )

    def check_arena(self, arena: Arena) -> None:
        require(
            not (arena.compared_headers or arena.credential_names or arena.harmless_names),
            "Redis has no headers or parameters to compare or to withhold",
        )
        for contender in arena.contenders:
            require(not contender.forward_credentials, "a Redis contender logs in with the credentials in its own URL")

    def openings(self, interlay: InterlaySpec) -> tuple[tuple[bytes, ...], tuple[bytes, ...]]:
        """A command's name comes too late in it."""
        return (), ()

    def copy_plan(self, endpoint: Endpoint) -> tuple[str, int]:
        return "effects", PLAN_VERSION

    async def serving(self, interlay: InterlaySpec) -> Serving:
        endpoint = _redis(interlay.serving)
        found = await probe(endpoint, commands=True)
        if objection := _clustered(found, f"the serving endpoint {endpoint.url}"):
            raise InvalidArgumentError(objection)
        return _serving(interlay, found, await admits_anyone(endpoint) if found.answered else None)

    def rerouted(self, interlay: InterlaySpec, serving: Serving) -> Serving:
        assert isinstance(serving, RedisServing)
        return _serving(interlay, serving.found, serving.admitted_anyone)

    async def comparing(self, interlay: InterlaySpec, serving: Serving, arena: Arena) -> Comparing:
        assert isinstance(serving, RedisServing)
        self.check_arena(arena)
        endpoints, findings = [], {}

        async def ask(endpoint: RedisEndpoint) -> None:
            findings[endpoint.name] = await probe(endpoint, commands=False)

        for contender in arena.contenders:
            assert isinstance(contender.endpoint, RedisEndpoint)
            endpoints.append(contender.endpoint)
        async with trio.open_nursery() as nursery:
            for endpoint in endpoints:
                nursery.start_soon(ask, endpoint)
        servers = {serving.found.info.get("run_id"): "the serving endpoint"}
        objections = {
            contender.endpoint.name: objection
            for contender in arena.contenders
            if (objection := _objection(contender, findings[contender.endpoint.name], servers))
        }
        reader = RedisReader(serving.table)
        return Comparing(
            plans=tuple(
                DispatchPlan(RedisPlan(serving.table, endpoint.authentication), *self.copy_plan(endpoint))
                for endpoint in endpoints
            ),
            reader=reader,
            declared_names=(*reader.labels, *serving.command_names),
            warnings=tuple(
                f"contender {name} could not be checked: {found.problem}"
                for name, found in sorted(findings.items())
                if found.problem
            ),
            objections=objections,
        )

    async def health(self, endpoint: Endpoint) -> list[Check]:
        checks, _ = await examine(_redis(endpoint))
        return checks

    async def readiness(
        self, interlay: InterlaySpec, serving: Serving, endpoint: Endpoint, *, has_hook: bool
    ) -> Readiness:
        assert isinstance(serving, RedisServing)
        return await readiness(_redis(interlay.serving), serving.found.info.get("run_id"), _redis(endpoint), has_hook)

    async def open_relay(self, interlay: InterlaySpec, serving: Serving, endpoint: Endpoint) -> Check:
        assert isinstance(serving, RedisServing)
        return await open_relay(_redis(interlay.serving), serving.admitted_anyone, _redis(endpoint))

    def open_handover(
        self, interlay: InterlaySpec, endpoint: Endpoint, *, replicates: bool
    ) -> AbstractAsyncContextManager[Handover]:
        return open_handover(_redis(interlay.serving), _redis(endpoint), replicates)


def _redis(endpoint: Endpoint) -> RedisEndpoint:
    assert isinstance(endpoint, RedisEndpoint)
    return endpoint


def _serving(interlay: InterlaySpec, found: Findings, admitted_anyone: bool | None) -> RedisServing:
    commands = command_table(found.commands, interlay.routes)
    table = CommandTable(commands)
    consequence = "cluster mode cannot be ruled out" if found.commands else "only common commands are known"
    return RedisServing(
        wire=RedisWire(table),
        plan=DispatchPlan(Plan(), "identity", PLAN_VERSION),
        warnings=(f"{interlay.serving.url}: {found.problem}, so {consequence}",) if found.problem else (),
        table=table,
        command_names=tuple(command.name for command in commands),
        found=found,
        admitted_anyone=admitted_anyone,
    )


def _clustered(found: Findings, who: str) -> str | None:
    if mode := clustered_mode(found.info):
        return (
            f"{who} is in {mode} mode, whose redirects lead clients to other servers; "
            "Crucible needs a standalone server"
        )
    return None


def _objection(contender: Contender, found: Findings, servers: dict[str | None, str]) -> str | None:
    """`servers` has those seen so far, by run id, which shows one server behind two proxies."""
    who, run_id = f"contender {contender.endpoint.name}", found.info.get("run_id")
    if run_id is not None and run_id in servers:
        return f"{who} is the same server as {servers[run_id]}"
    servers[run_id] = who
    if contender.mirror_writes and is_replica(found.info):
        return f"{who} is a replica, which already gets every write; compare it without --mirror-writes"
    return _clustered(found, who)
