"""Posterior densities, pairs and traces."""

from itertools import combinations
from typing import Any

import numpy as np

from hband.inference.posterior import hdi
from hband.present.figures import theme
from hband.present.figures.names import of_fit
from hband.present.figures.theme import Plot, Trace
from hband.present.relations import symbol, unit_of
from hband.present.rounding import interval, rounded
from hband.relations.fit import Fit

_PAIR_DRAWS = 400
_TRACE_DRAWS = 500


def _title(fit: Fit, name: str) -> str:
    return f"{symbol(name)} ({unit})" if (unit := unit_of(fit.settings, name)) else symbol(name)


def density(draws: np.ndarray, colour: str, name: str = "", **more: Any) -> Trace:
    """A kernel density estimate, scaled to a maximum of 1."""
    from arviz_stats.base import array_stats

    # A heavy tail would squeeze the bulk of the draws into a corner of the plot.
    lo, hi = np.quantile(draws, [0.001, 0.995])
    grid, height, _ = array_stats.kde(draws[(draws >= lo) & (draws <= hi)], grid_len=128)
    outline = theme.curve(grid, height / height.max(), colour, name)
    return outline | {"fill": "tozeroy", "fillcolor": theme.tint(colour, 0.18)} | more


def densities(fit: Fit) -> Plot:
    scalars, data = fit.scalars(), []
    layout = theme.panels([(_title(fit, name), "") for name in scalars], 2, row_height=200)
    for panel, chains in enumerate(scalars.values()):
        draws, axes = chains.ravel(), theme.on(panel)
        lo, hi = map(float, hdi(draws))
        data.append(density(draws, theme.BLUE, **axes))
        data.append(theme.curve([lo, hi], [0.04, 0.04], theme.RED, width=6, **axes))
        layout[axes["yaxis"].replace("y", "yaxis")] |= {"visible": False, "range": [0, 1.5]}
        text = f"<b>{rounded(draws.mean(), draws.std())}</b><br>{interval(lo, hi, draws.std())}"
        place = theme.atop(panel)
        layout["annotations"].append({"text": text, "showarrow": False, "yanchor": "top", **place})
    return Plot(
        data,
        layout,
        "Each parameter's posterior, with its mean; the bar is the 95% HDI.",
        of_fit(fit, "posteriors"),
    )


def pairs(fit: Fit) -> Plot:
    scalars = {name: fit.draws(name) for name, draws in fit.posterior.items() if draws.ndim == 2}
    names, size = list(scalars), len(scalars) - 1
    titles = [
        (symbol(x) if row == size - 1 else "", _title(fit, y) if column == 0 else "")
        for row, y in enumerate(names[1:])
        for column, x in enumerate(names[:-1])
    ]
    layout, data = theme.panels(titles, size, row_height=130, row_gap=14, column_gap=0.02), []
    for panel, (below, left) in enumerate(titles):
        layout[f"xaxis{panel + 1 if panel else ''}"] |= {"showticklabels": bool(below), "nticks": 4}
        layout[f"yaxis{panel + 1 if panel else ''}"] |= {"showticklabels": bool(left)}
    step = max(fit.diagnostics.draws // _PAIR_DRAWS, 1)
    marker = {"size": 3, "opacity": 0.45, "color": theme.BLUE}
    for column, row in combinations(range(size + 1), 2):
        x, y = (scalars[names[index]][::step] for index in (column, row))
        trace = {"type": "scatter", "mode": "markers", "x": x, "y": y, "marker": marker}
        data.append(
            trace | {"showlegend": False, "hoverinfo": "skip"} | theme.on((row - 1) * size + column)
        )
    return Plot(
        data,
        layout,
        "A tilted cloud of draws means that two parameters trade off against each other.",
        of_fit(fit, "pairs"),
    )


def traces(fit: Fit) -> Plot:
    scalars = {name: draws for name, draws in fit.posterior.items() if draws.ndim == 2}
    names = [_title(fit, name) for name in scalars]
    layout = theme.panels([("Draw", "")] * len(names), 2, row_height=210, headings=names)
    data = []
    for panel, chains in enumerate(scalars.values()):
        shown = np.arange(0, chains.shape[1], max(chains.shape[1] // _TRACE_DRAWS, 1))
        for chain, (draws, colour) in enumerate(zip(chains, theme.PALETTE, strict=False), 1):
            name = "" if panel else f"Chain {chain}"
            data.append(
                theme.curve(
                    shown, draws[shown], colour, name, width=0.7, opacity=0.7, **theme.on(panel)
                )
            )
    return Plot(
        data,
        layout,
        "Chains that have converged overlap as one even band, without drift.",
        of_fit(fit, "traces"),
    )
