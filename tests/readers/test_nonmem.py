import numpy as np
import pytest
from scipy import stats

from pkuq.readers import read_estimates, sample

NAMES = ["THETA1", "THETA2", "OMEGA(1,1)", "OMEGA(2,1)", "OMEGA(2,2)"]
VALUES = [5, 0.75, 0.1, 0, 0.1]
SE = [0.5, 0, 0.1, 0, 0]


def row(label, cells):
    return f" {label:<12} " + " ".join(c if isinstance(c, str) else f"{c:12.5E}" for c in cells)


def ext(number, values=VALUES, se=SE):
    rows = [
        f"TABLE NO.     {number}: Method {number}: Problem=1",
        row("ITERATION", [*NAMES, "OBJ"]),
    ]
    rows += [row("0", [1] * 6), row("-1000000000", [*values, 99])]
    if se:
        rows.append(row("-1000000001", [*(x or 1e10 for x in se), 0]))
    return "\n".join([*rows, row("-1000000006", [0, 1, 0, 1, 1, 0]), ""])


def cov(number, se=SE):
    rows = [row(name, cells) for name, cells in zip(NAMES, np.diag(se) ** 2, strict=True)]
    return "\n".join([f"TABLE NO.     {number}: Method {number}", row("NAME", NAMES), *rows, ""])


@pytest.fixture
def run(write):
    def read(ext_text, cov_text, **options):
        if cov_text is not None:
            write(cov_text, "run.cov")
        return read_estimates(write(ext_text, "run.ext"), **options)

    return read


def test_names_values_and_constants(run, capsys):
    fit = run(ext(1), cov(1))
    assert fit.values.to_dict() == dict(zip(NAMES, VALUES, strict=True))
    assert fit.se.tolist() == pytest.approx(SE)
    assert "'OMEGA(2,2)'. If these are SAME copies" in capsys.readouterr().out


def test_commas_and_windows_line_ends(run):
    def resaved(text):
        lines = [line if "TABLE" in line else " ,".join(line.split()) for line in text.split("\n")]
        return "\r\n".join(lines)

    assert run(resaved(ext(1)), resaved(cov(1))).se.tolist() == pytest.approx(SE)


def test_fortran_exponent_of_three_digits(run):
    fit = run(ext(1).replace("7.50000E-01", "7.50000-101"), cov(1))
    assert fit.values["THETA2"] == 7.5e-101


def test_tables_pair_by_number(run, capsys):
    wider = [0.7, *SE[1:]]
    texts = "TABLE NO. 0: Chain\n" + ext(1) + ext(2, se=None) + ext(3, [6, *VALUES[1:]], wider)
    fit = run(texts, cov(1) + cov(3, wider))
    assert (fit.values["THETA1"], fit.se["THETA1"]) == pytest.approx((6, 0.7))
    assert "table 3 of run.ext (Method 3)" in capsys.readouterr().out
    fit = run(texts, None, table=1)
    assert (fit.values["THETA1"], fit.se["THETA1"]) == pytest.approx((5, 0.5))
    with pytest.raises(ValueError, match=r"no covariance step in table 2\. Choose from 1, 3"):
        run(texts, None, table=2)


def test_a_covariance_step_only_in_an_earlier_table(run, capsys):
    fit = run(ext(1) + ext(2, [6, *VALUES[1:]], se=None), cov(1))
    assert fit.values["THETA1"] == 5
    assert "no covariance step in the later table 2" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("ext_text", "cov_text", "message"),
    [
        (ext(1), None, "run.cov is missing"),
        (ext(1, se=None), None, "covariance step failed"),
        (ext(1, se=None), cov(1), "left over"),
        (ext(1), cov(1, [0.51, *SE[1:]]), "SE of 0.51, not 0.5. Is it left over"),
        (ext(2), cov(1), "no table 2. Is it left over"),
        (ext(1), cov(1).replace("THETA2", "THETA3"), "other parameters"),
        (ext(1) + ext(1), cov(1), "more than one table 1"),
        (ext(1).split(" -1000000000")[0], cov(1), "no final estimates"),
        (ext(1)[:-30], cov(1), "fields, but the header has 7"),
        ("a,b\n1,2\n", cov(1), "not NONMEM output"),
    ],
    ids=range(10),
)
def test_refusals(run, ext_text, cov_text, message):
    with pytest.raises(ValueError, match=message):
        run(ext_text, cov_text)


def test_negative_variances_are_counted_under_a_new_name(run):
    fit = run(ext(1), cov(1)).rename({"OMEGA(1,1)": "var_CL"})
    with pytest.warns(UserWarning, match="var_CL is negative") as caught:
        negative = (fit.draw(10_000, rng=1)["var_CL"] < 0).sum()
    assert f"{negative:,} of 10,000" in str(caught[0].message)
    assert negative / 10_000 == pytest.approx(stats.norm.cdf(-1), abs=0.015)


def test_the_sample_has_a_constant_and_a_block_that_can_fail():
    fit = read_estimates(sample("run1.ext"))
    assert fit.fixed == ["THETA3"]
    with pytest.warns(UserWarning, match="not positive definite") as caught:
        draws = fit.draw(10_000, rng=1)
    a, b, c = (draws[f"OMEGA({pair})"] for pair in ("1,1", "2,1", "2,2"))
    assert f" {((a < 0) | (a * c < b**2)).sum():,} of" in str(caught[-1].message)
