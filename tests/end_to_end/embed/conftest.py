import pytest

import crucible


@pytest.fixture
def data_dir(tmp_path):
    return tmp_path / ("a data directory whose path is too long for a socket's address " + "." * 60)


@pytest.fixture
def open_engine(keep, data_dir):
    return lambda: keep(crucible.Engine(data_dir))


@pytest.fixture
def engine(open_engine):
    return open_engine()


@pytest.fixture
def old(serve):
    return serve()


@pytest.fixture
def new(serve):
    return serve()


@pytest.fixture
def tap_of(old, new):
    return lambda engine, **settings: engine.compare(
        "orders", serving=old.url, contenders={"rewrite": new.url}, **settings
    )
