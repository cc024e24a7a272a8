"""Carrying correlated parameter uncertainty into a prediction."""

from pkuq.propagation.emax import emax
from pkuq.propagation.estimates import Estimates
from pkuq.propagation.prediction import Prediction, propagate

__all__ = ["Estimates", "Prediction", "emax", "propagate"]
