"""Which stars of a fit a click, box or lasso takes, drawn or not."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

Panel = tuple[Any, Any]  # every star's x and y; NaN for one that is not of this panel


def picked(selection: Mapping[str, Any], names: Any, panels: Sequence[Panel]) -> np.ndarray:
    places, names = np.array(panels, dtype=float), np.asarray(names)
    taken = np.zeros(len(names), dtype=bool)
    for shape in (*selection["box"], *selection["lasso"]):
        x, y = places[int(shape["xref"][1:] or 1) - 1]
        xs, ys = shape["x"], shape["y"]
        if shape in selection["box"]:
            taken |= (min(xs) <= x) & (x <= max(xs)) & (min(ys) <= y) & (y <= max(ys))
        else:
            taken |= _inside(x, y, xs, ys)
    if not (selection["box"] or selection["lasso"]):
        for point in (point for point in selection["points"] if "customdata" in point):
            there = np.isclose(places, [[point["x"]], [point["y"]]], rtol=1e-6).all(1).any(0)
            taken |= there & (names == np.ravel(point["customdata"])[0])
    return taken


def _inside(x: np.ndarray, y: np.ndarray, xs: Sequence[float], ys: Sequence[float]) -> np.ndarray:
    """A ray from a point inside a polygon crosses an odd number of its sides."""
    inside = np.zeros(x.size, dtype=bool)
    for x0, y0, x1, y1 in zip(xs, ys, np.roll(xs, 1), np.roll(ys, 1), strict=True):
        if y0 != y1:
            inside ^= ((y0 > y) != (y1 > y)) & (x < x0 + (y - y0) * (x1 - x0) / (y1 - y0))
    return inside
