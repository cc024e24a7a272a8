"""The exposure-response model that the course predicts from."""

from collections.abc import Mapping

from pkuq.checks import Array


def emax(p: Mapping[str, Array], exposure: float) -> Array:
    """The response above baseline, S C / (C + K), in the form that ``propagate`` takes.

    >>> emax({"S": 40, "K": 10}, 10)
    20.0
    """
    return p["S"] * exposure / (exposure + p["K"])
