"""Each request is sampled exactly once, whether or not the host asks first."""

import pytest

from tests.native.engine.support import (
    NO_OPENINGS,
    OK,
    OTHER_TOKEN,
    RARELY,
    READ,
    TOKEN,
    UNSURE_READ,
    UNSURE_WRITE,
    WRITE,
    Run,
)

REQUESTS = 8000


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize("asked", [READ, UNSURE_READ])
@pytest.mark.parametrize("asks", [lambda *_: True, lambda tap, _: tap.wants(), lambda tap, it: tap.wants(opening=it)])
def test_the_ratio_holds(mirror, asked, asks):
    with Run(ratio=0.25, mirror=mirror) as run:
        tap = run.tap()
        for _ in range(REQUESTS):
            if asks(tap, asked):
                tap.observe(asked, OK, 1, {})
        traffic = run.traffic()
        assert traffic["accepted read"] + traffic["read sampled_out"] == REQUESTS
        assert traffic["accepted read"] == pytest.approx(REQUESTS / 4, abs=250)  # over 6 standard deviations


def test_a_credit_is_spent_once_and_not_on_a_mirrored_write():
    with Run(ratio=0.001, mirror=True) as run:
        tap = run.tap()
        spenders = [lambda: tap.offer(READ, OK, 1), lambda: tap.skip("stream", READ) is None]
        left_over = 0
        for spend in spenders * 10:
            while not tap.wants(opening=READ):
                pass
            tap.observe(WRITE, OK, 1, {})
            assert spend()
            left_over += tap.offer(READ, OK, 1)
        assert left_over < 5
        assert run.traffic()["read stream"] == 10


def test_a_key_is_sampled_alike_in_every_mailbox_of_a_run():
    def sample(token, spell):
        with Run(ratio=0.5) as run:
            tap = run.tap(token=token)
            wanted = [tap.wants(spell(user)) for user in range(200)]
            assert wanted == [tap.observe(READ, OK, 1, {}, key=spell(user)) for user in range(200)]
            return wanted

    first = sample(TOKEN, int)
    assert 60 < sum(first) < 140
    assert first == sample(TOKEN, str) == sample(TOKEN, lambda user: b"%d" % user) != sample(OTHER_TOKEN, int)


def test_what_nobody_examined_is_counted_apart():
    with Run(ratio=RARELY) as run:
        tap = run.tap()
        assert not any(tap.offer(asked, OK, 1) for asked in (READ, WRITE, UNSURE_WRITE))
        assert not any(tap.wants(opening=opening) for opening in (b"GET /", b"POST /", b"GET", None))
        assert run.traffic() == {"read sampled_out": 5, "write write": 2, "unexamined": 3}
        assert (run.mailbox.take_possible_writes(), run.mailbox.take_possible_writes()) == (5, 0)


def test_a_mirror_wants_whatever_may_be_a_write():
    with Run(ratio=RARELY, mirror=True) as run:
        tap = run.tap()
        assert [tap.wants(opening=opening) for opening in (READ, WRITE, None)] == [False, True, True]
        tap.skip("too_large", WRITE)
        tap.skip("client_gone")
        tap.drop(3)
        assert run.traffic() == {
            "read sampled_out": 1,
            "write too_large": 1,
            "write client_gone": 1,
            "dropped write": 3,
        }
        assert run.results() == {"missed": 5}
        with pytest.raises(ValueError, match="too_large"):
            tap.skip("sampled_out")


@pytest.mark.parametrize(
    ("openings", "counted"),
    [
        (((b"",), ()), {"read sampled_out": 2}),
        (((b"GET ",), (b"",)), {"read sampled_out": 1, "write write": 1}),
        (((b"",), (b"POST /a ",)), {"read sampled_out": 1, "write write": 1}),
        (((b"",), (b"",)), {"write write": 2}),
        (NO_OPENINGS, {"read sampled_out": 2, "unexamined": 2}),
    ],
)
def test_the_longest_opening_decides(openings, counted):
    with Run(ratio=RARELY) as run:
        tap = run.tap(openings=openings)
        tap.offer(READ, OK, 1)
        tap.offer(WRITE, OK, 1)
        assert run.traffic() == counted
