"""Each subject's dose, and the designs that a single-bolus model cannot represent."""

import pandas as pd

from pkuq import checks
from pkuq.readers.cells import find_column, key, numbers, refuse

_ITEMS = {
    "amt": ["amt", "amount"],
    "blq": ["blq", "bql", "bloq", "cens"],
    "lloq": ["lloq", "loq"],
    "duration": ["dur", "duration", "tinf"],
    "occasion": ["occ", "occasion", "period"],
    "analyte": ["dvid", "ytype", "analyte"],
    **{name: [name] for name in ("evid", "mdv", "rate", "addl", "ss", "cmt", "route", "tad")},
}
EVENT_COLUMNS = ["dose", *(name for names in _ITEMS.values() for name in names)]
_ONLY_BOLUS = "The model takes one intravenous bolus a subject."
_YES_NO = {"yes": "1", "y": "1", "true": "1", "no": "0", "n": "0", "false": "0"}


def item(table: pd.DataFrame, name: str) -> "pd.Series[float]":
    """One of NONMEM's numeric data items. As in NONMEM, an absent value is 0."""
    column = _column(table, name)
    if column is None:
        return pd.Series(0.0, table.index)
    if not pd.api.types.is_numeric_dtype(table[column]):
        flags = table[column].map(lambda cell: _YES_NO.get(str(cell).lower(), cell))
        table = table.assign(**{column: flags})
    return numbers(table, column).fillna(0)


def refuse_other_designs(table: pd.DataFrame, subjects: pd.Series) -> None:
    """Refuse infusions, repeat doses, other routes and more than one kind of observation."""
    evid = item(table, "evid")
    observed = (evid == 0) & (item(table, "mdv") == 0)
    refused = {
        "an infusion (RATE)": item(table, "rate") != 0,
        "an infusion (it has a duration)": item(table, "duration") != 0,
        "repeat doses (ADDL)": item(table, "addl") != 0,
        "repeat doses at steady state (SS)": item(table, "ss") != 0,
        "a reset or an unknown event (EVID)": ~evid.isin([0, 1, 2, 4]),
    }
    if column := _column(table, "occasion"):
        occasions = table[column].dropna()
        first = occasions.groupby(subjects).transform("first")
        refused[f"repeat doses (a second {column})"] = occasions != first
    if column := _column(table, "route"):
        routes = table[column].dropna()
        bolus = ("iv", "bolus", "ivbolus", "intravenous", "intravenousbolus")
        others = [route for route in routes.unique() if key(route) not in bolus]
        refused[f"a {column} other than 'IV' or 'bolus'"] = routes.isin(others)
    for what, rows in refused.items():
        refuse(table, rows, f"this is {what}. {_ONLY_BOLUS}")
    for name in ("analyte", "cmt"):
        if column := _column(table, name):
            kinds = table[column][observed & ((evid != 0) | ~_dose_events(table))].dropna()
            cause = f"a second kind of observation ({column}). The model takes one concentration."
            refuse(table, ~kinds.isin(kinds[:1]), cause)
            if name == "cmt" and len(kinds):
                elsewhere = table[column].notna() & ~table[column].isin(kinds[:1])
                cause = "the dose goes into another compartment (CMT), as an oral dose does."
                refuse(table, _dose_events(table) & elsewhere, f"{cause} {_ONLY_BOLUS}")


def doses(
    table: pd.DataFrame,
    subjects: pd.Series,
    times: "pd.Series[float]",
    values: "pd.Series[float]",
    dose: float | str | None,
) -> pd.DataFrame:
    """For each row: its subject's dose ``amount`` and ``time``, and whether the row is the dose
    ``record`` or a sample taken ``before`` it."""
    source = table.attrs["source"]
    named = dose if isinstance(dose, str) else None
    column = (not named and _column(table, "amt")) or find_column(table, "dose", ["dose"], named)
    if dose is None or named:
        if column is None:
            raise ValueError(
                f"{source} has no dose or AMT column. Give the dose, as in dose=500, "
                "or the name of its column."
            )
        amounts = numbers(table, column).fillna(0)
    elif column is not None:
        raise ValueError(
            f"Got dose={dose!r}, but {source} has the column {column!r}; give only one of them."
        )
    else:
        amounts = pd.Series(checks.positive("dose", dose), table.index)
    refuse(table, ~amounts.between(0, float("inf"), "left"), "the dose is negative or infinite.")

    record = _dose_events(table)
    if record.any():
        stray = ~record & (item(table, "amt") > 0) & bool((item(table, "amt") == 0).any())
        refuse(table, stray, "AMT gives a dose, but EVID says that this is no dose record.")
        again = record & (record.groupby(subjects).cumsum() > 1)
        refuse(table, again, f"repeat doses: this is the subject's second. {_ONLY_BOLUS}")
        amounts = amounts.where(record, 0)
        start = times.where(record).groupby(subjects).transform("max")
        # NONMEM takes records in order: a sample at the dose's time, but above it, is pre-dose.
        above = record.groupby(subjects).cumsum() == 0
        before = (times < start) | ((times == start) & above)
    else:
        start, before = pd.Series(0.0, table.index), times < 0
        since = item(table, "tad")
        dosed_at = (times - since).where(since > 0)
        later = dosed_at - dosed_at.groupby(subjects).transform("min") > 1  # more than rounding
        refuse(table, later, f"repeat doses: TAD counts from a later dose. {_ONLY_BOLUS}")
        record = _plain_dose_rows(table, subjects, times, values, amounts)
    amount = amounts.groupby(subjects).transform("max")
    refuse(table, amount == 0, "this subject has no dose.")
    return pd.DataFrame({"amount": amount, "time": start, "record": record, "before": before})


def _column(table: pd.DataFrame, name: str) -> str | None:
    return next((column for column in table.columns if key(column) in _ITEMS[name]), None)


def _dose_events(table: pd.DataFrame) -> "pd.Series[bool]":
    """NONMEM's dose records. An AMT on every row is only a plain table's dose column."""
    if _column(table, "evid"):
        return item(table, "evid").isin([1, 4])
    dosed = item(table, "amt") > 0
    return dosed & (not dosed.all())


def _plain_dose_rows(
    table: pd.DataFrame,
    subjects: pd.Series,
    times: "pd.Series[float]",
    values: "pd.Series[float]",
    amounts: "pd.Series[float]",
) -> "pd.Series[bool]":
    """A plain table gives the dose on every row, or once. Find the rows that give nothing else."""
    given = amounts > 0
    largest = amounts.groupby(subjects).transform("max")
    cause = f"repeat doses: the subject's dose changes. {_ONLY_BOLUS}"
    refuse(table, given & (amounts != largest), cause)
    sparse = ~given.groupby(subjects).transform("all")
    earliest = times.where(times >= 0).groupby(subjects).transform("min")
    refuse(
        table,
        sparse & given & (times > 0) & ((times > earliest) | values.isna()),
        f"repeat doses, a late dose or a dose column with gaps. {_ONLY_BOLUS} "
        "Give its size on every row of the subject, or only on the first.",
    )
    return sparse & given & (times == 0) & ~(values > 0)
