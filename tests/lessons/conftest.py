from pathlib import Path

import nbformat
import pytest

PATHS = sorted((Path(__file__).parents[2] / "notebooks").glob("*.ipynb"))


@pytest.fixture(scope="session")
def lessons():
    """Each lesson's cells by its number. `printed` is the text that a cell's outputs show."""
    read = {path.name[:2]: nbformat.read(path, as_version=4).cells for path in PATHS}
    for cells in read.values():
        for cell in cells:
            outputs = cell.get("outputs", [])
            cell["printed"] = "\n".join(o.get("text") or o.data["text/plain"] for o in outputs)
    return read


@pytest.fixture(params=[path.name[:2] for path in PATHS])
def number(request):
    return request.param


@pytest.fixture
def cells(lessons, number):
    return lessons[number]
