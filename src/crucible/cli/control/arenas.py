"""crucible arenas"""

from collections.abc import Iterator
from typing import Annotated

from rich.console import RenderableType

from crucible.cli.control import inputs
from crucible.cli.control.session import Name, NewName, Rename, Server, command, group
from crucible.cli.control.tables import details, listing
from crucible.cli.messages import ARENA_SETTINGS, ArenaSettings, arena_message, changed_fields, settings_of
from crucible.cli.options import Texts, option
from crucible.model.errors import require
from crucible.v1.arena_pb2 import Arena, Contender, ListArenasResponse

app = group("arenas", "The plans for comparisons: an interlay, contenders, rules and limits.")

CONTENDER = option("--contender", "ENDPOINT", None, "An endpoint's name, or ALIAS=ENDPOINT. Up to 16.")


def contender(text: str) -> Contender:
    require("://" not in text, "--contender takes the name of an endpoint; `crucible endpoints create` registers a URL")
    alias, _, endpoint = text.rpartition("=")
    return Contender(name=alias, endpoint_uuid=endpoint)


def plan(arena: Arena, heading: dict[str, object]) -> Iterator[RenderableType]:
    yield details(heading | settings_of(arena, ARENA_SETTINGS))
    yield ""
    rows = (
        {
            "contender": each.name,
            "url": each.url,
            "serving": each.serving,
            "mirrors writes": each.mirror_writes,
            "gets credentials": each.forward_credentials,
            "compared": each.comparison_semantics,
            "dispatch": each.dispatch_plan_kind,
        }
        for each in arena.contenders
    )
    yield listing(rows, "It has no contenders.")


def fields(session: Server, arena: Arena) -> dict[str, object]:
    return {"name": arena.name, "interlay": session.name_of(arena.interlay_uuid), "kind": arena.source_endpoint_kind}


def describe(session: Server, arena: Arena) -> None:
    further = {"id": arena.uuid, "created": arena.created_at}
    session.answer(arena, lambda: plan(arena, fields(session, arena) | further))


@command(app, "create")
def create(
    name: NewName,
    interlay: Annotated[str, option("--interlay", "NAME", None, "Whose traffic to copy.")],
    contenders: Annotated[list[str], CONTENDER],
    settings: ArenaSettings,
    session: Server,
) -> None:
    """Plan a comparison. `crucible runs start` begins it."""
    arena = arena_message(settings, [contender(text) for text in contenders])
    arena.name, arena.interlay_uuid = name, interlay
    describe(session, session.client.create_arena(arena=arena))


@command(app, "list")
def list_all(session: Server) -> None:
    """List the arenas."""
    found = ListArenasResponse(arenas=session.client.iter_arenas())
    rows = (fields(session, arena) | {"contenders": [each.name for each in arena.contenders]} for arena in found.arenas)
    session.answer(found, lambda: listing(rows, "There are no arenas."))


@command(app, "show")
def show(name: Name, session: Server) -> None:
    """Show one arena."""
    describe(session, session.client.get_arena(arena_uuid=name))


@command(app, "update")
def update(
    name: Name,
    *,
    rename: Rename = None,
    contenders: Annotated[Texts, CONTENDER] = None,
    clear: inputs.Clear = None,
    settings: ArenaSettings,
    session: Server,
) -> None:
    """Change an arena, for the runs that start later. A flag that can be repeated replaces its whole list."""
    cleared = inputs.cleared(clear, ARENA_SETTINGS, settings)
    paths = changed_fields([*settings, *cleared], ARENA_SETTINGS)
    mask = inputs.update_mask(*paths, name=rename, contenders=contenders or None)
    wanted = [contender(text) for text in contenders or ()]
    current = session.client.get_arena(arena_uuid=name)
    kept = [
        Contender(
            endpoint_uuid=each.endpoint_uuid,
            name=each.name,
            mirror_writes=each.mirror_writes and "mirror_writes" not in cleared,
            forward_credentials=each.forward_credentials and "forward_credentials" not in cleared,
        )
        for each in current.contenders
    ]
    # One that is named again keeps what it has opted in to.
    by_name = {each.name: each for each in kept}
    chosen = [each if each.name else by_name.get(each.endpoint_uuid, each) for each in wanted] or kept
    arena = arena_message(settings, chosen)
    arena.uuid, arena.name = current.uuid, rename or ""
    describe(session, session.client.update_arena(arena=arena, update_mask=mask))


@command(app, "delete")
def delete(name: Name, session: Server) -> None:
    """Delete an arena that has no active run."""
    session.answer(session.client.delete_arena(arena_uuid=name), f"Deleted the arena {name}.")
