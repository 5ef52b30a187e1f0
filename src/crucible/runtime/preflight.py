"""Whether an endpoint is healthy, and whether it can take over from the one that serves."""

from collections.abc import Sequence

from crucible.adapters.dialling import METADATA_REFUSAL
from crucible.adapters.registry import adapter_for
from crucible.model.checks import Check, Readiness, blocker, blockers, passed, warning
from crucible.model.endpoint import Endpoint
from crucible.runtime.addresses import SocketAddress, include_metadata_address, resolve
from crucible.runtime.interlay import Interlay


async def check_endpoint(endpoint: Endpoint) -> list[Check]:
    """One check for each step, up to the first that fails."""
    return await adapter_for(endpoint).health(endpoint)


async def preflight(interlay: Interlay, endpoint: Endpoint, *, has_hook: bool) -> Readiness:
    """What a hook may be there to fix is only a warning if there is one."""
    addresses = await resolve(endpoint.address)
    checks = _fit(interlay, endpoint, addresses)
    if not blockers(checks) and interlay.locator.is_at(endpoint, addresses):
        checks.append(blocker("direct", f"{endpoint.url} is the server that already serves; select another"))
    if blockers(checks):
        return Readiness(tuple(checks), replicates=False)
    found = await interlay.adapter.readiness(interlay.spec, interlay.serving, endpoint, has_hook=has_hook)
    checks += found.checks
    if not any(check.name == "direct" for check in checks):
        checks.append(passed("direct", f"{endpoint.url} is neither this interlay nor the server that serves"))
    checks.append(await _open_relay(interlay, endpoint))
    if not interlay.loops:
        checks.append(
            warning(
                "two_writers",
                "a tap cannot hold clients, so both endpoints may briefly take writes, which are not mirrored",
            )
        )
    return Readiness(tuple(checks), found.replicates)


async def emergency_checks(interlay: Interlay, endpoint: Endpoint) -> list[Check]:
    """Only those that no emergency can excuse."""
    checks = _fit(interlay, endpoint, await resolve(endpoint.address))
    if not blockers(checks):
        checks.append(await _open_relay(interlay, endpoint))
    return checks


async def _open_relay(interlay: Interlay, endpoint: Endpoint) -> Check:
    if not interlay.loops:
        return passed("open_relay", "the gateway, and not Crucible, presents credentials")
    return await interlay.adapter.open_relay(interlay.spec, interlay.serving, endpoint)


def _fit(interlay: Interlay, endpoint: Endpoint, addresses: Sequence[SocketAddress]) -> list[Check]:
    kind = interlay.adapter.kind
    if endpoint.kind != kind:
        return [blocker("adapter", f"{endpoint.url} speaks {endpoint.kind}; select an endpoint that speaks {kind}")]
    checks = [passed("adapter", f"{endpoint.url} speaks {kind}, as the interlay does")]
    if include_metadata_address(addresses):
        checks.append(blocker("resolves", f"{endpoint.url} {METADATA_REFUSAL}"))
    elif interlay.is_at(addresses):
        checks.append(blocker("direct", f"{endpoint.url} is this interlay itself; use the server's own address"))
    return checks
