"""The second model of Teff: a Gaussian-process regression straight on the features.

It errs in other ways than the generative model does, so their mixture beats either. It sees the
features as that model restores them, with gaps filled and noise shrunk,
and so serves any set of lines.
"""

from dataclasses import dataclass

import numpy as np

from hband.joint.priors import Priors

_KNEE = 1.2  # angstrom; above this, distances between EWs become logarithmic
_REACH = 1.3  # angstrom; the length scale of the Matern 3/2 kernel
_NUGGET = 0.05
AXES = {
    "weight": ("one",),
    "unit": ("one",),
    "line_weights": ("feature",),
    "stars": ("regression_star", "feature"),
    "mean": ("one",),
    "solution": ("regression_star",),
}


@dataclass(frozen=True)
class Regression:
    weight: np.ndarray  # in the mixture
    unit: np.ndarray  # of the features: what counts as an angstrom of EW
    line_weights: np.ndarray
    stars: np.ndarray  # the calibrators, in the kernel's coordinates
    mean: np.ndarray  # K
    solution: np.ndarray

    @classmethod
    def of(
        cls, restored: np.ndarray, measured: np.ndarray, teff: np.ndarray, prior: Priors
    ) -> Regression:
        """A line counts by the share of calibrators that have it."""
        weights, mean = np.sqrt(measured.mean(axis=0)), teff.mean(keepdims=True)
        stars = _coordinates(restored / prior.regression_unit, weights)
        kernel = _kernel(stars, stars) + _NUGGET * np.eye(teff.size)
        return cls(
            np.array([prior.regression_weight]),
            np.array([prior.regression_unit]),
            weights,
            stars,
            mean,
            np.linalg.solve(kernel, teff - mean),
        )

    def teff(self, restored: np.ndarray) -> np.ndarray:
        kernel = _kernel(_coordinates(restored / self.unit, self.line_weights), self.stars)
        return np.asarray(self.mean + kernel @ self.solution)


def _coordinates(ews: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.asarray(weights * np.arcsinh(ews / _KNEE) * _KNEE * np.sqrt(3) / _REACH)


def _kernel(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    distance = np.sqrt(np.abs((a * a).sum(axis=1)[:, None] - 2 * a @ b.T + (b * b).sum(axis=1)))
    return np.asarray((1 + distance) * np.exp(-distance))
