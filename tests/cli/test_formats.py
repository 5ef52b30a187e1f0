"""Exported files, as other programs read them."""

import csv
import io

import pyarrow as pa
import pyarrow.parquet
import pytest

from crucible.cli.control.export import whole_file
from crucible.cli.control.formats import write_batches
from crucible.model.errors import CrucibleError

NAMES = ["=1+1", "+a", "-a", "@a", "\ta", " =a", "GET /a=b", 'say "a,b"']
READERS = {
    "parquet": pyarrow.parquet.read_table,
    "arrow": lambda source: pa.ipc.open_file(source).read_all(),
    "arrows": lambda source: pa.ipc.open_stream(source).read_all(),
}


def batch(names):
    return pa.record_batch({"coded": pa.array(names).dictionary_encode(), "plain": names, "number": [-1] * len(names)})


def written(form, *batches):
    sink = io.BytesIO()
    rows = write_batches(pa.RecordBatchReader.from_batches(batch(NAMES).schema, batches), sink, form)
    assert rows == sum(map(len, batches))
    return sink.getvalue()


@pytest.mark.parametrize("form", READERS)
def test_batches_with_different_dictionaries_are_read_back_unchanged(form):
    table = READERS[form](pa.BufferReader(written(form, batch(NAMES[:3]), batch(NAMES[3:]))))
    assert table.to_pydict() == batch(NAMES).to_pydict()


@pytest.mark.parametrize("form", READERS)
def test_an_export_of_nothing_still_has_its_columns(form):
    assert READERS[form](pa.BufferReader(written(form))).column_names == ["coded", "plain", "number"]


def test_in_csv_a_formula_stays_text_and_a_negative_number_a_number():
    rows = list(csv.reader(io.StringIO(written("csv", batch(NAMES)).decode())))
    expected = [*(f"'{name}" for name in NAMES[:6]), *NAMES[6:]]
    assert rows == [["coded", "plain", "number"], *([name, name, "-1"] for name in expected)]


def test_a_failed_export_leaves_the_earlier_file_and_nothing_else(tmp_path):
    def fail_midway():
        with whole_file(path) as sink:
            sink.write(b"half")
            raise CrucibleError("the server went away")

    path = tmp_path / "evidence.csv"
    path.write_text("earlier")
    with pytest.raises(CrucibleError, match="went away"):
        fail_midway()
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(path, "earlier")]
