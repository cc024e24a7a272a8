import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pkuq.propagation.montecarlo import describe, quantile_mcse


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.integers(2, 3_000), st.floats(0.0005, 0.4995), st.sampled_from([0, 8]))
def test_a_partial_sort_gives_what_a_full_one_does(n, tail, decimals):
    values = np.random.default_rng(n).standard_normal(n).round(decimals)
    found, ordered = describe(values, tail), np.sort(values)
    expected = [*np.quantile(values, [tail, 0.5, 1 - tail]), values.std(ddof=1)]
    expected += [quantile_mcse(ordered, tail), quantile_mcse(ordered, 1 - tail)]
    names = ["lower", "median", "upper", "sd", "lower_mcse", "upper_mcse"]
    assert [found[name] for name in names] == pytest.approx(expected)
