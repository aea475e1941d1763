"""One star's look-up in detail: its posterior map, each line's fit, and its error budget."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from hband.joint.fit import JointFit
from hband.joint.invert import Stars, invert

ERROR_SOURCES = ("Scatter among giants", "EW errors", "Calibrators' label errors")
_MAP_STEP = 2  # bins


@dataclass(frozen=True)
class Detail:
    teff: np.ndarray
    feh: np.ndarray
    density: np.ndarray  # (feh, teff)
    lines: pd.DataFrame  # line, observed, error, expected, scatter


def detail(fit: JointFit, star: Stars) -> Detail:
    grid = fit.grid
    result = invert(grid, star, fit.direct)
    lines = pd.DataFrame(
        {
            "line": fit.settings.lines,
            "observed": star.ews[0],
            "error": np.sqrt(star.covariance[0].diagonal()),
            "expected": result.best.expected[0],
            "scatter": np.sqrt(result.best.scatter[0].diagonal()),
        }
    ).dropna()

    teff, feh = grid.axes
    kernels = [
        axis.blurred.reshape(len(grid.prior), -1, axis.bins.size)[..., ::_MAP_STEP]
        for axis in grid.axes
    ]
    cells = (feh.gather.T * result.weights[0][:, None]) @ teff.gather
    density = (kernels[1].mT @ cells @ kernels[0]).sum(axis=0)
    # A stated value can be far sharper than the blur, so the map takes the look-up's own margins.
    for axis, margin in enumerate(result.densities):
        density *= np.expand_dims(margin[0, ::_MAP_STEP] / (density.sum(axis) + 1e-300), axis)
    teffs, fehs = (x.bins[::_MAP_STEP] + d for x, d in zip(grid.axes, result.shift[0], strict=True))
    return Detail(teffs, fehs, density / density.sum(), lines)


def error_budget(fit: JointFit, star: Stars) -> pd.DataFrame:
    """The share of the variance in Teff and [Fe/H] that each of ERROR_SOURCES adds, in turn."""

    def variances(star: Stars, label_errors: bool) -> np.ndarray:
        densities = invert(fit.grid, star, None, label_errors=label_errors).densities
        parts = ((axis.bins, x[0]) for axis, x in zip(fit.grid.axes, densities, strict=True))
        return np.array([density @ (bins - density @ bins) ** 2 for bins, density in parts])

    exact = replace(star, covariance=0 * star.covariance)
    steps = [np.zeros(2), variances(exact, False), variances(star, False), variances(star, True)]
    added = np.diff(steps, axis=0).clip(0)
    percent = [[f"{share:.0%}" for share in row] for row in added / added.sum(axis=0)]
    return pd.DataFrame(percent, ERROR_SOURCES, ["Teff", "[Fe/H]"])
