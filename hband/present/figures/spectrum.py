"""A spectrum with its bands, and one line with its continuum."""

import numpy as np

from hband.present.figures import theme
from hband.present.figures.names import file_name
from hband.present.figures.theme import Plot, Trace
from hband.spectra.measurement import Measurement

_TITLES = ("Rest wavelength in vacuum (Å)", "Relative flux")


def _fluxes(result: Measurement, lo: float, hi: float) -> list[Trace]:
    pixels = result.pixels
    rows = np.flatnonzero((pixels.centre > lo) & (pixels.centre < hi))
    gaps = np.flatnonzero(pixels.lo[rows][1:] - pixels.hi[rows][:-1] > 3) + 1
    x, original, smoothed = (
        np.insert(values[rows], gaps, np.nan)
        for values in (pixels.centre, pixels.flux, result.smoothed)
    )
    own, target = result.spectrum.resolving_power, result.recipe.resolving_power
    traces = [theme.curve(x, smoothed, theme.BLUE, f"R = {target:.0f}", width=1.8)]
    if own != target:
        traces.insert(
            0, theme.curve(x, original, theme.GREY, f"Original, R = {own:.0f}", width=0.8)
        )
    return traces


def _shade(window: tuple[float, ...], colour: str) -> Trace:
    where = {"x0": window[0], "x1": window[1], "yref": "paper", "y0": 0, "y1": 1}
    return {
        "type": "rect",
        "fillcolor": theme.tint(colour, 0.16),
        "line": {"width": 0},
        "layer": "below",
        **where,
    }


def whole(result: Measurement) -> Plot:
    bands = result.recipe.bands
    layout = theme.frame(*_TITLES, height=420, annotations=[], shapes=[])
    for index, band in enumerate(sorted(bands, key=lambda band: band.feature)):
        layout["shapes"].append(_shade(band.feature, theme.line_colour(band.name)))
        # Neighbours' names go to opposite edges, or they would overlap on a phone.
        edge = {"y": 1, "yanchor": "top"} if index % 2 else {"y": 0, "yanchor": "bottom"}
        place = {"x": sum(band.feature) / 2, "yref": "paper", **edge}
        layout["annotations"].append(
            {"text": band.name, "showarrow": False, "textangle": -90, "font": {"size": 10}, **place}
        )
    lo, hi = np.percentile(result.pixels.flux, [0.5, 99.5])
    layout["yaxis"]["range"] = [lo - 0.35 * (hi - lo), hi + 0.35 * (hi - lo)]
    caption = "Shaded strips are the lines' features; pixels finer than 1.5 Å are averaged."
    return Plot(
        _fluxes(result, 0, np.inf),
        layout,
        caption,
        file_name(result.spectrum.star or result.spectrum.file, "spectrum"),
        wide=True,
    )


def one_line(result: Measurement, line: str) -> Plot:
    index = result.recipe.lines.index(line)
    band, colour = result.recipe.bands[index], theme.line_colour(line)
    data = _fluxes(result, band.blue[0] - 25, band.red[1] + 25)
    if reason := result.widths.reasons[index]:
        caption = f"{line} cannot be measured: {reason}."
    else:
        anchors, levels = [np.mean(band.blue), np.mean(band.red)], result.widths.sides[index]
        x = np.linspace(band.feature[0], band.feature[1], 120)
        flux = np.interp(x, result.pixels.centre, result.smoothed)
        data += [
            theme.band(x, flux, np.interp(x, anchors, levels), colour, 0.45, "Integrated area"),
            theme.curve(anchors, levels, theme.RED, "Continuum", dash="dash", mode="lines+markers"),
        ]
        caption = (
            "The continuum joins the mean flux of the two grey windows; the filled area, "
            "divided by the continuum, is the EW."
        )
    shapes = [
        _shade(band.blue, theme.GREY),
        _shade(band.red, theme.GREY),
        _shade(band.feature, colour),
    ]
    return Plot(
        data,
        theme.frame(*_TITLES, height=380, shapes=shapes),
        caption,
        file_name(result.spectrum.star or result.spectrum.file, line),
    )
