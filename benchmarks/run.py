"""Time every feature: `uv run benchmarks/run.py [GROUP ...]`. Run it on a quiet machine.

Each group's rows are (name, our seconds, a peer's seconds or None, target or None). The target is
for the ratio where there is a peer, and in seconds where there is not.
"""

import compileall
import os
import platform
import sys
from importlib import import_module
from pathlib import Path

GROUPS = ["refit", "redraw", "summaries", "readers", "marking", "course"]


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    return f"{seconds:.3g} s" if seconds >= 1 else f"{1000 * seconds:.3g} ms"


def line(name: str, ours: float, peer: float | None, target: float | None) -> str:
    measure, verdict = ours / peer if peer else ours, ""
    if target is not None:
        verdict = f"{target:.3g}" if peer else duration(target)
        verdict += "" if measure <= target else " **missed**"
    cells = [name, duration(ours), duration(peer), f"{measure:.3g}" if peer else "", verdict]
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    if not set(sys.argv[1:]) <= set(GROUPS):
        sys.exit(f"The groups are {', '.join(GROUPS)}.")
    # The libraries that pkuq is timed against have their bytecode, even where Python writes none.
    compileall.compile_dir(Path(__file__).parents[1] / "src", quiet=1)
    print(f"Python {platform.python_version()} on {platform.machine()}, {os.cpu_count()} cores\n")
    print("| What | pkuq | Peer | Ratio | Target |\n|---|---|---|---|---|")
    for group in sys.argv[1:] or GROUPS:
        for row in import_module(group).rows():
            print(line(*row), flush=True)
