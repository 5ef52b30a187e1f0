import pytest

from tests.support.redis import Client, RedisServer


@pytest.fixture
def server(keep, tmp_path_factory):
    return lambda *options, **named: keep(RedisServer(tmp_path_factory.mktemp("redis"), *options, **named))


@pytest.fixture
def serving(server):
    return server()


@pytest.fixture
def contender(server):
    return server()


@pytest.fixture
def connect(keep):
    """To anything that has an address."""
    return lambda to, *tls: keep(Client.connect(to.address, *tls))
