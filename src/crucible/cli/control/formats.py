"""Writes Arrow batches as a file, holding only a few at a time."""

from collections.abc import Iterable, Iterator
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

ROW_GROUP_ROWS = 1 << 17
FORMULA_START = r"^([\t\r\n]|\s*[=+\-@])"


def write_batches(reader: pa.RecordBatchReader, sink: BinaryIO, form: str) -> int:
    """Returns the number of rows."""
    # An IPC file allows a column only one dictionary, and a CSV file none.
    schema = reader.schema if form in ("parquet", "arrows") else _without_dictionaries(reader.schema)
    writers = {
        "parquet": lambda: pyarrow.parquet.ParquetWriter(sink, schema, compression="zstd"),
        "arrow": lambda: pa.ipc.new_file(sink, schema),
        "arrows": lambda: pa.ipc.new_stream(sink, schema),
        "csv": lambda: pyarrow.csv.CSVWriter(sink, schema),
    }
    rows = 0
    with writers[form]() as writer:
        for table in _gathered(reader):
            writer.write_table((_as_plain_text(table) if form == "csv" else table).cast(schema))
            rows += table.num_rows
    return rows


def _gathered(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    """Each write to Parquet makes a row group, and small ones are slow to read."""
    waiting, rows = [], 0
    for batch in batches:
        waiting.append(batch)
        rows += batch.num_rows
        if rows >= ROW_GROUP_ROWS:
            yield pa.Table.from_batches(waiting)
            waiting, rows = [], 0
    if waiting:
        yield pa.Table.from_batches(waiting)


def _without_dictionaries(schema: pa.Schema) -> pa.Schema:
    fields = [each.with_type(each.type.value_type) if pa.types.is_dictionary(each.type) else each for each in schema]
    return pa.schema(fields, schema.metadata)


def _as_plain_text(table: pa.Table) -> pa.Table:
    """A spreadsheet runs a cell that starts like a formula, even a quoted one, unless an apostrophe leads it."""
    columns = [pa.chunked_array(map(_defused, column.chunks), column.type) for column in table.columns]
    return pa.Table.from_arrays(columns, schema=table.schema)


def _defused(array: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(array.type):
        return pa.DictionaryArray.from_arrays(array.indices, _defused(array.dictionary))
    if pa.types.is_string(array.type) or pa.types.is_large_string(array.type):
        return pc.replace_substring_regex(array, FORMULA_START, r"'\1", max_replacements=1)
    return array
