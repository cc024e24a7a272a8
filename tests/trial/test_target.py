import numpy as np
import pytest

from pkuq.trial.target import _stencil


@pytest.mark.parametrize("size", range(1, 7))
def test_the_stencil_recovers_a_quadratic_through_single_precision_noise(size):
    rng = np.random.default_rng(size)
    slope, root = rng.normal(size=size), rng.normal(size=(size, size))
    points, regression = _stencil(size)
    values = slope @ points - ((root @ points) ** 2).sum(0) / 2
    found = regression @ values.astype(np.float32)
    np.testing.assert_allclose(found[1:], np.r_[slope, -(root.T @ root).ravel()], atol=1e-4)
