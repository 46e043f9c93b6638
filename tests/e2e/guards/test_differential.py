"""A few random configurations. `make soak` runs 300."""

import pytest

from tests import differential


@pytest.mark.sample
@pytest.mark.since("2.1.332")
@pytest.mark.parametrize("seed", range(10))
def test_whatever_runs_under_us_runs_under_print_mode(seed):
    outcome = differential.compare(seed)
    assert not outcome.wider, differential.combination(seed)
    assert outcome.ours or not outcome.theirs or "cannot be enforced" in outcome.refusal
