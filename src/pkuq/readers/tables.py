"""The one table reader: CSV, TSV or xlsx, as people really save them."""

import csv
import io
import re
from collections.abc import Collection
from itertools import islice

import numpy as np
import pandas as pd

from pkuq.checks import listed
from pkuq.readers import files, layout
from pkuq.readers.cells import MISSING, key
from pkuq.readers.files import File


def read_table(
    path: File,
    *,
    expect: Collection[str] = (),
    text: bool | Collection[str] = False,
    header: bool | None = True,
    sheet: str | None = None,
    decimal: str | None = None,
) -> pd.DataFrame:
    """Read a CSV, TSV or xlsx table of one column or more, indexed by line number.

    The encoding, separator and decimal mark are worked out. Spaces around cells, empty rows and
    a title above the header are left out. A row with more fields than the header is refused.

    ``expect``
        Column names that mark the header row, in any case or punctuation. Give them when you
        can: nothing else tells a title from the header of a single column.
    ``text``
        ``True`` keeps every cell as a string ("00123", "NA"), with "" for an empty one. Otherwise
        columns of numbers become numbers, except those named here, missing cells become NaN,
        and lines that start with # are comments.
    ``header``
        ``False`` if there is no header; the columns are then 0, 1, ... ``None`` if there may be
        none: the first row is then data if it has numbers or, with ``text=True``, no expected name.
    ``sheet``, ``decimal``
        The sheet of a workbook that has several; "." or "," where numbers are ambiguous.

    ``attrs["notes"]`` lists the lines set aside, for the caller to show. `pkuq.readers.cells`
    has ``find_column`` and ``numbers`` (which reads "7,5"), whose errors name the file and line.
    """
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ','; got {decimal!r}.")
    file = files.as_path(path)
    workbook = file.suffix.lower() in (".xlsx", ".xlsm")
    content = files.read_sheet(file, sheet) if workbook else files.read_text(file)
    try:
        table = _parse(content, {key(name) for name in expect}, text, header, decimal, workbook)
    except (ValueError, csv.Error) as error:
        raise ValueError(f"{file.name}, {error}") from None
    table.attrs |= {"source": file.name, "decimal_given": decimal is not None}
    return table


def _parse(
    content: str,
    expect: set[str],
    text: bool | Collection[str],
    header: bool | None,
    decimal: str | None,
    workbook: bool,
) -> pd.DataFrame:
    comments = layout.Comments()
    if content.startswith("```"):  # pasted with its code fence
        content = re.sub(r"\A.*|```\s*\Z", "", content)
    if text is not True and "#" in content:
        content, comments = layout.without_comments(content, expect)
    separator = (
        "\t" if workbook else layout.find_separator(content, expect, spaces=text is not True)
    )
    head = dict(islice(layout.split_rows(content, separator), layout.HEAD))
    if not head:
        raise ValueError("line 1: the file is empty.")

    if max(map(len, head.values())) > files.MAX_COLUMNS:
        raise ValueError(f"line {min(head)}: past the limit of {files.MAX_COLUMNS:,} columns.")

    top, names = _header(head, comments, separator, expect, text is True, header)
    headed = bool(names)
    title = [line for line in head if line < top]
    notes = [f"Set aside as a title: line {listed(title)}."] if title else []
    body = {line: row for line, row in head.items() if line >= top + headed}
    if not headed:
        names = [""] * max(map(len, body.values()))
    elif body and text is not True:
        if layout.is_units(body[min(body)]):
            notes.append(f"Set aside as units, with no conversion: line {min(body)}.")
            del body[min(body)]
        if layout.has_row_names(content, separator, names, body):
            notes.append("Each row has one field more than the header, so the first is its name.")
            names = ["", *names]
    labels = [name or f"Unnamed: {i}" for i, name in enumerate(names)]
    if repeated := pd.Index(labels)[pd.Index(labels).duplicated()].tolist():
        raise ValueError(f"line {top}: more than one column is named {listed(repeated)}.")

    decimal = decimal or layout.find_decimal(body, separator)
    kept = set() if isinstance(text, bool) else {key(name) for name in text}
    as_text = [i for i, name in enumerate(names) if key(name) in kept] if kept else []
    start = min(body, default=content.count("\n") + 2)
    table = _split(content, separator, start, len(names), decimal, text is True or as_text)
    rows, bare, table.attrs = table.attrs["rows"], table.attrs["bare"], {}
    if bare and text is not True:  # pandas writes a row of missing values like this, too
        notes.append(f"Set aside as empty: line {listed(bare, most=8)}.")
    if workbook:  # a cell of several lines is still one row of the sheet
        table.index = rows
    used = [i for i, name in enumerate(names) if name or table[i].dropna().ne("").any()]
    table = table[used].set_axis([labels[i] for i in used] if headed else range(len(used)), axis=1)

    if text is not True and (footer := _footer(table)):
        notes.append(f"Set aside as a total or a footnote: line {listed(footer)}.")
        table = table.drop(footer)
    table.attrs = {"decimal": decimal, "notes": notes, "comments": comments, "top": top}
    return table.rename_axis("line")


def _header(
    head: layout.Rows,
    comments: layout.Comments,
    separator: str,
    expect: set[str],
    text: bool,
    header: bool | None,
) -> tuple[int, list[str]]:
    """The line on which the table starts, and its column names, if it has any."""
    if header is False:
        return min(head), []
    top = layout.find_top(head, expect, text)
    named = layout.matches(head[top], expect)
    if text:
        return (top, head[top]) if header or named else (min(head), [])
    if named > 1 or not layout.has_data(head[top]):
        return top, head[top]
    if header is None:
        return top, []
    # numpy.savetxt writes its header as a comment.
    above = dict(layout.split_rows(comments.get(top - 1, "").lstrip("# "), separator)).get(1, [])
    if len(above) != len(head[top]) or layout.has_data(above):
        raise ValueError(f"line {top}: expected column names; found {listed(head[top])}.")
    return top - 1, above


def _footer(table: pd.DataFrame) -> list[int]:
    """The last lines, if they are a total, or sentences that an empty row parts from the data."""
    if table.empty or pd.api.types.is_numeric_dtype(table.iloc[:, 0]):
        return []
    last = table.tail(10)
    lines, first = list(last.index), [str(cell) for cell in last.iloc[:, 0]]
    alone = last.iloc[:, 1:].isna().all(axis=1).tolist()
    for i in range(1, len(lines)):
        if lines[i] > lines[i - 1] + 1 and all(alone[i:]) and " " in first[i]:
            return lines[i:]
    return lines[-1:] if key(first[-1]) in ("total", "sum", "grandtotal") else []


def _split(
    content: str, separator: str, start: int, width: int, decimal: str, text: bool | list[int]
) -> pd.DataFrame:
    """The rows from line `start` on, by pandas, with numbered columns."""
    parts = content.split("\n", start - 1)
    while 1 < start <= len(parts) and not parts[start - 2].strip(" \t,;|"):
        start -= 1  # take in the empty rows above, so that they are reported like any other
    body = "\n".join(parts[start - 1 :])
    if body.count("\n") * width > files.MAX_CELLS:
        raise ValueError(f"line {start}: the table is past the limit of {files.MAX_CELLS:,} cells.")

    def read(usecols: range | None) -> pd.DataFrame:
        # A first row of our own fixes the width, or pandas would take spare fields for an index.
        first = separator.join("0" * width)
        return pd.read_csv(
            io.BytesIO(f"{first}\n{body}".encode()),
            header=None,
            sep=r"\s+" if separator == " " else separator,
            usecols=usecols,
            dtype=str if text is True else dict.fromkeys(text or [], str),
            na_values=[] if text is True else MISSING,
            keep_default_na=False,
            decimal=decimal,
            skipinitialspace=True,
            skip_blank_lines=False,
            low_memory=False,
        )

    try:
        try:
            table = read(None)
        except pd.errors.ParserError:
            _refuse_long_rows(body, separator, start, width)
            table = read(range(width))  # the spare fields are all empty
    except pd.errors.ParserError as error:
        row = re.search(r"starting at row (\d+)", str(error))
        raise ValueError(
            f"line {start + int(row[1]) - 1}: a quote is never closed." if row else str(error)
        ) from None
    return _tidy(table.iloc[1:].copy(), body, start, text is True)


def _refuse_long_rows(body: str, separator: str, start: int, width: int) -> None:
    for line, row in layout.split_rows(body, separator):
        if len(row) > width:
            raise ValueError(
                f"line {start + line - 1}: {len(row)} fields, but the header has {width}. "
                f"A cell that holds {separator!r} needs quotes around it."
            )


def _tidy(table: pd.DataFrame, body: str, start: int, text: bool) -> pd.DataFrame:
    """Strip the cells, number the lines and leave out the empty rows."""
    rows = np.arange(len(table))
    breaks = np.zeros(len(table), dtype=int)
    for column, dtype in table.dtypes.items():
        if not pd.api.types.is_numeric_dtype(dtype):
            codes, cells = pd.factorize(table[column])
            written = [*map(str, cells.tolist()), ""]  # the last stands for a missing cell
            clean = [c if text or c not in MISSING else None for c in map(str.strip, written)]
            table[column] = np.array(clean, dtype=object)[codes]
            breaks += np.array([cell.count("\n") for cell in written])[codes]
    lines = rows + breaks.cumsum() - breaks
    empty = (table.eq("") if text else table.isna()).all(axis=1).to_numpy(copy=True)
    bare = []
    if empty.any():  # a row of NAs is a failed fit or a missing sample, not an empty row
        source = body.split("\n")
        empty[empty] = [not source[line].strip(' \t,;|"') for line in lines[empty]]
        bare = [start + line for line in lines[empty].tolist() if source[line].strip(" ")]
    table = table.set_axis(start + lines)[~empty]
    table.attrs = {"rows": start + rows[~empty], "bare": bare}
    return table
