"""A second opinion on Teff: a Gaussian-process regression straight on the EWs.

It errs in other ways than the forward model does, so their mean beats either. It sees the EWs as
the forward model restores them, with gaps filled and noise shrunk, and so serves any set of lines.
"""

from dataclasses import dataclass

import numpy as np

_KNEE = 1.2  # angstrom; above this, distances between EWs become logarithmic
_REACH = 1.3  # angstrom; the length scale of the Matern 3/2 kernel
_NUGGET = 0.05


@dataclass(frozen=True)
class Direct:
    direct_line_weights: np.ndarray  # (lines,)
    direct_stars: np.ndarray  # (stars, lines)
    direct_mean: np.ndarray  # (1,), K
    direct_solution: np.ndarray  # (stars,)

    @classmethod
    def fitted(cls, restored: np.ndarray, measured: np.ndarray, teff: np.ndarray) -> "Direct":
        """A line counts by the share of calibrators that have it."""
        weights, mean = np.sqrt(measured.mean(axis=0)), teff.mean(keepdims=True)
        features = _features(restored, weights)
        kernel = _kernel(features, features) + _NUGGET * np.eye(teff.size)
        return cls(weights, features, mean, np.linalg.solve(kernel, teff - mean))

    def teff(self, restored: np.ndarray) -> np.ndarray:
        kernel = _kernel(_features(restored, self.direct_line_weights), self.direct_stars)
        return np.asarray(self.direct_mean + kernel @ self.direct_solution)


def _features(ews: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.asarray(weights * np.arcsinh(ews / _KNEE) * _KNEE * np.sqrt(3) / _REACH)


def _kernel(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    distance = np.sqrt(np.abs((a * a).sum(axis=1)[:, None] - 2 * a @ b.T + (b * b).sum(axis=1)))
    return np.asarray((1 + distance) * np.exp(-distance))
