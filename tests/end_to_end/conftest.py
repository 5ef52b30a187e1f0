"""Whatever a test starts through these is stopped after it, in reverse order, and checked as it stops."""

from contextlib import ExitStack

import pytest
import trio

from crucible.runtime import locator
from tests.support.certificates import Authority
from tests.support.http import HttpServer
from tests.support.in_process import Names
from tests.support.process import Comparison, Proxy


@pytest.fixture
def keep():
    """Enters a context until the test is over."""
    with ExitStack() as stack:
        yield stack.enter_context


@pytest.fixture
def serve(keep):
    return lambda *answer, **where: keep(HttpServer(*answer, **where))


@pytest.fixture
def proxy(keep, tmp_path_factory):
    return lambda *arguments, **options: keep(Proxy(tmp_path_factory.mktemp("proxy"), *arguments, **options))


@pytest.fixture
def compare(keep, tmp_path_factory):
    """Takes URLs by name, or one URL for a contender named `rewrite`."""

    def start(serving, contenders, *flags, **options):
        named = {"rewrite": contenders} if isinstance(contenders, str) else contenders
        return keep(Comparison(tmp_path_factory.mktemp("compare"), serving, named, *flags, **options))

    return start


@pytest.fixture
def authority(tmp_path):
    return Authority(tmp_path)


@pytest.fixture
async def names(monkeypatch):
    monkeypatch.setattr(locator, "REFRESH_INTERVAL_S", 0.02)
    resolver = Names()
    trio.socket.set_custom_hostname_resolver(resolver)
    return resolver
