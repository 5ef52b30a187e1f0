import math

import pytest

from crucible._native.core.sampler import Sampler

DRAWS = 200_000


@pytest.mark.parametrize("ratio", [0.001, 0.1, 0.5, 0.999, 1])
@pytest.mark.parametrize("stride", [1, 2, 10])
def test_requests_at_any_rhythm_are_sampled_at_the_ratio(ratio, stride):
    sampler = Sampler(ratio, seed=7)
    draws = [sampler.sample() for _ in range(DRAWS)][::stride]
    assert abs(sum(draws) - ratio * len(draws)) <= 4 * math.sqrt(len(draws) * ratio * (1 - ratio))


@pytest.mark.parametrize("ratio", [0, -1, 1.01, math.nan])
def test_a_ratio_outside_its_range_is_refused(ratio):
    with pytest.raises(ValueError, match="above 0 and at most 1"):
        Sampler(ratio, seed=7)
