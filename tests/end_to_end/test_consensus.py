"""What the targets of a comparison agree on, who was fastest, and the rows that record it."""

import time

import pytest

from crucible.store.analytics import connect
from tests.support.http import HttpServer, ask, ask_all, json_reply, reply
from tests.support.process import Comparison
from tests.support.summaries import results, results_of, target

CONTENDERS = ("first", "second", "third")
SLOW_S = 0.5


def slow(answer):
    return lambda _: time.sleep(SLOW_S) or answer


A, B, C, D = (json_reply({"value": value, "other": 0}) for value in "abcd")
RESPELLED_A, RESPELLED_B = (json_reply({"other": 0.0, "value": value}) for value in "ab")
FAILS, TOO_LARGE, ERROR = b"garbage", reply(bytes(2000)), reply(status=500)

# The answers of production and the three contenders; the consensus; the targets expected and observed.
VOTES = {
    "unanimous": ((A, A, RESPELLED_A, A), "agreed", 4, 4),
    "majority": ((A, A, RESPELLED_A, B), "agreed", 4, 4),
    "outvoted": ((A, B, RESPELLED_B, B), "agreed", 4, 4),
    "tied": ((A, A, B, B), "no_consensus", 4, 4),
    "plurality": ((A, A, B, C), "no_consensus", 4, 4),
    "scattered": ((A, B, C, D), "no_consensus", 4, 4),
    "one_missing": ((A, A, A, FAILS), "incomplete", 4, 3),
    "two_missing": ((A, A, FAILS, FAILS), "incomplete", 4, 2),
    "one_skipped": ((A, A, B, TOO_LARGE), "agreed", 3, 3),
}
# The answers, and the target that wins on latency.
RACES = {
    "fastest_agrees": ((slow(A), slow(A), A, slow(A)), 2),
    "production_is_fastest": ((A, slow(A), slow(A), slow(A)), 0),
    "faster_but_wrong": ((slow(A), B, slow(A), lambda _: time.sleep(SLOW_S / 3) or A), 3),
    "fast_but_outvoted": ((A, B, slow(B), slow(B)), 1),
    "no_majority": ((A, A, B, B), -1),
    "missing_count_against_the_majority": ((A, A, FAILS, FAILS), -1),
    "agreement_on_failure": ((ERROR, ERROR, ERROR, ERROR), -1),
}


def stored_rows(data_dir, table):
    view = {"comparisons": "endpoint_comparisons", "observations": "endpoint_comparison_target_observations"}[table]
    return connect(data_dir).sql(f"FROM analytics.{view} ORDER BY comparison_id").to_arrow_table().to_pylist()


def run_cases(directory, cases):
    """The summary, and each case's stored comparison."""

    def server(position):
        return HttpServer({f"/{name}": case[0][position] for name, case in cases.items()})

    with server(0) as serving, server(1) as first, server(2) as second, server(3) as third:
        urls = dict(zip(CONTENDERS, (first.url, second.url, third.url), strict=True))
        routes = [f"--route=GET /{name}" for name in cases]
        with Comparison(directory, serving.url, urls, "--reread-after=0", "--capture-limit=1000", *routes) as crucible:
            ask_all(crucible.address, [f"GET /{name}" for name in cases])
            summary = crucible.stop(sent=len(cases))
    rows = sorted(stored_rows(crucible.data_dir, "comparisons"), key=lambda row: row["occurred_at"])
    return summary, dict(zip(cases, rows, strict=True))


@pytest.fixture(scope="module")
def votes(tmp_path_factory):
    return run_cases(tmp_path_factory.mktemp("votes"), VOTES)


@pytest.mark.parametrize("name", VOTES)
def test_consensus_needs_a_strict_majority_of_the_expected_targets(votes, name):
    row = votes[1][name]
    _, consensus, expected, observed = VOTES[name]
    assert row["consensus"] == consensus
    assert (row["expected_targets"], row["observed_targets"]) == (expected, observed)


def test_the_summary_counts_each_consensus(votes):
    summary, _ = votes
    assert summary.consensus == {"agreed": 4, "no_consensus": 3, "incomplete": 2}
    assert summary.traffic.incomplete_comparisons == 2


def test_contenders_that_outvote_production_are_still_judged_against_it(votes):
    assert [results_of(votes[0], "GET /outvoted", name) for name in CONTENDERS] == [{"mismatched": 1}] * 3


def test_the_latency_winner_is_the_fastest_success_inside_the_consensus(tmp_path):
    summary, rows = run_cases(tmp_path, RACES)
    assert {name: row["latency_winner"] for name, row in rows.items()} == {
        name: ("serving", *CONTENDERS, None)[race[1]] for name, race in RACES.items()
    }
    assert [found.latency_wins for found in summary.targets] == [1, 1, 1, 1]


def test_two_targets_agree_only_when_they_are_equal(serve, compare):
    crucible = compare(serve(A).url, serve({"/same": RESPELLED_A, "/other": B}).url, "--reread-after=0")
    ask_all(crucible.address, ["GET /same", "GET /other"])
    assert crucible.stop(sent=2).consensus == {"agreed": 1, "no_consensus": 1}


def test_waiting_in_a_lane_counts_towards_total_latency_and_not_dispatch(serve, compare):
    crucible = compare(serve(A).url, serve({"/slow": slow(A), "/queued": A}).url, "--concurrency=1")
    ask_all(crucible.address, ["GET /slow", "GET /queued"])
    crucible.stop(sent=2)
    first, queued = (row for row in stored_rows(crucible.data_dir, "observations") if row["target"] == "rewrite")
    assert first["dispatch_latency_us"] >= SLOW_S * 1e6
    assert queued["queue_delay_us"] > first["queue_delay_us"]
    for row in (first, queued):
        assert row["total_latency_us"] >= row["queue_delay_us"] + row["dispatch_latency_us"]


def test_equal_replies_cannot_be_linked_across_comparisons(serve, compare):
    crucible = compare(serve(A).url, {"same": serve(A).url, "other": serve(B).url}, "--reread-after=0")
    ask_all(crucible.address, ["GET /"] * 20)
    crucible.stop(sent=20)
    rows = stored_rows(crucible.data_dir, "observations")
    served, same, other = (
        [row["digest"] for row in rows if row["target"] == name] for name in ("serving", "same", "other")
    )
    assert served == same
    assert len({*served, *other}) == 40


def test_sixteen_contenders_are_each_judged_on_their_own(serve, compare):
    def wrong_on(number):
        return lambda got: B if int(got.target.removeprefix("/orders/")) < number else A

    contenders = {f"c{number}": serve(wrong_on(number)) for number in range(16)}
    crucible = compare(serve(A).url, {name: server.url for name, server in contenders.items()}, "--reread-after=0")
    for number in range(20):
        ask(crucible.address, f"GET /orders/{number}")
    summary = crucible.stop(sent=20)
    assert [(target(summary, name).mismatched, target(summary, name).matched) for name in contenders] == [
        (number, 20 - number) for number in range(16)
    ]
    assert results(target(summary, "serving")) == {}
    assert summary.consensus == {"agreed": 20}
    assert len(stored_rows(crucible.data_dir, "observations")) == 20 * 17
