import pytest

from tests.support.http import ask_all
from tests.support.redis import RedisServer
from tests.support.server import LocalServer, Served, stage, wait_for_results


@pytest.fixture
def start(keep, tmp_path):
    """Starts a server in this process, each time on the same data directory."""
    return lambda *declaration, **api: keep(LocalServer(tmp_path / "data", *declaration, **api))


@pytest.fixture
def launch(keep, tmp_path, tmp_path_factory):
    """Starts `crucible serve`, each time on the same data directory."""
    return lambda *flags, **options: keep(
        Served(tmp_path_factory.mktemp("serve"), tmp_path / "data", *flags, **options)
    )


@pytest.fixture
def plane(start):
    return start()


@pytest.fixture
def admin(plane):
    return plane.admin


@pytest.fixture
def old(serve):
    return serve()


@pytest.fixture
def new(serve):
    return serve()


@pytest.fixture
def redis(keep, tmp_path_factory):
    return lambda *options, **named: keep(RedisServer(tmp_path_factory.mktemp("redis"), *options, **named))


@pytest.fixture
def shop(old, new, admin):
    """The address of an interlay in front of `old`, with an arena for `new`."""
    return stage(admin, old.url, new.url)


@pytest.fixture
def run(admin, shop):
    """A run that has compared a few reads."""
    run = admin.start_run(arena_uuid="trial")
    ask_all(shop, ["GET /"] * 3)
    wait_for_results(admin, 3)
    return run
