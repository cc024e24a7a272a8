"""What the cells of a table mean: column names, numbers and missing values."""

import math
import re
from collections.abc import Iterable
from functools import lru_cache

import pandas as pd

from pkuq.checks import listed

MISSING = ("", ".", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "#N/A", "<NA>")
SE_NAMES = ["se", "std.error", "std.err", "standard error"]
NUMBER = re.compile(r"[-+−]?(\d+([.,]\d*)?|[.,]\d+)([ed][-+−]?\d+)?", re.IGNORECASE)
# 1,250 and 1.250 are each 1250 in one country and 1.25 in another.
TWO_READINGS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")

_NO_VALUE = {word.casefold() for word in MISSING} | {"none", "-", "–", "—", "#num!", "#div/0!"}
_GROUPED = re.compile(r"[-+−]?[1-9]\d{0,2}([.,'’\s])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?")


@lru_cache(maxsize=4096, typed=True)
def key(name: object) -> str:
    """A column name without case, punctuation or a unit: ' Time (h)' gives 'time'."""
    without_unit = re.sub(r"(?<=\S)\s*[(\[](?![\d,\s]+[)\]])[^()\[\]]*[)\]]\s*$", "", str(name))
    return re.sub(r"[\W_]", "", without_unit).casefold()


def find_column(
    table: pd.DataFrame,
    role: str,
    usual: Iterable[str],
    chosen: str | None = None,
    *,
    required: bool = False,
) -> str | None:
    """The one column that plays a role: the one chosen, or else the one with a usual name."""
    if chosen is not None and chosen in table.columns:
        return chosen
    wanted = {key(name) for name in (usual if chosen is None else [chosen])}
    found = [str(name) for name in table.columns if key(name) in wanted]
    found = [name for name in found if key(name) == role] or found
    source = table.attrs["source"]
    if len(found) > 1:
        raise ValueError(
            f"{source}: columns {listed(found)} could each be the {role}. "
            f"Choose one, as in {role}={found[0]!r}."
        )
    if not found and (required or chosen is not None):
        problem = f"no {role} column" if chosen is None else f"no column {chosen!r}"
        raise ValueError(
            f"{source} has {problem}; it has {listed(table.columns)}. Name one with {role}=."
        )
    return found[0] if found else None


def numbers(table: pd.DataFrame, column: str | int) -> "pd.Series[float]":
    """A column of `read_table` as floats, NaN where missing. Other text is refused by line."""
    cells = table[column]
    if pd.api.types.is_numeric_dtype(cells):
        return cells.astype(float)
    values = {}
    for line, cell in cells.dropna().drop_duplicates().items():
        try:
            values[cell] = _number(str(cell), table.attrs["decimal"], table.attrs["decimal_given"])
        except ValueError as error:
            raise ValueError(f"{place(table, line)}, column {column!r}: {error}") from None
    return cells.map(values).astype(float)


def is_text(cells: pd.Series) -> bool:
    """Whether a column holds only words. (0.5), 0.5- and 5% are numbers that need an error."""
    if pd.api.types.is_numeric_dtype(cells):
        return False
    words = [cell for cell in cells.dropna().unique() if cell.casefold() not in _NO_VALUE]
    return bool(words) and not any(NUMBER.fullmatch(cell.strip("()<>%- ")) for cell in words)


def labels(cells: pd.Series) -> pd.Series:
    """A column of names or codes. Whole numbers stay whole, though an empty row made them float."""
    if cells.dtype.kind == "f" and ((cells % 1 == 0) & (cells.abs() < 1e15) | cells.isna()).all():
        return cells.astype("Int64" if cells.isna().any() else "int64")
    return cells


def place(table: pd.DataFrame, line: object) -> str:
    """The file and the line, to open a message."""
    return f"{table.attrs['source']}, line {line}"


def refuse(table: pd.DataFrame, rows: "pd.Series[bool]", cause: str) -> None:
    """Raise an error about the first marked row, if there is one."""
    if rows.any():
        raise ValueError(f"{place(table, rows.idxmax())}: {cause}")


def lines(rows: "pd.Series[bool]") -> str:
    """The marked rows for a note: 'line 4' or 'lines 4, 9'."""
    marked = rows.index[rows]
    return f"line{'s' * (len(marked) > 1)} {listed(marked, most=8)}"


def comment_notes(table: pd.DataFrame) -> list[str]:
    """A note on the comments below the header, which may be rows that were switched off."""
    below = [line for line in table.attrs["comments"] if line > table.attrs["top"]]
    return [f"Set aside as a # comment: line {listed(below, most=8)}."] if below else []


def show(notes: Iterable[str], quiet: bool) -> None:
    """Print what a reader noticed, since a result that is assigned is never displayed."""
    for note in () if quiet else notes:
        print(note)


def report(table: pd.DataFrame, notes: list[str], quiet: bool) -> pd.DataFrame:
    """Show the notes, and keep them in ``table.attrs["notes"]``."""
    show(notes, quiet)
    table.attrs = {"notes": tuple(notes)}
    return table


def _number(cell: str, decimal: str, decimal_given: bool) -> float:
    if cell.casefold() in _NO_VALUE:
        return math.nan
    if cell.casefold().lstrip("+-") in ("inf", "infinity"):
        return float(cell)
    if TWO_READINGS.fullmatch(cell) and decimal not in cell and not decimal_given:
        raise ValueError(
            f"{cell!r} could have a decimal mark or a thousands mark. "
            "Say which is the decimal mark, with decimal='.' or decimal=','."
        )
    if (grouped := _GROUPED.fullmatch(cell)) and (grouped[1] != decimal or grouped[3]):
        cell = cell.replace(grouped[1], "")
    if not NUMBER.fullmatch(cell):
        raise ValueError(f"{cell[:80]!r} is not a number.")
    return float(cell.lower().translate(str.maketrans(",−d", ".-e")))
