"""What the caller of a plain function gets, and what its contenders are given."""

import asyncio
import contextvars
import dataclasses
import inspect
import pickle
import threading
import traceback
from collections import deque
from functools import partial

import fastapi
import numpy as np
import pydantic
import pytest

import crucible
from tests.support.experiments import fates, settled
from tests.support.waiting import wait_until

SECRET = "swordfish"


@pytest.fixture
def release():
    event = threading.Event()
    yield event
    event.set()


def double(number: int, *, times: int = 2) -> int:
    """Twice, unless told otherwise."""
    return number * times


def test_the_wrapper_looks_like_the_function(trial, monkeypatch):
    function = trial(double, lambda number, times=2: number * 2)
    assert (function(4), function(number=4, times=3)) == (8, 12)
    assert inspect.signature(function) == inspect.signature(double)
    assert (function.__name__, function.__doc__, function.__wrapped__) == ("double", double.__doc__, double)
    assert inspect.isfunction(function)
    assert not inspect.iscoroutinefunction(function)
    assert fates(settled(function)) == {"matched": 1, "mismatched": 1}
    monkeypatch.setitem(globals(), "double", function)
    assert pickle.loads(pickle.dumps(function)) is function


@pytest.mark.parametrize("path", ["/starlette", "/fastapi"])
def test_the_wrapper_is_an_endpoint(trial, path):
    def plain(request):
        return fastapi.Response("8")

    def typed(request: "fastapi.Request", number: int):
        return number * 2

    async def send(message):
        sent.append(message)

    app, sent = fastapi.FastAPI(), []
    app.add_route("/starlette", trial(plain, plain, shared="request"))
    app.get("/fastapi")(trial(typed, typed, shared="request"))
    scope = {"type": "http", "method": "GET", "path": path, "headers": [], "query_string": b"number=4"}
    asyncio.run(app(scope, None, send))
    assert (sent[0]["status"], sent[1]["body"]) == (200, b"8")


def test_flush_waits_no_longer_than_it_is_told(trial, release):
    function = trial(bool, lambda _: release.wait(), timeout_s=600)
    function(1)
    assert not function.tap.flush(0.05)
    release.set()
    assert fates(settled(function)) == {"matched": 1}


def test_the_caller_gets_the_exception_itself(trial):
    def refuse(error):
        raise error

    function, error = trial(refuse, refuse), KeyError(SECRET)
    with pytest.raises(KeyError) as caught:
        function(error)
    assert caught.value is error
    assert error.__context__ is None
    assert traceback.extract_tb(error.__traceback__)[-1].name == "refuse"
    with pytest.raises(SystemExit):
        function(SystemExit())
    assert fates(settled(function)) == {"matched": 1, "skipped client_gone": 1}


def test_a_contender_that_exits_takes_nothing_with_it(trial):
    def leave(number):
        if number:
            raise SystemExit
        return 0

    function = trial(double, leave)
    assert [function(1), function(0)] == [2, 0]
    assert fates(settled(function)) == {"mismatched": 1, "matched": 1}


def test_methods_copy_self_unless_it_is_shared(trial):
    def count(self, step):
        self.total += step
        return step

    class Counter:
        total = 0
        copied = trial(count, count)
        shared = trial(count, count, shared="self")

    counter = Counter()
    assert counter.copied(1) == 1
    assert (fates(settled(counter.copied)), counter.total) == ({"matched": 1}, 1)
    assert counter.shared(step=10) == 10
    assert (fates(settled(Counter.shared)), counter.total) == ({"matched": 1}, 21)


@dataclasses.dataclass(slots=True)
class Slotted:
    items: list


@dataclasses.dataclass
class Plain:
    items: list


class Model(pydantic.BaseModel):
    items: list


HOLDERS = {
    "list": (lambda: [0], lambda held: held),
    "nested": (lambda: ({"a": [[0]]},), lambda held: held[0]["a"][0]),
    "deque": (lambda: deque([0]), lambda held: held),
    "bytearray": (lambda: bytearray(1), lambda held: held),
    "array": (lambda: np.zeros(1), lambda held: held),
    "slots": (lambda: Slotted([0]), lambda held: held.items),
    "dataclass": (lambda: Plain([0]), lambda held: held.items),
    "pydantic": (lambda: Model(items=[0]), lambda held: held.items),
    "bound method": (lambda: [0].copy, lambda held: held.__self__),
}


@pytest.mark.parametrize(("make", "cell_of"), HOLDERS.values(), ids=HOLDERS)
def test_nobody_sees_anothers_changes(trial, release, make, cell_of):
    def bump(held, again):
        cell_of(held)[0] += 1
        return [int(cell_of(again)[0])]

    def later(held, again):
        release.wait()
        return bump(held, again)

    function, held = trial(bump, contenders={"first": later, "second": later}), make()
    function(held, again=held).append("changed by the caller")
    cell_of(held)[0] += 10
    release.set()
    summary = settled(function)
    assert fates(summary, "first") == fates(summary, "second") == {"matched": 1}
    assert cell_of(held)[0] == 11


def test_what_cannot_be_copied_is_skipped_unless_shared(trial, caplog):
    class Handle:
        def __del__(self):
            finalized.append(self)

    class Refusing:
        def __deepcopy__(self, memo):
            raise ValueError(SECRET)

    def first(value, *, pool=None):
        return 1

    finalized, lock, handle = [], threading.Lock(), Handle()
    function = trial(first, first, shared=["pool"])
    for value in (Refusing(), lock, [handle], (each for each in "ab"), [bytes(9 << 20)], np.zeros(2 << 20)):
        assert function(value) == 1
    function({"the same": lock}, pool=lock)
    assert fates(settled(function)) == {"skipped uncopyable": 4, "skipped too_large": 2, "matched": 1}
    assert not finalized
    assert "ValueError" in caplog.text
    assert SECRET not in caplog.text


def test_contenders_see_the_callers_context_and_leave_it_alone(trial):
    tenant = contextvars.ContextVar("tenant")

    def swap():
        seen = tenant.get()
        tenant.set("changed")
        return seen

    function = trial(swap, contenders={"first": swap, "second": swap})
    tenant.set("ann")
    assert function() == "ann"
    summary = settled(function)
    assert fates(summary, "first") == fates(summary, "second") == {"matched": 1}


def test_a_contender_that_calls_the_function_starts_no_more_copies(trial):
    function = trial(double, lambda number: function(number))
    function(1)
    assert fates(settled(function)) == {"matched": 1, "skipped already_a_copy": 1}


def test_a_key_keeps_related_calls_together(trial):
    seen = []
    function = trial(lambda user: None, lambda user: seen.append(user), key=lambda user: user, sample_ratio=0.5)
    for user in [*range(100)] * 3:
        function(user)
    assert fates(settled(function)) == {"matched": len(seen), "skipped sampled_out": 300 - len(seen)}
    assert {seen.count(user) for user in range(100)} == {0, 3}


def test_a_broken_key_never_reaches_the_caller(trial):
    function = trial(double, double, key=lambda number: 1 / number)
    assert [function(0), function(1)] == [0, 2]
    assert fates(settled(function)) == {"skipped not_understood": 2}


def test_a_late_contender_gets_no_work_until_it_returns(trial, release):
    calls = []

    def stuck(number):
        calls.append(number)
        release.wait()
        return number * 2

    function = trial(double, contenders={"stuck": stuck, "sound": double}, timeout_s=0.5)
    assert [function(1), function(2)] == [2, 4]
    assert fates(settled(function), "stuck") == {"timeout": 1, "lane_full": 1}
    function(3)
    summary = settled(function)
    assert (fates(summary, "stuck"), fates(summary, "sound")) == ({"timeout": 1, "lane_full": 2}, {"matched": 3})
    assert calls == [1]
    release.set()
    wait_until(lambda: function(4) and fates(settled(function), "stuck")["matched"], "the lane reopens")


@pytest.mark.parametrize(
    ("options", "size", "expected"),
    [({"queue_requests": 3}, 0, {"matched": 4, "lane_full": 3}), ({}, 7 << 20, {"matched": 4, "lane_full": 3})],
    ids=["count", "bytes"],
)
def test_a_lane_is_bounded(trial, release, options, size, expected):
    began = threading.Event()

    def slow(text):
        began.set()
        release.wait()
        return len(text)

    function = trial(lambda text: len(text), slow, timeout_s=60, **options)
    for _ in range(7):
        function(bytes(size))
        began.wait()
    release.set()
    assert fates(settled(function)) == expected


def test_work_that_waits_too_long_is_stale(trial, release):
    began = threading.Event()
    function = trial(bool, lambda _: began.set() or release.wait(), timeout_s=60, queue_age_s=0.5)
    function(1)
    began.wait()
    function(1)
    wait_until(lambda: fates(function.tap.summary())["stale"], "the second call has expired")
    release.set()
    assert fates(settled(function)) == {"matched": 1, "stale": 1}


def test_concurrency_gives_a_contender_more_threads(trial):
    together = threading.Barrier(3)
    function = trial(bool, lambda _: together.wait(30) >= 0, concurrency=3, timeout_s=60)
    for _ in range(3):
        function(1)
    assert fates(settled(function)) == {"matched": 3}


def test_many_threads_lose_no_call(trial):
    def call_often():
        for number in range(1000):
            function(number)

    function = trial(double, contenders={"same": double, "other": partial(double, times=3)}, concurrency=2)
    threads = [threading.Thread(target=call_often) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    summary = settled(function)
    assert (fates(summary, "same"), fates(summary, "other")) == ({"matched": 4000}, {"matched": 4, "mismatched": 3996})


def generator():
    yield


async def async_generator():
    yield


async def coroutine():
    pass


@pytest.mark.parametrize(
    ("serving", "rewrite", "options", "message"),
    [
        (generator, double, {}, "is a generator"),
        (coroutine, async_generator, {}, "contender rewrite is a generator"),
        (double, partial(coroutine), {}, "must not be async"),
        (coroutine, double, {}, "must be async"),
        (double, "double", {}, "must be callable"),
        (staticmethod(double), double, {}, "below that decorator"),
        (double, double, {"shared": "pool"}, "not among the parameters: number, times"),
        (double, double, {"key": "user"}, "key must be callable"),
        (double, double, {"timeout_s": "1"}, "timeout_s must be float"),
        (double, double, {"mirror_writes": "rewrite"}, "'mirror_writes' is not an option"),
    ],
)
def test_mistakes_are_refused_at_decoration(trial, serving, rewrite, options, message):
    with pytest.raises(TypeError, match=message):
        trial(serving, rewrite, **options)


def test_limits_must_be_positive(trial):
    with pytest.raises(crucible.InvalidArgumentError, match="concurrency"):
        trial(double, double, concurrency=0)
