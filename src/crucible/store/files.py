"""Private, durable files, and the locks between the processes that share them."""

import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, Protocol, TypeVar
from weakref import WeakSet

DIRECTORY_MODE = 0o700
FILE_MODE = 0o600


class HasDescriptor(Protocol):
    def fileno(self) -> int: ...


Held = TypeVar("Held", bound=HasDescriptor)
_own: WeakSet[HasDescriptor] = WeakSet()


def not_inherited(held: Held) -> Held:
    """For a lock or a socket that says this process is alive, which a forked child would go on saying for it."""
    _own.add(held)
    return held


def _let_go_in_child() -> None:
    nothing = os.open(os.devnull, os.O_RDWR)
    for held in list(_own):
        with suppress(OSError, ValueError):  # It is closed already.
            os.dup2(nothing, held.fileno(), inheritable=False)
    os.close(nothing)


os.register_at_fork(after_in_child=_let_go_in_child)


def open_private(path: Path) -> BinaryIO:
    return os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, FILE_MODE), "wb", buffering=0)


def make_directory(path: Path) -> None:
    path.mkdir(DIRECTORY_MODE, parents=True, exist_ok=True)


def sync_directory(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def write_all(file: BinaryIO, data: bytes | memoryview, offset: int = 0) -> int:
    """Writes durably at `offset`, and returns where the data ends."""
    rest = memoryview(data)
    while rest:
        written = os.pwrite(file.fileno(), rest, offset)
        rest, offset = rest[written:], offset + written
    os.fdatasync(file.fileno())
    return offset


def replace_json(path: Path, value: object) -> None:
    replace_bytes(path, json.dumps(value).encode())


def replace_bytes(path: Path, content: bytes) -> None:
    """Readers see the old content or the new, even after a crash. Writers must take turns."""
    draft = path.with_suffix(".draft")
    with open_private(draft) as file:
        write_all(file, content)
    draft.replace(path)
    sync_directory(path.parent)


def lock(path: Path, *, wait: bool = True) -> BinaryIO:
    """Held until the file is closed or its process dies. Without `wait`, may raise BlockingIOError."""
    file = not_inherited(open_private(path))
    try:
        fcntl.flock(file, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        file.close()
        raise
    return file


@contextmanager
def lock_directory(path: Path) -> Iterator[None]:
    """May raise BlockingIOError."""
    descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)


@contextmanager
def lock_if_free(path: Path) -> Iterator[bool]:
    try:
        file = lock(path, wait=False)
    except BlockingIOError:
        yield False
    else:
        with file:
            yield True


def is_locked(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            # Shared, so that two who ask at once do not take each other for the holder.
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False
