"""Finding the table in a file: its comments, separator, header and decimal mark."""

import csv
import re
from collections.abc import Iterator
from itertools import accumulate, islice, pairwise
from statistics import median_low
from typing import TypeAlias

from pkuq.readers.cells import MISSING, NUMBER, TWO_READINGS, key

# Rows by the line on which they start, without their trailing empty cells.
Rows: TypeAlias = dict[int, list[str]]

HEAD = 60  # rows that settle the layout
_COMMENT = re.compile(r'\n("?#(?!N/A|NUM!|DIV/0!|VALUE!|REF!)[^\n]*)')
_UNIT = re.compile(r"[(\[].*[)\]]|[\wµ%]{1,4}/[\w/^*]+|[mnµuk]?g|m?[lL]|hr?|min|units?|[-–%]")


class Comments(dict[int, str]):
    """Comments by line. pandas copies ``attrs`` at every step, so this copies as itself."""

    def __deepcopy__(self, memo: object) -> "Comments":
        return self


def without_comments(content: str, expect: set[str]) -> tuple[str, Comments]:
    """Take the text out of comment lines. '#ID,TIME,DV' is NONMEM's way to write a header."""
    content = "\n" + content
    for comment in islice(_COMMENT.finditer(content), HEAD):
        words = re.split(r"[,;\s]+", comment[0].strip('\n"# '))
        if key(words[0]) in expect and matches(words, expect) >= 3:
            content = content.replace(comment[0], comment[0].replace("#", "", 1), 1)
            break
    parts = _COMMENT.split(content)
    lines = accumulate(part.count("\n") + 1 for part in parts[::2])
    return "\n".join(parts[::2])[1:], Comments(zip(lines, parts[1::2], strict=False))


def split_rows(content: str, separator: str) -> Iterator[tuple[int, list[str]]]:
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


def find_separator(content: str, expect: set[str], spaces: bool) -> str:
    """The separator that reveals the most expected names, and then splits the most rows."""
    starts = (line[0][:5000] for line in re.finditer(r"[^\n]+", content))
    lines = list(islice(filter(re.compile(r"\w").search, starts), HEAD))
    # Between semicolons or tabs, a comma inside a number is no evidence for commas.
    sample = "\n".join(
        re.sub(r"(?<=\d),(?=\d)", ".", line) if ";" in line or "\t" in line else line
        for line in lines
    )

    def score(separator: str) -> tuple[int, int]:
        rows = [row for _, row in split_rows(sample, separator)] if separator in sample else []
        split = [row for row in rows if len(row) > 1]
        return max((matches(row, expect) for row in split), default=0), len(split)

    scores = {separator: score(separator) for separator in ",;\t|"}
    best = max(scores, key=scores.__getitem__)
    named, split = scores[best]
    if spaces and named < 2 and 2 * split < len(lines) and 2 * score(" ")[1] > len(lines):
        return " "
    return best


def matches(row: list[str], expect: set[str]) -> int:
    return len(expect & {key(cell) for cell in row if not NUMBER.fullmatch(cell)}) if expect else 0


def has_data(row: list[str]) -> bool:
    """Whether a row has numbers, other than the 0, 1, ... of pandas' default header."""
    found = [cell for cell in row if NUMBER.fullmatch(cell)]
    return bool(found) and (row[0] != "" or found != [str(i) for i in range(len(found))])


def find_top(head: Rows, expect: set[str], text: bool) -> int:
    """The line on which the table starts, below any title."""
    named = {line: (matches(row, expect), len(row) > 1) for line, row in head.items()}
    width = median_low(map(len, list(head.values())[len(head) // 2 :]))
    best = max(named, key=named.__getitem__)
    found, wide = named[best]
    if found and (wide or width == 1) and (found > 1 or text or not has_data(head[best])):
        return best
    lines = list(head)
    for line, below in pairwise(lines):
        row, next_row = head[line], head[below]
        if len(row) == 1 and has_data(row):  # the tip of a triangle
            return line
        alone = sum(map(bool, row)) == 1 and len(row) < len(next_row)
        names_below = not (text or has_data(next_row)) and any(map(has_data, head.values()))
        stands_apart = below > line + 1 or len(row) < len(next_row) or len(row) < width
        headings = len(set(next_row)) == len(row) and set(MISSING).isdisjoint(next_row[1:])
        headings &= not is_units(next_row) and next_row[0] not in MISSING[1:]
        if not (len(row) == 1 < width or (names_below and (alone or stands_apart or headings))):
            return line
    return lines[-1]


def has_row_names(content: str, separator: str, names: list[str], body: Rows) -> bool:
    """R's write.table puts no name above its row names, so each row has one field more."""
    if not body or any(len(row) != len(names) + 1 for row in body.values()):
        return False
    labels = [row[0] for row in body.values()]
    quoted = f'\n"{labels[0]}"{separator}' in content and f'"{names[0]}"' in content
    counted = len(labels) > 1 and labels == [str(i + 1) for i in range(len(labels))]
    plain = separator in " \t" and (counted or not has_data(labels))
    return len(set(labels)) == len(labels) and (quoted or plain or labels == names)


def is_units(row: list[str]) -> bool:
    """Whether a row holds only units, such as h and mg/L."""
    cells = [cell for cell in row if cell not in MISSING]
    return bool(cells) and len(row) > 1 and all(map(_UNIT.fullmatch, cells))


def find_decimal(body: Rows, separator: str) -> str:
    """A comma if the numbers show it. 1,250 alone shows it only between semicolons."""
    found = [cell for row in body.values() for cell in row[:50] if NUMBER.fullmatch(cell)]
    clear = "".join(cell for cell in found if not TWO_READINGS.fullmatch(cell))
    if "," in clear or "." in clear:
        return "," if clear.count(",") > clear.count(".") else "."
    return "," if separator == ";" and "," in "".join(found) else "."
