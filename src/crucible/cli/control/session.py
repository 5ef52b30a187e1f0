"""What every client command has: the flags that find a server, a client, and a way to answer."""

import os
import signal
import sys
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Self

import typer
from google.protobuf.message import Message
from rich.console import RenderableType

from crucible.cli.control.tables import console, text
from crucible.cli.flag_groups import Flag, FlagGroup, Given, with_flag_groups
from crucible.cli.options import DEFAULT_DATA_DIR, option
from crucible.cli.report import as_json
from crucible.model import values
from crucible.model.errors import PermissionDeniedError, blaming, require
from crucible.store.servers import live_servers

if TYPE_CHECKING:
    from crucible.client import Client

SERVER_VARIABLE, KEY_VARIABLE = "CRUCIBLE_SERVER", "CRUCIBLE_KEY"
RUN_HELP = "A run's id, the start of one, or 'latest'. Not needed when only one fits."
CONNECTION = "Server"

Name = Annotated[str, typer.Argument(metavar="NAME", help="Its name or its id.")]
NewName = Annotated[str, typer.Argument(metavar="NAME", help="What to call it.")]
Rename = Annotated[str | None, option("--name", "NAME", None, "Rename it.")]
RunId = Annotated[str, typer.Argument(metavar="RUN", help=RUN_HELP, show_default=False)]
RunOption = Annotated[str | None, option("--run", "RUN", None, RUN_HELP)]
OfInterlay = Annotated[str | None, option("--interlay", "NAME", None, "Only those of this interlay.")]
Limit = Annotated[int, option("--limit", "N", None, "How many to show, up to 500.")]
PageToken = Annotated[str | None, option("--page-token", "TOKEN", None, "Go on from an earlier page.")]


def _flag(kind: object, name: str, metavar: str | None, about: str, default: object = None) -> Flag:
    return Flag(Annotated[kind, option(name, metavar, CONNECTION, about)], default)


FLAGS = {
    "json": Flag(Annotated[bool, option("--json", None, None, "Print the answer as JSON.")], False),
    "data_dir": _flag(Path, "--data-dir", "DIR", "Find the server and its admin key here.", DEFAULT_DATA_DIR),
    "server": _flag(str | None, "--server", "ADDR", f"HOST:PORT, or https://HOST:PORT. Also {SERVER_VARIABLE}."),
    "key": _flag(str | None, "--key", "KEY", f"An API key. Other users cannot see {KEY_VARIABLE}, so prefer that."),
    "key_file": _flag(Path | None, "--key-file", "FILE", "Read the key from here."),
    "ca_file": _flag(Path | None, "--ca-file", "FILE", "Use TLS, and trust these authorities for the server."),
    "insecure": _flag(bool, "--insecure", None, "Send the key to another machine even without TLS.", False),
}


class Session:
    """A flag outranks the environment. The key there belongs to the server there, if there is one."""

    def __init__(self, flags: Given) -> None:
        require(not {"server", "data_dir"} <= flags.keys(), "give --server or --data-dir, not both")
        require(not {"key", "key_file"} <= flags.keys(), "give --key or --key-file, not both")
        require(flags.get("server") != "", "--server is empty")
        require(flags.get("key") != "", "--key is empty")
        self.flags = flags
        self.as_json: bool = flags.get("json", False)
        self.data_dir: Path = flags.get("data_dir", DEFAULT_DATA_DIR)
        named = os.environ.get(SERVER_VARIABLE) or None
        self.server: str | None = None if "data_dir" in flags else flags.get("server", named)
        self._key: str | None = flags.get("key", None if named and not self.server else os.environ.get(KEY_VARIABLE))
        if "key_file" in flags:
            with blaming("--key-file"):
                self._key = values.secret_from(None, flags["key_file"])
        require(self.server or "ca_file" not in flags, "--ca-file needs --server")
        self._resources = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        self._resources.close()
        if isinstance(error, BrokenPipeError):
            # Or Python would try to flush it again at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            raise SystemExit(128 + signal.SIGPIPE)

    @property
    def has_server(self) -> bool:
        return bool(self.server or live_servers(self.data_dir))

    @cached_property
    def client(self) -> "Client":
        from crucible.client import Client

        insecure = self.flags.get("insecure", False)
        if self.server:
            require(self._key, f"a server needs a key: give --key or --key-file, or set {KEY_VARIABLE}")
            client = Client(self.server, key=self._key, ca_file=self.flags.get("ca_file"), insecure=insecure)
        # A key that was asked for is never quietly replaced by the owner's access to the files.
        elif self.has_server or self.flags.keys() & {"key", "key_file"}:
            client = Client.for_data_dir(self.data_dir, key=self._key, insecure=insecure)
        else:
            from crucible.cli.control.offline import OfflineTransport

            client = Client.over(OfflineTransport(self.data_dir))
        return self._resources.enter_context(client)

    def name_of(self, uuid: str) -> str:
        """Of an endpoint, an interlay or a member."""
        return self._names.get(uuid, uuid[:8]) if uuid else ""

    @cached_property
    def _names(self) -> dict[str, str]:
        names: dict[str, str] = {}
        with suppress(PermissionDeniedError):
            for resources in (self.client.iter_endpoints, self.client.iter_interlays, self.client.iter_members):
                names |= {resource.uuid: resource.name for resource in resources(page_size=500)}
        return names

    def answer(self, message: Message, view: Callable[[], RenderableType | Iterable[RenderableType]] | str) -> None:
        """The view is made only if it is shown, since making it may take further calls."""
        if self.as_json:
            print(as_json(message), flush=True)
        else:
            self.show(view if isinstance(view, str) else view())

    def show(self, view: RenderableType | Iterable[RenderableType]) -> None:
        for part in view if isinstance(view, Iterable) and not isinstance(view, str) else [view]:
            is_line = isinstance(part, str)
            console().print(text(part) if is_line else part, soft_wrap=is_line)


Server = Annotated[Session, FlagGroup(FLAGS, Session)]


def group(name: str, about: str) -> typer.Typer:
    return typer.Typer(name=name, help=about, no_args_is_help=True)


def command(app: typer.Typer, name: str) -> Callable[[Callable[..., None]], object]:
    return lambda function: app.command(name)(with_flag_groups(function))
