"""From the log posterior to quantiles, regions and draws: exact, or by a normal approximation."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pkuq.checks import Array
from pkuq.trial.likelihood import Grid
from pkuq.trial.target import Ellipsoid, Target, climb, start

Generators = Sequence[np.random.Generator]
Positions = NDArray[np.intp]

POINTS = 1024
MOST_POINTS = 65_536
LEAST_ESS = 600
NODES = (8, 10, 13, 17, 24, 34, 48, 72, 128, 256)
QUADRATURE_ERROR = 0.02
DF = 6
WIDEST_LEVEL = 0.95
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
        from scipy.special import ndtri

        sd = np.linalg.norm(self.shape.factor, axis=-1)
        return self.shape.centre[..., None] + sd[..., None] * ndtri(probabilities)

    def region(self, chosen: list[int], level: float) -> tuple[Array, Array]:
        """Centre and matrix of an ellipsoid that holds ``level`` of the posterior."""
        centre, factor = self.shape.centre[:, chosen], self.shape.factor[:, chosen]
        covariance = factor @ factor.mT
        return centre, covariance * self._radius2(chosen, covariance, level)[:, None, None]

    def _radius2(self, chosen: list[int], covariance: Array, level: float) -> Array:
        from scipy.special import chdtri

        return np.full(len(covariance), chdtri(len(chosen), 1 - level))

    def draw(self, n: int, rng: np.random.Generator) -> Array:
        return self.shape.place(rng.standard_normal((self.shape.centre.shape[1], n)))


@dataclass
class WeightedPoints(Approximation):
    """The posteriors themselves, as points with weights that sum to 1."""

    points: Array
    weights: Array

    def quantiles(self, probabilities: Array) -> Array:
        return _weighted_quantiles(self.points, self.weights, probabilities)

    def _radius2(self, chosen: list[int], covariance: Array, level: float) -> Array:
        offset = self.points[:, chosen] - self.shape.centre[:, chosen, None]
        distance2 = (offset * (np.linalg.inv(covariance) @ offset)).sum(1, keepdims=True)
        return _weighted_quantiles(distance2, self.weights, np.array([level]))[:, 0, 0]

    def draw(self, n: int, rng: np.random.Generator) -> Array:
        return self.points[..., rng.choice(self.points.shape[-1], n, p=self.weights[0])]


def _weighted_quantiles(values: Array, weights: Array, probabilities: Array) -> Array:
    quantiles = np.empty((*values.shape[:2], len(probabilities)))
    for trial, rows in enumerate(values):
        order = rows.argsort()
        weight = weights[trial][order]
        below = weight.cumsum(1) - weight / 2
        for row, value in enumerate(rows):
            quantiles[trial, row] = np.interp(probabilities, below[row], value[order[row]])
    return quantiles


def normal_at_mode(target: Target) -> Approximation:
    """The normal distribution with the posterior's mode and its curvature there."""
    near, _ = climb(target, start(target), radius=1.0, tolerance=1.0, nodes=NODES[1])
    mode, step = climb(target, near, radius=0.15, tolerance=0.02, nodes=NODES[4])
    status = ["ok" if length <= 0.02 else "the search found no mode" for length in step]
    return Approximation(np.arange(len(step)), mode, status, {})


def importance_sample(target: Target, rngs: Generators, effort: int) -> Iterator[WeightedPoints]:
    """Weighted points for every trial, in groups: easy trials finish sooner than hard ones."""
    proposal, _ = climb(target, start(target), radius=1.7, tolerance=1.0, nodes=NODES[0])
    points = POINTS << (effort - 1).bit_length()
    sizes = [points, *(max(size, points) for size in (2048, 4096, 16_384, MOST_POINTS))]
    return refine(target, proposal, np.arange(len(rngs)), rngs, sizes)


def resample(target: Target, first: WeightedPoints, rng: np.random.Generator) -> WeightedPoints:
    """One trial's posterior again, with many points."""
    return next(refine(target, first.shape, first.positions, [rng], [MOST_POINTS // 2]))


def refine(
    target: Target, proposal: Ellipsoid, positions: Positions, rngs: Generators, sizes: list[int]
) -> Iterator[WeightedPoints]:
    """Sample, and try again with a better proposal and more points where that was not enough."""
    size, *later = sizes
    grid = target.grid(proposal.centre)
    orders, errors = _choose_nodes(target, proposal, grid)
    for nodes in np.unique(orders).tolist():
        alike = np.flatnonzero(orders == nodes)
        for group in np.array_split(alike, -(-len(alike) * size // MOST_POINTS)):
            part, where = target.take(group), positions[group]
            z, log_proposal = _lattice(size, len(target.free), [rngs[i] for i in where])
            x = proposal.take(group).place(z)
            density = part.log_density(x, Grid(grid.centre[group], grid.width[group]), nodes)
            weights = _normalised(density - log_proposal)
            ess = 1 / (weights**2).sum(1)
            shape = _moments(x, weights, ess, proposal.take(group))
            status = np.array(list(map(_verdict, ess, errors[group])))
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
            if not done.all():
                yield from refine(part.take(~done), shape.take(~done), where[~done], rngs, later)


def _verdict(ess: float, quadrature_error: float) -> str:
    if not quadrature_error <= QUADRATURE_ERROR:
        return "not converged: the integral over subjects is inexact"
    if not ess >= LEAST_ESS:
        return "not converged: too few effective points"
    return "ok"


def _choose_nodes(target: Target, proposal: Ellipsoid, grid: Grid) -> tuple[Positions, Array]:
    """The fewest nodes that agree with a finer rule across the bulk of the posterior."""
    axes = np.eye(len(target.free))
    x = proposal.place(2 * np.hstack([axes, -axes]))
    orders, errors = np.zeros(len(x), np.intp), np.zeros(len(x))
    active = np.arange(len(x))
    for nodes in NODES:
        part, where = target.take(active), Grid(grid.centre[active], grid.width[active])
        coarse, fine = (part.log_density(x[active], where, n) for n in (nodes, 2 * nodes + 5))
        orders[active], errors[active] = nodes, (fine - coarse).std(1)
        active = active[~(errors[active] <= QUADRATURE_ERROR)]
        if not len(active):
            break
    return orders, errors


@cache
def _student(size: int) -> tuple[Array, Array]:
    from scipy.special import stdtrit

    z = stdtrit(DF, (np.arange(size) + 0.5) / size)
    return z, -(DF + 1) / 2 * np.log1p(z * z / DF)


def _lattice(size: int, dimensions: int, rngs: Generators) -> tuple[Array, Array]:
    """Evenly spread heavy-tailed points, shifted at random for each trial, and their density."""
    shifts = np.array([rng.integers(size, size=(dimensions, 1)) for rng in rngs])
    index = (LATTICE[:dimensions, None] * np.arange(size) + shifts) & (size - 1)
    z, log_density = _student(size)
    return z[index], log_density[index].sum(1)


def _normalised(log_weights: Array) -> Array:
    weights = np.exp(
        np.maximum(log_weights, -1e300) - log_weights.max(1, keepdims=True).clip(-1e300)
    )
    return weights / weights.sum(1, keepdims=True)


def _moments(x: Array, weights: Array, ess: Array, proposal: Ellipsoid) -> Ellipsoid:
    """The weighted mean and covariance. The proposal props up an estimate from few points."""
    mean = x @ weights[..., None]
    offset = x - mean
    covariance = offset * weights[:, None] @ offset.mT
    share = (1 / (1 + (ess / 20) ** 2))[:, None, None]
    covariance += share * proposal.factor @ proposal.factor.mT
    return Ellipsoid(mean[..., 0], np.linalg.cholesky(covariance))
