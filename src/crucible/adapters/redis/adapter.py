"""Builds the native Redis parts, from what the servers say about themselves."""

from dataclasses import dataclass

import trio

from crucible._native.wire.protocol import Plan
from crucible._native.wire.redis.commands import CommandTable
from crucible._native.wire.redis.framing import RedisWire
from crucible._native.wire.redis.plan import RedisPlan
from crucible._native.wire.redis.reader import RedisReader
from crucible.adapters.adapter import Comparing, DispatchPlan, Serving
from crucible.adapters.redis.probe import Findings, RedisEndpoint, packed, probe
from crucible.adapters.redis.table import command_table
from crucible.adapters.urls import EndpointUrl
from crucible.model.arena import Arena, Contender
from crucible.model.endpoint import Endpoint
from crucible.model.errors import require
from crucible.model.interlay import InterlaySpec

PLAN_VERSION = 1


@dataclass(frozen=True, kw_only=True)
class RedisServing(Serving):
    table: CommandTable
    command_names: tuple[str, ...]
    run_id: str | None


class RedisAdapter:
    kind = "redis"
    protocol_family = "resp"
    version = 1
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

    def copy_plan(self, endpoint: Endpoint) -> tuple[str, int]:
        return "effects", PLAN_VERSION

    async def serving(self, interlay: InterlaySpec) -> Serving:
        endpoint = interlay.serving
        assert isinstance(endpoint, RedisEndpoint)
        found = await probe(endpoint, commands=True)
        _require_standalone(found, f"the serving endpoint {endpoint.url}")
        commands = command_table(found.commands, interlay.routes)
        table = CommandTable(commands)
        consequence = "cluster mode cannot be ruled out" if found.commands else "only common commands are known"
        return RedisServing(
            wire=RedisWire(table),
            plan=DispatchPlan(Plan(), "identity", PLAN_VERSION),
            warnings=(f"{endpoint.url}: {found.problem}, so {consequence}",) if found.problem else (),
            table=table,
            command_names=tuple(command.name for command in commands),
            run_id=found.info.get("run_id"),
        )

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
        servers = {serving.run_id: "the serving endpoint"}
        for contender in arena.contenders:
            _require_fit(contender, findings[contender.endpoint.name], servers)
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
        )


def _require_standalone(found: Findings, who: str) -> None:
    mode = found.info.get("redis_mode") or found.info.get("server_mode", "standalone")
    require(
        mode == "standalone" and found.info.get("cluster_enabled") != "1",
        f"{who} is in {'sentinel' if mode == 'sentinel' else 'cluster'} mode, "
        "whose redirects lead clients to other servers; Crucible needs a standalone server",
    )


def _require_fit(contender: Contender, found: Findings, servers: dict[str | None, str]) -> None:
    """`servers` has those seen so far, by run id, which shows one server behind two proxies."""
    who, run_id = f"contender {contender.endpoint.name}", found.info.get("run_id")
    _require_standalone(found, who)
    require(run_id is None or run_id not in servers, f"{who} is the same server as {servers.get(run_id)}")
    require(
        not (contender.mirror_writes and found.info.get("role") in ("slave", "replica")),
        f"{who} is a replica, which already gets every write; compare it without --mirror-writes",
    )
    servers[run_id] = who
