"""crucible doctor"""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from crucible.cli.control import findings
from crucible.cli.control.findings import blocker, passed, warning
from crucible.cli.control.session import Server, Session, command
from crucible.cli.control.tables import checklist, has_blocker
from crucible.cli.options import option
from crucible.cli.report_words import plural
from crucible.model.declaration import Declaration
from crucible.model.errors import CrucibleError, InvalidArgumentError, PermissionDeniedError, UnauthenticatedError
from crucible.v1.check_pb2 import Check
from crucible.v1.endpoint_pb2 import CheckEndpointResponse

app = typer.Typer()


@command(app, "doctor")
def doctor(
    *,
    config: Annotated[Path | None, option("--config", "FILE", None, "Check this config file too.")] = None,
    session: Server,
) -> None:
    """Look for what would stop Crucible from working, and say what to do. Exits 1 on a blocker."""
    found = CheckEndpointResponse(checks=examine(session, config))
    session.answer(found, lambda: checklist(found.checks))
    if has_blocker(found.checks):
        raise CrucibleError("the doctor found a blocker")


def examine(session: Session, config_file: Path | None) -> Iterator[Check]:
    declared = Declaration()
    if config_file:
        from crucible.cli.config import load_config

        try:
            config = load_config(config_file)
        except InvalidArgumentError as error:
            yield blocker("config", str(error))
        else:
            declared = config.declaration
            if config.data_dir and "data_dir" not in session.flags:
                session.data_dir = config.data_dir
            yield passed(
                "config", f"{config_file} is valid, and declares {plural(len(declared.interlays), 'interlay')}"
            )
            yield from findings.hooks(declared.hooks)
    if not session.server:
        yield from findings.machine()
        yield from findings.data_directory(session.data_dir)
    yield from dangling_names(session, declared)
    if session.has_server:
        yield from examine_server(session)
        return
    yield warning("server", f"none is running on {session.data_dir}; start one with `crucible serve`")
    with suppress(CrucibleError):
        for run in session.client.iter_runs(active_only=True):
            yield blocker(
                "run", f"{run.uuid[:8]} is interrupted, and its interlay is down; `crucible serve` resumes both"
            )
    if declared.endpoints:
        yield from findings.declared_endpoints(declared.endpoints)


def dangling_names(session: Session, declared: Declaration) -> Iterator[Check]:
    """The file may refer to what was made through the API, so only the control store can tell a typo."""
    endpoints = {each.serving_endpoint_uuid for each in declared.interlays}
    endpoints |= {each.endpoint_uuid for arena in declared.arenas for each in arena.contenders}
    endpoints -= {each.name for each in declared.endpoints}
    interlays = {each.interlay_uuid for each in declared.arenas} - {each.name for each in declared.interlays}
    if endpoints or interlays:
        with suppress(CrucibleError):
            endpoints -= {each.name for each in session.client.iter_endpoints()}
            interlays -= {each.name for each in session.client.iter_interlays()}
    for noun, names in (("endpoint", endpoints), ("interlay", interlays)):
        for name in sorted(names):
            yield blocker("config", f"it refers to the {noun} {name!r}, which neither it nor the server has")


def examine_server(session: Session) -> Iterator[Check]:
    try:
        yield from findings.server(session.client.who_am_i())
    except InvalidArgumentError:
        raise
    except UnauthenticatedError as error:
        yield blocker("server", f"{error}; give a valid key with --key-file or CRUCIBLE_KEY")
        return
    except CrucibleError as error:
        yield blocker("server", f"{error}; check that it is running, its address, and whether it uses TLS")
        return
    for name, look in (
        ("endpoints", findings.registered_endpoints),
        ("interlays", findings.interlays),
        ("runs", findings.active_runs),
        ("webhooks", findings.webhooks),
    ):
        try:
            yield from look(session.client)
        except PermissionDeniedError:
            yield warning(name, "this key may not see them; use an admin's key to check them")
        except CrucibleError as error:
            yield blocker(name, f"{error}; see the server's log")
