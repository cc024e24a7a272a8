import pytest

from pkuq.readers import read_trial, sample
from pkuq.trial import fit_trial

EXPECTED = {
    "subject": [1, 1, 2],
    "time": [1, 8, 1],
    "dose": [500, 500, 250],
    "concentration": [9.5, 4, 5],
}


@pytest.mark.parametrize(
    "content",
    [
        "subject,time,dose,concentration\n1,1,500,9.5\n1,8,500,4\n2,1,250,5\n",
        "ID;Time (h);Dose (mg);Conc (mg/L)\n1;1;500;9,5\n1;8;500;4\n2;1;250;5\n",
        "id,time,amt,dv\n1,1,500,9.5\n1,8,500,4\n2,1,250,5\n",
        "id,time,dose,dv\n1,0,500,\n1,1,,9.5\n1,8,,4\n2,0,250,\n2,1,,5\n",
        "ID,TIME,AMT,DV\n1,0,500,.\n1,1,.,9.5\n1,8,.,4\n2,0,250,.\n2,1,.,5\n",
        "#ID TIME AMT DV MDV\n1 0 500 0 1\n1 1 0 9.5 0\n1 8 0 4 0\n2 0 250 0 1\n2 1 0 5 0\n",
        "ID,TIME,AMT,DV,EVID,CMT,RATE\n1,2,500,.,1,1,0\n1,3,.,9.5,0,1,.\n1,10,.,4,0,1,.\n"
        "2,0,250,.,4,1,0\n2,1,.,5,0,1,.\n",
    ],
    ids=["plain", "units", "amt", "dose rows", "NONMEM", "spaces", "late dose"],
)
def test_layouts(write, content):
    assert read_trial(write(content)).to_dict("list") == EXPECTED


def test_dose_as_an_argument_and_other_column_names(write):
    path = write("who,when,level\n1.1,1,9\n1.10,1,8\n007,1,7\n")
    trial = read_trial(path, dose=25, subject="who", time="when", concentration="level")
    assert trial["subject"].tolist() == ["1.1", "1.10", "007"]
    assert set(trial["dose"]) == {25}


def test_every_row_left_out_is_reported(write, capsys):
    content = """C,ID,TIME,AMT,DV,MDV,EVID,BLQ
.,1,0,.,0.4,0,0,0
.,1,0,500,.,1,1,0
.,1,1,.,9,0,0,0
.,1,2,.,0,1,0,0
.,1,3,.,7,1,0,0
.,1,4,.,.,1,2,0
C,1,5,.,99,0,0,0
#,1,6,.,99,0,0,0
.,1,8,.,0.05,0,0,0
.,1,12,.,<0.1,0,0,0
.,1,24,.,0.1,0,0,1
.,2,0,500,.,1,1,0
.,2,1,.,BLQ,0,0,0
.,2,2,.,0,0,0,0
"""
    assert read_trial(write(content), loq=0.1)["concentration"].tolist() == [9]
    shown = capsys.readouterr().out
    for part in [
        "before the dose: 1 (line 2)",
        "missing: 2 (lines 5, 6)",
        "(EVID 2): 1 (line 7)",
        "marked C: line 8",
        "comment: line 9",
        "quantification: 5 (lines 10, 11, 12, 14, 15)",
        "not in the result: subject 2",
    ]:
        assert part in shown


def test_other_units_are_pointed_out(write):
    time, dose = read_trial(write("id,Time (min),conc,Dose (mg/kg)\n1,30,9,2\n")).attrs["notes"]
    assert "expects hours" in time
    assert "expects a whole dose" in dose


def test_logs_are_not_taken_for_concentrations(write):
    with pytest.raises(ValueError, match="no concentration column"):
        read_trial(write("id,time,conc (log)\n1,1,2\n"), dose=1)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("AMT\n1,0,.,500\n1,1,9,.\n1,12,.,500\n", "line 4: repeat doses"),
        ("AMT,ADDL\n1,0,.,500,3\n1,1,9,.,.\n", r"line 2: this is repeat doses \(ADDL"),
        ("AMT,SS\n1,0,.,500,1\n1,1,9,.,.\n", "steady state"),
        ("AMT,RATE\n1,0,.,500,-2\n1,1,9,.,.\n", "line 2: this is an infusion"),
        ("AMT,TINF\n1,0,.,500,0.5\n1,1,9,.,.\n", "an infusion"),
        ("AMT,CMT\n1,0,.,500,1\n1,1,9,.,2\n", "line 2: this is a dose into another compartment"),
        ("AMT,DVID\n1,0,.,500,0\n1,1,9,.,1\n1,1,70,.,2\n", "line 4: this is a second kind"),
        ("AMT,EVID\n1,0,.,500,1\n1,1,.,.,3\n", "a reset"),
        ("AMT,EVID\n1,0,.,500,1\n1,1,9,.,0\n1,2,9,500,0\n", "line 4: AMT gives a dose"),
        ("AMT\n1,0,.,500\n1,1,9,.\n2,1,9,.\n", "line 4: this subject has no dose"),
        ("dose\n1,1,9,500\n1,2,8,250\n", "repeat doses"),
        ("dose\n1,0,.,500\n1,1,9,.\n1,12,.,500\n", "line 4: repeat doses"),
        ("dose,period\n1,1,9,500,1\n1,1,8,500,2\n", "line 3: this is repeat doses"),
        ("dose,TAD\n1,1,9,500,1\n1,25,8,500,1\n", "line 3: this is repeat doses"),
        ("dose\n1,1,9,500\n1,2,8,\n", "line 2: .*dose on every row"),
        ("dose\n1,1,BLQ,500\n1,2,8,\n", "line 2: .*dose on every row"),
        ("AMT,DAY\n1,8,.,500,1\n1,10,9,.,1\n1,9,2,.,2\n", "line 4: the time starts again"),
        ("dose,route\n1,1,9,500,oral\n", "route other than"),
        ("dose\n1,1,-0.5,500\n", "line 2: the concentration is negative"),
        ("dose\n1,1,9,-500\n", "line 2: the dose is negative"),
        ("dose\n1,8:30,9,500\n", "line 2, column 'TIME'"),
        ("dose\n1,1,9,500\n,2,8,500\n", "line 3: the subject is missing"),
        ("dose\n1,1,BLQ,500\n", "no usable concentration"),
        ("dose\n", "no usable concentration"),
        ("WT\n1,1,9,70\n", "dose=500"),
    ],
)
def test_refusals(write, content, message):
    with pytest.raises(ValueError, match=message):
        read_trial(write("ID,TIME,DV," + content))


def test_a_dose_given_twice_is_refused():
    with pytest.raises(ValueError, match="only one"):
        read_trial(sample("trial.csv"), dose=250)


def test_the_sample_accounts_for_all_96_samples():
    trial = read_trial(sample("trial.csv"), quiet=True)
    below, missing = trial.attrs["notes"]
    assert ": 3 (" in below
    assert ": 2 (" in missing
    assert len(trial) == 12 * 8 - 3 - 2


def test_the_sample_can_be_fitted():
    estimates = fit_trial(read_trial(sample("trial.csv")), rng=1).intervals()["estimate"]
    assert estimates[["CL", "V"]].tolist() == pytest.approx([5, 40], rel=0.25)
