"""Many stars' look-ups, and the calibrators that they stand among."""

from typing import Any

import numpy as np
import pandas as pd

from hband.joint.fit import JointFit
from hband.present.figures import theme
from hband.present.figures.theme import Plot, Trace

_STAR = {"color": theme.GREY, "size": 4, "opacity": 0.5}
_MODEL = {"color": theme.PALETTE[3], "size": 6, "opacity": 0.7, "symbol": "diamond-open"}


def calibrators(fit: JointFit, y: str) -> list[Trace]:
    kinds = (
        (fit.stars[~fit.is_model], _STAR, "Calibrators"),
        (fit.stars[fit.is_model], _MODEL, "Model spectra"),
    )
    return [
        theme.points(stars["teff"], stars[y], stars["star"], marker, name)
        for stars, marker, name in kinds
        if len(stars)
    ]


def plane(y: str) -> dict[str, Any]:
    """Teff against `y`. Teff and log g run backwards, as in a Kiel diagram."""
    layout = theme.frame(theme.title_of("teff"), theme.title_of(y), height=380, showlegend=True)
    layout["xaxis"]["autorange"] = "reversed"
    if y == "logg":
        layout["yaxis"]["autorange"] = "reversed"
    return theme.with_room(layout)


def table_map(fit: JointFit, results: pd.DataFrame) -> Plot:
    rows, note = theme.thin(len(results))
    data, shown = calibrators(fit, "feh"), results.iloc[rows]
    limit = shown.reindex(columns=["feh_lo"])["feh_lo"] == -np.inf
    for (flagged, is_limit), own in shown.groupby([shown["flags"] != "", limit]):
        marker: Trace = {"color": theme.RED, "symbol": "x"} if flagged else {"color": theme.BLUE}
        name = "Flagged" if flagged else "Your stars"
        if is_limit:
            marker, name = marker | {"symbol": "triangle-down", "size": 10}, f"{name}: upper limit"
        feh = own["feh_hi" if is_limit else "feh"]
        data.append(theme.points(own["teff"], feh, own["star"], marker, name))
    return Plot(
        data,
        plane("feh"),
        "Results are safest where there are calibrators." + note,
        "stars-teff-feh" if len(results) else "calibrators-teff-feh",
    )


def recovered(results: pd.DataFrame, labels: tuple[str, ...]) -> Plot:
    """A calibration's own real stars, looked up by their EWs."""
    titles = [("Catalog", "" if panel else "Looked up") for panel in range(len(labels))]
    layout = theme.panels(titles, 3, row_height=380, headings=[theme.title_of(x) for x in labels])
    data, dot = [], {"color": theme.BLUE, "size": 5}
    for panel, name in enumerate(labels):
        catalog, axes = results[f"{name}_input"], theme.on(panel)
        ends, limit = [catalog.min(), catalog.max()], results[f"{name}_lo"] == -np.inf
        for rows, column, marker, title in (
            (~limit, name, dot, ""),
            (
                limit,
                f"{name}_hi",
                {"color": theme.ORANGE, "symbol": "triangle-down"},
                "Upper limit",
            ),
        ):
            if len(own := results[rows]):
                data.append(
                    theme.points(catalog[rows], own[column], own["star"], marker, title, **axes)
                )
        data.append(theme.curve(ends, ends, theme.GREY, width=1.2, **axes))
    caption = (
        "The fit's real stars, looked up by their EWs. They were fitted, so the agreement flatters."
    )
    return Plot(data, layout, caption, "joint-recovery")
