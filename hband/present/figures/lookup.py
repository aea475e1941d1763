"""One star's look-up, and a table's."""

from typing import Any

import contourpy
import numpy as np
import pandas as pd

from hband.joint.fit import JointFit
from hband.joint.star import Detail
from hband.present.figures import theme
from hband.present.figures.theme import Plot, Trace


def _calibrators(fit: JointFit) -> Trace:
    stars, marker = fit.stars, {"color": theme.GREY, "size": 4, "opacity": 0.5}
    return theme.points(stars["teff"], stars["feh"], stars["star"], marker, "Calibrators")


def _plane(height: int = 380) -> dict[str, object]:
    return theme.frame(
        theme.title_of("teff"), theme.title_of("feh"), height=height, showlegend=True
    )


def posterior_map(
    fit: JointFit, star: Detail, literature: tuple[float, float] | None = None
) -> Plot:
    # Each cell as the probability held by all denser cells, so that contours are credible regions.
    order = np.argsort(-star.density, axis=None)
    held = np.empty(star.density.shape)
    held.flat[order] = star.density.flat[order].cumsum() - star.density.flat[order] / 2
    # Outlines are far quicker for a browser to draw than contours of a grid. A rim closes them.
    teff, feh = (np.pad(x, 1, "reflect", reflect_type="odd") for x in (star.teff, star.feh))
    contours = contourpy.contour_generator(
        teff, feh, np.pad(held, 1, constant_values=1), line_type="ChunkCombinedNan"
    )
    data = [_calibrators(fit)]
    for share, alpha in ((0.95, 0.2), (0.68, 0.4)):
        outline: Any = contours.lines(share)[0][0]
        if outline is not None:
            region = theme.curve(outline[:, 0], outline[:, 1], theme.BLUE, f"{share:.0%}", width=1)
            fill = {"fill": "toself", "fillcolor": theme.tint(theme.BLUE, alpha)}
            data.append(region | fill | {"hoverinfo": "skip", "hovertemplate": None})
    if literature and np.isfinite(literature).all():
        marker = {"color": theme.RED, "symbol": "x", "size": 10}
        data.append(
            theme.points([literature[0]], [literature[1]], ["Catalog"], marker, "Catalog value")
        )
    return Plot(
        data, _plane(), "The star lies within the shaded regions with 68% and 95% probability."
    )


def table_map(fit: JointFit, results: pd.DataFrame) -> Plot:
    rows, note = theme.thin(len(results))
    data = [_calibrators(fit)]
    for flagged, own in results.iloc[rows].groupby(results["flags"].iloc[rows] != ""):
        marker = {"color": theme.RED, "symbol": "x"} if flagged else {"color": theme.BLUE}
        data.append(
            theme.points(
                own["teff"], own["feh"], own["star"], marker, "Flagged" if flagged else "Your stars"
            )
        )
    return Plot(data, _plane(), "Results are safest where there are calibrators." + note)


def line_by_line(star: Detail) -> Plot:
    lines = star.lines
    common = {
        "type": "scatter",
        "mode": "markers",
        "x": list(lines["line"]),
        "hovertemplate": "%{x}: %{y:.2f} Å",
    }

    def marks(name: str, error: str, marker: Trace, width: int) -> Trace:
        bars = {
            "array": lines[error].to_numpy(),
            "color": marker["color"],
            "width": 0,
            "thickness": width,
        }
        return common | {
            "y": lines[name].to_numpy(),
            "name": name.capitalize(),
            "marker": marker,
            "error_y": bars,
        }

    data = [
        marks(
            "expected",
            "scatter",
            {"color": theme.tint(theme.ORANGE, 0.6), "symbol": "square", "size": 10},
            10,
        ),
        marks("observed", "error", {"color": theme.BLUE, "size": 6}, 2),
    ]
    layout = theme.frame("", "EW (Å)", height=380)
    layout["xaxis"] |= {"tickangle": -90, "dtick": 1}
    caption = (
        "Each line as observed, and as expected of a giant with these parameters, with 1σ bars."
    )
    return Plot(data, layout, caption)


def recovered(results: pd.DataFrame) -> Plot:
    """A calibration's own stars, looked up."""
    names = ("teff", "feh")
    titles = [(f"Catalog {theme.title_of(x)}", f"Looked-up {theme.title_of(x)}") for x in names]
    data = []
    for panel, name in enumerate(names):
        labels, axes = results[f"{name}_input"], theme.on(panel)
        ends = [labels.min(), labels.max()]
        data.append(
            theme.points(
                labels, results[name], results["star"], {"color": theme.BLUE, "size": 5}, **axes
            )
        )
        data.append(theme.curve(ends, ends, theme.GREY, width=1.2, **axes))
    caption = "These stars were fitted, so the agreement flatters; hband validate holds them out."
    return Plot(data, theme.panels(titles, 2, row_height=380), caption)
