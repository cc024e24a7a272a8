"""The moving figures of lessons 01 to 03. Each redraws the same random numbers, rescaled."""

from typing import Any

import numpy as np
from matplotlib.patches import Polygon

from pkuq.checks import Array
from pkuq.figures import style
from pkuq.figures.basic import density, outline
from pkuq.figures.propagation import EXPOSURE_LABEL, K_LABEL, RESPONSE_LABEL, CurveBundle
from pkuq.figures.style import Scene, moving
from pkuq.propagation import Estimates, emax, propagate
from pkuq.propagation.montecarlo import describe, quantile
from pkuq.propagation.prediction import SIMULATED

ESTIMATES = {"S": 40, "K": 10}


def correlated_draws() -> Scene:
    """Joint and independent draws: their clouds, their bands and one prediction."""
    figure, (*clouds, curve, spread) = style.panels(2, 2, height=4.7)
    dots, contours, histogram, bars = {}, [], {}, {}
    for ax, method in zip(clouds, SIMULATED, strict=True):
        look = style.LOOKS[method]
        ax.set(xlim=(0, 20), ylim=(10, 70), xticks=range(0, 21, 5))
        style.label(ax, f"{method.capitalize()} draws", K_LABEL, "S (points)")
        contours.append((moving(ax, color="#BDBDBD", lw=0.7), moving(ax, zorder=3, **style.TRUTH)))
        dots[method] = moving(ax, ls="", marker="s", ms=1.5, mew=0, color=look["color"], alpha=0.6)
        histogram[method] = moving(spread, **look)
        bars[method] = moving(spread, marker="|", linewidth=2, **look)
    exposures = np.linspace(0, 1, 14) ** 2 * 60
    band = Polygon(np.zeros((3, 2)), color=style.BLUE, alpha=0.35, linewidth=0, animated=True)
    curve.add_patch(band)
    band_edges = moving(curve, **style.LOOKS["independent"])
    chosen = moving(curve, color=style.GREY, linewidth=1)
    curve.set(xlim=(0, 60), ylim=(0, 55))
    style.label(curve, "90% bands: joint shaded, independent dashed", EXPOSURE_LABEL, "R (points)")
    spread.set(xlim=(0, 55), ylim=(-0.26, 1.05))
    style.hide_density_axis(spread)
    style.label(spread, "At the chosen exposure; bars are 90% intervals", RESPONSE_LABEL)
    edges = np.linspace(0, 55, 74)

    def update(correlation: float, se_s: float, se_k: float, exposure: float, draws: int) -> str:
        fit = Estimates(ESTIMATES, se={"S": se_s, "K": se_k}, correlation=correlation)
        z, said, heights = fit.normals(draws, rng=1), [], {}
        for row, method in enumerate(SIMULATED):
            p = fit.from_normals(z, joint=method == "joint")
            dots[method].set_data(p["K"], p["S"])
            ordered = np.sort([emax(p, c) for c in exposures[1:]], axis=1)
            low, high = ([0] + [quantile(r, q) for r in ordered] for q in (0.05, 0.95))
            around = np.r_[exposures, exposures[::-1]], np.r_[low, high[::-1]]
            if method == "joint":
                band.set_xy(np.column_stack(around))
            else:
                band_edges.set_data(*(np.insert(v, len(low), np.nan) for v in around))
            response = emax(p, exposure)
            heights[method] = density(response, edges)
            facts = describe(response, 0.05)
            bars[method].set_data([facts["lower"], facts["upper"]], [-0.08 - 0.1 * row] * 2)
            said.append(f"{method} draws give {_interval(facts)} (SD {facts['sd']:.2f})")
        for method, height in heights.items():
            histogram[method].set_data(*outline(edges, height / np.max(list(heights.values()))))
        # Equal response means S = R (C + K) / C: a straight line for each R.
        plug_in = 40 * exposure / (exposure + 10)
        k = np.array([0, 20, np.nan])
        others = np.outer(plug_in * np.linspace(0.25, 1.75, 7), 1 + k / exposure)
        for grey, black in contours:
            grey.set_data(np.tile(k, 7), others.ravel())
            black.set_data(k, plug_in * (1 + k / exposure))
        chosen.set_data([exposure] * 2, [0, 55])
        return (
            f"90% interval for the response at {exposure:g} mg/L: {'; '.join(said)}. "
            f"On the black line the response is {plug_in:.1f} points; "
            f"the grey lines are {plug_in / 4:.1f} points apart."
        )

    return Scene(figure, update)


def variance_terms() -> Scene:
    """The three first-order terms across exposure, and the approximation against simulation."""
    figure, (across, against) = style.panels(1, 2, height=3.5, width_ratios=[1.2, 1])
    looks: dict[str, dict[str, Any]] = {
        "S term": {"color": style.GREY, "linestyle": "--"},
        "K term": {"color": style.GREY, "linestyle": "-."},
        "covariance term": {"color": style.PURPLE, "linewidth": 2},
        "their sum": {"linewidth": 2.5, **style.LOOKS["delta"]},
        "simulated": {"color": style.BLUE, "marker": "o", "linestyle": "", "zorder": 3},
    }
    terms = {name: moving(across, label=name, **look) for name, look in looks.items()}
    chosen = moving(across, color=style.PALE, linewidth=5, zorder=0)
    across.axhline(0, color=style.GREY, linewidth=0.6)
    across.set_xlim(0.9, 110)
    style.log_axis(across, "x")
    style.label(across, "Variance, term by term", EXPOSURE_LABEL, "Variance (points²)")
    style.legend(figure, across)
    histogram = moving(against, **style.LOOKS["joint"])
    normal = moving(against, linewidth=2.5, **style.LOOKS["delta"])
    against.set(xlim=(-5, 5), ylim=(0, 0.62))
    style.hide_density_axis(against)
    x = "Distance from the plug-in value (first-order SDs)"
    style.label(against, "Simulated (solid) and first-order (dotted)", x)
    edges = np.linspace(-5, 5, 51)
    normal.set_data(edges, np.exp(-(edges**2) / 2) / np.sqrt(2 * np.pi))
    exposures = np.geomspace(1, 100, 25)

    def update(prediction: str, correlation: float, se_k: float, exposure: float) -> str:
        def g(p: dict[str, Array], c: float) -> Array:
            return emax(p, c) if prediction == "response" else emax(p, 4 * c) - emax(p, c)

        fit = Estimates(ESTIMATES, se={"S": 6, "K": se_k}, correlation=correlation)
        curve = propagate(g, fit, at=[*exposures, exposure], draws=2, rng=1)
        parts = curve.terms()["contribution"].to_numpy().reshape(3, -1)
        total = parts.sum(axis=0)
        for line, values in zip(terms.values(), [*parts, total], strict=False):
            line.set_data(exposures, values[:-1])
        reach = max(total.max(), parts.max(), -1.5 * parts.min())
        top = next((step for step in (9, 36) if reach < step), 72)
        across.set_ylim(-top / 1.5, top)

        simulated = g(fit.from_normals(fit.normals(10_000, rng=1)), exposure)
        facts, sd = describe(simulated, 0.05), np.sqrt(total[-1])
        centre = np.asarray(curve.plug_in)[-1]
        histogram.set_data(*outline(edges, density((simulated - centre) / sd, edges)))
        terms["simulated"].set_data([exposure], [facts["sd"] ** 2])
        chosen.set_data([exposure] * 2, [-100, 100])
        first_order = {"lower": centre - 1.645 * sd, "upper": centre + 1.645 * sd}
        s_term, k_term, covariance_term = parts[:, -1].round(2) + 0.0
        return (
            f"The {prediction} at {exposure:g} mg/L has first-order variance {s_term:.2f} + "
            f"{k_term:.2f} {'−' if covariance_term < 0 else '+'} {abs(covariance_term):.2f} = "
            f"{total[-1]:.2f} points²: SD {sd:.2f}, 90% interval {_interval(first_order)}. "
            f"10,000 joint draws give SD {facts['sd']:.2f} and {_interval(facts)}."
        )

    return Scene(figure, update)


def raw_against_log() -> Scene:
    """K normal on the raw scale or on the log scale, with the same relative SE."""
    figure, (spread, *bundles) = style.panels(1, 3, height=3.3)
    scales = ("raw", "log")
    histograms = [
        moving(spread, label="K normal on the raw scale", color=style.PURPLE, linewidth=2.5),
        moving(spread, label="K normal on the log scale", color=style.BLUE, linewidth=1.2),
    ]
    spread.axvspan(-15, 0, color=style.RED, alpha=0.13, linewidth=0, label="impossible: K < 0")
    spread.set(xlim=(-15, 40), ylim=(0, 1.05))
    style.hide_density_axis(spread)
    style.label(spread, "Draws of K", K_LABEL)
    style.legend(figure, spread)
    curves = [CurveBundle(ax, animated=True) for ax in bundles]
    for ax, scale in zip(bundles, scales, strict=True):
        style.label(ax, f"40 curves, {scale} scale", EXPOSURE_LABEL, RESPONSE_LABEL)
    chosen = [moving(ax, color=style.GREY, linewidth=1) for ax in bundles]
    curves[0].sound.set_color(style.PURPLE)
    edges = np.linspace(-15, 40, 74)

    def update(se_k: float, exposure: float) -> str:
        fits = [
            Estimates(ESTIMATES, se={"S": 6, "K": se_k}, correlation=0.75),
            Estimates(ESTIMATES, se={"S": 6, "K": se_k / 10}, correlation=0.75, log=["K"]),
        ]
        z, heights, said = fits[0].normals(10_000, rng=1), [], []
        for fit, bundle, scale in zip(fits, curves, scales, strict=True):
            p = fit.from_normals(z)
            heights.append(density(p["K"], edges))
            # Forty draws spread evenly over K's ranks, so that the tails get their fair share.
            shown = np.argsort(p["K"])[125::250]
            bundle.show(p["S"][shown], p["K"][shown])
            facts = describe(emax(p, exposure), 0.05)
            said.append(
                f"{scale.capitalize()} scale: K < 0 in {(p['K'] < 0).sum():,} of 10,000 draws; "
                f"R({exposure:g}) has SD {facts['sd']:,.2f} and 90% interval {_interval(facts)}."
            )
        for line in chosen:
            line.set_data([exposure] * 2, [-25, 70])
        for line, height in zip(histograms, heights, strict=True):
            line.set_data(*outline(edges, height / np.max(heights)))
        return " ".join(said)

    return Scene(figure, update)


def _interval(facts: dict[str, float]) -> str:
    return f"{facts['lower']:.1f} to {facts['upper']:.1f} points"
