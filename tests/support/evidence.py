"""What a run has left in its data directory."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

ARROW_MESSAGE = b"\xff\xff\xff\xff"


def stored_bytes(data_dir: Path) -> bytes:
    """Every file's name and content, and every Parquet or Arrow file once more without its compression."""
    files = [path for path in data_dir.rglob("*") if path.is_file()]
    assert files, f"nothing is stored in {data_dir}"
    return b"\n".join(part for file in files for part in (bytes(file), *_readings(file.read_bytes())))


def _readings(content: bytes) -> Iterator[bytes]:
    yield content
    if content.startswith(b"PAR1"):
        yield _uncompressed(pq.read_table(pa.BufferReader(content)))
    elif content.startswith(ARROW_MESSAGE):
        yield _uncompressed(pa.ipc.open_stream(content).read_all())


def _uncompressed(table: pa.Table) -> bytes:
    return b"".join(map(bytes, (table.schema.serialize(), *(batch.serialize() for batch in table.to_batches()))))
