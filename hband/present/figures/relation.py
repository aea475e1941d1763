"""A relation with its stars, its residuals, and others laid over it."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np

from hband.present.figures import theme
from hband.present.figures.names import file_name, of_fit
from hband.present.figures.theme import Plot, Trace
from hband.present.relations import errors_text
from hband.relations.fit import Fit
from hband.relations.groups import WEAK_GROUP, group_sizes
from hband.relations.intervals import steady_hdi
from hband.relations.predict import predict
from hband.relations.settings import ORDER_NAMES, UNITS

_POINTS = 60
_ONE_AND_TWO_SIGMA = (0.6827, 0.9545)
_CLIPPED = {"symbol": "circle-open", "size": 13, "color": theme.RED, "line": {"width": 1.5}}


def track(fit: Fit, group: int | None = None) -> np.ndarray:
    """(points, lines): the first line over its range, and any second one following it."""
    lo, hi = fit.ew_range(group)[:, 0]
    x = np.linspace(lo, hi, _POINTS)
    followers = [np.polyval(np.polyfit(fit.ews[:, 0], z, 2), x) for z in fit.ews[:, 1:].T]
    return np.column_stack([x, *followers])


def _other(fit: Fit) -> str:
    return "feh" if fit.settings.target == "teff" else "teff"


def _frame(fit: Fit, height: int = 440) -> dict[str, Any]:
    titles = theme.title_of(fit.settings.lines[0]), theme.title_of(fit.settings.target)
    return theme.frame(*titles, height=height)


def _warning(*fits: Fit) -> str:
    return "".join(f" Warning: {fit.diagnostics.warning}." for fit in fits if not fit.converged)


def _stars(fit: Fit, x: Any, y: Any, panel: int = 0, panels: int = 1) -> tuple[list[Trace], str]:
    """Coloured by the other parameter, or by group; those beyond 2 SEE are ringed."""
    rows, note = theme.thin(len(fit.stars), theme.MOST_POINTS // panels)
    stars, axes = fit.stars.iloc[rows], theme.on(panel)
    x, y = np.asarray(x)[rows], np.asarray(y)[rows]
    if fit.settings.group_edges:
        colours = np.array(theme.PALETTE)[fit.groups[rows]].tolist()
        data = [theme.points(x, y, stars["star"], {"color": colours, "opacity": 0.6}, **axes)]
    else:
        data = theme.coloured_stars(stars, x, y, _other(fit), **axes)
    if (out := ~fit.scatter.kept[rows]).any():
        name = "" if panel else "Beyond 2 SEE"
        data.append(theme.points(x[out], y[out], stars["star"][out], _CLIPPED, name, **axes))
    return data, note + _warning(fit)


def mean_bands(fit: Fit, group: int, colour: str, name: str, label_bands: bool) -> list[Trace]:
    ews = track(fit, group)
    draws, x = fit.mean_draws(ews, group), ews[:, 0]
    bands = [
        theme.band(x, *steady_hdi(draws, share), colour, 0.34 / k, f"{k}σ" if label_bands else "")
        for k, share in enumerate(_ONE_AND_TWO_SIGMA, 1)
    ]
    return [theme.curve(x, draws.mean(axis=1), colour, name), *bands]


def relation(fit: Fit, overlays: Mapping[str, np.ndarray] | None = None) -> Plot:
    """`overlays` are other relations' values along `track(fit)`."""
    settings, ews = fit.settings, track(fit)
    data, note = _stars(fit, fit.ews[:, 0], fit.stars[settings.target])
    if settings.group_edges:
        for group, (name, size) in enumerate(
            zip(settings.group_names, group_sizes(fit), strict=True)
        ):
            label = f"{name} ({size}{', weak' if size < WEAK_GROUP else ''})"
            data += mean_bands(fit, group, theme.PALETTE[group], label, False) if size else []
        caption = (
            "Each group's mean relation with its 1σ and 2σ bands, over the EWs of its own stars."
        )
    else:
        colour = theme.line_colour(settings.lines[0])
        exact = np.zeros((_POINTS, ews.shape[1], ews.shape[1]))
        _, lo, hi = predict(fit, ews, exact, np.zeros(_POINTS, dtype=int))
        data += mean_bands(fit, 0, colour, "Mean relation", True)
        data += [
            theme.curve(ews[:, 0], edge, colour, name, dash="dot", width=1.3)
            for edge, name in ((lo, "95% of stars"), (hi, ""))
        ]
        caption = "Bands show the mean relation's uncertainty; stars fall within the dotted lines"
        caption += ", but for their errors." if fit.calibrators.nodes else "."
        if len(settings.lines) == 2:
            caption += f" Along the curve, {settings.lines[1]} takes its typical value."
    caption += f" {errors_text(fit)}"
    for (name, values), colour in zip(
        (overlays or {}).items(), cycle(theme.PALETTE[3:]), strict=False
    ):
        data.append(theme.curve(ews[:, 0], values, colour, name, dash="dash"))
    return Plot(
        data,
        _frame(fit, 500) | theme.colour_axis(_other(fit)),
        caption + note,
        of_fit(fit, "overlay" if overlays else "relation"),
    )


def overlay_difference(fit: Fit, others: Mapping[str, np.ndarray]) -> Plot:
    """`others` are values along `track(fit)`: (points,), or (points, draws) for another fit."""
    ews, data = track(fit), []
    own = fit.mean_draws(ews)
    for (name, values), colour in zip(others.items(), cycle(theme.PALETTE[3:]), strict=False):
        values = values.reshape(_POINTS, -1)
        # Shuffled, because two fits with one seed share their random numbers.
        draws = (
            values[:, np.random.default_rng(0).integers(values.shape[1], size=own.shape[1])] - own
        )
        data += [theme.band(ews[:, 0], *steady_hdi(draws), colour, 0.2)]
        data += [theme.curve(ews[:, 0], draws.mean(axis=1), colour, name)]
    layout = _frame(fit, 300) | {"shapes": [theme.rule(y=0)], "showlegend": True}
    layout["yaxis"] = theme.axis(f"Other minus this fit ({UNITS[fit.settings.target]})")
    caption = (
        "Where the 95% band clears zero, the relations differ; the band treats them as independent."
    )
    return Plot(data, layout, caption + _warning(fit), of_fit(fit, "overlay-difference"))


def residual_axes(fit: Fit) -> list[str]:
    return [*fit.settings.lines, *(name for name in ("teff", "feh") if name in fit.stars)]


def residuals(fit: Fit) -> Plot:
    against = residual_axes(fit)
    y_title = f"Catalog minus relation ({UNITS[fit.settings.target]})"
    titles = [(theme.title_of(name), y_title) for name in against]
    layout = theme.panels(titles, 2 if len(against) == 4 else 3, row_height=340, share_y=True)
    data, note = [], ""
    for panel, name in enumerate(against):
        stars, note = _stars(fit, fit.stars[name], fit.residuals, panel, len(against))
        data += stars
    layout["shapes"] = [
        theme.rule(y=k * fit.scatter.see, panel=panel, dash="dot" if k else "solid")
        for panel in range(len(against))
        for k in (-2, 0, 2)
    ]
    caption = "A trend means that the relation misses something; the dotted lines are at 2 SEE."
    return Plot(
        data, layout | theme.colour_axis(_other(fit)), caption + note, of_fit(fit, "residuals")
    )


def predicted_against_catalog(fit: Fit) -> Plot:
    catalog, title = fit.stars[fit.settings.target], theme.title_of(fit.settings.target)
    data, note = _stars(fit, catalog, fit.predicted)
    ends = [catalog.min(), catalog.max()]
    data.append(theme.curve(ends, ends, theme.GREY, width=1.2))
    layout = theme.frame(f"Catalog {title}", f"Predicted {title}") | theme.colour_axis(_other(fit))
    caption = "Perfect predictions lie on the diagonal; only the clipped SEE omits ringed stars."
    return Plot(data, layout, caption + note, of_fit(fit, "predicted"))


def orders(fits: Sequence[Fit]) -> Plot:
    first = fits[0]
    rows, note = theme.thin(len(first.stars))
    stars = first.stars.iloc[rows]
    marker = {"color": theme.GREY, "opacity": 0.55}
    data = [theme.points(first.ews[rows, 0], stars[first.settings.target], stars["star"], marker)]
    for fit, colour in zip(fits, theme.PALETTE, strict=False):
        data += mean_bands(fit, 0, colour, ORDER_NAMES[fit.settings.order], False)
    caption = "The relation of each order on the same stars, with its 1σ and 2σ bands."
    caption += f" {errors_text(first)}"
    return Plot(
        data,
        _frame(first),
        caption + note + _warning(*fits),
        file_name(first.settings.target, *first.settings.lines, "orders"),
    )
