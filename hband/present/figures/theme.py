"""One look for every figure. Colours read on light and dark, and to colour-blind eyes."""

import html
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from hband.bands import BANDS

# Okabe & Ito's palette first, then colours from Paul Tol's muted and vibrant schemes.
PALETTE = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#8C6BB1", "#999933"),
    *("#EE3377", "#44AA99", "#AA4499", "#A6761D", "#CC6677", "#6677DD", "#33BBEE", "#EE7733"),
    "#888888",
)
BLUE, RED, GREEN, _, ORANGE = PALETTE[:5]
GREY = "#8A8F98"
# Viridis without its darkest end, which vanishes on a dark page.
SCALE = ["#4B4B9B", "#31688E", "#21918C", "#35B779", "#90D743", "#E8C81E"]
MOST_POINTS = 3000
TITLES = {"teff": "Teff (K)", "feh": "[Fe/H] (dex)", "logg": "log g (dex)"}
_LINE_ORDER = ["CO162", "CO156", "COMg171", "Fe166", "FeH162", "CO164"]
_LINE_ORDER += [line for line in BANDS if line not in _LINE_ORDER]
_TOOLBAR = 30  # px left free at the top of every figure
_HEADING = 22  # px
Trace = dict[str, Any]


@dataclass(frozen=True)
class Plot:
    """A figure, and the sentence that says how to read it.

    It is kept as plain data, because building and checking Plotly's objects costs more than
    everything else on a page.
    """

    data: list[Trace]
    layout: dict[str, Any]
    caption: str
    name: str = "plot"  # of a downloaded file, without its ending
    wide: bool = False  # two columns in print, though it has one panel

    @property
    def figure(self) -> go.Figure:
        return go.Figure({"data": self.data, "layout": self.layout}, _validate=False)


def line_colour(line: str) -> str:
    index = _LINE_ORDER.index(line) if line in _LINE_ORDER else sum(map(ord, line))
    return PALETTE[index % len(PALETTE)]


def title_of(name: str) -> str:
    return TITLES.get(name, f"{name} EW (Å)")


def plain(text: object) -> str:
    """Plotly reads tags in any text; a user's must stay as typed."""
    return html.escape(str(text), quote=False)


def tint(colour: str, alpha: float) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{alpha})"


def axis(title: str, **more: Any) -> dict[str, Any]:
    grid = {"gridcolor": tint(GREY, 0.18), "zeroline": False, "automargin": True}
    return {"title": {"text": title, "standoff": 9}, "exponentformat": "none", **grid, **more}


def frame(x: str = "", y: str = "", *, height: int = 400, **more: Any) -> dict[str, Any]:
    return {
        "template": {},
        "height": height,
        "margin": {"l": 10, "r": 10, "t": _TOOLBAR, "b": 10},
        "legend": {
            "orientation": "h",
            "xref": "container",
            "x": 0,
            "yref": "container",
            "y": 1 - _TOOLBAR / height,
            "yanchor": "top",
            "traceorder": "normal",
        },
        "hovermode": "closest",
        "xaxis": axis(x),
        "yaxis": axis(y),
    } | more


def with_room(layout: dict[str, Any], bottom: int = 54) -> dict[str, Any]:
    """Margins that already hold the labels and two rows of legend, for a plot that is typed at.

    Plotly draws everything again each time that it must widen a margin.
    """
    above = {"xref": "paper", "yref": "paper", "y": 1, "yanchor": "bottom"}
    return layout | {
        "margin": {"l": 62, "r": 10, "t": _TOOLBAR + 50, "b": bottom},
        "legend": layout["legend"] | above,
    }


def panels(
    titles: Sequence[tuple[str, str]],
    columns: int,
    *,
    row_height: int,
    share_y: bool = False,
    headings: Sequence[str] = (),
    row_gap: int = 90,
    column_gap: float = 0.13,
) -> dict[str, Any]:
    """A grid of axes, one for each pair of x and y titles. `on(i)` puts a trace on one.

    On a phone only the first column has room for a y title; name the others by `headings`.
    `row_height` and `row_gap` are in pixels, `column_gap` a share of the width.
    """
    columns = min(columns, len(titles))
    rows = -(-len(titles) // columns)
    layout = frame(height=row_height * rows + 60)
    inside = row_height * rows - 40  # roughly the pixels within the margins
    x_gap, y_gap = (0.03 if share_y else column_gap), row_gap / inside
    layout["annotations"] = [
        {"text": text, "showarrow": False, "yanchor": "bottom", **atop(index)}
        for index, text in enumerate(headings)
    ]
    narrow = {"autotickangles": [0, -90], "ticklabeloverflow": "hide past domain"}
    top = 1 - bool(headings) * _HEADING / inside
    width, height = (1 + x_gap) / columns, (top + y_gap) / rows
    for index, (x, y) in enumerate(titles):
        row, column = divmod(index, columns)
        number = index + 1 if index else ""
        across = [column * width, min((column + 1) * width - x_gap, 1)]
        up = [max(top - (row + 1) * height + y_gap, 0), top - row * height]
        layout[f"xaxis{number}"] = axis(x, domain=across, anchor=f"y{number}", **narrow)
        layout[f"xaxis{number}"]["title"]["font"] = {"size": 12}
        layout[f"yaxis{number}"] = axis(y, domain=up, anchor=f"x{number}")
        if share_y and index:
            layout[f"yaxis{number}"] |= {"matches": "y"}
            if column:
                layout[f"yaxis{number}"] |= {"showticklabels": False, "title": {"text": ""}}
    return layout


def on(index: int) -> dict[str, str]:
    return {"xaxis": f"x{index + 1 if index else ''}", "yaxis": f"y{index + 1 if index else ''}"}


def atop(index: int) -> dict[str, Any]:
    """Places an annotation at the middle of a panel's upper edge."""
    x, y = on(index).values()
    return {"xref": f"{x} domain", "yref": f"{y} domain", "x": 0.5, "y": 1}


def curve(
    x: Any,
    y: Any,
    colour: str,
    name: str = "",
    *,
    dash: str = "solid",
    width: float = 2.2,
    **more: Any,
) -> Trace:
    return {
        "type": "scatter",
        "mode": "lines",
        "x": x,
        "y": y,
        "line": {"color": colour, "dash": dash, "width": width},
        "name": plain(name),
        "showlegend": bool(name),
        "hovertemplate": "%{x:.5~r}, %{y:.4~r}" + ("" if name else "<extra></extra>"),
    } | more


def band(x: Any, lo: Any, hi: Any, colour: str, alpha: float, name: str = "", **more: Any) -> Trace:
    outline = curve(np.append(x, x[::-1]), np.append(lo, hi[::-1]), colour, name, width=0)
    del outline["hovertemplate"]
    return (
        outline | {"fill": "toself", "fillcolor": tint(colour, alpha), "hoverinfo": "skip"} | more
    )


def points(
    x: Any, y: Any, names: Any, marker: dict[str, Any], name: str = "", **more: Any
) -> Trace:
    """Stars, named on hover. `customdata` holds each name as typed, for selections."""
    names = [str(each) for each in names]
    return {
        "type": "scatter",
        "mode": "markers",
        "x": np.asarray(x, dtype=float),
        "y": np.asarray(y, dtype=float),
        "text": [plain(each) for each in names],
        "customdata": names,
        "marker": {"size": 7 if len(names) < 1000 else 4, "opacity": 0.85} | marker,
        "name": plain(name),
        "showlegend": bool(name),
        "hovertemplate": "%{text}<br>%{x:.4~r}, %{y:.4~r}<extra></extra>",
    } | more


def coloured_stars(
    stars: pd.DataFrame, x: Any, y: Any, by: str, name: str = "", **more: Any
) -> list[Trace]:
    """Stars on the layout's `colour_axis`; those without a value of `by` are grey."""
    values = stars[by].to_numpy(float) if by in stars else np.full(len(stars), np.nan)
    known, x, y = np.isfinite(values), np.asarray(x), np.asarray(y)
    colours = {"color": values[known], "coloraxis": "coloraxis"}
    return [
        points(x[rows], y[rows], stars["star"][rows], marker, label, **more)
        for rows, marker, label in ((known, colours, name), (~known, {"color": GREY}, ""))
        if rows.any()
    ]


def colour_axis(by: str) -> dict[str, Any]:
    bar = {"title": {"text": title_of(by), "side": "bottom"}, "thickness": 10, "outlinewidth": 0}
    # Under the axes, where it takes none of a phone's width.
    bar |= {"orientation": "h", "lenmode": "pixels", "len": 300, "nticks": 5, "ypad": 2}
    bar |= {"xref": "container", "yref": "container", "y": 0, "yanchor": "bottom"}
    return {
        "coloraxis": {
            "colorscale": [[i / (len(SCALE) - 1), x] for i, x in enumerate(SCALE)],
            "colorbar": bar | {"exponentformat": "none"},
        }
    }


def rule(
    *, x: float | None = None, y: float | None = None, panel: int = 0, dash: str = "dot"
) -> Trace:
    """A layout shape: a line right across a panel."""
    across, up = on(panel).values()
    if x is None:
        where = {"xref": f"{across} domain", "x0": 0, "x1": 1, "yref": up, "y0": y, "y1": y}
    else:
        where = {"xref": across, "x0": x, "x1": x, "yref": f"{up} domain", "y0": 0, "y1": 1}
    return {"type": "line", "line": {"color": GREY, "width": 1.2, "dash": dash}, **where}


def thin(count: int, most: int = MOST_POINTS) -> tuple[np.ndarray, str]:
    """Which rows to draw, and the words to add to the caption."""
    if count <= most:
        return np.arange(count), ""
    rows = np.sort(np.random.default_rng(0).choice(count, most, replace=False))
    return rows, f" Thinned to a random {most:,} of {count:,} stars."
