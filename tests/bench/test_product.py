from bench.product import Summary, comparison_problem, evidence_rows, hang_problem
from bench.trials import Audit, Load, Trial


def summary(*matched: int, mismatched: int = 0, lost: int = 0, failures: tuple[str, ...] = ()) -> Summary:
    shared = {"role": "ROLE_CONTENDER", "mismatched": str(mismatched), "failed_reasons": dict.fromkeys(failures, "1")}
    return {
        "targets": [{"role": "ROLE_SERVING", "matched": "0"}, *({**shared, "matched": str(each)} for each in matched)],
        "telemetry": {"lost_comparisons": str(lost), "unstored_comparisons": "0"},
        "removed": {"evicted_matches": "0"},
    }


def test_the_warm_up_does_not_make_up_for_dropped_work() -> None:
    assert comparison_problem(summary(5990), 5000, 1000) is None
    assert comparison_problem(summary(5989), 5000, 1000) == "only 5,989 of 6,000 compared and stored"


def test_every_contender_must_be_compared_and_stored() -> None:
    assert comparison_problem(summary(1000, 500), 0, 1000) == "only 500 of 1,000 compared and stored"
    assert comparison_problem(summary(1000, lost=200), 0, 1000) == "only 800 of 1,000 compared and stored"


def test_a_mismatch_on_equal_replies_spoils_the_figure() -> None:
    assert "mismatches" in comparison_problem(summary(1000, mismatched=1), 0, 1000)


def test_a_hung_contender_must_have_filled_its_queue() -> None:
    assert hang_problem(summary(0, failures=("timeout", "lane_full")), 0, 1000) is None
    assert "did not fill" in hang_problem(summary(0, failures=("timeout",)), 0, 1000)


def test_both_evidence_rows_divide_the_whole_directory() -> None:
    trial = Trial(Load(100, 100), Audit(stored_bytes=3000, comparisons=100, observations=200), 0, 0, None)
    assert [(row.ours.value, row.result) for row in evidence_rows([trial])] == [(10, "met"), (15, "missed")]
