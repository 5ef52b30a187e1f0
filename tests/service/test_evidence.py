from uuid import UUID

import pytest

from crucible.model.errors import CrucibleError, InvalidArgumentError
from crucible.service.evidence import pin_names, stored_summary
from crucible.store.parquet import ParquetStore
from tests.store.synthetic import OPERATION, PATH, Traffic, make_run, store_run

FIRST, SECOND = "ab1" + "0" * 29, "ab2" + "0" * 29


def chosen(data_dir, run):
    return UUID(stored_summary(data_dir, run).run.run_uuid).hex


def test_a_run_is_chosen_by_prefix_by_age_or_by_being_the_only_live_one(tmp_path):
    store = ParquetStore(tmp_path)
    live = store_run(store, make_run(run_uuid=UUID(SECOND)), [], finish=False)
    store_run(store, make_run(run_uuid=UUID(FIRST)), [])
    assert [chosen(tmp_path, run) for run in ("AB1", str(UUID(SECOND)), "latest", None)] == [FIRST, SECOND] * 2
    live.close()


@pytest.mark.parametrize(
    ("run", "problem"), [(None, "there are several"), ("ab", "several runs begin"), ("c", "no run")]
)
def test_an_unclear_choice_lists_the_runs(tmp_path, run, problem):
    for each in (FIRST, SECOND):
        store_run(ParquetStore(tmp_path), make_run(run_uuid=UUID(each)), [])
    with pytest.raises(InvalidArgumentError, match=rf"^{problem}.*{UUID(SECOND)} \(ended.*{UUID(FIRST)} \(ended"):
        stored_summary(tmp_path, run)


def test_a_store_without_runs_says_so(tmp_path):
    ParquetStore(tmp_path)
    with pytest.raises(CrucibleError, match="there are no runs in"):
        stored_summary(tmp_path, "latest")


@pytest.mark.parametrize("finish", [True, False], ids=["ended", "live"])
def test_pinning_names_what_is_already_stored(tmp_path, finish):
    _writer = store_run(ParquetStore(tmp_path), make_run(), [Traffic().batch(10, 1)], finish)
    assert pin_names(tmp_path, None, [OPERATION, "$['typo']"]) == ["$['typo']"]
    assert pin_names(tmp_path, None, ["$['total']"]) == []
    [difference] = stored_summary(tmp_path, None).targets[1].differences
    assert (difference.operation, difference.path) == (OPERATION, PATH)


@pytest.mark.parametrize("name", ["$[", "GET /\udcff"])
def test_a_malformed_name_is_refused(tmp_path, name):
    store_run(ParquetStore(tmp_path), make_run(), [])
    with pytest.raises(InvalidArgumentError):
        pin_names(tmp_path, None, [name])
