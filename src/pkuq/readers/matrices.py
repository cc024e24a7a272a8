"""A covariance or correlation matrix saved as a table. `Estimates` checks it."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from pkuq.checks import listed
from pkuq.readers.cells import is_text, key, numbers
from pkuq.readers.files import File
from pkuq.readers.tables import read_table


def read_matrix(
    path: File, names: list[str], *, sheet: str | None = None, decimal: str | None = None
) -> tuple[pd.DataFrame, list[str]]:
    """The matrix, with whichever row and column labels it has, and notes."""
    table = read_table(path, expect=names, header=None, sheet=sheet, decimal=decimal)
    remarks = [column for column in table.columns[1:] if is_text(table[column])]
    columns = list(table.columns.drop(remarks))
    if table.empty:
        raise ValueError(f"{table.attrs['source']} has no rows of numbers.")
    labels = table[columns[0]]
    has_labels = len(columns) > len(table) or set(names) & set(respelled(labels, names))
    matrix = pd.DataFrame({c: numbers(table, c) for c in columns[bool(has_labels) :]})
    matrix.index = pd.Index(respelled(labels, names) if has_labels else range(len(matrix)))
    numbered = all(str(column).isdigit() for column in matrix.columns)
    matrix.columns = pd.Index(
        range(matrix.shape[1]) if numbered else respelled(matrix.columns, names)
    )
    notes = [f"{table.attrs['source']}: {note}" for note in table.attrs["notes"]]
    if remarks:
        notes.append(f"{table.attrs['source']}: set aside as text: column {listed(remarks)}.")
    if numbered and list(matrix.index) == list(range(len(matrix))):
        notes.append(
            f"{table.attrs['source']} has no names, so it was read in the estimates' order."
        )
    matrix, mirrored = with_empty_triangle(matrix)
    return matrix, notes + mirrored


def respelled(labels: Iterable[str], names: list[str]) -> list[str]:
    """Labels that differ from one parameter's name only in case or punctuation become that name."""
    keys = pd.Series(names, [key(name) for name in names], dtype=object)
    spelling, exact = keys[~keys.index.duplicated(keep=False)].to_dict(), set(names)
    return [label if label in exact else spelling.get(key(label), label) for label in labels]


def with_empty_triangle(matrix: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Mark a triangle of blanks or zeros as empty, for `Estimates` to mirror the other."""
    if len(matrix) != matrix.shape[1]:
        return matrix, []
    if sorted(map(str, matrix.index)) == sorted(map(str, matrix)) and matrix.columns.is_unique:
        matrix = matrix[list(matrix.index)]
    above = np.triu(np.ones(matrix.shape, dtype=bool), 1)
    filled = np.nan_to_num(matrix.to_numpy()) != 0
    for empty, kept in ((above, "lower"), (above.T, "upper")):
        if filled[empty.T].any() and not filled[empty].any():
            return matrix.mask(empty), [f"Only the {kept} triangle was filled; it was mirrored."]
    return matrix, []
