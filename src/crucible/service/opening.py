"""Opens a data directory's stores, for a server or for one command while none runs."""

import json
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
PLACES_FILE = "stores.json"


@contextmanager
def open_plane(storage: Storage, *, create: bool) -> Iterator[Plane]:
    data_dir = storage.data_dir
    places = _places(storage)
    control_file, evidence_dir = (
        Path(places.get("control", data_dir / CONTROL_FILE)),
        Path(places.get("evidence", data_dir)),
    )
    if not create and not control_file.exists():
        raise CrucibleError(f"there is no Crucible data in {data_dir}", "NO_DATA")
    budget_bytes = DEFAULT_DISK_BUDGET_BYTES if storage.disk_budget_bytes is None else storage.disk_budget_bytes
    evidence = ParquetStore(evidence_dir, budget_bytes, create=create)
    files.make_directory(data_dir)
    with closing(ControlStore(control_file)) as control:
        if create and (storage.control_url or storage.evidence_url):
            files.replace_json(data_dir / PLACES_FILE, places)
        yield Plane(data_dir.absolute(), control, Vault(data_dir), evidence, Stations(data_dir))


def _places(storage: Storage) -> dict[str, str]:
    """A data directory remembers its stores, so that a start without the flags does not begin with empty ones."""
    remembered = storage.data_dir / PLACES_FILE
    places: dict[str, str] = json.loads(remembered.read_bytes()) if remembered.is_file() else {}
    if storage.control_url:
        places["control"] = str(sqlite_path(storage.control_url).absolute())
    elif "control" in places and not Path(places["control"]).exists():
        raise CrucibleError(f"the control store {places['control']}, which {remembered} names, is missing")
    if storage.evidence_url:
        places["evidence"] = str(_evidence_dir(storage.evidence_url).absolute())
    return places


def _evidence_dir(url: str) -> Path:
    require(url.startswith("file://") or "://" not in url, "the evidence store is a directory, or file:///DIR")
    return Path(url.removeprefix("file://"))
