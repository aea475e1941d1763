"""The print style: black on white, one or two journal columns wide, whatever the page's theme."""

from functools import cache
from pathlib import Path
from typing import Any

import plotly.graph_objects as go
from plotly.io.json import to_json_plotly

from hband.present.figures.theme import Plot

COLUMN_MM, TWO_COLUMNS_MM = 88, 180
# At this scale a page's markers and lines suit print as they are, and the type is 7.8 pt.
_PIXELS_PER_MM = 480 / COLUMN_MM
_FONT = {"family": "Helvetica, Arial, sans-serif", "size": 15, "color": "black"}
_TITLE_FONT = _FONT | {"size": 16}
_AXIS = {"showgrid": False, "showline": True, "linecolor": "black", "linewidth": 1.2}
_AXIS |= {"ticks": "inside", "tickcolor": "black"}


def width_mm(plot: Plot) -> int:
    return TWO_COLUMNS_MM if plot.wide or "yaxis2" in plot.layout else COLUMN_MM


def print_layout(plot: Plot) -> dict[str, Any]:
    axes = {name: x for name, x in plot.layout.items() if name.startswith(("xaxis", "yaxis"))}
    boxed = all(axis.get("visible", True) for axis in axes.values())
    layout = plot.layout | {
        "width": round(width_mm(plot) * _PIXELS_PER_MM),
        "paper_bgcolor": "white",
        "plot_bgcolor": "white",
        "font": _FONT,
        "margin": {"l": 12, "r": 20, "t": 12, "b": 12},
        "legend": plot.layout["legend"] | {"y": 1, "font": _FONT | {"size": 14}},
        "annotations": [x | {"font": _FONT} for x in plot.layout.get("annotations", [])],
    }
    for name, axis in axes.items():
        title = axis.get("title", {}) | {"font": _TITLE_FONT}
        layout[name] = axis | _AXIS | {"title": title, "mirror": boxed and "allticks"}
    if colours := plot.layout.get("coloraxis"):
        title = colours["colorbar"]["title"] | {"font": _TITLE_FONT}
        layout["coloraxis"] = colours | {"colorbar": colours["colorbar"] | {"title": title}}
    return layout


def downloadable(plot: Plot, image_format: str = "png") -> go.Figure:
    """The page's figure, with all that `download_script` needs to save it in the print style."""
    meta = {
        "name": plot.name,
        "format": image_format,
        "millimetres": width_mm(plot),
        "layout": to_json_plotly(print_layout(plot)),
    }
    return go.Figure({"data": plot.data, "layout": plot.layout | {"meta": meta}}, _validate=False)


@cache
def download_script() -> str:
    """JavaScript for any page that shows `downloadable` figures."""
    return Path(__file__).with_name("download.js").read_text("utf-8")
