"""Whether a Redis server can take over from the one that serves, and when it has all of that one's writes."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass

import trio

from crucible.adapters.dialling import ProbeError, steps_before
from crucible.adapters.redis.probe import (
    Conversation,
    RedisEndpoint,
    admits_anyone,
    converse,
    error_code,
    packed,
    parse_info,
    probe,
)
from crucible.model.checks import Check, Readiness, blocker, blockers, passed, warning

Info = Mapping[str, str]

OFFSET_POLL_S = 0.001
NOTABLE_LAG_BYTES = 1 << 20
SERVING_PATIENCE_S = 0.5
"""For a question to the serving endpoint whose answer is remembered, since in a failover it may be hung."""


def clustered_mode(info: Info) -> str | None:
    mode = info.get("redis_mode") or info.get("server_mode", "standalone")
    if mode == "standalone" and info.get("cluster_enabled") != "1":
        return None
    return "sentinel" if mode == "sentinel" else "cluster"


def is_replica(info: Info) -> bool:
    return info.get("role") in ("slave", "replica")


def follows(replica: Info, source: Info) -> bool:
    """Offsets can be compared only within one history, which the replication id names."""
    history = source.get("master_replid")
    return bool(history) and replica.get("master_replid") == history and replica.get("master_link_status") == "up"


async def examine(endpoint: RedisEndpoint) -> tuple[list[Check], Info]:
    """Its health, and what it says about itself if it may."""
    try:
        async with converse(endpoint) as conversation:
            pong, reply = await conversation.ask(packed("PING"), packed("INFO"))
    except ProbeError as error:
        return [*steps_before(endpoint, error.step), error.as_check(endpoint)], {}
    checks, info = steps_before(endpoint, None), parse_info(reply)
    if error_code(pong) == "NOAUTH":
        checks.append(warning("login", f"{endpoint.url} needs a login; put one in its URL so that it can be checked"))
    elif endpoint.authentication:
        checks.append(passed("login", f"{endpoint.url} accepts the credentials in its URL"))
    return [*checks, _answers(endpoint, pong, info)], info


def _answers(endpoint: RedisEndpoint, pong: object, info: Info) -> Check:
    if mode := clustered_mode(info):
        return blocker("answers", f"{endpoint.url} is in {mode} mode; Crucible needs a standalone server")
    code = "LOADING" if info.get("loading") == "1" else error_code(pong)
    if code in (None, "NOAUTH", "NOPERM"):
        return passed("answers", f"{endpoint.url} answers in the Redis protocol")
    state = code if code in ("LOADING", "BUSY", "MASTERDOWN", "MISCONF", "DENIED") else "an error"
    return blocker("answers", f"{endpoint.url} answers with {state}; see its log, and try again once it serves")


async def readiness(serving: RedisEndpoint, run_id: str | None, endpoint: RedisEndpoint, has_hook: bool) -> Readiness:
    """`run_id` is the one that the serving endpoint last gave."""
    checks, info = await examine(endpoint)
    if blockers(checks):
        return Readiness(tuple(checks), replicates=False)
    source = (await probe(serving, commands=False)).info
    if "run_id" in info and info["run_id"] == source.get("run_id", run_id):
        checks.append(blocker("direct", f"{endpoint.url} leads to the server that already serves; select another"))
        return Readiness(tuple(checks), replicates=False)
    checks.append(_writable(endpoint, info, has_hook))
    if is_replica(info):
        checks.append(_replication(endpoint, info, source))
    return Readiness(tuple(checks), replicates=follows(info, source))


def _writable(endpoint: RedisEndpoint, info: Info, has_hook: bool) -> Check:
    if "role" not in info:
        return warning("writable", f"{endpoint.url} may be read-only; put a login that may run INFO in its URL")
    if is_replica(info) and info.get("slave_read_only") == "0":
        return warning("writable", f"{endpoint.url} takes writes, but is still a replica; run REPLICAOF NO ONE on it")
    if is_replica(info):
        problem, remedy = "is a read-only replica", "run REPLICAOF NO ONE on it"
    elif info.get("min_slaves_good_slaves") == "0":
        problem, remedy = "refuses writes for lack of replicas", "give it one, or lower min-replicas-to-write"
    else:
        return passed("writable", f"{endpoint.url} takes writes")
    if has_hook:
        return warning("writable", f"{endpoint.url} {problem}; the hook must {remedy}")
    return blocker("writable", f"{endpoint.url} {problem}; the cutover's hook can {remedy}")


def _replication(endpoint: RedisEndpoint, info: Info, source: Info) -> Check:
    if info.get("master_link_status") != "up":
        return blocker("replication", f"{endpoint.url} is a replica whose link is down or still syncing; wait for it")
    if "master_replid" not in source:
        return warning(
            "replication",
            f"{endpoint.url} is a replica, but cannot be waited for: the serving endpoint does not answer INFO; "
            "put a login that may run it in the serving endpoint's URL",
        )
    if not follows(info, source):
        return warning("replication", f"{endpoint.url} replicates another server, so it lacks production's writes")
    lag_bytes = max(int(source["master_repl_offset"]) - int(info["slave_repl_offset"]), 0)
    message = f"{endpoint.url} replicates the serving endpoint, and is {lag_bytes:,} bytes behind"
    if lag_bytes > NOTABLE_LAG_BYTES:
        return warning("replication", f"{message}; clients are held until it has caught up")
    return passed("replication", message)


async def open_relay(serving: RedisEndpoint, admitted_anyone: bool | None, endpoint: RedisEndpoint) -> Check:
    """Clients log in for themselves, so only those that do not could gain rights, or lose them."""
    before = await admits_anyone(serving, SERVING_PATIENCE_S)
    before = admitted_anyone if before is None else before
    after = await admits_anyone(endpoint)
    if before is None or after is None:
        silent = serving if before is None else endpoint
        return warning("open_relay", f"{silent.url} does not say whether it needs a login; check that both do alike")
    if before == after:
        return passed("open_relay", f"both servers {'admit' if after else 'refuse'} clients that do not log in")
    if after:
        problem = "admits clients without a login, which the serving endpoint refuses; give it the same passwords"
    else:
        problem = "would lock out clients without a login, which the serving endpoint admits; align their default users"
    return blocker("open_relay", f"{endpoint.url} {problem}")


@dataclass(frozen=True)
class RedisHandover:
    endpoint: RedisEndpoint
    selected: Conversation
    source: Conversation | None
    """To the serving endpoint, if the selected one replicates it."""

    async def catch_up(self) -> None:
        if self.source is None:
            return
        try:
            source = await self.source.info("replication")
        except ProbeError as error:
            raise ProbeError("replication", f"cannot be waited for: the serving endpoint {error.problem}") from None
        while follows(info := await self.selected.info("replication"), source):
            if int(info["slave_repl_offset"]) >= int(source["master_repl_offset"]):
                return
            await trio.sleep(OFFSET_POLL_S)
        raise ProbeError("replication", "has stopped replicating the serving endpoint; check its link")

    async def readiness(self, after_hook: bool) -> list[Check]:
        try:
            pong, reply = await self._ask_again_if_closed(packed("PING"), packed("INFO", "replication"))
        except ProbeError as error:
            return [error.as_check(self.endpoint)]
        info = parse_info(reply)
        return [_answers(self.endpoint, pong, info), _writable(self.endpoint, info, has_hook=False)]

    async def _ask_again_if_closed(self, *commands: bytes) -> list[object]:
        """A hook may restart the server, or disconnect its clients."""
        try:
            return await self.selected.ask(*commands)
        except ProbeError:
            return await self.selected.ask(*commands)


@asynccontextmanager
async def open_handover(
    serving: RedisEndpoint, endpoint: RedisEndpoint, replicates: bool
) -> AsyncIterator[RedisHandover]:
    async with converse(endpoint) as selected:
        await selected.ask(packed("PING"))
        if replicates:
            async with converse(serving) as source:
                yield RedisHandover(endpoint, selected, source)
        else:
            yield RedisHandover(endpoint, selected, None)
