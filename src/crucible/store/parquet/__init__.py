"""The embedded evidence store: a journal and Parquet files for each run. docs/evidence.md describes the layout."""

from crucible.store.parquet.store import DEFAULT_DISK_BUDGET_BYTES, ParquetStore

__all__ = ["DEFAULT_DISK_BUDGET_BYTES", "ParquetStore"]
