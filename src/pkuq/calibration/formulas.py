"""Coverage without simulation: the normal formula, the Wilson interval and the trials needed."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from pkuq import checks


def normal_coverage(*, bias: ArrayLike = 0.0, sd: ArrayLike, half_width: ArrayLike) -> Any:
    """Coverage of estimate ± half_width when estimate − truth is normal(bias, sd²).

    Arrays broadcast, so one call gives a whole curve.

    >>> round(normal_coverage(bias=0.10, sd=0.20, half_width=0.2352), 4)
    0.7036
    """
    b, s, h = (np.asarray(value, dtype=float) for value in (bias, sd, half_width))
    for name, value, valid, rule in [
        ("bias", b, np.isfinite(b), "finite"),
        ("sd", s, np.isfinite(s) & (s > 0), "above 0"),
        ("half_width", h, h >= 0, "0 or more"),
    ]:
        if not valid.all():
            raise ValueError(f"{name} must be {rule}; got {value[~valid].flat[0]:g}.")
    return _plain(ndtr((h - b) / s) - ndtr((-h - b) / s))


def wilson_interval(covered: ArrayLike, trials: ArrayLike, confidence: float = 0.95) -> Any:
    """The coverages that a count is consistent with; it has width even at 0 or 100%.

    >>> [round(limit, 3) for limit in wilson_interval(20, 20)]
    [0.839, 1.0]
    """
    z = ndtri((1 + checks.probability("confidence", confidence)) / 2)
    k, n = np.asarray(covered, dtype=float), np.asarray(trials, dtype=float)
    if not ((k >= 0) & (k <= n) & (k % 1 == 0) & (n % 1 == 0)).all():
        raise ValueError(
            f"covered must be a count from 0 to trials; got {covered!s} of {trials!s}."
        )
    centre = (k + z**2 / 2) / (n + z**2)
    half = z * np.sqrt(k * (n - k) / np.maximum(n, 1) + z**2 / 4) / (n + z**2)
    return _plain(np.where(k == 0, 0, centre - half)), _plain(np.where(k == n, 1, centre + half))


def trials_needed(mcse: float, coverage: float = 0.9) -> int:
    """The fewest trials whose coverage estimate has at most this Monte Carlo SE.

    >>> trials_needed(0.01)
    900
    """
    p, se = checks.probability("coverage", coverage), checks.probability("mcse", mcse)
    # Rounding first keeps 900.0000000000001 from becoming 901.
    return max(1, math.ceil(round(p * (1 - p) / se / se, 6)))


def _plain(result: Any) -> Any:
    return float(result) if np.ndim(result) == 0 else result
