"""Summaries of simulated values, each with its Monte Carlo error (for independent draws)."""

import math

import numpy as np

from pkuq.checks import Array


def describe(values: Array, tail: float) -> dict[str, float]:
    """Mean, SD, median and the interval that leaves ``tail`` on each side."""
    finite = np.isfinite(values)
    ordered = values.copy() if finite.all() else values[finite]
    n = len(ordered)
    if n < 2:
        return {"non_finite": len(values) - n}
    _sort_tails_and_middle(ordered, math.ceil(n * tail + math.sqrt(n)) + 2)
    mean = ordered.sum() / n
    deviations = ordered - mean
    sd = math.sqrt(np.einsum("i,i", deviations, deviations) / (n - 1))
    return {
        "mean": mean,
        "sd": sd,
        "lower": quantile(ordered, tail),
        "median": quantile(ordered, 0.5),
        "upper": quantile(ordered, 1 - tail),
        "mean_mcse": sd / math.sqrt(n),
        "lower_mcse": quantile_mcse(ordered, tail),
        "upper_mcse": quantile_mcse(ordered, 1 - tail),
        "non_finite": len(values) - n,
    }


def _sort_tails_and_middle(values: Array, reach: int) -> None:
    """Put in place the ``reach`` lowest, the ``reach`` highest and the median: half a full sort."""
    half = len(values) // 2
    if reach >= half - 1:
        values.sort()
        return
    values.partition(half)
    low, high = values[:half], values[half + 1 :]
    low.partition(reach)
    high.partition(-reach)
    low[:reach].sort()
    high[-reach:].sort()
    largest = reach + int(low[reach:].argmax())  # the lower middle value of an even count
    low[[largest, -1]] = low[[-1, largest]]


def exceedance(values: Array, threshold: float) -> dict[str, float]:
    """The share of values above a threshold, bounded for the ones that are not finite."""
    finite = np.isfinite(values)
    n, hits = np.count_nonzero(finite), np.count_nonzero(finite & (values > threshold))
    p = hits / n if n else math.nan
    return {
        "probability": float(p),
        "mcse": math.sqrt(p * (1 - p) / n) if n else math.nan,
        "non_finite": int(len(values) - n),
        "probability_min": float(hits / len(values)),
        "probability_max": float((hits + len(values) - n) / len(values)),
    }


def quantile(ordered: Array, p: float) -> float:
    """``np.quantile`` for values that are already sorted around that quantile."""
    position = p * (len(ordered) - 1)
    below, above = ordered[math.floor(position)], ordered[math.ceil(position)]
    return float(below + (above - below) * (position % 1))


def quantile_mcse(ordered: Array, p: float) -> float:
    """The binomial SE of the share below a quantile, times the quantile function's slope."""
    se = math.sqrt(p * (1 - p) / len(ordered))
    low, high = max(p - 2 * se, 0), min(p + 2 * se, 1)
    return se * (quantile(ordered, high) - quantile(ordered, low)) / (high - low)
