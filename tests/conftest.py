import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("tests.support")

from tests.runtime.rig import Rig  # noqa: E402

settings.register_profile(
    "seeded", max_examples=200, derandomize=True, deadline=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")


@pytest.fixture
def rig(tmp_path, mock_clock, monkeypatch):
    rig = Rig(tmp_path, mock_clock, monkeypatch)
    yield rig
    rig.responsive.set()
