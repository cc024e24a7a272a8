"""The clocks that the benchmarks share."""

import subprocess
import sys
import time
from collections.abc import Callable, Sequence


def cpu_seconds(function: Callable[..., object], *arguments: object, repeats: int = 5) -> float:
    """The least CPU time of a few calls."""
    seconds = []
    for _ in range(repeats):
        began = time.process_time()
        function(*arguments)
        seconds.append(time.process_time() - began)
    return min(seconds)


def median_pair(ours: Sequence[float], theirs: Sequence[float]) -> tuple[float, float]:
    """The round with the median ratio. A machine's speed drifts, so only neighbours compare."""
    pairs = sorted(zip(ours, theirs, strict=True), key=lambda pair: pair[0] / pair[1])
    return pairs[len(pairs) // 2]


def python_seconds(*arguments: str) -> float:
    """The wall time of a new Python process."""
    began = time.perf_counter()
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
    return time.perf_counter() - began
