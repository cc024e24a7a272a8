"""Each lesson's prediction. Its result is computed only after the learner has committed."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.special import bdtr, ndtr

from pkuq import checks
from pkuq.calibration.formulas import normal_coverage
from pkuq.figures import lines
from pkuq.figures.propagation import EXPOSURE_LABEL
from pkuq.propagation import Estimates, emax, propagate
from pkuq.widgets.guess import Guess, Outcome

Reveal = Callable[[], Outcome]
QUESTIONS: dict[str, tuple[str, tuple[float, float, float], Reveal]] = {}
SHARE = (0.0, 1.0, 0.01)


def guess(name: str) -> Guess:
    """A lesson's question, with a slider to commit to an answer before the result is shown."""
    if name not in QUESTIONS:
        raise ValueError(f"There is no question {name!r}; there are {checks.listed(QUESTIONS)}.")
    return Guess(*QUESTIONS[name])


def _asks(name: str, scale: tuple[float, float, float], text: str) -> Callable[[Reveal], Reveal]:
    def register(reveal: Reveal) -> Reveal:
        QUESTIONS[name] = text, scale, reveal
        return reveal

    return register


def _fit(correlation: float = 0.75) -> Estimates:
    return Estimates({"S": 40, "K": 10}, se={"S": 6, "K": 2}, correlation=correlation)


@_asks(
    "ten-intervals",
    SHARE,
    "A report gives ten 90% intervals, from ten independent trials. The method behind them is "
    "flawless. What is the probability that all ten contain their true values?",
)
def _ten_intervals() -> Outcome:
    counts = np.arange(1, 21)
    chance = pd.Series(0.9**counts, counts)
    return Outcome(
        lines(chance, x="Number of 90% intervals", y="Probability that all cover"),
        10,
        chance[10],
        "Each covers with probability 0.9, and the ten probabilities multiply. A flawless method "
        "misses one time in ten, so a miss does not show a fault. To judge a method, you have to "
        "count its misses over many trials.",
    )


@_asks(
    "negative-correlation",
    (0.0, 30.0, 0.5),
    "Keep both SEs, and change the correlation from 0.75 to −0.75. How many points wide will the "
    "90% interval for the response at 10 mg/L be, from joint draws?",
)
def _negative_correlation() -> Outcome:
    width = {}
    for rho in np.arange(-4, 5) / 4:
        joint = propagate(emax, _fit(rho), at=10, rng=1).summary().xs("joint")
        width[rho] = float(joint["upper"] - joint["lower"])
    picture = lines(
        pd.Series(width, name="joint draws"),
        x="Correlation of S and K",
        y="Interval width (points)",
        marks={"independent draws": width[0]},
    )
    return Outcome(
        picture,
        -0.75,
        width[-0.75],
        "A negative correlation favours the crossed pairs, a high S with a low K, and both of "
        f"those raise the response. Independent draws still give {width[0]:.1f} points, which is "
        "now too narrow.",
    )


@_asks(
    "high-exposure",
    (0.0, 4.0, 0.05),
    "At 10 mg/L, ignoring the covariance multiplies the response's first-order SD by 1.8. By what "
    "factor does it multiply the SD at 100 mg/L?",
)
def _high_exposure() -> Outcome:
    exposures = np.geomspace(1, 100, 41)
    terms = propagate(emax, _fit(), at=exposures, draws=2).terms()["contribution"]
    s_term, k_term, covariance_term = terms.to_numpy().reshape(3, -1)
    ratio = np.sqrt((s_term + k_term) / (s_term + k_term + covariance_term))
    picture = lines(
        pd.Series(ratio, exposures),
        x=EXPOSURE_LABEL,
        y="Factor on the SD",
        marks={"no difference": 1},
        log_x=True,
    )
    return Outcome(
        picture,
        100,
        ratio[-1],
        "Near the ceiling the response is almost S itself. The derivative for K shrinks towards "
        "zero, and takes the covariance term with it. A correlation matters most where the "
        "prediction depends on both parameters about equally.",
    )


@_asks(
    "few-draws",
    (0.0, 0.5, 0.01),
    "The exact probability is 0.927, so the right call is “go”. A colleague in a hurry uses only "
    "50 joint draws. What is the chance that fewer than 90% of them exceed 17 points, so that the "
    "rule says “stop”?",
)
def _few_draws() -> Outcome:
    weights, fit = np.array([10, -17]), _fit()
    exact = ndtr((weights @ fit.values - 170) / np.sqrt(weights @ fit.covariance @ weights))
    draws = np.array([50, 100, 200, 300, 500, 1000, 2000])
    wrong = pd.Series(bdtr(draws * 9 // 10 - 1, draws, exact), draws)
    return Outcome(
        lines(wrong, x="Number of draws", y="Chance of the wrong call", log_x=True),
        50,
        wrong[50],
        "The fit and the model are both right, and the seed alone decides the drug's fate. The "
        "nearer a probability is to the threshold, the more draws it takes to tell which side it "
        "is on.",
    )


@_asks(
    "hundred-trials",
    SHARE,
    "A method has a coverage of exactly 0.90, and you test it on 100 trials. What is the chance "
    "that your estimate lands between 0.88 and 0.92, inclusive?",
)
def _hundred_trials() -> Outcome:
    trials = np.array([50, 100, 200, 300, 500, 1000, 2000])
    inside = bdtr(trials * 92 // 100, trials, 0.9) - bdtr(trials * 88 // 100 - 1, trials, 0.9)
    chance = pd.Series(inside, trials)
    return Outcome(
        lines(chance, x="Trials", y="Chance of 0.88 to 0.92", log_x=True),
        100,
        chance[100],
        "A hundred trials sound like plenty, but their Monte Carlo SE is 0.03. It takes about a "
        "thousand before you can count on being within 0.02.",
    )


@_asks(
    "larger-trial",
    SHARE,
    "Take case 3, with its honest SE and its coverage of 0.921. Enrol ten times as many subjects. "
    "The SD and the half-width both shrink by √10, and the bias stays at 0.10. What is the "
    "coverage now?",
)
def _larger_trial() -> Outcome:
    sizes = 10 ** (np.arange(41) / 20)
    sd = 0.2 / np.sqrt(sizes)
    covers = pd.Series(normal_coverage(bias=0.1, sd=sd, half_width=1.96 * sd), sizes)
    picture = lines(
        covers,
        x="Subjects, as a multiple of the original",
        y="Coverage",
        marks={"nominal": 0.95},
        log_x=True,
    )
    return Outcome(
        picture,
        10,
        covers[10],
        "More data made it worse. The intervals close in on the wrong value, and stop reaching the "
        "truth. A bias that a small trial can hide, such as one from a wrong model, dominates a "
        "large one.",
    )
