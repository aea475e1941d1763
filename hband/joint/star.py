"""One star's look-up in detail: its posterior map, each line's fit, and its error budget."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from hband.joint.fit import JointFit
from hband.joint.invert import Inversion, Stars, invert

ERROR_SOURCES = ("Scatter among giants", "EW errors", "Calibrators' label errors")
_MAP_STEP = 2  # bins


@dataclass(frozen=True)
class Detail:
    teff: np.ndarray
    feh: np.ndarray
    density: np.ndarray  # (feh, teff)
    lines: pd.DataFrame  # line, observed, error, expected, scatter
    shares: np.ndarray  # (2, ERROR_SOURCES): of the variance in Teff and [Fe/H]

    @property
    def budget(self) -> pd.DataFrame:
        percent = [[f"{share:.0%}" for share in row] for row in self.shares.T]
        return pd.DataFrame(percent, ERROR_SOURCES, ["Teff", "[Fe/H]"])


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

    def variances(result: Inversion) -> np.ndarray:
        means = result.summary[0, :, 0] - result.shift[0]
        parts = zip(grid.axes, result.densities, means, strict=True)
        return np.array([density[0] @ (axis.bins - mean) ** 2 for axis, density, mean in parts])

    exact = replace(star, covariance=0 * star.covariance)
    steps = [
        invert(grid, exact, fit.direct, label_errors=False),
        invert(grid, star, fit.direct, label_errors=False),
        result,
    ]
    added = np.diff([np.zeros(2), *map(variances, steps)], axis=0).clip(0).T

    teff, feh = grid.axes
    kernels = [
        axis.blurred.reshape(len(grid.prior), -1, axis.bins.size)[..., ::_MAP_STEP]
        for axis in grid.axes
    ]
    cells = (feh.gather.T * result.weights[0][:, None]) @ teff.gather
    density = (kernels[1].mT @ cells @ kernels[0]).sum(axis=0)
    shares = added / added.sum(axis=1, keepdims=True)
    # A stated value can be far sharper than the blur, so the map takes the look-up's own margins.
    for axis, margin in enumerate(result.densities):
        density *= np.expand_dims(margin[0, ::_MAP_STEP] / (density.sum(axis) + 1e-300), axis)
    teffs, fehs = (x.bins[::_MAP_STEP] + d for x, d in zip(grid.axes, result.shift[0], strict=True))
    return Detail(teffs, fehs, density / density.sum(), lines, shares)
