import subprocess
import sys
from pathlib import Path

import pytest
from jupyterlab.labapp import LabApp

from pkuq import cli, workspace


@pytest.fixture
def root(tmp_path):
    for name in [
        "notebooks/00.ipynb",
        "notebooks/01.ipynb",
        "exercises/a.ipynb",
        "exercises/instructor/key.ipynb",
    ]:
        (tmp_path / "root" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "root" / name).write_text("first")
    return tmp_path / "root"


@pytest.fixture
def launched(monkeypatch, tmp_path):
    calls = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(LabApp, "launch_instance", calls.append)
    return calls


def test_lessons_and_handouts_are_copied_but_keys_are_not(root, tmp_path):
    workspace.copy_course(tmp_path / "mine", root)
    copied = {path.name for path in (tmp_path / "mine").rglob("*.ipynb")}
    assert copied == {"00.ipynb", "01.ipynb", "a.ipynb"}


def test_work_is_kept_and_a_newer_lesson_is_announced_until_fetched(root, tmp_path):
    mine = tmp_path / "mine"
    workspace.copy_course(mine, root)
    (mine / "00.ipynb").write_text("my work")
    assert len(workspace.copy_course(mine, root)) == 1
    for name in ("00", "01"):
        (root / f"notebooks/{name}.ipynb").write_text("second")
    for _ in range(2):
        assert "newer 00.ipynb" in "".join(workspace.copy_course(mine, root))
    assert (mine / "00.ipynb").read_text() == "my work"
    assert (mine / "01.ipynb").read_text() == "second"
    (mine / "00.ipynb").rename(mine / "old.ipynb")
    workspace.copy_course(mine, root)
    assert (mine / "00.ipynb").read_text() == "second"


def test_a_damaged_record_loses_nothing(root, tmp_path):
    mine = tmp_path / "mine"
    workspace.copy_course(mine, root)
    (mine / "00.ipynb").write_text("my work")
    (mine / workspace.RECORD).write_text("[")
    workspace.copy_course(mine, root)
    assert (mine / "00.ipynb").read_text() == "my work"


@pytest.mark.parametrize(
    ("words", "folder", "options"),
    [
        ([], "my-course", []),
        (["--port", "9000"], "my-course", ["--port", "9000"]),
        (["a b", "--port=9000"], "a b", ["--port=9000"]),
        (["--no-browser", "here"], "here", ["--no-browser"]),
    ],
)
def test_lab_opens_the_first_lesson_and_passes_options_on(launched, words, folder, options):
    cli.main(["lab", *words])
    ((root, url, *rest),) = launched
    assert root.endswith(str(Path(folder).resolve()))
    assert (Path(folder) / url.rpartition("/")[2]).is_file()
    assert rest == options
    assert (Path(folder) / ".gitignore").exists() == (folder == "my-course")


def test_a_file_for_a_folder_gets_a_plain_message(launched):
    Path("taken").touch()
    with pytest.raises(SystemExit, match="taken is a file"):
        cli.main(["lab", "taken"])


def test_importing_the_package_loads_nothing_heavy():
    heavy = {"matplotlib", "ipywidgets", "scipy.stats", "scipy.optimize", "joblib", "jinja2"}
    script = (
        f"import sys, pkuq; sys.exit(str({heavy} & set(sys.modules)).replace('set()', '') or 0)"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).stderr == b""
