import signal

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("tests.support")

from tests.runtime.rig import Rig  # noqa: E402

settings.register_profile(
    "seeded", max_examples=200, derandomize=True, deadline=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")

# `nohup` and a shell's `&` ignore these, and the commands that the tests signal would inherit that.
signal.signal(signal.SIGHUP, signal.SIG_DFL)
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def rig(tmp_path, mock_clock, monkeypatch):
    rig = Rig(tmp_path, mock_clock, monkeypatch)
    yield rig
    rig.responsive.set()
