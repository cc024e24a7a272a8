"""Refits and studies, against NumPyro's NUTS. It needs uv, to fetch the peer."""

import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
from timing import cpu_seconds, median_pair

from pkuq.trial import Design, NormalApproximation, Prior, fit_trial, run_study, simulate_trial

study = partial(run_study, rng=2024, progress=False)


def last_number(*command: str) -> float:
    output = subprocess.run(command, check=True, capture_output=True, encoding="utf-8").stdout
    return float(output.split()[-1])


def per_trial(trials: int, repeats: int = 1, **settings: object) -> float:
    return cpu_seconds(lambda: study(trials=trials, **settings).summary(), repeats=repeats) / trials


def unequal(subjects: int):
    """Every subject has their own times, and has lost about a third of the samples."""
    rng = np.random.default_rng(subjects)
    data = simulate_trial(design=Design(subjects), rng=rng).sample(frac=0.7, random_state=rng)
    return data.assign(time=data["time"] * rng.lognormal(0, 0.02, len(data)))


def one_fit(subjects: int) -> float:
    data = unequal(subjects)
    return cpu_seconds(lambda: fit_trial(data, rng=1).intervals())


def wall_seconds(workers: int, warm_up: int = 0) -> float:
    """In a new process, so that starting the workers counts unless a warm-up study did that."""
    run = f"pkuq.run_study(rng=2024, workers={workers}, trials={{}})"
    first = run.format(warm_up) if warm_up else "pass"
    code = (
        f"import time, pkuq; {first}; began = time.perf_counter(); {run.format(10_000)};"
        "print(time.perf_counter() - began)"
    )
    return last_number(sys.executable, "-c", code)


def first_batch() -> float:
    """In a new process, so that whatever is imported on first use counts."""
    code = (
        "import time; from pkuq.trial import plan_study; began = time.perf_counter();"
        "study = plan_study(); next(study.batches(1000)); study.summary();"
        "print(time.perf_counter() - began)"
    )
    return last_number(sys.executable, "-c", code)


def rows() -> list[tuple[str, float, float | None, float | None]]:
    """Name, our seconds, the peer's or baseline's seconds, and the target for their ratio."""
    peer = last_number("uv", "run", "--script", str(Path(__file__).with_name("numpyro_refit.py")))
    refit = per_trial(1000, repeats=3)
    own = {
        "truth": {"mean": 0.0},
        "simulate": lambda truth, design, rng: rng.normal(truth["mean"]),
        "fit": lambda data, level, rng: {"mean": (data - 1.645, data + 1.645)},
    }
    many, more = (per_trial(200, design=Design(subjects)) for subjects in (100, 1000))
    rounds = [(wall_seconds(2), wall_seconds(1), wall_seconds(2, warm_up=200)) for _ in range(7)]
    new, alone, running = zip(*rounds, strict=True)
    return [
        ("refit in a 1,000-trial study, against NumPyro", refit, peer, 1 / 40),
        ("refit with truths from the prior", per_trial(500, truth=Prior()), None, None),
        ("refit with 5% of values discarded", per_trial(500, design=Design(loq=0.5)), None, None),
        ("refit with 38% discarded", per_trial(300, design=Design(dose=100, loq=1)), None, None),
        ("refit by normal approximation", per_trial(1000, fit=NormalApproximation()), None, None),
        ("the runner's own cost for a trial", per_trial(10_000, **own), None, None),
        ("fit_trial, 24 unequal subjects, against NumPyro", one_fit(24), peer, 0.5),
        ("10,000 trials against 1,000", 10_000 * per_trial(10_000), 1000 * refit, 12.0),
        ("refit of 1,000 subjects against 100", more, many, 12.0),
        ("fit_trial, 2,400 unequal subjects against 240", one_fit(2400), one_fit(240), 12.0),
        ("10,000 trials, two new workers against one (wall)", *median_pair(new, alone), 1 / 1.6),
        ("the same, with the workers running (wall)", *median_pair(running, alone), 1 / 1.6),
        ("first batch of a study (wall)", first_batch(), None, None),
    ]
