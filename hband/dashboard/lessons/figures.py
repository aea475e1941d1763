"""The lessons' plots of simulated stars, each with its truth."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from hband.dashboard.lessons import simulations as lessons
from hband.inference.fitted import Problem
from hband.present.figures import theme
from hband.present.figures.relation import mean_bands
from hband.present.figures.theme import Plot, Trace
from hband.relations.fit import Fit
from hband.relations.settings import Relation

_TITLES = (theme.title_of(lessons.LINE), theme.title_of("teff"))
_EWS = lessons.EWS


def _simulated(
    data: list[Trace], layout: dict[str, Any], caption: str, name: str, words: str = "Simulated"
) -> Plot:
    """Marked in the figure itself, since a saved image has no caption."""
    corner = {"xref": "x domain", "x": 0.01, "yref": "y domain", "y": 0.06, "showarrow": False}
    mark = corner | {"text": words, "font": {"color": theme.GREY}}
    return Plot(
        data,
        layout | {"annotations": [*layout.get("annotations", []), mark]},
        caption,
        f"simulated-{name}",
    )


def with_faults(plot: Plot) -> Plot:
    """Another page's plot, when it is of a real giant that a lesson has spoiled."""
    return _simulated(
        plot.data,
        plot.layout,
        f"A real giant with simulated faults. {plot.caption}",
        f"faults-{plot.name}",
        "Simulated faults",
    )


def _against_truth(stars: pd.DataFrame, fits: list[Trace], bend: float = 0.0) -> Plot:
    moved = stars["moved"] if "moved" in stars else np.zeros(len(stars), bool)
    kinds = ((stars[~moved], "circle", "Simulated stars"), (stars[moved], "x", "Outliers"))
    data = [
        theme.points(
            x[lessons.LINE], x["teff"], x["star"], {"color": theme.GREY, "symbol": symbol}, name
        )
        for x, symbol, name in kinds
        if len(x)
    ]
    data += [*fits, theme.curve(_EWS, lessons.truth(_EWS, bend), theme.GREEN, "Truth", dash="dash")]
    caption = "Simulated stars; a good fit keeps the dashed truth within or near its 2σ band."
    return _simulated(data, theme.frame(*_TITLES), caption, "fit-against-truth")


def sampled(stars: pd.DataFrame, fits: Mapping[str, Fit], bend: float = 0.0) -> Plot:
    """Fits, by name, with their 1σ and 2σ bands."""
    data = []
    for (name, fit), colour in zip(fits.items(), theme.PALETTE, strict=False):
        label = name if fit.converged else f"{name} (not converged)"
        data += mean_bands(fit, 0, colour, label, False)
    return _against_truth(stars, data, bend)


def updated_line(update: lessons.Update) -> Plot:
    terms = np.vander(_EWS, 2, increasing=True)
    mean, sd = terms @ update.mean, np.sqrt(np.vecdot(terms @ update.covariance, terms))
    bands = [theme.band(_EWS, mean - k * sd, mean + k * sd, theme.BLUE, 0.34 / k) for k in (1, 2)]
    return _against_truth(update.stars, [theme.curve(_EWS, mean, theme.BLUE, "Posterior"), *bands])


def prior_and_posterior(update: lessons.Update) -> Plot:
    slopes = np.arange(-400.0, 101.0)

    def normal(mean: float, sd: float) -> np.ndarray:
        return np.exp(-0.5 * ((slopes - mean) / sd) ** 2)

    data = [
        theme.curve(slopes, normal(lessons.PRIOR_SLOPE, update.prior_sd), theme.ORANGE, "Prior"),
        theme.curve(slopes, normal(*update.slope), theme.BLUE, "Posterior"),
        theme.curve([lessons.SLOPE] * 2, [0, 1.05], theme.GREEN, "Truth", dash="dash"),
    ]
    layout = theme.frame("Slope (K/Å)", height=260)
    layout["yaxis"]["visible"] = False
    return _simulated(
        data,
        layout,
        "The slope before and after the simulated stars, scaled to one peak.",
        "prior-and-posterior",
    )


def pooling(problem: Problem[Relation], lines: np.ndarray) -> Plot:
    """`lines` is each group's intercept and slope."""
    stars, relation, data = problem.stars, problem.settings, []
    groups = relation.group_of(stars["feh"].to_numpy())
    for group, (name, shift) in enumerate(
        zip(relation.group_names, lessons.GROUP_SHIFTS, strict=True)
    ):
        own, colour = stars[groups == group], theme.PALETTE[group]
        data += [
            theme.points(own[lessons.LINE], own["teff"], own["star"], {"color": colour}),
            theme.curve(_EWS, lessons.truth(_EWS) + shift, colour, dash="dash", width=1.2),
            theme.curve(_EWS, lines[group, 0] + lines[group, 1] * _EWS, colour, name),
        ]
    caption = "Simulated stars; solid lines are the fits and dashed lines the truth."
    return _simulated(data, theme.frame(*_TITLES), caption, "pooling")
