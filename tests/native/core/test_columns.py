import gc
import random

import pyarrow
import pytest

from crucible._native.core.columns import Columns
from crucible._native.core.memory import live_allocations

SCHEMA = pyarrow.schema({"a": pyarrow.uint8(), "b": pyarrow.int16(), "c": pyarrow.uint32(), "d": pyarrow.int64()})
RANGES = [(0, 2**8), (-(2**15), 2**15), (0, 2**32), (-(2**63), 2**63)]


@pytest.mark.parametrize("count", [0, 1, 256, 257, 5000])
def test_arrow_reads_what_was_appended(count: int) -> None:
    chance = random.Random(count)
    rows = [[chance.randrange(*bounds) for bounds in RANGES] for _ in range(count)]
    columns = Columns(SCHEMA, count)
    assert all(columns.append_row(row) for row in rows)
    batch = columns.to_arrow()
    batch.validate(full=True)
    assert batch.schema == SCHEMA
    assert [list(row.values()) for row in batch.to_pylist()] == rows


def test_no_row_is_added_past_the_limit_or_once_arrow_has_the_memory() -> None:
    full, shared = Columns(SCHEMA, 1), Columns(SCHEMA, 10)
    assert full.append_row([1, 2, 3, 4])
    shared.to_arrow()
    assert not full.append_row([1, 2, 3, 4])
    assert not shared.append_row([1, 2, 3, 4])
    assert (full.rows, shared.rows) == (1, 0)


def test_a_batch_shares_the_memory_and_keeps_it_alive() -> None:
    gc.collect()
    before = live_allocations()
    columns = Columns(SCHEMA, 10)
    columns.append_row([1, 2, 3, 4])
    batch = columns.to_arrow()
    assert batch["d"].buffers()[1].address == columns.to_arrow()["d"].buffers()[1].address
    del columns
    assert live_allocations() == before + len(SCHEMA)
    assert batch.to_pylist() == [{"a": 1, "b": 2, "c": 3, "d": 4}]
    del batch
    assert live_allocations() == before


def test_unsuitable_schemas_and_rows_are_refused() -> None:
    with pytest.raises(ValueError, match="1 to 8 bytes"):
        Columns(pyarrow.schema({"flag": pyarrow.bool_()}), 1)
    with pytest.raises(ValueError, match="at most"):
        Columns(pyarrow.schema({str(index): pyarrow.uint8() for index in range(25)}), 1)
    with pytest.raises(ValueError, match="4 values"):
        Columns(SCHEMA, 1).append_row([1])
