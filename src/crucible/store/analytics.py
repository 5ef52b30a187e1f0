"""SQL over a data directory. Nothing else imports DuckDB, so a proxy never pays for it."""

import glob
from collections.abc import Iterable
from functools import partial
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
import pyarrow as pa

from crucible._native.core.vocabulary import Access, Consensus, Kind, Outcome, Reason, Result, label
from crucible.model.evidence import RunEvidence, display_name
from crucible.model.gaps import GAP_RULES
from crucible.store.parquet import ParquetStore
from crucible.store.parquet.directory import RunDirectory
from crucible.store.parquet.journal import TABLES, Chunk
from crucible.store.parquet.manifest import DETAIL_TABLES, Manifest, record_to_json
from crucible.store.parquet.tables import with_overhead

DIMENSIONS = """
CREATE SCHEMA stored;
CREATE TABLE stored.runs (
    run_uuid UUID, arena_uuid UUID, interlay_uuid UUID, organization_uuid UUID, node TEXT, listener TEXT,
    connection_mode TEXT, endpoint_kind TEXT, protocol_family TEXT, adapter_id TEXT, adapter_version INTEGER,
    semantics TEXT, retention_days INTEGER
);
CREATE TABLE stored.targets (
    run_uuid UUID, target TINYINT, name TEXT, endpoint_uuid UUID, dispatch_plan TEXT, dispatch_plan_version INTEGER
);
CREATE TABLE stored.names (run_uuid UUID, code UBIGINT, name TEXT);
CREATE TABLE stored.gap_rules (measure UTINYINT, key UINTEGER, kind TEXT, reason TEXT);
"""


class Snapshot(NamedTuple):
    evidence: RunEvidence
    sealed: dict[str, list[Path]]
    """By table."""
    unsealed: list[Chunk]


def connect(data_dir: Path | str) -> duckdb.DuckDBPyConnection:
    """An in-memory database whose `analytics` views show every run as it is now. It writes nothing to `data_dir`."""
    store = ParquetStore(Path(data_dir), create=False)
    database = duckdb.connect(config={"autoinstall_known_extensions": False})
    database.execute(DIMENSIONS)
    _insert_rows(database, "gap_rules", (rule._asdict() for rule in GAP_RULES))
    for vocabulary in (Access, Consensus, Kind, Outcome, Reason, Result):
        cases = " ".join(f"WHEN {int(member)} THEN '{label(member)}'" for member in vocabulary)
        database.execute(f"CREATE MACRO stored.{vocabulary.__name__.lower()}(code) AS CASE code {cases} END")
    for name, schema in TABLES.items():
        rows = database.from_arrow(_as_sealed(name, schema.empty_table()))
        rows.project("NULL::UUID AS run_uuid, *").create(f"stored.unsealed_{name}")

    sealed: dict[str, list[Path]] = {name: [] for name in TABLES}
    with store.explaining("read"):
        for directory in store.directories():
            snapshot = directory.consistently(partial(_snapshot, directory))
            _load(database, snapshot)
            for name, paths in snapshot.sealed.items():
                sealed[name] += paths
    for name, paths in sealed.items():
        database.execute(f"CREATE VIEW stored.{name} AS FROM stored.unsealed_{name} {_union_with(paths)}")
    database.execute(resources.files(__package__).joinpath("analytics.sql").read_text())
    return database


def _snapshot(directory: RunDirectory, manifest: Manifest, crashed: bool) -> Snapshot:
    names = {table: [segment.file(table) for segment in manifest.segments] for table in DETAIL_TABLES}
    names["rollups"] = [file.name for file in manifest.rollups]
    sealed = {table: [directory.path / name for name in files] for table, files in names.items()}
    return Snapshot(directory.read(manifest, crashed), sealed, list(directory.unsealed(manifest, crashed)))


def _load(database: duckdb.DuckDBPyConnection, snapshot: Snapshot) -> None:
    evidence = snapshot.evidence
    record = record_to_json(evidence.run)
    run = {"run_uuid": record["run_uuid"]}
    _insert_rows(database, "runs", [record])
    _insert_rows(database, "targets", (run | {"target": at} | target for at, target in enumerate(record["targets"])))
    names = (run | {"code": str(code), "name": display_name(evidence.names, code)} for code in evidence.names)
    _insert_rows(database, "names", names)
    for chunk in snapshot.unsealed:
        for name in TABLES:
            rows = database.from_arrow(_as_sealed(name, getattr(chunk, name)))
            rows.project(f"'{evidence.run.run_uuid}', *").insert_into(f"stored.unsealed_{name}")


def _as_sealed(name: str, table: pa.Table) -> pa.Table:
    return with_overhead(table) if name == "observations" else table


def _insert_rows(database: duckdb.DuckDBPyConnection, table: str, rows: Iterable[dict[str, Any]]) -> None:
    """Takes from each row the columns that the table has."""
    columns = database.table(f"stored.{table}").columns
    if (wanted := pa.Table.from_pylist([{name: row[name] for name in columns} for row in rows])).num_rows:
        database.from_arrow(wanted).insert_into(f"stored.{table}")


def _union_with(paths: list[Path]) -> str:
    if not paths:
        return ""
    # A view takes no parameters, and DuckDB reads a path as a pattern.
    literals = ", ".join("'" + glob.escape(str(path)).replace("'", "''") + "'" for path in paths)
    return f"""
        UNION ALL BY NAME
        SELECT parse_filename(parse_dirpath(filename))::UUID AS run_uuid, * EXCLUDE filename
        FROM read_parquet([{literals}], filename = true, hive_partitioning = false)
    """
