"""From the log posterior to quantiles, regions and draws: exact, or by a normal approximation."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtri, ndtr, ndtri, stdtrit

from pkuq.checks import Array
from pkuq.trial.likelihood import Grid
from pkuq.trial.target import Ellipsoid, Target, climb, start, triangle

Generators = Sequence[np.random.Generator]
Positions = NDArray[np.intp]
Rounds = Sequence[tuple[int, int]]

# Points, and the effective sample size that ends the fit. A lattice with even weights is far more
# exact than random draws, so it needs fewer. The last round's figure is the least that will do.
ROUNDS = ((512, 370), (2048, 1100), (4096, 1800), (16_384, 2500), (65_536, 1000))
NODES = (6, 8, 11, 16, 24, 40, 72, 128, 256)
QUADRATURE_ERROR = 0.01
DEGREES_OF_FREEDOM = 8
# A rank-1 lattice, from a component-by-component search over 2^6 to 2^16 points.
LATTICE = np.array([1, 25831, 18043, 60883, 2197, 4215])


@dataclass
class Approximation:
    """The posteriors of some trials of a batch, each as a normal distribution of the free logs."""

    positions: Positions
    shape: Ellipsoid
    status: list[str]
    diagnostics: dict[str, NDArray[Any]]

    def quantiles(self, probabilities: Array) -> Array:
        sd = np.linalg.norm(self.shape.factor, axis=-1)
        return self.shape.centre[..., None] + sd[..., None] * ndtri(probabilities)

    def region(self, chosen: list[int], level: float) -> tuple[Array, Array]:
        """Centre and matrix of an ellipsoid that holds ``level`` of the posterior."""
        factor = self.shape.factor[:, chosen]
        return self.shape.centre[:, chosen], factor @ factor.mT * chdtri(len(chosen), 1 - level)

    def draw(self, n: int, rng: np.random.Generator) -> Array:
        return self.shape.place(rng.standard_normal((self.shape.centre.shape[1], n)))


@dataclass
class WeightedPoints(Approximation):
    """The posteriors themselves, as points whose weights sum to 1. ``shape`` proposed them."""

    points: Array
    weights: Array

    def quantiles(self, probabilities: Array) -> Array:
        return _weighted_quantiles(self.points, self.weights, probabilities)

    def region(self, chosen: list[int], level: float) -> tuple[Array, Array]:
        points = self.points[:, chosen]
        mean, covariance = _moments(points, self.weights)
        covariance += 1e-12 * np.eye(len(chosen))  # a failed fit may rest on one point
        offset = points - mean[..., None]
        distance = np.sqrt((offset * (np.linalg.inv(covariance) @ offset)).sum(1, keepdims=True))
        return mean, covariance * _weighted_quantiles(
            distance, self.weights, np.array([level])
        ) ** 2

    def draw(self, n: int, rng: np.random.Generator) -> Array:
        return self.points[..., rng.choice(self.points.shape[-1], n, p=self.weights[0])]


def _weighted_quantiles(values: Array, weights: Array, probabilities: Array) -> Array:
    """Read off a fine histogram, which is quicker than sorting: trial by row by probability."""
    trials, rows, size = values.shape
    bins = size // 2
    low = values.min(-1, keepdims=True)
    width = (values.max(-1, keepdims=True) - low) / (bins - 1) + 1e-300
    # Averaging nearby quantiles, evenly in normal score, cuts noise and leaves a normal's exact.
    window = 0.45 * np.sqrt(ROUNDS[0][0] / size) * np.linspace(-1, 1, 9)
    row = np.arange(rows)[:, None]
    wanted = ndtr(ndtri(probabilities)[:, None] + window) + row[..., None]
    # A trial's rows lie end to end, so that its running total passes 1, 2, ... between them.
    index = ((values - low) / width).astype(np.intp).clip(0, bins - 1) + row * bins
    upper_edges = np.arange(1.0, rows * bins + 1)
    found = np.empty((trials, *wanted.shape))
    for trial, weight in enumerate(np.tile(weights, rows)):
        below = np.bincount(index[trial].ravel(), weight, rows * bins).cumsum()
        found[trial] = np.interp(wanted, below, upper_edges)
    return np.asarray(low + width * (found.mean(-1) - row * bins))


def normal_at_mode(target: Target) -> Approximation:
    """The normal distribution with the posterior's mode and its curvature there."""
    near, _ = climb(target, start(target), radius=1.0, tolerance=1.0, nodes=8)
    mode, step = climb(target, near, radius=0.15, tolerance=0.02, nodes=24)
    status = ["ok" if length <= 0.02 else "the search found no mode" for length in step]
    return Approximation(np.arange(len(step)), mode, status, {})


def importance_sample(target: Target, rngs: Generators, effort: int) -> Iterator[WeightedPoints]:
    """Weighted points for every trial, in groups: easy trials finish sooner than hard ones."""
    target = target.straightened()
    proposal, _ = climb(target, start(target), radius=1.15, tolerance=0.5, nodes=NODES[0])
    least = ROUNDS[0][0] << (effort - 1).bit_length()
    rounds = [(max(size, least), enough) for size, enough in ROUNDS]
    return _sample(target, proposal, np.arange(len(rngs)), rngs, rounds)


def resample(target: Target, first: WeightedPoints, rng: np.random.Generator) -> WeightedPoints:
    """One trial's posterior again, with many points."""
    rounds = [(32_768, 8000), ROUNDS[-1]]
    return next(_sample(target.straightened(), first.shape, first.positions, [rng], rounds))


def _sample(
    target: Target, proposal: Ellipsoid, positions: Positions, rngs: Generators, rounds: Rounds
) -> Iterator[WeightedPoints]:
    """Sample, and try again with a better proposal and more points where that was not enough."""
    (size, enough), *later = rounds
    grid = target.grid(proposal.centre)
    orders, errors = _choose_nodes(target, proposal, grid, min(size // 16, 256))
    for nodes in np.unique(orders).tolist():
        alike = np.flatnonzero(orders == nodes)
        for group in np.array_split(alike, -(-len(alike) * size // ROUNDS[-1][0])):
            part, shape, where = target.take(group), proposal.take(group), positions[group]
            shifts = np.array([rngs[i].integers(size, size=len(target.free)) for i in where])
            y, log_proposal = _propose(part, shape, size, shifts)
            x = part.logs(y)
            weights = _normalised(part.log_density(x, grid.take(group), nodes) - log_proposal)
            ess = 1 / (weights**2).sum(1)
            status = np.where(ess >= enough, "ok", "not converged: too few effective points")
            inexact = ~(errors[group] <= QUADRATURE_ERROR)
            status = np.where(inexact, "not converged: inexact integrals over subjects", status)
            done = (status == "ok") | (not later)
            if done.any():
                diagnostics = {
                    "points": np.full(done.sum(), size),
                    "ess": ess[done].round(),
                    "nodes": orders[group][done],
                    "quadrature_error": errors[group][done],
                }
                summary = where[done], shape.take(done), status[done].tolist(), diagnostics
                yield WeightedPoints(*summary, x[done], weights[done])
            if (again := ~done).any():
                better = _adapted(shape.take(again), y[again], weights[again], ess[again])
                yield from _sample(part.take(again), better, where[again], rngs, later)


def _choose_nodes(
    target: Target, proposal: Ellipsoid, grid: Grid, size: int
) -> tuple[Positions, Array]:
    """The fewest nodes that agree with a finer rule, on trial points that reach the tails."""
    wide = Ellipsoid(proposal.centre, 1.05 * proposal.factor)
    y, log_proposal = _propose(target, wide, size, np.arange(len(target.free))[None] * 7)
    x = target.logs(y)
    orders, errors = np.zeros(len(x), np.intp), np.zeros(len(x))
    active = np.arange(len(x))
    for nodes in NODES:
        part, where = target.take(active), grid.take(active)
        coarse, fine = (part.log_density(x[active], where, n) for n in (nodes, 2 * nodes + 3))
        # The square root of the posterior weights gives the tails a larger say.
        weights = _normalised((fine - log_proposal[active]) / 2)
        error = np.nan_to_num(coarse - fine).clip(-10, 10)
        orders[active] = nodes
        errors[active] = np.sqrt(_moments(error[:, None], weights)[1][:, 0, 0])
        active = active[~(errors[active] <= QUADRATURE_ERROR)]
        if not len(active):
            break
    return orders, errors


@cache
def _student(size: int) -> tuple[Array, Array]:
    z = stdtrit(DEGREES_OF_FREEDOM, (np.arange(size) + 0.5) / size)
    return z, -(DEGREES_OF_FREEDOM + 1) / 2 * np.log1p(z * z / DEGREES_OF_FREEDOM)


def _propose(target: Target, shape: Ellipsoid, size: int, shifts: Positions) -> tuple[Array, Array]:
    """Heavy-tailed points from a shifted lattice, and their log density."""
    index = (LATTICE[: shifts.shape[1], None] * np.arange(size) + shifts[..., None]) & (size - 1)
    z, log_density = (table.take(index) for table in _student(size))
    y, log_proposal = (
        shape.place(1.07 * z),
        np.tile(log_density.sum(1), (len(shape.centre) // len(z), 1)),
    )
    # The more that subjects vary, the less certain their typical value is.
    for pair in ("CL", "omega_CL"), ("V", "omega_V"):
        if target.fixed.keys().isdisjoint(pair):
            typical, omega = target.positions(pair)
            stretch = 0.6 * (y[:, omega] - shape.centre[:, omega, None])
            y[:, typical] += (y[:, typical] - shape.centre[:, typical, None]) * np.expm1(stretch)
            log_proposal -= stretch
    return y, log_proposal


def _normalised(log_weights: Array) -> Array:
    """Weights that sum to 1. If no point has any density, the first gets it all: a clear failure."""
    weights = np.nan_to_num(np.exp(log_weights - log_weights.max(1, keepdims=True)))
    weights[:, 0] += ~weights.any(1)
    return np.asarray(weights / weights.sum(1, keepdims=True))


def _moments(points: Array, weights: Array) -> tuple[Array, Array]:
    mean = points @ weights[..., None]
    offset = points - mean
    return mean[..., 0], offset * weights[:, None] @ offset.mT


def _adapted(proposal: Ellipsoid, points: Array, weights: Array, ess: Array) -> Ellipsoid:
    """The weighted mean and covariance. The old proposal props up an estimate from few points."""
    mean, covariance = _moments(points, weights)
    share = 1 / (1 + (ess[:, None, None] / 20) ** 2)
    return Ellipsoid(mean, triangle(covariance + share * proposal.factor @ proposal.factor.mT))
