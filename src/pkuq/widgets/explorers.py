"""The slider widgets of lessons 01 to 05."""

from pkuq.figures import coverage_scenes, propagation_scenes
from pkuq.widgets.panel import Explorer, menu, slider, steps


def correlated_draws() -> Explorer:
    """Joint beside independent draws, as the correlation, the SEs and the exposure change."""
    controls = {
        "correlation": slider("Correlation", 0.75, -1, 1, 0.05),
        "exposure": slider("Exposure C (mg/L)", 10, 1, 60, 1),
        "se_s": slider("SE of S (points)", 6, 0, 10, 0.5),
        "se_k": slider("SE of K (mg/L)", 2, 0, 3, 0.1),
        "draws": steps("Draws", 2000, [20, 50, 100, 200, 500, 1000, 2000, 5000]),
    }
    subject = "Clouds of S against K, response bands and a histogram, joint beside independent."
    return Explorer(propagation_scenes.correlated_draws(), subject, controls)


def variance_terms() -> Explorer:
    """The first-order variance term by term, against simulation."""
    controls = {
        "correlation": slider("Correlation", 0.75, -0.95, 0.95, 0.05),
        "exposure": steps(
            "Exposure C (mg/L)", 10, [1, 1.5, 2, 3, 5, 7, 10, 15, 20, 30, 50, 70, 100]
        ),
        "se_k": slider("SE of K (mg/L)", 2, 0.5, 5, 0.25),
        "prediction": menu(
            "Prediction", {"response R(C)": "response", "gain R(4C) − R(C)": "gain"}
        ),
    }
    subject = "Three variance terms across exposure, and a histogram with its normal approximation."
    return Explorer(propagation_scenes.variance_terms(), subject, controls)


def raw_against_log() -> Explorer:
    """Draws of K on the raw and on the log scale, as its SE grows."""
    controls = {
        "se_k": slider("SE of K (mg/L)", 2, 0.5, 10, 0.5),
        "exposure": slider("Exposure C (mg/L)", 10, 1, 30, 1),
    }
    subject = "Histograms of K and bundles of Emax curves, on the raw and on the log scale."
    return Explorer(propagation_scenes.raw_against_log(), subject, controls)


def coverage_simulation() -> Explorer:
    """Intervals stack up against the truth while their running coverage settles."""
    counts = [5, 10, 15, 20, 30, 40, 50, 70, 100, 150, 200, 300, 500, 1000, 2000, 5000]
    controls = {
        "trials": steps("Trials", 100, counts),
        "study": slider("Study number", 1, 1, 30, 1),
        "honesty": slider("Reported SE ÷ true SE", 1, 0.5, 2, 0.05),
        "level": steps("Nominal level", 0.9, [0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99]),
    }
    subject = "Stacked intervals against the truth, and running coverage in its Monte Carlo band."
    return Explorer(coverage_scenes.coverage_simulation(), subject, controls)


def bias_and_width() -> Explorer:
    """Coverage by formula and by simulation, as bias, SD and half-width change."""
    controls = {
        "bias": slider("Bias b", 0.1, -0.5, 0.5, 0.01),
        "sd": slider("SD of the estimate s", 0.2, 0.02, 0.4, 0.01),
        "half_width": slider("Half-width h", 0.235, 0.02, 0.8, 0.005),
    }
    subject = "The distribution of errors, stacked intervals, and coverage against half-width."
    return Explorer(coverage_scenes.bias_and_width(), subject, controls)
