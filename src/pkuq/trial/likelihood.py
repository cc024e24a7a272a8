"""The likelihood of the six parameters, with every subject's path, CL and V integrated out.

docs/fitting.md derives each step, in the same symbols. Arrays run over trials, subjects and
parameter points, in that order. The large ones are float32, which is twice as fast.
"""

from collections.abc import Sequence
from functools import cache
from itertools import product
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pkuq.checks import Array
from pkuq.trial.samples import Samples

Floats: TypeAlias = NDArray[np.floating[Any]]
Index: TypeAlias = NDArray[np.intp] | NDArray[np.bool_] | slice

BLOCK = 25_000  # subject-by-point values worked on at once, to stay in the processor's cache


class Trials(NamedTuple):
    """Trials of one shape, reduced to what the likelihood needs.

    Where all subjects share their times, the first three arrays hold one subject for all.
    """

    samples: Floats  # how many each subject has
    eigenvalues: Floats  # of min(t, t')
    design: Floats  # products of the rotated 1 and t: 1 1, 1 t, t t
    data: Floats  # and of the rotated residual e about the subject's line: 1 e, t e, e e
    intercept: Floats  # that line is log(y / dose) = intercept - slope t
    slope: Floats
    spacing: Floats  # a trial's typical eigenvalue, which is about a gap between samples

    def take(self, trials: Index, subjects: slice = slice(None)) -> Self:
        parts = (part[trials, subjects] if part.shape[1] > 1 else part[trials] for part in self)
        return type(self)(*parts)


def shares_times(samples: Samples) -> bool:
    return bool(samples.taken.all() and (samples.time == samples.time[0]).all())


def reduce(trials: Sequence[Samples]) -> Trials:
    """Fit a line to each subject, then rotate so that the noise is independent for any sigma."""
    taken = np.array([trial.taken for trial in trials])
    t = np.array([trial.time for trial in trials]) * taken
    y = np.array([trial.concentration for trial in trials])
    dose = np.array([trial.dose for trial in trials])[..., None]
    x = (np.log(np.where(taken, y, dose)) - np.log(dose)) * taken

    # The line changes no result. It keeps the residuals small enough for float32.
    count = taken.sum(-1, keepdims=True)
    t_mean, x_mean = (part.sum(-1, keepdims=True) / np.maximum(count, 1) for part in (t, x))
    centred = (t - t_mean) * taken
    spread = (centred**2).sum(-1, keepdims=True) + 1e-6 * t_mean**2 + 1e-300
    slope = -(centred * x).sum(-1, keepdims=True) / spread
    intercept = x_mean + slope * t_mean
    residual = (x - intercept + slope * t) * taken

    if shares_times(trials[0]):
        taken, t, count = taken[:, :1], t[:, :1], count[:, :1]
    eigenvalues, rotation = _eigenvectors(t)
    one, t, e = (part[..., None, :] @ rotation for part in (taken * 1.0, t, residual))
    design = np.concatenate([one * one, one * t, t * t], axis=-2)
    data = np.concatenate([one * e, t * e, e * e], axis=-2)
    real = eigenvalues > 1e-9 * eigenvalues[..., -1:]
    logs = np.log(np.where(real, eigenvalues, 1)).sum((1, 2), keepdims=True)
    spacing = np.exp(logs / np.maximum(real.sum((1, 2), keepdims=True), 1))
    parts = count, eigenvalues[..., None], design, data, intercept, slope, spacing
    return Trials(*(part.astype(np.float32) for part in parts))


def _eigenvectors(time: Array) -> tuple[Array, Array]:
    """Decompose min(t, t') once for each different schedule."""
    seen: dict[bytes, int] = {}
    rows = time.reshape(-1, time.shape[-1])
    schedule = np.array([seen.setdefault(row.tobytes(), len(seen)) for row in rows])
    t = rows[np.unique(schedule, return_index=True)[1]]
    values, vectors = np.linalg.eigh(np.minimum(t[:, :, None], t[:, None, :]))
    schedule = schedule.reshape(time.shape[:-1])
    return np.maximum(values, 0)[schedule], vectors[schedule]


class Grid(NamedTuple):
    """Where each subject's log k is likely to lie, and so where to put the quadrature nodes."""

    centre: Floats
    width: Floats

    def take(self, trials: Index) -> Self:
        return type(self)(self.centre[trials], self.width[trials])


class Misfit(NamedTuple):
    """A subject's -2 log joint density, as a function of their elimination rate k.

    With u = log k - log_rate and delta = k - k_line, it is
    constant + u^2 / s2 + H (gap + beta u - T delta)^2 + curvature delta^2 + 2 tilt delta.
    """

    constant: Floats
    log_rate: Floats
    k_line: Floats
    s2: Floats
    H: Floats
    gap: Floats
    beta: Floats
    T: Floats
    curvature: Floats
    tilt: Floats

    def expand(self, log_k: Floats) -> Floats:
        """The misfit at log_k + d, as coefficients of 1, 2d, d^2, 2r, 2dr, r^2; r = exp(d) - 1."""
        u, k = log_k - self.log_rate, np.exp(log_k)
        delta = k - self.k_line
        w = self.gap + self.beta * u - self.T * delta
        pull, Hw, bend = u / self.s2, self.H * w, self.curvature * delta + self.tilt
        terms = np.empty((6, *u.shape), u.dtype)
        np.add(self.constant + pull * u, Hw * w + (bend + self.tilt) * delta, out=terms[0])
        np.add(pull, Hw * self.beta, out=terms[1])
        terms[2] = 1 / self.s2 + self.H * self.beta**2
        np.multiply(bend - Hw * self.T, k, out=terms[3])
        np.multiply(-self.beta * self.H * self.T, k, out=terms[4])
        np.multiply(self.H * self.T**2 + self.curvature, k * k, out=terms[5])
        return terms

    def peak(self) -> Grid:
        """The log k with the least misfit, and the SD about it."""
        # Start between the population's rate and the subject's own, each weighed by its precision.
        precision = self.H * self.T**2 + self.curvature
        own = self.k_line + (self.H * self.T * self.gap - self.tilt) / (precision + 1e-30)
        own = np.maximum(own, np.exp(self.log_rate - 10))
        share = 1 - 1 / (1 + precision * own**2 * self.s2)
        log_k = self.log_rate + share * (np.log(own) - self.log_rate)
        for _ in range(3):  # Gauss-Newton steps
            _, d, dd, r, dr, rr = self.expand(log_k)
            information = np.maximum(dd + 2 * dr + rr, 1 / self.s2)
            log_k = log_k - np.clip((d + r) / information, -1.5, 1)
        return Grid(log_k, 1 / np.sqrt(information))


def misfit(trials: Trials, theta: Floats) -> Misfit:
    """Integrate out the path and the subject's volume, which are both normal given k."""
    log_CL, log_V, *log_sds = theta.swapaxes(0, 1)[:, :, None]
    sigma2, omega2_CL, omega2_V, tau2 = (np.exp(2 * log_sd) for log_sd in log_sds)

    # Each rotated sample has variance tau^2 times this.
    variance = trials.eigenvalues * (sigma2 / tau2)[:, :, None]
    variance += 1
    # Logarithms are slow, so multiply four at a time first. More might overflow.
    groups = -(-variance.shape[2] // 4)
    log_determinant = sum(np.log(variance[:, :, i::groups].prod(2)) for i in range(groups))
    weight = np.divide((1 / tau2)[:, :, None], variance, out=variance)
    A, B, C = _sums(trials.design, weight)
    p, q, R = _sums(trials.data, weight)
    A = A + np.float32(1e-20)  # a subject with no samples then counts for nothing
    T, shift = B / A, p / A

    s2 = omega2_CL + omega2_V
    inflation = 1 + A * (omega2_CL * omega2_V / s2)
    log_determinant += trials.samples * np.log(tau2) + np.log(inflation * s2)
    return Misfit(
        constant=R - p * shift + log_determinant,
        log_rate=log_CL - log_V,
        k_line=trials.slope - sigma2 / 2,
        s2=s2,
        H=A / inflation,
        gap=-log_V - trials.intercept - shift,
        beta=omega2_V / s2,
        T=T,
        curvature=np.maximum(C - B * T, 0),
        tilt=q - p * T,
    )


def _sums(products: Floats, weight: Floats) -> Floats:
    """Three weighted sums over samples, each by trial, subject and point."""
    if weight.shape[1] == 1:  # shared times: all subjects in one matrix product
        return products.transpose(2, 0, 1, 3) @ weight.squeeze(1)
    return (products @ weight).transpose(2, 0, 1, 3)


@cache
def _rule(nodes: int) -> tuple[Array, Array]:
    """The trapezoid rule, stretched to the left: data rule out a fast rate more than a slow one.

    More nodes make it both finer and wider.
    """
    reach = min(1.35 * np.sqrt(nodes), 2 + 1.6 * np.log(nodes))
    z, step = np.linspace(-0.3 - reach, -0.3 + reach, nodes, retstep=True)
    right, left = np.exp(z / 4), np.exp(-z / 3)
    return (right - left) * 12 / 7, step * (right / 4 + left / 3) * 12 / 7


def log_likelihood(trials: Trials, theta: Floats, grid: Grid, nodes: int) -> Array:
    """Log likelihood, up to a constant, at log parameters theta: trial by parameter by point."""
    z, weights = _rule(nodes)
    d = grid.width * z
    r = np.expm1(np.minimum(d, 30))
    features = -np.stack([d, d * d / 2, r, d * r, r * r / 2], axis=-1, dtype=np.float32)
    weights32, theta = weights.astype(np.float32), theta.astype(np.float32)

    total = np.zeros((len(theta), theta.shape[-1]))
    for trial, subject, point in _blocks(len(theta), d.shape[1], theta.shape[-1]):
        subjects = misfit(trials.take(trial, subject), theta[trial, :, point])
        # Where few nodes will not do, the peak may be moving with the point: follow it.
        log_k = grid.centre[trial, subject] if nodes <= 26 else subjects.peak().centre
        terms = subjects.expand(log_k)
        # One matrix product gives the exponent at every node, for every point.
        integrand = features[trial, subject] @ terms[1:].transpose(1, 2, 0, 3)
        integral = weights32 @ np.exp(integrand, out=integrand)
        total[trial, point] += (np.log(integral) - terms[0] / 2).sum(1)
    total += np.log(grid.width).sum(1, dtype=float)
    return total


def _blocks(trials: int, subjects: int, points: int) -> "product[tuple[slice, slice, slice]]":
    points_each = min(points, 1024)
    subjects_each = min(subjects, BLOCK // points_each, 200)
    trials_each = BLOCK // (points_each * subjects_each)

    def cut(length: int, each: int) -> list[slice]:
        return [slice(start, start + each) for start in range(0, length, each)]

    return product(cut(trials, trials_each), cut(subjects, subjects_each), cut(points, points_each))
