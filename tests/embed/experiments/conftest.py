import itertools

import pytest

import crucible

NAMES = (f"trial-{number}" for number in itertools.count())


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    with crucible.Engine(tmp_path_factory.mktemp("data")) as engine:
        yield engine


@pytest.fixture
def trial(engine):
    """`trial(serving, rewrite, **options)` decorates `serving`."""
    taps = []

    def decorated(serving, rewrite=None, *, contenders=None, **options):
        wrapper = engine.experiment(next(NAMES), contenders=contenders or {"rewrite": rewrite}, **options)(serving)
        taps.append(wrapper.tap)
        return wrapper

    yield decorated
    for tap in taps:
        tap.close()
