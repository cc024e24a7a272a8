"""nbval compares a lesson's text exactly. Cells of real refits are held to a tolerance here.

Refits use single precision, so on another processor a borderline trial can change sides. Such
cells are tagged for nbval to skip, and each of their numbers must instead come back within 2%,
0.002 or three units of its last digit, whichever is widest. For a coverage of 0.9 that is 0.018:
two Monte Carlo SEs of a 1,000-trial study.
"""

import re

import pytest

NUMBER = re.compile(r"-?\d[\d,]*(?:\.\d+)?(?:e[-+]\d+)?")


def differences(stored, fresh):
    """What is beyond tolerance between two outputs' texts."""
    words = ["".join(NUMBER.sub("#", text).split()) for text in (stored, fresh)]
    if words[0] != words[1]:
        return ["the words differ"]
    found = []
    for pair in zip(NUMBER.findall(stored), NUMBER.findall(fresh), strict=True):
        old, new = (float(number.replace(",", "")) for number in pair)
        unit = 10.0 ** -max(len(number.partition(".")[2]) for number in pair)
        if abs(old - new) > max(0.02 * abs(old), 0.002, 3.001 * unit):
            found.append(f"{pair[0]} became {pair[1]}")
    return found


def text_of(outputs):
    texts = [o.get("text") or o.get("data", {}).get("text/plain", "") for o in outputs]
    return "\n".join(
        re.sub(r"\r.*\r|\r.*trial.*", "", text) for text in texts
    )  # less progress bars


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    result = yield
    cell = getattr(item, "cell", None)
    if cell is not None and "nbval-ignore-output" in cell.metadata.get("tags", []):
        stored, fresh = text_of(cell.outputs), text_of(item.test_outputs)
        assert not differences(stored, fresh), f"stored:\n{stored}\nfresh:\n{fresh}"
    return result


@pytest.fixture
def tolerance_check():
    return differences
