"""Each lesson's prediction. Its result is computed only after the learner has committed."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.special import bdtr, ndtr

from pkuq import checks
from pkuq.calibration.formulas import normal_coverage
from pkuq.figures import Picture, lines
from pkuq.figures.propagation import EXPOSURE_LABEL
from pkuq.propagation import Estimates, emax, propagate
from pkuq.trial import Design, Parameters, run_study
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
        limits = propagate(emax, _fit(rho), at=10, rng=1).summary()
        width[rho] = (limits["upper"] - limits["lower"])["joint"]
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


def _coverage_by_subjects(truth: Parameters, name: str) -> tuple[Picture, pd.DataFrame]:
    designs = {subjects: Design(subjects) for subjects in (6, 12, 24)}
    study = run_study(truth, designs, trials=300, rng=1, progress=False)
    rows = pd.DataFrame(study.summary().xs(name, level="parameter"))
    y = f"Coverage of {name} (300 trials)"
    picture = lines(rows["coverage"].rename(None), x="Subjects", y=y, marks={"nominal": 0.9})
    picture.figure.axes[0].set(ylim=(0, 1.02), xticks=list(designs))
    return picture, rows


@_asks(
    "small-trial",
    SHARE,
    "The budget is cut, and the trial will have 6 subjects instead of 24. What will the coverage "
    "of the nominal 90% interval for CL be?",
)
def _small_trial() -> Outcome:
    picture, rows = _coverage_by_subjects(Parameters(), "CL")
    return Outcome(
        picture,
        6,
        rows["coverage"][6],
        f"That is from 300 real refits, with a Monte Carlo SE of {rows['mcse'][6]:.2f}. Here the "
        "small trial does not make the interval miss more often. It makes it wide: "
        f"{rows['mean_width'][6]:.1f} L/h, against {rows['mean_width'][24]:.1f} L/h. It even "
        "covers a little too often: six subjects say little about omega_CL, and the prior expects "
        "more variation than there is.",
    )


@_asks(
    "small-trial-small-sigma",
    SHARE,
    "In lesson 06, cutting the trial to 6 subjects did no harm to the coverage of CL. Make the "
    "same cut here, where the true sigma is 0.02. What will the coverage of sigma be?",
)
def _small_trial_small_sigma() -> Outcome:
    picture, rows = _coverage_by_subjects(Parameters(sigma=0.02), "sigma")
    return Outcome(
        picture,
        6,
        rows["coverage"][6],
        f"That is from 300 real refits, with a Monte Carlo SE of {rows['mcse'][6]:.2f}. With less "
        "data, the posterior leans harder on the prior. That was harmless for CL, whose truth is "
        "in the middle of its prior. Here the prior points the wrong way.",
    )


@_asks(
    "ambitious-target",
    SHARE,
    "Go back to part 1's fit, with S = 40 points (SE 6), and take CL as exactly 5 L/h. The team "
    "wants a typical response of 35 points, for which the plug-in dose is 4,200 mg. To be sure, "
    "they give ten times that. What is the probability that they reach the target?",
)
def _ambitious_target() -> Outcome:
    doses = 4_200 * 10 ** (np.arange(-10, 31) / 20)
    result = propagate(lambda p, dose: emax(p, dose / (5 * 12)), _fit(), at=doses, rng=1)
    chance = result.probability(above=35)["probability"]["joint"].rename(None)
    return Outcome(
        lines(chance, x="Dose (mg)", y="P(typical response > 35)", marks={"0.9": 0.9}, log_x=True),
        42_000,
        chance[42_000],
        "No dose can beat the ceiling S, and we are only 80% sure that S itself is above 35. So no "
        "dose at all makes the team 90% sure. Only better data, or a lower target, can.",
    )


@_asks(
    "negative-variance",
    (0.0, 0.5, 0.01),
    "A small trial estimates an OMEGA with a standard error that is 80% of the estimate. You draw "
    "it from a normal distribution. What share of the draws will be negative variances?",
)
def _negative_variance() -> Outcome:
    percent = np.arange(10, 101, 2)
    share = pd.Series(ndtr(-100 / percent), percent)
    return Outcome(
        lines(share, x="Relative standard error (%)", y="Share of draws below zero"),
        80,
        share[80],
        "Zero is only 1.25 SEs below the estimate. Up to a relative SE of about 40%, negative "
        "draws are rare. Beyond that, a normal distribution is a poor description of a variance.",
    )
