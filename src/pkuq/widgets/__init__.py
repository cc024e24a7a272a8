"""The course's widgets: controls around the figures."""

from pkuq.widgets.explorers import (
    bias_and_width,
    correlated_draws,
    coverage_simulation,
    raw_against_log,
    variance_terms,
)
from pkuq.widgets.lab import coverage_lab
from pkuq.widgets.mystery import mystery_study
from pkuq.widgets.setup import setup_check

__all__ = [
    "bias_and_width",
    "correlated_draws",
    "coverage_lab",
    "coverage_simulation",
    "mystery_study",
    "raw_against_log",
    "setup_check",
    "variance_terms",
]
