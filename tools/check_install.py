"""Install the course outside the checkout, and use it: `uv run tools/check_install.py [ROUTE]`.

wheel   a built wheel (the default)
git     this repository's last commit, by URL
oldest  a built wheel, with the oldest dependencies that pyproject.toml allows
"""

import csv
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import tomllib
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def run(*command: object, folder: Path) -> None:
    subprocess.run([str(word) for word in command], cwd=folder, check=True)


def requirements(route: str, folder: Path) -> list[str]:
    if route == "git":
        return [f"git+{ROOT.as_uri()}"]
    run("uv", "build", "--quiet", "--wheel", "--out-dir", folder, folder=ROOT)
    (wheel,) = folder.glob("*.whl")
    leaked = [name for name in zipfile.ZipFile(wheel).namelist() if "instructor" in name]
    assert not leaked, f"The wheel holds the instructor's files: {leaked}"
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    floors = [floor.replace(">=", "==") for floor in project["dependencies"]]
    return [str(wheel), *(floors if route == "oldest" else [])]


def open_lab(pkuq: str, folder: Path) -> None:
    """Start `pkuq lab`, and wait for Jupyter to announce that it serves the learner's folder."""
    runtime = folder / "runtime"
    command = [pkuq, "lab", "--no-browser", "--ip=127.0.0.1", "--log-level=ERROR"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        command.append("--allow-root")
    environment = os.environ | {"JUPYTER_RUNTIME_DIR": str(runtime)}
    with subprocess.Popen(command, cwd=folder, env=environment) as server:
        try:
            deadline = time.monotonic() + 180
            while not (pages := list(runtime.glob("jpserver-*-open.html"))):
                assert server.poll() is None and time.monotonic() < deadline, "Lab did not start."
                time.sleep(0.5)
            time.sleep(0.5)
            assert "lab/tree/00_start_here.ipynb" in pages[0].read_text(encoding="utf-8")
            served = json.loads(next(runtime.glob("jpserver-*.json")).read_bytes())["root_dir"]
            assert Path(served).samefile(folder / "my-course")
        finally:
            server.terminate()


def main(route: str, folder: Path) -> None:
    run("uv", "venv", "--quiet", "--python", sys.executable, "env", folder=folder)
    programs = folder / "env" / ("Scripts" if os.name == "nt" else "bin")
    python = str(shutil.which("python", path=programs))
    install = ["uv", "pip", "install", "--quiet", "--python", python]
    run(*install, *requirements(route, folder), folder=folder)
    pkuq = str(shutil.which("pkuq", path=programs))

    open_lab(pkuq, folder)
    lessons = sorted((folder / "my-course").glob("*.ipynb"))
    assert [path.name for path in lessons] == sorted(p.name for p in ROOT.glob("notebooks/*.ipynb"))
    run(python, ROOT / "tools/refresh.py", *lessons, folder=folder)

    keys = ["--keys", shutil.copytree(ROOT / "exercises/instructor", folder / "keys")]
    (folder / "handed-in").mkdir()
    handout = "my-course/exercises/coverage.ipynb"
    run(
        pkuq,
        "solve",
        handout,
        "--student",
        "s001",
        "--out",
        "handed-in/a.ipynb",
        *keys,
        folder=folder,
    )
    run(pkuq, "grade", "handed-in", "--out", "marks", *keys, folder=folder)
    with (folder / "marks/gradebook.csv").open(encoding="utf-8-sig", newline="") as file:
        (row,) = csv.DictReader(file)
    assert row["student"] == "s001" and float(row["total"]) > 0, row
    print(f"Installed by the {route} route: the lab opens, every lesson runs, and marking works.")


if __name__ == "__main__":
    if sys.argv[1:] not in ([], ["wheel"], ["git"], ["oldest"]):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        main([*sys.argv, "wheel"][1], Path(scratch))
