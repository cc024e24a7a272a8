"""Numbers in a lesson's prose against its outputs.

A bold number is a result: the code cells just above it must print it, to the digits quoted
(after "about", to within one unit of the last significant one).
Any other decimal must appear somewhere in the lesson's code or outputs. Code spans, which hold
settings for the learner to try, are exempt.
"""

import re
from itertools import groupby
from types import SimpleNamespace

NUMBER = r"(?<![\w.])-?\d+(?:,\d{3})*(?:\.\d+)?(?:e[-+]\d+)?"
# The normal quantiles for 90% and 95% intervals.
CONSTANTS = [1.645, 1.96]


def numbers(text):
    return [float(n.replace(",", "")) for n in re.findall(NUMBER, text.replace("−", "-"))]


def quotes(quoted, values, units=0.5001):
    """Whether some value rounds to the quoted text, which may be a percentage."""
    digits = quoted.rstrip("%").replace(",", "")
    slack = units * 10.0 ** -len(digits.partition(".")[2])
    scales = (1, 100) if quoted.endswith("%") else (1,)
    return any(abs(scale * v - float(digits)) <= slack for v in values for scale in scales)


def unsupported(cells):
    cells = [cell for cell in cells if "practice.problem(" not in cell.source]
    code = [cell for cell in cells if cell.cell_type == "code"]
    anywhere = [abs(n) for cell in code for n in numbers(f"{cell.source}\n{cell.printed}")]
    found, above = [], []
    for kind, run in groupby(cells, lambda cell: cell.cell_type):
        if kind == "code":
            above = numbers("\n".join(cell.printed for cell in run))
            continue
        prose = re.sub(r"`[^`]*`|\]\([^)]*\)", "", "\n".join(cell.source for cell in run))
        prose = prose.replace("−", "-")
        for about, result in re.findall(rf"(about )?\*\*({NUMBER}%?)\*\*", prose):
            zeros = 0 if "." in result else len(result) - len(result.rstrip("0"))
            if not quotes(result, above, 1.0001 * 10**zeros if about else 0.5001):
                found.append(result)
        decimals = re.findall(r"\d+\.\d+%?", re.sub(rf"\*\*{NUMBER}%?\*\*", "", prose))
        found += [decimal for decimal in decimals if not quotes(decimal, anywhere + CONSTANTS)]
    return found


def test_prose_quotes_the_outputs(cells):
    assert unsupported(cells) == []


def test_a_stale_number_is_caught():
    def lesson(prose):
        return [
            SimpleNamespace(cell_type="code", source="a = 0.75", printed="early: 3.02"),
            SimpleNamespace(cell_type="markdown", source="Next."),
            SimpleNamespace(cell_type="code", source="f(a)", printed="R: 21.395, gap -0.18"),
            SimpleNamespace(cell_type="markdown", source=prose),
        ]

    assert unsupported(lesson("**21.40**, **−0.18** from 0.75 and 3.02; try `0.5`")) == []
    assert unsupported(lesson("about **21.3**, but not about **21.2**")) == ["21.2"]
    assert unsupported(lesson("**21.41**, **0.18**, **3.02**, 0.6")) == [
        "21.41",
        "0.18",
        "3.02",
        "0.6",
    ]
