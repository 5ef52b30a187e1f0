"""The API of a data directory that no server is using. Whoever can open it is its first organization's admin."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from google.protobuf.message import Message

from crucible.model.settings import Storage
from crucible.service.access import keyless
from crucible.service.catalog import METHODS
from crucible.service.opening import open_plane
from crucible.service.plane import Call


@contextmanager
def open_offline(data_dir: Path) -> Iterator[Callable[[str, Message | Iterator[Message]], Any]]:
    with open_plane(Storage(data_dir), create=False) as plane:
        call = Call(plane, keyless("command line"))
        yield lambda name, request: METHODS[name].invoke(call, request)
