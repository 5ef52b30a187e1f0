"""Opens a data directory's stores, for a server or for one command while none runs."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from crucible.model.errors import CrucibleError, require
from crucible.model.settings import Storage
from crucible.service.plane import Plane
from crucible.service.stations import Stations
from crucible.store import files
from crucible.store.control.database import ControlStore, sqlite_path
from crucible.store.control.vault import Vault
from crucible.store.parquet import DEFAULT_DISK_BUDGET_BYTES, ParquetStore

CONTROL_FILE = "control.sqlite"


@contextmanager
def open_plane(storage: Storage, *, create: bool) -> Iterator[Plane]:
    data_dir = storage.data_dir
    control_file = sqlite_path(storage.control_url) if storage.control_url else data_dir / CONTROL_FILE
    evidence_dir = _evidence_dir(storage.evidence_url) if storage.evidence_url else data_dir
    if not create and not control_file.exists():
        raise CrucibleError(f"there is no Crucible data in {data_dir}", "NO_DATA")
    budget_bytes = DEFAULT_DISK_BUDGET_BYTES if storage.disk_budget_bytes is None else storage.disk_budget_bytes
    evidence = ParquetStore(evidence_dir, budget_bytes, create=create)
    files.make_directory(data_dir)
    with closing(ControlStore(control_file)) as control:
        yield Plane(control, Vault(data_dir), evidence, Stations(data_dir))


def _evidence_dir(url: str) -> Path:
    require(url.startswith("file://") or "://" not in url, "the evidence store is a directory, or file:///DIR")
    return Path(url.removeprefix("file://"))
