"""Check a study's intervals against long MCMC runs on fresh trials: `python accuracy.py`.

The sampler shares no code or algebra with pkuq's fit. It keeps every subject's CL and V as
unknowns, runs a Kalman filter along each path, and moves by plain Metropolis steps.
"""

import argparse

import numpy as np
import pandas as pd

from pkuq.trial import Design, Parameters, Prior, run_study, simulate_trial

CHAINS, WARMUP, SWEEPS = 200, 500, 2000


def ragged(rng):
    """Fifteen subjects, each with their own dose and one to eight jittered times."""
    subjects = []
    for subject in range(15):
        times = rng.choice(Design().times, rng.integers(1, 9), replace=False)
        design = Design(1, rng.choice([250, 500, 1000]), times * rng.lognormal(0, 0.1, len(times)))
        subjects.append(simulate_trial(Parameters(), design, rng).assign(subject=subject))
    return pd.concat(subjects, ignore_index=True)


VARIABLE = Parameters(sigma=0.25, omega_CL=0.6, omega_V=0.5, tau=0.25)
KINDS = {
    "default": lambda rng: simulate_trial(rng=rng),
    "low_diffusion": lambda rng: simulate_trial(Parameters(sigma=0.02), rng=rng),
    "high_variability": lambda rng: simulate_trial(VARIABLE, rng=rng),
    "large": lambda rng: simulate_trial(design=Design(subjects=100), rng=rng),
    "small": lambda rng: simulate_trial(design=Design(subjects=6), rng=rng),
    "sparse": lambda rng: simulate_trial(design=Design(12, times=[1, 8, 24]), rng=rng),
    "ragged": ragged,
    "discards": lambda rng: simulate_trial(design=Design(dose=100, loq=1), rng=rng),
    "truth_from_prior": lambda rng: simulate_trial(Prior()(rng), rng=rng),
}


def kalman_filter(data):
    """The log likelihood of each subject (rows) in each chain (columns)."""
    data = data.sort_values(["subject", "time"])
    data = data.assign(
        x=np.log(data["concentration"] / data["dose"]),
        gap=data["time"] - data.groupby("subject")["time"].shift(fill_value=0),
        sample=data.groupby("subject").cumcount(),
    )
    x, gap = (
        data.pivot(index="sample", columns="subject", values=name).to_numpy()[..., None]
        for name in ("x", "gap")
    )
    steps = list(zip(np.nan_to_num(x), np.nan_to_num(gap), 1.0 * ~np.isnan(x), strict=True))

    def log_likelihood(theta, effects):
        sigma2, tau2 = np.exp(2 * theta[[2, 5]])
        drift = np.exp(effects[0] - effects[1]) + sigma2 / 2
        mean, variance, total = -effects[1], 0.0, 0.0
        for value, step, seen in steps:
            mean, variance = mean - drift * step, variance + sigma2 * step
            error, spread = value - mean, variance + tau2
            total = total - seen * (error**2 / spread + np.log(spread)) / 2
            gain = seen * variance / spread
            mean, variance = mean + gain * error, variance * (1 - gain)
        return total

    return log_likelihood


def metropolis(data, rng):
    """Draws of the six log parameters under the default prior: parameter by draw."""
    log_likelihood, prior = kalman_filter(data), Prior()
    mean, sd = prior.log_mean[:, None], prior.log_sd[:, None]

    def by_subject(theta, effects):
        z = (effects - theta[:2, None]) / np.exp(theta[3:5, None])
        return -(z**2 / 2 + theta[3:5, None]).sum(0)

    def log_prior(theta):
        return -(((theta - mean) / sd) ** 2).sum(0) / 2

    theta = mean + 0.1 * rng.standard_normal((6, CHAINS))
    effects = theta[:2, None] + 0.2 * rng.standard_normal((2, data["subject"].nunique(), CHAINS))
    fit = log_likelihood(theta, effects)
    # Directions in theta, and whether the subjects move along with their population.
    axes = np.eye(6)
    moves = [(axes[i], False) for i in range(6)] + [(axes[2] - axes[5] / 2, False)]
    moves += [(axes[i], True) for i in (0, 1, 3, 4)]
    sizes, subject_sizes = np.full(len(moves), 0.2), np.full((2, len(fit), 1), 0.2)
    draws = []
    for sweep in range(WARMUP + SWEEPS):
        tune = 0.5 * (sweep < WARMUP)
        for which, direction in enumerate(np.array([[1, 0], [0.5, 1]])[..., None, None]):
            new = effects + direction * subject_sizes[which] * rng.standard_normal(fit.shape)
            new_fit = log_likelihood(theta, new)
            ratio = new_fit + by_subject(theta, new) - fit - by_subject(theta, effects)
            accept = ratio > -rng.exponential(size=fit.shape)
            effects, fit = np.where(accept, new, effects), np.where(accept, new_fit, fit)
            subject_sizes[which] *= np.exp(tune * (accept.mean(1, keepdims=True) - 0.44))
        for which, (direction, along) in enumerate(moves):
            new, moved = (
                theta + direction[:, None] * sizes[which] * rng.normal(size=CHAINS),
                effects,
            )
            if along:
                stretch = np.exp(new[3:5] - theta[3:5])[:, None]
                moved = new[:2, None] + (effects - theta[:2, None]) * stretch
            new_fit = log_likelihood(new, moved) if along or direction[[2, 5]].any() else fit
            change = 0 if along else by_subject(new, effects) - by_subject(theta, effects)
            ratio = (new_fit - fit + change).sum(0) + log_prior(new) - log_prior(theta)
            accept = ratio > -rng.exponential(size=CHAINS)
            theta, effects = np.where(accept, new, theta), np.where(accept, moved, effects)
            fit = np.where(accept, new_fit, fit)
            sizes[which] *= np.exp(tune * (accept.mean() - 0.44))
        draws.append(theta)
    return np.hstack(draws[WARMUP:])


def endpoint_errors(data, ends, sd, repeats=50):
    """Errors in posterior SDs, over repeated fits of one data set inside a study."""
    table = run_study(trials=repeats, simulate=lambda *_: data, rng=0, progress=False).intervals
    logs = np.log(table[["lower", "upper"]].to_numpy()).reshape(repeats, 6, 2)
    return (logs - ends) / sd[:, None]


def reference(kind, number):
    rng = np.random.default_rng([list(KINDS).index(kind), number])
    data = KINDS[kind](rng)
    with np.errstate(all="ignore"):
        draws = metropolis(data, rng)
    return data, np.quantile(draws, [0.05, 0.95], axis=1).T, draws.std(1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", type=int, default=4, help="data sets of each kind")
    sets = parser.parse_args().sets
    print(f"{'':18}{'RMS error':>10}{'worst set':>10}{'worst bias':>11}")
    for kind in KINDS:
        errors = np.array([endpoint_errors(*reference(kind, number)) for number in range(sets)])
        squares, bias = (errors**2).mean((1, 2, 3)), abs(errors.mean(1)).max()
        print(f"{kind:18}{squares.mean() ** 0.5:10.3f}{squares.max() ** 0.5:10.3f}{bias:11.3f}")
