"""A file's contents as text, within the size limits."""

import unicodedata
import zipfile
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from pkuq.checks import listed

File: TypeAlias = str | PathLike[str]

MAX_BYTES = 200_000_000
MAX_WORKBOOK_BYTES = 100_000_000  # once unpacked
MAX_COLUMNS = 100_000
MAX_CELLS = 50_000_000


def as_path(path: File) -> Path:
    """A path that exists."""
    if not isinstance(path, str | PathLike):
        raise ValueError(f"Expected the path of a file; got {type(path).__name__}.")
    found = Path(path).expanduser()
    if not found.exists():
        raise ValueError(f"There is no file {found}. The working folder is {Path.cwd()}.")
    return found


def check_size(name: str, size: int, limit: int) -> None:
    """Refuse more bytes than the limit."""
    if size > limit:
        raise ValueError(f"{name} holds {size / 1e6:,.0f} MB; the limit is {limit / 1e6:,.0f} MB.")


def read_text(path: Path) -> str:
    """A text file in UTF-8, UTF-16 or Windows-1252, with every line end as a newline."""
    from bs4.dammit import UnicodeDammit

    if not path.is_file():
        raise ValueError(f"{path} is not a file.")
    check_size(path.name, path.stat().st_size, MAX_BYTES)
    data = path.read_bytes() or b"\n"
    text = UnicodeDammit(data, user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
    if "\0" in text:
        raise ValueError(f"{path.name} is neither text nor an .xlsx workbook. Save it as CSV.")
    text = unicodedata.normalize("NFC", text)  # macOS may store é as two characters
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def read_sheet(path: Path, sheet: str | None) -> str:
    """One sheet of an .xlsx workbook as tab-separated text."""
    try:
        with zipfile.ZipFile(path) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
        check_size("unpacked, it", unpacked, MAX_WORKBOOK_BYTES)
        sheets = pd.read_excel(
            path, sheet_name=None, header=None, dtype=object, na_filter=False, engine="openpyxl"
        )
    except (zipfile.BadZipFile, KeyError, OSError, SyntaxError, ValueError) as error:
        raise ValueError(f"{path.name} cannot be read as an .xlsx workbook: {error}") from error
    filled = [name for name, cells in sheets.items() if not cells.empty]
    if not filled:
        return ""
    if sheet is None and len(filled) == 1:
        sheet = filled[0]
    if sheet not in filled:
        raise ValueError(f"{path.name} has the sheets {listed(filled)}. Choose one with sheet=.")
    return sheets[sheet].to_csv(sep="\t", header=False, index=False, lineterminator="\n")
