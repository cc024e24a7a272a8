"""What a learner waits for: the import, the command line, and Run All on each lesson."""

import shutil
import tempfile
import time
from pathlib import Path

from timing import median_pair, python_seconds

import pkuq

ROOT = Path(__file__).resolve().parents[1]


def lab_first_results() -> float:
    """From a change of setting to the first picture of the new study."""
    lab = pkuq.widgets.coverage_lab()
    before, began = lab.screen.image.value, time.perf_counter()
    lab.controls["sigma"].value = 0.02
    while lab.screen.image.value == before:
        time.sleep(0.005)
    seconds = time.perf_counter() - began
    lab.stop()
    lab.wait()
    return seconds


def rows() -> list[tuple[str, float, float | None, float | None]]:
    starts = [("-c", "import pkuq"), ("-c", "import numpy, pandas, scipy.special")]
    starts.append(("-m", "pkuq", "--help"))
    runs = [[python_seconds(*start) for start in starts] for _ in range(21)]
    ours, baseline, command = zip(*runs, strict=True)
    results = [
        ("import pkuq", *median_pair(ours, baseline), 1.3),
        ("pkuq --help", *median_pair(command, baseline), None),
        ("Coverage lab, first results", lab_first_results(), None, 0.5),
    ]
    with tempfile.TemporaryDirectory() as folder:
        lessons = {
            path.name[:2]: python_seconds(str(ROOT / "tools/refresh.py"), shutil.copy(path, folder))
            for path in sorted(ROOT.glob("notebooks/*.ipynb"))
        }
    results += [(f"Run All, lesson {n}", lessons[n], None, 60) for n in ("06", "07", "08")]
    return [*results, ("Run All, the whole course", sum(lessons.values()), None, 180)]
