"""Simulating and refitting numbered trials, here or on other processes and machines."""

import time
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from pkuq.calibration.records import Fitted, Record, read_answer, record

TRUTH, DATA, FIT = range(3)  # each trial's three separate streams of random numbers
BATCH_SECONDS = 0.2
FIRST_BATCH, LARGEST_BATCH = 8, 256


class Conditions(dict[Hashable, Any]):
    """Labelled alternatives to compare, for values that a plain dict would leave ambiguous.

    >>> Conditions({"small": 6, "large": 24})
    {'small': 6, 'large': 24}
    """


class Compact:
    """Data in the arrays that a BatchFit works on. Everyone else is handed its table."""

    def table(self) -> pd.DataFrame:
        raise NotImplementedError


class BatchFit:
    """A fit that takes many trials at once, which is what makes the built-in ones fast."""

    region: Sequence[str] = ()

    def fit_many(
        self, trials: Sequence[Any], level: float, rngs: Sequence[np.random.Generator]
    ) -> list[Fitted]:
        raise NotImplementedError


@dataclass(frozen=True)
class Condition:
    """One truth, design, simulator and fit."""

    truth: Any
    design: Any
    simulate: Callable[..., Any]
    fit: Any


def conditions(**settings: Any) -> dict[Hashable, dict[str, Any]]:
    """The settings of each labelled condition. A study with only one has the label None."""
    varied = {name: value for name, value in settings.items() if _is_conditions(value)}
    # Arguments with the same labels change together; the rest are crossed.
    axes = {frozenset(value): list(value) for value in reversed(varied.values())}
    order = list(dict.fromkeys(frozenset(value) for value in varied.values()))
    found: dict[Hashable, dict[str, Any]] = {}
    for labels in product(*(axes[axis] for axis in order)):
        pick = {n: value[labels[order.index(frozenset(value))]] for n, value in varied.items()}
        label = ", ".join(map(str, labels)) if len(labels) > 1 else next(iter(labels), None)
        if labels and not isinstance(label, str | int | float | np.number):
            raise ValueError(f"A condition's label must be text or a number; got {label!r}.")
        if label in found:
            raise ValueError(f"Two conditions would both be labelled {label!r}.")
        found[label] = settings | pick
    if not found:
        raise ValueError("Conditions needs at least one label and value.")
    return found


def _is_conditions(value: object) -> bool:
    def whole(part: object) -> bool:
        return isinstance(part, Mapping) or callable(part) or hasattr(part, "__dataclass_fields__")

    plain = isinstance(value, dict) and bool(value) and all(map(whole, value.values()))
    return plain or isinstance(value, Conditions)


@dataclass(frozen=True)
class Plan:
    """Everything that decides a trial's result. Trial m depends only on this and on m."""

    conditions: Sequence[Condition]
    level: float
    seed: int

    def rng(self, trial: int, stream: int) -> np.random.Generator:
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=(trial, stream)))

    def generate(self, index: int, trial: int) -> tuple[Any, Any]:
        condition = self.conditions[index]
        truth = condition.truth
        if callable(truth):
            truth = truth(self.rng(trial, TRUTH))
        if not isinstance(truth, Mapping | pd.Series):
            raise ValueError(f"truth must map names to true values; got {truth!r:.80}.")
        # A copy, so that a simulator that edits its truth cannot change later trials.
        own = truth.copy() if isinstance(truth, dict | pd.Series) else truth
        return truth, condition.simulate(own, condition.design, self.rng(trial, DATA))

    def data(self, index: int, trial: int) -> Any:
        return _for_users(self.generate(index, trial)[1])

    def run(self, index: int, trials: range, *, strict: bool = False) -> Iterator[Record]:
        """A record for each trial. An exception in a fit is a failure, unless ``strict``."""
        fit = self.conditions[index].fit
        if len(trials) > 1 and not isinstance(fit, BatchFit):
            yield from self._singly(index, trials)
            return
        truths, sets = zip(*(self.generate(index, trial) for trial in trials), strict=True)
        rngs = [self.rng(trial, FIT) for trial in trials]
        try:
            if isinstance(fit, BatchFit):
                fits = fit.fit_many(sets, self.level, rngs)
            else:
                fits = [read_answer(fit(_for_users(sets[0]), self.level, rngs[0]), self.level)]
        except Exception as error:
            if strict:
                raise
            if len(trials) > 1:  # one trial must not fail the others of its batch
                yield from self._singly(index, trials)
                return
            fits = [Fitted(status=f"{type(error).__name__}: {error}")]
        for parts in zip(trials, truths, sets, fits, strict=True):
            yield record(index, *parts)

    def _singly(self, index: int, trials: range) -> Iterator[Record]:
        for trial in trials:
            yield from self.run(index, range(trial, trial + 1))

    def timed(self, index: int, trials: range) -> tuple[list[Record], float]:
        began = time.perf_counter()
        return list(self.run(index, trials)), time.perf_counter() - began


def _for_users(data: Any) -> Any:
    return data.table() if isinstance(data, Compact) else data


def run_batches(
    plan: Plan, done: Sequence[int], trials: int, workers: int
) -> Iterator[Iterator[Record]]:
    """Batches that bring each condition up to ``trials``, in order and each soon finished."""
    sizes = [FIRST_BATCH if isinstance(each.fit, BatchFit) else 1 for each in plan.conditions]

    def tasks() -> Iterator[tuple[int, range]]:
        begun = list(done)
        while (first := min(begun)) < trials:
            index = begun.index(first)
            begun[index] = min(first + sizes[index], trials)
            yield index, range(first, begun[index])

    def resize(index: int, count: int, seconds: float) -> None:
        ideal = BATCH_SECONDS * count / max(seconds, 1e-6)
        sizes[index] = int(np.clip(ideal, 1, LARGEST_BATCH))

    if workers == 1:
        for index, some in tasks():
            began = time.perf_counter()
            yield plan.run(index, some)
            resize(index, len(some), time.perf_counter() - began)
        return

    from joblib import Parallel, delayed

    parallel = Parallel(n_jobs=workers, return_as="generator", batch_size=1)
    for records, seconds in parallel(delayed(plan.timed)(*task) for task in tasks()):
        resize(records[0].condition, len(records), seconds)
        yield iter(records)
