import pytest

from bench.report import Better, Figure, Row, as_records, as_table, number


def row(ours: float, peer: float, **settings: object) -> Row:
    return Row("measure", "ns", Figure([ours]), "peer", Figure([peer]), **settings)


def test_a_figure_is_the_median_of_its_samples() -> None:
    assert Figure([90, 1, 4]).value == 4


def test_a_ratio_above_one_favours_crucible() -> None:
    assert row(10, 40).ratio == 4
    assert row(10, 40, better=Better.HIGHER).ratio == 0.25
    assert row(10, 40, better=None).ratio is None


@pytest.mark.parametrize(
    ("target", "result"),
    [
        ({"min_ratio": 3}, "met"),
        ({"min_ratio": 3.01}, "missed"),
        ({"max_value": 10}, "met"),
        ({"max_value": 9.9}, "missed"),
        ({}, None),
    ],
)
def test_a_target_includes_its_bound(target: dict[str, float], result: str | None) -> None:
    assert row(10, 30, **target).result == result


def test_a_problem_on_either_side_replaces_the_ratio() -> None:
    good, bad = Figure([1]), Figure([5], "it broke")
    rows = [Row("measure", "ns", ours, "nginx", peer, min_ratio=1) for ours, peer in ((good, bad), (bad, good))]
    assert [(record["ratio"], record["result"], record["problem"]) for record in as_records({"suite": rows})] == [
        (None, "invalid", "nginx: it broke"),
        (None, "invalid", "Crucible: it broke"),
    ]
    table = as_table({"suite": rows})
    assert "invalid (nginx: it broke)" in table
    assert "5.00" not in table


def test_numbers_keep_three_digits() -> None:
    assert [number(value) for value in (0, 0.914, 12.34, 123.4, 45678.9)] == ["0.00", "0.91", "12.3", "123", "45,679"]
