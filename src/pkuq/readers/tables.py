"""The one table reader: CSV, TSV or xlsx, as people really save them."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from itertools import accumulate, islice, pairwise
from statistics import median_low
from typing import TypeAlias

import numpy as np
import pandas as pd

from pkuq.checks import listed
from pkuq.readers import files
from pkuq.readers.cells import MISSING, NUMBER, TWO_READINGS, key
from pkuq.readers.files import File

# Rows by the line on which they start, without their trailing empty cells.
Rows: TypeAlias = dict[int, list[str]]

_HEAD = 60  # rows that settle the layout
_COMMENT = re.compile(r'\n("?#(?!N/A|NUM!|DIV/0!|VALUE!|REF!)[^\n]*)')


class _Comments(dict[int, str]):
    """Comments by line. pandas copies ``attrs`` at every step, so this copies as itself."""

    def __deepcopy__(self, memo: object) -> "_Comments":
        return self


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
    comments = _Comments()
    if text is not True and "#" in content:
        content, comments = _without_comments(content, expect)
    separator = "\t" if workbook else _separator(content, expect, spaces=text is not True)
    head = dict(islice(_rows(content, separator), _HEAD))
    if not head:
        raise ValueError("line 1: the file is empty.")

    top = min(head) if header is False else _top(head, expect, text is True)
    named = _matches(head[top], expect)
    data_on_top = not named if text is True else named < 2 and _has_data(head[top])
    if header and data_on_top and top - 1 in comments:  # as numpy.savetxt writes a header
        above = dict(_rows(comments[top - 1].lstrip("# "), separator)).get(1, [])
        if len(above) == len(head[top]) and not _has_data(above):
            top, data_on_top = top - 1, False
            head[top] = above
    if header and data_on_top and text is not True:
        raise ValueError(f"line {top}: expected column names; found {listed(head[top])}.")
    headed = header or (header is None and not data_on_top)
    if not headed and text is True:
        top = min(head)
    body = {line: row for line, row in head.items() if line >= top + headed}
    names = head[top] if headed else [""] * max(map(len, body.values()))
    if headed and _has_row_names(content, separator, names, body):
        names = ["", *names]
    labels = [name or f"Unnamed: {i}" for i, name in enumerate(names)]
    if repeated := pd.Index(labels)[pd.Index(labels).duplicated()].tolist():
        raise ValueError(f"line {top}: more than one column is named {listed(repeated)}.")

    decimal = decimal or _decimal(body, separator)
    kept = set() if isinstance(text, bool) else {key(name) for name in text}
    as_text = [i for i, name in enumerate(names) if key(name) in kept] if kept else []
    start = min(body, default=content.count("\n") + 2)
    table = _split(content, separator, start, len(names), decimal, text is True or as_text)
    if workbook:  # a cell of several lines is still one row of the sheet
        table.index = table.attrs["rows"]
    blank = table.eq("") if text is True else table.isna()
    used = [i for i, name in enumerate(names) if name or not blank[i].all()]
    table = table[used].set_axis([labels[i] for i in used] if headed else range(len(used)), axis=1)

    title = [line for line in head if line < top]
    notes = [f"Set aside as a title: line {listed(title)}."] if title else []
    table.attrs = {"decimal": decimal, "notes": notes, "comments": comments, "top": top}
    return table.rename_axis("line")


def _without_comments(content: str, expect: set[str]) -> tuple[str, _Comments]:
    """Take the text out of comment lines. '#ID,TIME,DV' is NONMEM's way to write a header."""
    content = "\n" + content
    for comment in islice(_COMMENT.finditer(content), _HEAD):
        words = re.split(r"[,;\s]+", comment[0].strip('\n"# '))
        if key(words[0]) in expect and _matches(words, expect) >= 3:
            content = content.replace(comment[0], comment[0].replace("#", "", 1), 1)
            break
    parts = _COMMENT.split(content)
    lines = accumulate(part.count("\n") + 1 for part in parts[::2])
    return "\n".join(parts[::2])[1:], _Comments(zip(lines, parts[1::2], strict=False))


def _rows(content: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not empty, each with its line number."""
    lines = (line[0] for line in re.finditer(r"[^\n]*\n|[^\n]+", content))
    if separator == " ":
        lines = (line.replace("\t", " ") for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield line, cells
            line = reader.line_num + 1
    except csv.Error:
        raise ValueError(f"line {line}: a cell is too long, or a quote is never closed.") from None


def _separator(content: str, expect: set[str], spaces: bool) -> str:
    """The separator that reveals the most expected names, and then splits the most rows."""
    lines = [line[0] for line in islice(re.finditer(r"[^\n]*\w[^\n]*", content), _HEAD)]
    # Between semicolons or tabs, a comma inside a number is no evidence for commas.
    sample = "\n".join(
        re.sub(r"(?<=\d),(?=\d)", ".", line[:5000]) if ";" in line or "\t" in line else line[:5000]
        for line in lines
    )

    def score(separator: str) -> tuple[int, int]:
        rows = [row for _, row in _rows(sample, separator)] if separator in sample else []
        split = [row for row in rows if len(row) > 1]
        return max((_matches(row, expect) for row in split), default=0), len(split)

    scores = {separator: score(separator) for separator in ",;\t|"}
    best = max(scores, key=scores.__getitem__)
    named, split = scores[best]
    if spaces and named < 2 and 2 * split < len(lines) and 2 * score(" ")[1] > len(lines):
        return " "
    return best


def _matches(row: list[str], expect: set[str]) -> int:
    return len(expect & {key(cell) for cell in row if not NUMBER.fullmatch(cell)}) if expect else 0


def _has_data(row: list[str]) -> bool:
    """Whether a row has numbers, other than the 0, 1, ... of pandas' default header."""
    found = [cell for cell in row if NUMBER.fullmatch(cell)]
    return bool(found) and (row[0] != "" or found != [str(i) for i in range(len(found))])


def _top(head: Rows, expect: set[str], text: bool) -> int:
    """The line on which the table starts, below any title."""
    named = {line: (_matches(row, expect), len(row) > 1) for line, row in head.items()}
    width = median_low(map(len, list(head.values())[len(head) // 2 :]))
    best = max(named, key=named.__getitem__)
    matches, wide = named[best]
    if matches and (wide or width == 1) and (matches > 1 or text or not _has_data(head[best])):
        return best
    lines = list(head)
    for line, below in pairwise(lines):
        row, next_row = head[line], head[below]
        alone = sum(map(bool, row)) == 1 and len(row) < len(next_row)
        names_below = not _has_data(next_row) and any(map(_has_data, head.values()))
        stands_apart = below > line + 1 or len(row) < len(next_row) or len(row) < width
        if not (len(row) == 1 < width or (names_below and (alone or stands_apart))):
            return line
    return lines[-1]


def _has_row_names(content: str, separator: str, names: list[str], body: Rows) -> bool:
    """R's write.table puts no name above its row names, so each row has one field more."""
    if not body or any(len(row) != len(names) + 1 for row in body.values()):
        return False
    labels = [row[0] for row in body.values()]
    quoted = f'\n"{labels[0]}"{separator}' in content and f'"{names[0]}"' in content
    return len(set(labels)) == len(labels) and (quoted or separator in " \t" or labels == names)


def _decimal(body: Rows, separator: str) -> str:
    """A comma if the numbers show it. 1,250 alone shows it only between semicolons."""
    found = [cell for row in body.values() for cell in row[:50] if NUMBER.fullmatch(cell)]
    clear = "".join(cell for cell in found if not TWO_READINGS.fullmatch(cell))
    if "," in clear or "." in clear:
        return "," if clear.count(",") > clear.count(".") else "."
    return "," if separator == ";" and "," in "".join(found) else "."


def _split(
    content: str, separator: str, start: int, width: int, decimal: str, text: bool | list[int]
) -> pd.DataFrame:
    """The rows from line `start` on, by pandas, with numbered columns."""
    body = "".join(content.split("\n", start - 1)[start - 1 :])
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
    for line, row in _rows(body, separator):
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
    if empty.any():  # a row of NAs is a failed fit or a missing sample, not an empty row
        source = body.split("\n")
        empty[empty] = [not source[line].strip(' \t,;|"') for line in lines[empty]]
    table = table.set_axis(start + lines)[~empty]
    table.attrs["rows"] = start + rows[~empty]
    return table
