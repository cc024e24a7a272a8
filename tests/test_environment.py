import re
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_conda_environment_is_in_step_with_pyproject():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    project = settings["project"]
    wanted = {f"python{project['requires-python']}", *project["dependencies"]}
    wanted |= set(settings["dependency-groups"]["dev"])
    text = (ROOT / "environment.yml").read_text(encoding="utf-8")
    channels, _, packages = text.partition("dependencies:")
    # conda's plain matplotlib would bring Qt with it.
    listed = re.findall(r"^  - (\S+)$", packages.replace("matplotlib-base", "matplotlib"), re.M)
    assert set(listed) - {"pip", "pip:"} == wanted
    assert re.findall(r"- (\S+)", channels) == ["conda-forge", "nodefaults"]
