"""A second opinion on Teff: a Gaussian-process regression straight on the EWs.

It errs in other ways than the forward model does, so their mean beats either. It sees the EWs as
the forward model restores them, with gaps filled and noise shrunk, and so serves any set of lines.
"""

from dataclasses import dataclass

import numpy as np

_KNEE = 1.2  # angstrom; above this, distances between EWs become logarithmic
_REACH = 2.0  # angstrom; the length scale of the Matern 3/2 kernel
_NUGGET = 0.02


@dataclass(frozen=True)
class Direct:
    direct_line_weights: np.ndarray  # (lines,)
    direct_stars: np.ndarray  # (stars, lines)
    direct_solution: np.ndarray  # (stars, 2): the kernel solved for their Teff, and for ones

    @classmethod
    def fitted(cls, restored: np.ndarray, measured: np.ndarray, teff: np.ndarray) -> "Direct":
        """A line counts by the share of calibrators that have it."""
        weights = np.sqrt(measured.mean(axis=0))
        features = _features(restored, weights)
        kernel = _kernel(features, features) + _NUGGET * np.eye(teff.size)
        return cls(
            weights, features, np.linalg.solve(kernel, np.column_stack([teff, 0 * teff + 1]))
        )

    def shift(self, restored: np.ndarray, teff: np.ndarray) -> np.ndarray:
        """Half the way from the forward model's `teff` to the regression's.

        That `teff` is the regression's prior mean, so far from all calibrators the shift is zero.
        """
        kernel = _kernel(_features(restored, self.direct_line_weights), self.direct_stars)
        weighted, support = (kernel @ self.direct_solution).T
        return np.asarray(weighted - support * teff) / 2


def _features(ews: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.asarray(weights * np.arcsinh(ews / _KNEE) * _KNEE * np.sqrt(3) / _REACH)


def _kernel(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    distance = np.sqrt(np.abs((a * a).sum(axis=1)[:, None] - 2 * a @ b.T + (b * b).sum(axis=1)))
    return np.asarray((1 + distance) * np.exp(-distance))
