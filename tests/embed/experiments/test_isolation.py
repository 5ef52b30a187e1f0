"""Neither a contender nor the copying of arguments changes anything of the caller's."""

import contextvars
import copy
import decimal
import signal
import sys
import weakref

import numpy as np
import pydantic
import pytest

from tests.support.experiments import fates, settled


class Model(pydantic.BaseModel):
    held: object


class SelfCopying:
    def __init__(self, held):
        self.held = held

    def __deepcopy__(self, memo):
        return SelfCopying(copy.deepcopy(self.held, memo))


class Hooked:
    def __init__(self, hook):
        self.hook = hook

    def __deepcopy__(self, memo):
        return self.hook()


def in_array(held):
    array = np.empty(1, object)
    array[0] = held
    return array


HOLDERS = {
    "list": lambda held: [held],
    "pydantic": lambda held: Model(held=held),
    "own method": SelfCopying,
    "array": in_array,
}
each_holder = pytest.mark.parametrize("hold", HOLDERS.values(), ids=HOLDERS)


@pytest.fixture
def function(trial):
    return trial(lambda value, pool=None: 1, lambda value, pool=None: 1, shared="pool")


def test_each_contender_has_a_decimal_context_of_its_own(trial):
    def coarsen():
        seen = decimal.getcontext().prec
        decimal.getcontext().prec = 3
        return seen

    function = trial(lambda: decimal.getcontext().prec, contenders={"first": coarsen, "second": coarsen})
    with decimal.localcontext(prec=12) as context:
        function()
        summary = settled(function)
    assert context.prec == 12
    assert fates(summary, "first") == fates(summary, "second") == {"matched": 1}


def test_a_call_sets_no_context_variable(function):
    context = contextvars.Context()
    context.run(function, 1)
    assert not list(context)


@pytest.mark.parametrize("hold", [*HOLDERS.values(), weakref.proxy], ids=[*HOLDERS, "proxy"])
def test_a_finalizer_is_never_copied(function, hold):
    class Handle:
        def __del__(self):
            finalized.append(id(self))

    finalized, handle = [], Handle()
    function(hold(handle))
    assert fates(settled(function)) == {"skipped uncopyable": 1}
    assert not finalized


@each_holder
def test_what_is_shared_may_be_held_anywhere(function, hold):
    unfinished = (each for each in "ab")
    function(hold(unfinished), pool=unfinished)
    assert fates(settled(function)) == {"matched": 1}


@each_holder
def test_copying_stops_at_the_limit(function, hold):
    copied = []
    function(hold([bytes(9 << 20), Hooked(lambda: copied.append(1))]))
    assert (fates(settled(function)), copied) == ({"skipped too_large": 1}, [])


@each_holder
@pytest.mark.parametrize("is_one_object", [True, False], ids=["one object", "one state"])
def test_a_singleton_is_left_alone(function, hold, is_one_object):
    class Registry:
        def __new__(cls):
            made = instances[0] if instances and is_one_object else super().__new__(cls)
            made.__dict__ = state
            return made

    items, instances = [], []
    state = {"items": items}
    instances.append(Registry())
    function(hold(instances[0]))
    assert fates(settled(function)) == {"skipped uncopyable": 1}
    assert instances[0].items is items


def test_a_weak_reference_is_not_handed_over(function):
    target = SelfCopying(1)
    for weak in (weakref.ref(target), Model(held=weakref.ref(target)), weakref.WeakValueDictionary(a=target)):
        function(weak)
    assert fates(settled(function)) == {"skipped uncopyable": 3}


def test_an_exit_from_a_key_or_a_copy_never_reaches_the_caller(trial, function):
    keyed = trial(abs, abs, key=lambda _: sys.exit())
    assert (keyed(-1), function(Hooked(sys.exit))) == (1, 1)
    assert fates(settled(keyed)) + fates(settled(function)) == {"skipped not_understood": 1, "skipped uncopyable": 1}


@pytest.mark.parametrize(
    ("handler", "raised"), [(lambda *_: sys.exit(), SystemExit), (signal.default_int_handler, KeyboardInterrupt)]
)
def test_a_signal_during_a_copy_reaches_the_caller(function, handler, raised):
    earlier = signal.signal(signal.SIGUSR1, handler)
    try:
        with pytest.raises(raised):
            function(Hooked(lambda: signal.raise_signal(signal.SIGUSR1)))
    finally:
        signal.signal(signal.SIGUSR1, earlier)
    assert fates(settled(function)) == {"skipped uncopyable": 1}
