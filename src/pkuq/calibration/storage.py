"""A study on disk: JSON Lines, with the settings first and then a line for each trial."""

import dataclasses
import json
import math
import os
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pkuq.calibration.records import Record

FORMAT, VERSION = "pkuq study", 1


def describe(value: Any) -> Any:
    """A setting as plain data that is the same in every session."""
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        parts = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        return {"type": type(value).__name__, **describe(parts)}
    if isinstance(value, pd.DataFrame | pd.Series):
        return describe(value.to_dict())
    if isinstance(value, Mapping):
        return {str(key): describe(part) for key, part in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return describe(value.tolist())
    if isinstance(value, list | tuple | range):
        return [describe(part) for part in value]
    if isinstance(value, partial):
        return describe([value.func, value.args, value.keywords])
    if isinstance(value, float) and not math.isfinite(value):
        # JSON has no such numbers, though an interval may be one-sided.
        return None if math.isnan(value) else str(value)
    if isinstance(value, str | int | float | None):
        return value
    return getattr(value, "__name__", type(value).__name__)


def append(path: Path, settings: dict[str, Any], records: Iterable[Record]) -> None:
    """Add trials to the file, starting it if need be."""
    lines = [_line(each._asdict()) for each in records]
    with path.open("ab+") as file:
        if file.tell() == 0:
            lines.insert(0, _line({"format": FORMAT, "version": VERSION, **settings}))
        else:
            file.seek(-1, os.SEEK_END)
            if file.read(1) != b"\n":  # a killed run left half a line
                lines.insert(0, "\n")
        file.write("".join(lines).encode("utf-8"))


def _line(content: dict[str, Any]) -> str:
    try:
        return json.dumps(content, allow_nan=False) + "\n"
    except (ValueError, TypeError):
        return json.dumps(describe(content)) + "\n"


def read(path: Path) -> tuple[dict[str, Any], list[list[Record]]]:
    """The settings, and each condition's trials in order."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        settings = _parse(file.readline())
        if settings.pop("format", None) != FORMAT:
            raise ValueError(f"{path} is not a study saved by pkuq. It has been left as it is.")
        if (version := settings.pop("version", None)) != VERSION:
            raise ValueError(f"{path} has format version {version!r}; upgrade pkuq to read it.")
        labelled = all(
            {"label", "region"} <= set(each) for each in settings.get("conditions", [{}])
        )
        if not labelled or not {"level", "seed"} <= set(settings):
            raise ValueError(f"{path} is damaged: its first line lacks some of the settings.")
        records: list[list[Record]] = [[] for _ in settings["conditions"]]
        for number, line in enumerate(file, start=2):
            # Half a line holds nothing that is not written again when the study resumes.
            # It leaves a brace or a string open, unlike a whole line that has been edited.
            content = _parse(line)
            half = line.count("{") > line.count("}") or line.count('"') % 2
            if not content and (half or not line.strip()):
                continue
            try:
                each = Record(**content)
                group = records[each.condition]
                for name in {"lower", "upper", "estimate", "se"} & set(each.columns):
                    each.columns[name] = [v if v is None else float(v) for v in each.columns[name]]
            except (TypeError, IndexError, ValueError):
                raise ValueError(f"Line {number} of {path} is not a trial of this study.") from None
            if each.trial > len(group):
                raise ValueError(
                    f"{path} is damaged: trial {len(group)} is missing before line {number}. "
                    "Delete the lines from there on, and the study will run them again."
                )
            if each.trial == len(group):
                group.append(each)
    return settings, records


def _parse(line: str) -> dict[str, Any]:
    try:
        content = json.loads(line)
    except ValueError:
        return {}
    return content if isinstance(content, dict) else {}


def difference(saved: Any, wanted: Any, name: str = "") -> str | None:
    """The first setting that differs, in words."""
    if saved == wanted:
        return None
    if isinstance(saved, dict) and isinstance(wanted, dict):
        pairs = [(key, saved.get(key), wanted.get(key)) for key in saved | wanted]
    elif name == "conditions" and len(saved) == len(wanted):
        pairs = [(name + " ", *pair) for pair in zip(saved, wanted, strict=True)]
    else:
        return f"{name} is {saved!r:.100} there and {wanted!r:.100} here"
    return next(filter(None, (difference(old, new, key) for key, old, new in pairs)), None)
