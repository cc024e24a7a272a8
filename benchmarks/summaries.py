"""`propagate` and `coverage`, against the plain NumPy and pandas that a user would write."""

import tracemalloc

import numpy as np
import pandas as pd
from timing import cpu_seconds

import pkuq

FIT = pkuq.Estimates({"S": 40, "K": 10}, se={"S": 6, "K": 2}, correlation=0.75)


def bands(draws: int, exposures: np.ndarray) -> None:
    pkuq.propagate(pkuq.emax, FIT, at=exposures, draws=draws, rng=1).summary()


def plain_bands(draws: int, exposures: np.ndarray) -> None:
    for covariance in ([[36, 9], [9, 4]], [[36, 0], [0, 4]]):
        p = np.random.default_rng(1).multivariate_normal([40, 10], covariance, draws)
        np.quantile(p[:, :1] * exposures / (exposures + p[:, 1:]), [0.05, 0.95], axis=0)


def plain_coverage(table: pd.DataFrame) -> pd.DataFrame:
    lower, upper, truth = table["lower"], table["upper"], table["truth"]
    rows = table.assign(
        failed=lower.isna() | upper.isna() | (table["status"] != "ok"),
        covered=(lower <= truth) & (truth <= upper),
        low=upper < truth,
        high=lower > truth,
        width=upper - lower,
        error=table["estimate"] - truth,
    )
    sums = dict.fromkeys(["failed", "covered", "low", "high"], "sum")
    moments = {"width": ["size", "mean", "std"], "error": ["mean", "std"]}
    return rows.groupby("condition").agg(sums | moments)


def interval_table(size: int, groups: int) -> pd.DataFrame:
    rng = np.random.default_rng(1)
    estimate = np.where(rng.random(size) < 0.01, np.nan, rng.standard_normal(size))
    return pd.DataFrame(
        {
            "condition": rng.integers(groups, size=size),
            "estimate": estimate,
            "lower": estimate - 1.6,
            "upper": estimate + 1.6,
            "truth": 0.0,
            "status": np.where(np.isnan(estimate), "diverged", "ok"),
        }
    )


def rows() -> list[tuple[str, float, float | None, float | None]]:
    results = []
    for draws, points, target in [(100_000, 200, 0.5), (10_000, 30, None)]:
        given = draws, np.linspace(0.5, 80, points)
        times = cpu_seconds(bands, *given), cpu_seconds(plain_bands, *given)
        results.append((f"propagate, {draws:,} draws by {points} exposures", *times, target))
    tracemalloc.start()
    seconds = cpu_seconds(bands, 1_000_000, np.linspace(0.5, 80, 200), repeats=1)
    peak = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    results.append((f"propagate, 1,000,000 by 200 (peak {peak:.0f} MB)", seconds, None, None))
    for size, groups, target in [(1_000_000, 1_000, 2.0), (600, 6, None)]:
        table = interval_table(size, groups)
        times = cpu_seconds(pkuq.coverage, table), cpu_seconds(plain_coverage, table)
        results.append((f"coverage, {size:,} rows in {groups:,} groups", *times, target))
    table = interval_table(1_000_000, 3)
    for figure in (pkuq.figures.intervals, pkuq.figures.zip_plot, pkuq.figures.errors):
        seconds = cpu_seconds(lambda draw: draw(table)._repr_mimebundle_(), figure, repeats=1)
        results.append((f"figures.{figure.__name__}, 1,000,000 rows", seconds, None, None))
    return results
