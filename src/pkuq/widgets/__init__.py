"""The course's widgets: controls around the figures."""

from pkuq.widgets.explorers import (
    bias_and_width,
    correlated_draws,
    coverage_simulation,
    raw_against_log,
    variance_terms,
)
from pkuq.widgets.setup import setup_check

__all__ = [
    "bias_and_width",
    "correlated_draws",
    "coverage_simulation",
    "raw_against_log",
    "setup_check",
    "variance_terms",
]
