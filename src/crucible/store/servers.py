"""How clients find the servers that use a data directory, and the key that those accept."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from uuid import uuid4

from crucible.store import files

ADMIN_KEY_FILE = "admin.key"
SERVERS_FOLDER = "servers"


@dataclass(frozen=True)
class ServerAddress:
    grpc: str
    http: str
    certificate_file: Path | None = None
    """The PEM chain to trust, if the API uses TLS."""


@contextmanager
def announce(data_dir: Path, address: ServerAddress) -> Iterator[None]:
    """The file is locked for as long as the server lives, so that one left by a crash misleads nobody."""
    folder = data_dir / SERVERS_FOLDER
    files.make_directory(folder)
    for other in folder.glob("*.json"):
        if not files.is_locked(other):
            other.unlink(missing_ok=True)
    path = folder / f"{uuid4().hex}.json"
    draft = path.with_suffix(".draft")
    with files.lock(draft) as file:
        files.write_all(file, json.dumps(asdict(address), default=os.path.abspath).encode())
        draft.replace(path)
        try:
            yield
        finally:
            with suppress(OSError):
                path.unlink()


def live_servers(data_dir: Path) -> list[ServerAddress]:
    """The oldest first."""
    found = []
    for path in (data_dir / SERVERS_FOLDER).glob("*.json"):
        with suppress(FileNotFoundError), path.open("rb") as file:
            if files.is_locked(path):
                found.append((os.fstat(file.fileno()).st_mtime_ns, _address(json.load(file))))
    return [address for _, address in sorted(found, key=lambda entry: entry[0])]


def _address(fields: dict[str, str]) -> ServerAddress:
    certificate = fields.get("certificate_file")
    return ServerAddress(fields["grpc"], fields["http"], Path(certificate) if certificate else None)
