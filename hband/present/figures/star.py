"""One star's posterior, and how the model fits its data."""

from collections.abc import Mapping
from typing import Any

import contourpy
import numpy as np
import pandas as pd

from hband.joint.star import Posterior
from hband.present.figures import theme
from hband.present.figures.lookup import calibrators, plane
from hband.present.figures.names import file_name
from hband.present.figures.theme import Plot, Trace

_REGIONS = ((0.95, 0.2), (0.68, 0.4))  # probability, opacity
_GAP = 2.5  # usual pixels between neighbours


def regions(star: Posterior, y: str, colour: str = theme.BLUE) -> list[Trace]:
    """The 95% and the 68% credible region of Teff and the label `y`."""
    teff, other, density = star.density("teff", y)
    # Each cell as the probability held by all denser cells, so that contours are credible regions.
    order = np.argsort(-density, axis=None)
    held = np.empty(density.shape)
    held.flat[order] = density.flat[order].cumsum() - density.flat[order] / 2
    # Outlines are far quicker for a browser to draw than contours of a grid. A rim closes them.
    teff, other = (np.pad(x, 1, "reflect", reflect_type="odd") for x in (teff, other))
    contours = contourpy.contour_generator(
        teff, other, np.pad(held, 1, constant_values=1), line_type="ChunkCombinedNan"
    )
    data = []
    for share, alpha in _REGIONS:
        outline: Any = contours.lines(share)[0][0]
        if outline is not None:
            region = theme.curve(outline[:, 0], outline[:, 1], colour, f"{share:.0%}", width=1)
            fill = {"fill": "toself", "fillcolor": theme.tint(colour, alpha)}
            data.append(region | fill | {"hoverinfo": "skip", "hovertemplate": None})
    return data


def _catalog_value(star: Posterior, y: str) -> list[Trace]:
    """Where the input's own labels put the star."""
    teff, other = (star.result.get(f"{name}_input") for name in ("teff", y))
    values = pd.to_numeric(pd.Series([teff, other]), errors="coerce")
    if values.isna().any():
        return []
    marker = {"color": theme.RED, "symbol": "x", "size": 10}
    return [theme.points(values[:1], values[1:], ["Catalog"], marker, "Catalog value")]


def posterior_map(star: Posterior, y: str = "feh") -> Plot:
    """Teff against `y`, which is "feh" or "logg", among the calibrators."""
    data = [*calibrators(star.fit, y), *regions(star, y), *_catalog_value(star, y)]
    caption = "The star lies within the shaded regions with 68% and 95% probability."
    if y == "logg":
        caption = "The same in Teff and log g: the giant branch rises to the upper right."
    elif star.result["feh_lo"] == -np.inf:
        caption += " Their lower edge is only where the calibrators end."
    if star.result[["teff", y]].isna().any():
        caption += " Along an axis that was not measured, they show only the prior."
    return Plot(data, plane(y), caption, file_name(star.result["star"], "teff", y))


def compared(stars: Mapping[str, Posterior]) -> Plot:
    """Several answers for one star, by name. The first is drawn on top."""
    first = next(iter(stars.values()))
    data = calibrators(first.fit, "feh")
    coloured = list(zip(stars.items(), (theme.BLUE, theme.ORANGE), strict=False))
    for (name, star), colour in reversed(coloured):
        *outer, inner = regions(star, "feh", colour)
        data += [*(x | {"showlegend": False} for x in outer), inner | {"name": theme.plain(name)}]
    caption = "The 68% and 95% regions of each answer, among the calibrators."
    return Plot(
        data + _catalog_value(first, "feh"),
        plane("feh"),
        caption,
        file_name(first.result["star"], "answers-compared"),
    )


def line_by_line(star: Posterior) -> Plot:
    lines = star.lines().assign(line=lambda table: table["line"].map(theme.plain))

    def marks(
        rows: pd.DataFrame, y: str, error: str, name: str, marker: Trace, width: int
    ) -> Trace:
        bars = {"array": rows[error].to_numpy(), "color": marker["color"], "thickness": width}
        return {
            "type": "scatter",
            "mode": "markers",
            "x": list(rows["line"]),
            "y": rows[y].to_numpy(),
            "name": name,
            "marker": marker,
            "error_y": bars | {"width": 0},
            "hovertemplate": "%{x}: %{y:.2f} Å",
        }

    square = {"color": theme.tint(theme.ORANGE, 0.6), "symbol": "square", "size": 10}
    dot, cross = {"color": theme.BLUE, "size": 6}, {"color": theme.RED, "symbol": "x", "size": 10}
    data = [
        marks(lines, "expected", "scatter", "Expected", square, 10),
        marks(lines[lines["used"]], "observed", "error", "Observed", dot, 2),
    ]
    if not lines["used"].all():
        data.append(marks(lines[~lines["used"]], "observed", "error", "Left out", cross, 2))
    layout = theme.with_room(theme.frame("", "EW (Å)", height=380), bottom=86)
    layout["xaxis"] |= {"tickangle": -90, "dtick": 1}
    caption = (
        "Each line as observed, and as expected of a giant with these parameters, with 1σ bars."
    )
    return Plot(data, layout, caption, file_name(star.result["star"], "lines"))


def spectrum_fit(star: Posterior) -> Plot:
    """The spectrum under its model; below, the correction for the night and what is left."""
    pixels = star.spectrum()
    x, rejected = pixels["wavelength"].to_numpy(), pixels["rejected"].to_numpy()
    steps = np.diff(x)
    gaps = np.flatnonzero(steps > _GAP * np.median(steps)) + 1
    fitted = pixels["model"] + pixels["correction"]
    residual = pixels["flux"] - fitted

    def curve(y: Any, colour: str, name: str, width: float, axis: str = "y") -> Trace:
        along, values = (np.insert(np.asarray(each, float), gaps, np.nan) for each in (x, y))
        return theme.curve(along, values, colour, name, width=width, yaxis=axis)

    data = [
        curve(pixels["flux"], theme.BLUE, "Observed", 1.6),
        curve(fitted, theme.ORANGE, "Model + correction", 1.4),
        curve(pixels["correction"], theme.GREEN, "Correction", 1.3, "y2"),
        curve(residual, theme.BLUE, "", 1, "y3"),
        curve(pixels["error"], theme.GREY, "±1σ noise", 0.8, "y3"),
        curve(-pixels["error"], theme.GREY, "", 0.8, "y3"),
    ]
    if rejected.any():
        cross, names = {"color": theme.RED, "symbol": "x", "size": 8}, ["Rejected"] * rejected.sum()
        for y, axis, name in ((pixels["flux"], "y", "Rejected"), (residual, "y3", "")):
            data.append(theme.points(x[rejected], y[rejected], names, cross, name, yaxis=axis))
    strip = {"type": "rect", "yref": "paper", "y0": 0, "y1": 1, "layer": "below"}
    strip |= {"fillcolor": theme.tint(theme.GREY, 0.18), "line": {"width": 0}}
    layout = theme.frame(height=520, shapes=[strip | {"x0": x[i - 1], "x1": x[i]} for i in gaps])
    # Both lower panels have one scale, so that a slight correction looks slight.
    reach = 1.15 * max(residual[~rejected].abs().max(), pixels["correction"].abs().max())
    lower = {"range": [-reach, reach], "nticks": 4}
    layout |= {
        "xaxis": theme.axis("Rest wavelength in vacuum (Å)", anchor="y3", range=[x[0], x[-1]]),
        "yaxis": theme.axis("Relative flux", domain=[0.46, 1]),
        "yaxis2": theme.axis("Correction", domain=[0.23, 0.42], **lower),
        "yaxis3": theme.axis("Residual", domain=[0, 0.19], **lower),
    }
    caption = (
        "The model is a typical giant with these parameters, plus the correction fitted for sky, "
        "continuum, velocity and resolution; grey strips were masked, missing or not used."
    )
    return Plot(data, layout, caption, file_name(star.result["star"], "spectrum-fit"))
