"""Correlated parameter uncertainty and interval coverage: the helper package of the course."""

from importlib import import_module
from typing import Any

from pkuq.calibration.coverage import coverage
from pkuq.calibration.formulas import normal_coverage, trials_needed, wilson_interval
from pkuq.propagation import Estimates, emax, propagate
from pkuq.readers import read_draws, read_estimates, read_intervals, read_trial
from pkuq.trial import (
    Conditions,
    Design,
    NormalApproximation,
    Parameters,
    Posterior,
    Prior,
    fit_trial,
    load_study,
    plan_study,
    run_study,
    simulate_subject,
    simulate_trial,
)

__all__ = [
    "Conditions",
    "Design",
    "Estimates",
    "NormalApproximation",
    "Parameters",
    "Posterior",
    "Prior",
    "coverage",
    "emax",
    "fit_trial",
    "load_study",
    "normal_coverage",
    "plan_study",
    "propagate",
    "read_draws",
    "read_estimates",
    "read_intervals",
    "read_trial",
    "run_study",
    "simulate_subject",
    "simulate_trial",
    "trials_needed",
    "wilson_interval",
]


def __getattr__(name: str) -> Any:
    # These load matplotlib or ipywidgets, which a script that only computes should not wait for.
    if name in ("figures", "practice", "widgets"):
        return import_module(f"pkuq.{name}")
    if name == "guess":
        return import_module("pkuq.practice.predictions").guess
    raise AttributeError(f"module 'pkuq' has no attribute {name!r}")
