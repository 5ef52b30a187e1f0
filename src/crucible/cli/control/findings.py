"""What `crucible doctor` looks at. A finding that is not a pass says what to do about it."""

import os
import resource
import shutil
import stat
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from crucible.cli.report import NOTABLE_LAG_S
from crucible.cli.report_words import duration, plural, size
from crucible.model.declaration import HookSpec
from crucible.model.errors import CrucibleError, PermissionDeniedError
from crucible.store.servers import ADMIN_KEY_FILE
from crucible.v1.check_pb2 import SEVERITY_BLOCKER, SEVERITY_PASSED, SEVERITY_WARNING, Check
from crucible.v1.endpoint_pb2 import Endpoint
from crucible.v1.organization_pb2 import WhoAmIResponse
from crucible.v1.summary_pb2 import RUN_STATE_INTERRUPTED, RUN_STATE_PAUSED

if TYPE_CHECKING:
    from crucible.client import Client

AMPLE_DESCRIPTORS = 8192
SCARCE_DISK_BYTES = 1 << 30
FULL_DISK_BYTES = 64 << 20
ENDPOINTS_AT_ONCE = 4


def passed(name: str, message: str) -> Check:
    return Check(name=name, severity=SEVERITY_PASSED, message=message)


def warning(name: str, message: str) -> Check:
    return Check(name=name, severity=SEVERITY_WARNING, message=message)


def blocker(name: str, message: str) -> Check:
    return Check(name=name, severity=SEVERITY_BLOCKER, message=message)


def machine() -> Iterator[Check]:
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    if most < AMPLE_DESCRIPTORS:
        advice = "and each client takes two; raise the hard limit (ulimit -Hn, or LimitNOFILE under systemd)"
        yield warning("descriptors", f"a server here may open only {most:,} files, {advice}")
    else:
        yield passed("descriptors", f"a server here may open {most:,} files")


def data_directory(path: Path) -> Iterator[Check]:
    # os.path.exists, unlike Path.exists, answers for a folder that may not be entered.
    nearest = next(each for each in (path, *path.absolute().parents) if os.path.exists(each))  # noqa: PTH110
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        yield blocker("data_dir", f"{nearest} is not a folder that you may write to; choose another --data-dir")
        return
    yield passed("data_dir", f"{path} is writable" if nearest == path else f"{path} will be made by the first server")
    free = shutil.disk_usage(nearest).free
    if free < SCARCE_DISK_BYTES:
        finding = blocker if free < FULL_DISK_BYTES else warning
        yield finding("disk", f"only {size(free)} is free for evidence; make room, or delete old runs")
    else:
        yield passed("disk", f"{size(free)} is free")
    for file in (path / ADMIN_KEY_FILE, path / "secret.key"):
        if file.exists() and file.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO):
            yield blocker(file.name, f"other users have access to it; run chmod 600 {file}")
        elif file.exists():
            yield passed(file.name, "only its owner has access")


def hooks(declared: Mapping[str, HookSpec]) -> Iterator[Check]:
    for interlay, hook in declared.items():
        if shutil.which(program := hook.command[0]):
            yield passed(f"hook {interlay}", f"{program} can be run")
        else:
            yield blocker(f"hook {interlay}", f"{program} cannot be run; check its path, and that it is executable")


def server(me: WhoAmIResponse) -> Iterator[Check]:
    yield passed("server", f"it answers, and knows this key as {me.member.name} of {me.organization.name}")
    if me.server_version != (own := version("crucible-engine")):
        yield warning("version", f"the server runs {me.server_version} and this command is {own}; install the same")


def registered_endpoints(client: "Client") -> Iterator[Check]:
    def examine(endpoint: Endpoint) -> list[Check]:
        try:
            return _about(endpoint, client.check_endpoint(endpoint_uuid=endpoint.uuid).checks)
        except PermissionDeniedError:
            return [warning(f"endpoint {endpoint.name}", "this key may not check it; use one with READ permission")]
        except CrucibleError as error:
            return _about(endpoint, [blocker("", str(error))])

    with ThreadPoolExecutor(ENDPOINTS_AT_ONCE) as pool:
        for checks in pool.map(examine, client.iter_endpoints()):
            yield from checks


def declared_endpoints(endpoints: Sequence[Endpoint]) -> Iterator[Check]:
    """Takes each in as a server would, so that the same rules apply, and connects from this process."""
    import trio

    from crucible.runtime.cutover import check_endpoint
    from crucible.service import specs
    from crucible.service.endpoints import check_message, settle
    from crucible.store.control.records import Record
    from crucible.store.control.vault import Vault

    with TemporaryDirectory() as folder:
        vault = Vault(Path(folder))
        vault.make_key()
        for endpoint in endpoints:
            try:
                settle(vault, record := Record(endpoint, ""))
                checks = list(
                    map(check_message, trio.run(check_endpoint, specs.endpoint(vault, record, endpoint.name)))
                )
            except CrucibleError as error:
                checks = [blocker("", str(error))]
            yield from _about(endpoint, checks)


def _about(endpoint: Endpoint, checks: Iterable[Check]) -> list[Check]:
    name, advice = f"endpoint {endpoint.name}", "check the endpoint itself, and its URL and credentials"
    problems = [
        Check(name=name, severity=check.severity, message=f"{check.message.rstrip('.')}; {advice}")
        for check in checks
        if check.severity != SEVERITY_PASSED
    ]
    return problems or [passed(name, f"{endpoint.url} answers")]


def interlays(client: "Client") -> Iterator[Check]:
    for interlay in client.iter_interlays():
        name, status = f"interlay {interlay.name}", interlay.status
        if status.listening:
            yield passed(name, f"listening on {interlay.listen or 'its taps'}, with {plural(status.clients, 'client')}")
        else:
            yield blocker(name, f"not listening: {status.problem}; put that right, and the server will try again")
        yield from (warning(name, text) for text in status.warnings)


def active_runs(client: "Client") -> Iterator[Check]:
    for run in client.iter_runs(active_only=True):
        name = f"run {run.uuid[:8]}"
        telemetry = client.get_summary(run_uuid=run.uuid).telemetry
        reason = f" ({run.state_reason})" * bool(run.state_reason)
        if telemetry.store_error:
            yield blocker(name, f"evidence cannot be stored: {telemetry.store_error}; check the disk and its modes")
        elif telemetry.lag_s >= NOTABLE_LAG_S:
            yield warning(name, f"storage is {duration(telemetry.lag_s)} behind; lower the arena's --sample")
        elif run.state == RUN_STATE_PAUSED:
            yield warning(name, f"it is paused{reason}; `crucible runs resume {run.uuid[:8]}` goes on")
        elif run.state == RUN_STATE_INTERRUPTED:
            yield warning(name, f"no server holds it{reason}; start its server, or stop the run")
        else:
            yield passed(name, "its evidence is being stored")


def webhooks(client: "Client") -> Iterator[Check]:
    for webhook in client.iter_webhooks():
        name, status = f"webhook {webhook.name}", webhook.status
        if status.given_up or (status.pending and status.last_error):
            counts = f"{status.pending:,} pending, {status.given_up:,} given up"
            yield warning(name, f"deliveries fail ({counts}): {status.last_error}; check {webhook.url}")
        else:
            yield passed(name, f"{plural(status.delivered, 'delivery', 'deliveries')} made")
