"""What a gateway and an engine on one host have in common. A worker imports this, so it must stay light."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

TAPS_FOLDER = "taps"
PROTOCOL_VERSION = 1


class Serving(NamedTuple):
    name: str
    """`serving` until a switch, and then the contender's."""
    url: str
    """Without credentials."""


class Notice(NamedTuple):
    serving: Serving
    contender_urls: Mapping[str, str]


def notice_file(data_dir: Path, name: str) -> Path:
    return data_dir / TAPS_FOLDER / f"{name}.json"


def unseen_traffic_file(data_dir: Path, name: str, identity: str) -> Path:
    """Left by a tap that was offered requests which no engine will hear of."""
    return data_dir / TAPS_FOLDER / f"{identity}@{name}.unseen"


@contextmanager
def socket_address(path: Path) -> Iterator[str]:
    """A socket's address is limited to about 100 bytes, which a data directory's path may exceed."""
    folder = os.open(path.parent, os.O_PATH | os.O_DIRECTORY)
    try:
        yield f"/proc/self/fd/{folder}/{path.name}"
    finally:
        os.close(folder)
