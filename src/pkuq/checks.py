"""Validators shared by the whole package. Each names the argument, the value and the rule."""

import math
from collections.abc import Iterable
from numbers import Real
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Array: TypeAlias = NDArray[np.float64]
Rng: TypeAlias = int | np.random.Generator | np.random.SeedSequence | None


def finite(name: str, value: object) -> float:
    """One real, finite number."""
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise ValueError(f"{name} must be a finite number; got {_shown(value)}.")
    return float(value)


def positive(name: str, value: object) -> float:
    """One finite number above zero."""
    number = finite(name, value)
    if number <= 0:
        raise ValueError(f"{name} must be above 0; got {number:g}.")
    return number


def probability(name: str, value: object) -> float:
    """A number strictly between 0 and 1, such as an interval's level."""
    number = finite(name, value)
    if not 0 < number < 1:
        hint = f" For {number:g}%, write {number / 100:g}." if 1 < number < 100 else ""
        raise ValueError(f"{name} must be between 0 and 1; got {number:g}.{hint}")
    return number


def count(name: str, value: object, *, least: int = 1, most: int) -> int:
    """A whole number within stated limits; 1e5 counts as whole."""
    number = finite(name, value)
    if not number.is_integer() or not least <= number <= most:
        raise ValueError(
            f"{name} must be a whole number from {least:,} to {most:,}; got {number:,.12g}."
        )
    return int(number)


def columns(name: str, table: object, required: Iterable[str]) -> None:
    """A DataFrame that has each required column exactly once."""
    if not isinstance(table, pd.DataFrame):
        raise ValueError(f"{name} must be a pandas DataFrame; got {type(table).__name__}.")
    present = list(table.columns)
    required = list(required)
    if missing := [column for column in required if column not in present]:
        raise ValueError(f"{name} has no column {listed(missing)}; it has {listed(present)}.")
    if repeated := [column for column in required if present.count(column) > 1]:
        raise ValueError(f"{name} has more than one column named {listed(repeated)}.")


def numbers(name: str, column: "pd.Series[float]") -> Array:
    """A column as floats, with missing values as NaN. Text is refused by row label."""
    converted = pd.to_numeric(column, errors="coerce")
    if not pd.api.types.is_numeric_dtype(column):
        unreadable = column[converted.isna().to_numpy() & column.notna().to_numpy()]
        if len(unreadable):
            raise ValueError(
                f"{name} must hold numbers; row {unreadable.index[0]} "
                f"has {_shown(unreadable.iloc[0])}."
            )
    return converted.to_numpy(dtype=float, na_value=np.nan)


def listed(names: Iterable[object], most: int = 12) -> str:
    """Names for a message: quoted, and cut short when there are many."""
    shown = [_shown(name) for name in names]
    more = f" and {len(shown) - most} more" if len(shown) > most else ""
    return (", ".join(shown[:most]) or "none") + more


def _shown(value: object) -> str:
    return repr(value.item() if isinstance(value, np.generic) else value)[:80]
