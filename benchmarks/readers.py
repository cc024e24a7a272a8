"""The readers against plain pandas, which splits the same files and checks nothing."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from timing import cpu_seconds

from pkuq.readers import read_draws, read_estimates, read_intervals, read_trial, sample


def large_files(folder):
    rng = np.random.default_rng(1)
    pd.DataFrame(rng.normal(size=(50_000, 20))).add_prefix("p").to_csv(
        folder / "draws.csv", index=False
    )
    n = 300_000
    estimate = rng.normal(5, 0.3, n)
    study = pd.DataFrame({"trial": np.arange(n) // 3, "method": np.tile(["a", "b", "c"], n // 3)})
    study = study.assign(truth=5, estimate=estimate, lower=estimate - 0.5, upper=estimate + 0.5)
    study.to_csv(folder / "study.csv", index=False)
    study.to_csv(folder / "semicolons.csv", index=False, sep=";", decimal=",")
    study.head(5_000).to_excel(folder / "study.xlsx", index=False)
    times = np.tile([0, 0.5, 1, 2, 4, 6, 8, 12, 24], 10_000)
    dosed = times == 0
    trial = pd.DataFrame({"ID": dosed.cumsum(), "TIME": times, "AMT": np.where(dosed, 500, np.nan)})
    trial = trial.assign(DV=np.where(dosed, np.nan, rng.lognormal(size=len(times))), EVID=1 * dosed)
    trial.to_csv(folder / "trial.csv", index=False, na_rep=".")
    names = [f"p{i}" for i in range(300)]
    pd.Series(1.0, names, name="estimate").to_csv(folder / "coef.csv")
    pd.DataFrame(np.cov(rng.normal(size=(300, 900))), names, names).to_csv(folder / "vcov.csv")


def rows():
    """Rows of (name, our seconds, pandas' seconds, target ratio or None)."""
    plain = partial(pd.read_csv, comment="#", na_values=".")
    spaced = partial(pd.read_csv, sep=r"\s+", skiprows=1)
    semicolons = partial(pd.read_csv, sep=";", decimal=",")

    def estimates(path, covariance, quiet):
        return read_estimates(path, covariance=covariance, quiet=quiet)

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        large_files(folder)
        emax = [sample("emax_coef.csv"), sample("emax_vcov.csv")]
        cases = [
            ("NONMEM, 7 parameters", estimates, spaced, [sample("run1.ext"), sample("run1.cov")]),
            ("estimates, 2 parameters", estimates, plain, emax),
            ("estimates, 300", estimates, plain, [folder / "coef.csv", folder / "vcov.csv"]),
            ("draws, 500 by 2", read_draws, plain, [sample("emax_bootstrap.csv")]),
            ("draws, 50,000 by 20", read_draws, plain, [folder / "draws.csv"]),
            ("intervals, 400 rows", read_intervals, plain, [sample("study.csv")]),
            ("intervals, 300,000 rows", read_intervals, plain, [folder / "study.csv"]),
            (
                "intervals, 300,000, semicolons",
                read_intervals,
                semicolons,
                [folder / "semicolons.csv"],
            ),
            ("intervals, 5,000 rows, xlsx", read_intervals, pd.read_excel, [folder / "study.xlsx"]),
            ("trial, 12 subjects", read_trial, plain, [sample("trial.csv")]),
            ("trial, 10,000 subjects", read_trial, plain, [folder / "trial.csv"]),
        ]
        return [
            (
                f"read {label}",
                cpu_seconds(partial(ours, *paths, quiet=True)),
                cpu_seconds(lambda read=theirs, paths=paths: [read(path) for path in paths]),
                None,
            )
            for label, ours, theirs, paths in cases
        ]
