"""Parameter estimates from NONMEM, Monolix or plain tables."""

from collections.abc import Collection
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pkuq.propagation import Estimates
from pkuq.readers import monolix
from pkuq.readers.cells import SE_NAMES, find_column, is_text, key, numbers, refuse
from pkuq.readers.files import File, as_path
from pkuq.readers.matrices import read_matrix
from pkuq.readers.nonmem import read_nonmem
from pkuq.readers.tables import read_table

_PARAMETER = ["parameter", "parameters", "param", "par", "name", "names", "term", "variable"]
_ESTIMATE = ["estimate", "estimates", "est", "value", "coef", "coefficient", "x", "mean"]


def read_estimates(
    path: File,
    *,
    covariance: Any = None,
    correlation: Any = None,
    table: int | None = None,
    method: str | None = None,
    log: Collection[str] | None = None,
    fixed: Collection[str] | None = None,
    parameter: str | None = None,
    estimate: str | None = None,
    se: str | None = None,
    sheet: str | None = None,
    matrix_sheet: str | None = None,
    decimal: str | None = None,
    quiet: bool = False,
) -> Estimates:
    """Read a NONMEM .ext file, a Monolix results folder or a table of estimates.

    For NONMEM, ``table`` chooses the estimation step; for Monolix, ``method`` is "sa" or "lin".
    A table needs a ``covariance`` file, or SEs and a ``correlation`` file; ``parameter``,
    ``estimate`` and ``se`` name its columns, and ``log`` and ``fixed`` are as in `Estimates`.
    What the reader notices is printed, unless ``quiet``, and kept in ``.notes``.

    >>> from pkuq.readers import sample
    >>> fit = read_estimates(sample("emax_coef.csv"), covariance=sample("emax_vcov.csv"))
    >>> fit.names
    ['Emax', 'EC50']
    """
    file = as_path(path)
    columns = {"parameter": parameter, "estimate": estimate, "se": se}
    for_tables = {"correlation": correlation, "log": log, "fixed": fixed, **columns}
    if file.suffix.lower() == ".ext":
        _refuse_unused("NONMEM output", method=method, **for_tables)
        fit = read_nonmem(file, None if covariance is None else as_path(covariance), table)
    elif file.suffix.lower() in (".cov", ".cor", ".lst", ".mod", ".ctl", ".mlxtran"):
        raise ValueError(f"Name NONMEM's .ext file or Monolix's results folder, not {file.name}.")
    elif file.is_dir() or (file.name == monolix.PARAMETERS and covariance is None):
        _refuse_unused("a Monolix folder", table=table, covariance=covariance, **for_tables)
        fit = monolix.read_monolix(file if file.is_dir() else file.parent, method)
    else:
        _refuse_unused("a plain table", table=table, method=method)
        given = {"covariance": covariance, "correlation": correlation}
        given |= {"log": log or (), "fixed": fixed or ()}
        fit = _from_tables(file, given, columns, sheet, matrix_sheet, decimal)
    if fit.notes and not quiet:
        print(*fit.notes, sep="\n")
    return fit


def _refuse_unused(kind: str, **options: object) -> None:
    for name, value in options.items():
        if value is not None:
            raise ValueError(f"{name}= does not apply to {kind}.")


def _from_tables(
    file: Path,
    given: dict[str, Any],
    columns: dict[str, str | None],
    sheet: str | None,
    matrix_sheet: str | None,
    decimal: str | None,
) -> Estimates:
    expect = [*_PARAMETER, *_ESTIMATE, *SE_NAMES, *filter(None, columns.values())]
    table = read_table(file, expect=expect, header=None, sheet=sheet, decimal=decimal)
    values, se = _columns(table, columns)
    names, notes, sources = list(values.index), list(table.attrs["notes"]), file.name

    for kind in ("covariance", "correlation"):
        if isinstance(given[kind], str | PathLike):
            sources += f" with {Path(given[kind]).name}"
            given[kind], more = read_matrix(given[kind], names, sheet=matrix_sheet, decimal=decimal)
            notes += more
    beside = len(names) > 1 and set(map(key, names)) <= set(map(key, table.columns))
    if beside and len(table) > 1 and given["covariance"] is given["correlation"] is None:
        raise ValueError(
            f"{file.name} has a matrix beside the estimates. Move it to a file or a sheet of its "
            "own, and give that as covariance= or correlation=."
        )
    if se is None and _unit_diagonal(given["covariance"]):
        raise ValueError(
            f"{sources}: the matrix has 1 all along its diagonal, so it holds correlations. "
            "Pass it as correlation=, with a column of SEs beside the estimates."
        )
    if se is None and given["covariance"] is None:
        raise ValueError(
            f"{file.name} has no SEs. Name their column with se=, or give covariance=."
        )
    if se is not None and se.isna().any():
        # The covariance matrix, or else fixed=, must then account for the parameter.
        se = se.dropna() if given["covariance"] is None else None
    try:
        return Estimates(values, se=se, notes=notes, **given)
    except ValueError as error:
        raise ValueError(f"{sources}: {error}") from None


def _columns(
    table: pd.DataFrame, chosen: dict[str, str | None]
) -> "tuple[pd.Series[float], pd.Series[float] | None]":
    """The estimates by name, and any SEs."""
    source = table.attrs["source"]
    if table.empty:
        raise ValueError(f"{source} has no estimates.")
    if isinstance(table.columns, pd.RangeIndex):  # there is no header
        if table.shape[1] != 2:
            raise ValueError(f"{source} needs a header, or else just two columns: name and value.")
        table = table.set_axis(["parameter", "estimate"], axis=1)
    label = find_column(table, "parameter", _PARAMETER, chosen["parameter"])
    label = label or next((name for name in table.columns if is_text(table[name])), None)
    if label is None:
        names = list(table.columns.drop("Unnamed: 0", errors="ignore"))
        if len(table) > 1 or any(key(name) in _ESTIMATE for name in names):
            raise ValueError(f"{source} has no column of parameter names. Name it with parameter=.")
        return pd.Series({name: numbers(table, name).item() for name in names}), None
    refuse(table, table[label].isna(), "the parameter has no name.")
    refuse(table, table[label].duplicated(), "the parameter is listed twice.")
    names = list(table[label])
    only = table.columns.drop(label)
    usual = only if len(only) == 1 and not find_column(table, "se", SE_NAMES) else _ESTIMATE
    column = find_column(table, "estimate", usual, chosen["estimate"], required=True)
    values = numbers(table, str(column))
    refuse(table, values.isna(), "the estimate is missing.")
    se = find_column(table, "se", SE_NAMES, chosen["se"])
    return values.set_axis(names), numbers(table, se).set_axis(names) if se else None


def _unit_diagonal(matrix: object) -> bool:
    square = isinstance(matrix, pd.DataFrame) and 1 < len(matrix) == matrix.shape[1]
    return square and bool((np.diag(np.asarray(matrix)) == 1).all())
