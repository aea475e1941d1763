"""The lessons' plots of simulated stars, each with its truth."""

from collections.abc import Mapping

import numpy as np

from hband.dashboard.lessons import simulations as lessons
from hband.inference.fitted import Problem
from hband.present.figures import theme
from hband.present.figures.posterior import density
from hband.present.figures.relation import mean_bands
from hband.present.figures.theme import Plot
from hband.relations.fit import Fit
from hband.relations.settings import Relation

_TITLES = (theme.title_of(lessons.LINE), theme.title_of("teff"))
_EWS = np.linspace(*lessons.EW_RANGE, 40)


def against_truth(fits: Mapping[str, Fit], bend: float = 0.0) -> Plot:
    stars = next(iter(fits.values())).stars
    data = [
        theme.points(
            stars[lessons.LINE],
            stars["teff"],
            stars["star"],
            {"color": theme.GREY},
            "Simulated stars",
        ),
        theme.curve(_EWS, lessons.truth(_EWS, bend), theme.GREEN, "Truth", dash="dash"),
    ]
    for (name, fit), colour in zip(fits.items(), theme.PALETTE, strict=False):
        data += mean_bands(
            fit, 0, colour, name if fit.converged else f"{name} (not converged)", False
        )
    caption = "Simulated stars; a good fit keeps the dashed truth inside its 1σ and 2σ bands."
    return Plot(data, theme.frame(*_TITLES), caption)


def prior_and_posterior(fit: Fit) -> Plot:
    priors, slopes = fit.settings.priors, np.linspace(-400, 100, 250)
    prior = np.exp(-0.5 * ((slopes - priors.slope_mean) / priors.slope_sd) ** 2)
    data = [
        theme.curve(slopes, prior, theme.ORANGE, "Prior"),
        density(fit.draws("a"), theme.BLUE, "Posterior"),
        theme.curve([lessons.SLOPE] * 2, [0, 1.05], theme.GREEN, "Truth", dash="dash"),
    ]
    layout = theme.frame("Slope a (K/Å)")
    layout["yaxis"]["visible"] = False
    return Plot(data, layout, "The simulated stars pull the slope from the prior toward the truth.")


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
    return Plot(data, theme.frame(*_TITLES), caption)
