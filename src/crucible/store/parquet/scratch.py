"""Directories that outlive no process: files that an export still reads, and runs on their way out."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from crucible.store import files

SUFFIX = ".scratch"


def new_path(root: Path) -> Path:
    return root / f"{uuid4().hex}{SUFFIX}"


@contextmanager
def holding(root: Path, paths: list[Path]) -> Iterator[list[Path]]:
    """Hard links that keep the files readable whatever removes them. Open descriptors could starve production."""
    scratch = new_path(root)
    with ExitStack() as stack:
        try:
            scratch.mkdir(files.DIRECTORY_MODE)
            stack.enter_context(files.lock_directory(scratch))
            stack.callback(shutil.rmtree, scratch, ignore_errors=True)
            held = [scratch / path.name for path in paths]
            for link, path in zip(held, paths, strict=True):
                link.hardlink_to(path)
        except FileNotFoundError:
            raise
        except OSError:
            # On a disk that takes no change little is removed, and a reader that does miss a file fails.
            held = paths
        yield held


def sweep(root: Path) -> None:
    """Deletes what a killed process left behind."""
    for path in root.glob(f"*{SUFFIX}"):
        with suppress(OSError), files.lock_directory(path):
            shutil.rmtree(path)
