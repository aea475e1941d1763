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
    return {"title": {"text": title, "standoff": 6}, "exponentformat": "none", **grid, **more}


def frame(x: str = "", y: str = "", *, height: int = 400, **more: Any) -> dict[str, Any]:
    return {
        "template": {},
        "height": height,
        "margin": {"l": 10, "r": 10, "t": 10, "b": 10},
        "legend": {
            "orientation": "h",
            "yanchor": "bottom",
            "y": 1.01,
            "x": 0,
            "traceorder": "normal",
        },
        "hovermode": "closest",
        "xaxis": axis(x),
        "yaxis": axis(y),
    } | more


def panels(
    titles: Sequence[tuple[str, str]], columns: int, *, row_height: int, share_y: bool = False
) -> dict[str, Any]:
    """A grid of axes, one for each pair of x and y titles. `on(i)` puts a trace on one."""
    rows = -(-len(titles) // columns)
    layout = frame(height=row_height * rows + 30)
    x_gap, y_gap = (0.025 if share_y else 0.07), 66 / layout["height"]
    width, height = (1 + x_gap) / columns, (1 + y_gap) / rows
    for index, (x, y) in enumerate(titles):
        row, column = divmod(index, columns)
        number = index + 1 if index else ""
        across = [column * width, min((column + 1) * width - x_gap, 1)]
        up = [max(1 - (row + 1) * height + y_gap, 0), 1 - row * height]
        layout[f"xaxis{number}"] = axis(x, domain=across, anchor=f"y{number}")
        layout[f"yaxis{number}"] = axis(y, domain=up, anchor=f"x{number}")
        if share_y and index:
            layout[f"yaxis{number}"] |= {"matches": "y"}
            if column:
                layout[f"yaxis{number}"] |= {"showticklabels": False, "title": {"text": ""}}
    return layout


def on(index: int) -> dict[str, str]:
    return {"xaxis": f"x{index + 1 if index else ''}", "yaxis": f"y{index + 1 if index else ''}"}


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
    bar = {"title": {"text": title_of(by), "side": "right"}, "thickness": 12, "outlinewidth": 0}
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
    axes = on(panel)
    if x is None:
        where = {
            "xref": f"{axes['xaxis']} domain",
            "x0": 0,
            "x1": 1,
            "yref": axes["yaxis"],
            "y0": y,
            "y1": y,
        }
    else:
        where = {
            "yref": f"{axes['yaxis']} domain",
            "y0": 0,
            "y1": 1,
            "xref": axes["xaxis"],
            "x0": x,
            "x1": x,
        }
    return {"type": "line", "line": {"color": GREY, "width": 1.2, "dash": dash}, **where}


def thin(count: int, most: int = MOST_POINTS) -> tuple[np.ndarray, str]:
    """Which rows to draw, and the words to add to the caption."""
    if count <= most:
        return np.arange(count), ""
    rows = np.sort(np.random.default_rng(0).choice(count, most, replace=False))
    return rows, f" Thinned to a random {most:,} of {count:,} stars."
