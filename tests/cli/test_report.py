import io
import json

import pytest
from rich.console import Console

from crucible._native.core.vocabulary import Kind, Measure, Outcome, Reason, label
from crucible.cli.report import as_json, final_report, live_view
from crucible.cli.report_words import KINDS, WHY, latency, share
from crucible.model.evidence import Removed, RunState
from crucible.model.rollups import RATIOS
from crucible.model.run import Semantics
from tests.store.synthetic import OPERATION, PATH, Traffic, bucket, counted, make_run, row, summary_of


def render(renderable, **options):
    console = Console(file=io.StringIO(), width=80, **options)
    console.print(renderable)
    return console.file.getvalue()


def prose(summary):
    return " ".join(render(final_report(summary)).split())


def judged(*rows, accepted=1000, names=(OPERATION, PATH, "status"), run=None, **options):
    return summary_of(
        run or make_run(), counted(row(Measure.MEASURE_ACCEPTED, accepted), *rows, names=names), **options
    )


def result(measure, count, key=0, **where):
    return row(measure, count, key, **{"target": 1, **where})


def test_the_json_has_the_published_shape():
    batch = counted(row(Measure.MEASURE_SKIPPED_WRITES, 10, Reason.REASON_WRITE))
    document = json.loads(as_json(summary_of(make_run(), Traffic().batch(990, 3), batch)))
    traffic = {"seen": "1000", "accepted": "990", "dropped": "0", "skipped": {"write": "10"}}
    assert document["traffic"].items() >= traffic.items()
    contender = document["targets"][1]
    expected = {
        "name": "rewrite",
        "role": "ROLE_CONTENDER",
        "matched": "987",
        "mismatched": "3",
        **dict.fromkeys(("trivial", "unstable", "not_compared", "failed", "write_gaps"), "0"),
        "differences": [{"operation": OPERATION, "kind": "KIND_VALUE", "path": PATH, "count": "3"}],
        "llm": {"input_units": "0", "output_units": "0"},
    }
    assert contender.items() >= expected.items()
    assert {type(contender["dispatch_latency_us"][name]) for name in ("p50", "p95", "p99")} == {int}


def test_the_json_of_an_empty_run_shows_its_zeroes():
    document = json.loads(as_json(summary_of(make_run())))
    assert (document["traffic"]["seen"], document["targets"][1]["dispatch_latency_us"]["p99"]) == ("0", 0)


@pytest.mark.parametrize(
    ("ratio", "speed"),
    [(0.5, "is faster (0.5x the time)"), (1.05, "is about as fast"), (3, "is slower (3.0x the time)")],
)
def test_the_first_sentence_says_who_agrees_and_how_fast(ratio, speed):
    pairs = [result(measure, 1000, bucket(ratio * 10_000)) for measure in RATIOS]
    text = prose(judged(result(Measure.MEASURE_MATCHED, 1000), *pairs))
    assert text.startswith(f"rewrite agrees with production on all 1,000 replies and {speed}.")


@pytest.mark.parametrize(
    ("uncrowded", "speed"),
    [
        (50, "is about as fast at equal load, but took 8.0x the time when copies piled up."),
        (2, "is slower (8.0x the time), though not under equal load."),
    ],
)
def test_slowness_that_came_with_a_pile_of_copies_is_told_apart(uncrowded, speed):
    overall = result(Measure.MEASURE_LATENCY_RATIO, 1000, bucket(80_000))
    level = result(Measure.MEASURE_UNCROWDED_RATIO, uncrowded, bucket(10_000))
    assert speed in prose(judged(result(Measure.MEASURE_MATCHED, 1000), overall, level))


def test_unstable_answers_qualify_the_agreement_and_are_placed():
    summary = judged(
        result(Measure.MEASURE_MATCHED, 950),
        result(Measure.MEASURE_UNSTABLE, 50, Reason.REASON_CLEARED_ON_REREAD),
        result(Measure.MEASURE_UNSTABLE_DIFFERENCE, 50, Kind.KIND_VALUE, path=PATH),
    )
    assert "950 replies compared; 50 more differed in ways that may be noise." in prose(summary)
    assert f"Where rewrite was unstable 50 {OPERATION} {PATH} different value" in prose(summary)


@pytest.mark.parametrize(
    ("rows", "sentence"),
    [
        ([], "was not compared: it has not answered yet."),
        (
            [result(Measure.MEASURE_FAILED, 1000, Outcome.OUTCOME_CONNECT_ERROR)],
            "was not compared: 1,000 copies failed (could not connect).",
        ),
        (
            [result(Measure.MEASURE_MATCHED, 1000), result(Measure.MEASURE_TRIVIAL, 900)],
            "agrees with production on all 1,000 replies; 90% of the agreement is trivial (empty or not found).",
        ),
        (
            [result(Measure.MEASURE_MATCHED, 10), result(Measure.MEASURE_FAILED, 990, Outcome.OUTCOME_TIMEOUT)],
            "agrees with production on the 10 replies compared; 990 other copies failed.",
        ),
    ],
)
def test_the_first_sentence_owns_up_to_thin_evidence(rows, sentence):
    assert prose(judged(*rows)).startswith(f"rewrite {sentence}")


def test_no_traffic_is_said_plainly():
    assert prose(summary_of(make_run())).startswith("rewrite was not compared: no requests arrived.")


def test_an_outcome_only_run_claims_nothing_about_content():
    text = prose(judged(result(Measure.MEASURE_MATCHED, 1000), run=make_run(semantics=Semantics.OUTCOME_ONLY)))
    assert "on all 1,000 statuses. This run is outcome-only" in text


def test_a_share_is_never_rounded_to_all_or_none():
    parts = (0, 1, 9_996_000, 9_999_999, 10_000_000)
    assert [share(part, 10_000_000) for part in parts] == ["0%", "<0.01%", "99.96%", "99.99%", "100%"]


def test_latencies_keep_three_figures():
    values = (999, 1000, 12_345, 999_499, 999_999)
    assert [latency(value) for value in values] == ["999us", "1ms", "12.3ms", "999ms", "1.0s"]


def test_differences_and_reasons_come_in_words_with_their_flags():
    summary = judged(
        result(Measure.MEASURE_MISMATCHED, 12),
        result(Measure.MEASURE_DIFFERENCE, 9, Kind.KIND_VALUE, path=PATH),
        result(Measure.MEASURE_DIFFERENCE, 3, Kind.KIND_STATUS, path="status"),
        result(Measure.MEASURE_STATUS_CHANGE, 3, 200 << 16 | 500),
        result(Measure.MEASURE_NOT_COMPARED, 5, Reason.REASON_CREDENTIALS_WITHHELD),
        result(Measure.MEASURE_FAILED, 2, Outcome.OUTCOME_TIMEOUT),
        row(Measure.MEASURE_SKIPPED_WRITES, 40, Reason.REASON_WRITE),
    )
    text = prose(summary)
    assert f"9 {OPERATION} {PATH} different value 3 {OPERATION} status 200 to 500" in text
    for flag in ("--ignore PATH", "--mirror-writes NAME", "--forward-credentials rewrite", "--timeout"):
        assert flag in text
    assert "crucible pin" not in text


def test_a_long_path_can_be_copied_whole():
    operation, path = "GET /api/v2/customers/{id}/orders/{id}", "$.items[*].shipping.address.postal_code"
    difference = result(Measure.MEASURE_DIFFERENCE, 1, Kind.KIND_VALUE, operation=operation, path=path)
    assert path in render(final_report(judged(difference, names=(operation, path))))


def test_fingerprints_come_with_the_way_to_name_them():
    assert "crucible pin" in prose(judged(result(Measure.MEASURE_DIFFERENCE, 1, Kind.KIND_VALUE, path=PATH), names=()))


def test_gaps_lag_and_removals_are_reported():
    rows = row(Measure.MEASURE_DROPPED, 7), row(Measure.MEASURE_DETAIL_LOST, 8)
    summary = judged(*rows, state=RunState.INTERRUPTED, removed=Removed(5, 0, 6, 0))
    assert "not shut down cleanly" not in prose(summary)
    summary.gaps.add(kind="unclean_shutdown", count=1)
    summary.telemetry.lag_s, summary.telemetry.store_error = 30, "No space left on device"
    for words in ("not shut down cleanly", "7 requests dropped", "5 requests older than 30 days", "disk budget"):
        assert words in prose(summary)
    for words in ("30 s behind", "No space left on device", "rows of 8 comparisons were lost"):
        assert words in prose(summary)
        assert words in render(live_view(summary))


def test_a_name_from_traffic_stays_text():
    name = "[b]:x:\x1b[2J\x9b\n\u202e[/i]"
    summary = judged(result(Measure.MEASURE_DIFFERENCE, 1, Kind.KIND_EXTRA, path=name), names=(name, OPERATION))
    output = render(final_report(summary), force_terminal=True, color_system=None)
    assert r"[b]:x:\x1b[2J\x9b\n\u202e[/i]" in output
    assert output.replace("\n", "").isprintable()
    assert as_json(summary).isascii()


@pytest.mark.parametrize("view", [final_report, live_view])
def test_sixteen_contenders_with_large_counts_fit_80_columns(view):
    names = [f"a-long-contender-name-{number}" for number in range(16)]
    rows = [result(Measure.MEASURE_MATCHED, 1_234_567_890, target=target) for target in range(1, 17)]
    output = render(view(judged(*rows, accepted=1_234_567_890, run=make_run(names))))
    assert max(map(len, output.splitlines())) <= 80
    assert "…" not in output
    assert sum("100% 1,234,567,890" in " ".join(line.split()) for line in output.splitlines()) == 16


def test_the_whole_vocabulary_has_words():
    assert set(WHY) == {label(member) for member in (*Reason, *Outcome)} - {"none", "success", "skip"}
    assert set(KINDS) == set(Kind) - {Kind.KIND_UNSPECIFIED}
