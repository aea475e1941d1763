"""How weights on the points become the density of one label."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

_BINS = 128
_SD_STEP = 0.01  # e-folds; label errors are rounded to this
_SPACING = 1 / 3  # of the nodes, in units of their label error


@dataclass(frozen=True)
class Axis:
    """Each point is blurred by its label error, by way of a few nodes that many points share."""

    bins: np.ndarray
    shares: sparse.csr_array  # (nodes, classes * points): of each point, in the nodes either side
    kernel: np.ndarray  # (nodes, bins), summing to 1

    @classmethod
    def of(cls, values: np.ndarray, error: np.ndarray) -> Axis:
        """From the points' values, and their label errors shaped (classes, points)."""
        margin = 4 * np.median(error)
        bins = np.linspace(values.min() - margin, values.max() + margin, _BINS)
        width = np.rint(np.log(np.maximum(error, (bins[1] - bins[0]) / 2)) / _SD_STEP)
        below, part = np.divmod((values / (_SPACING * np.exp(width * _SD_STEP))).ravel(), 1)
        # A complex number keeps a node's two coordinates together.
        lower = below + 1j * width.ravel()
        nodes, node = np.unique([lower, lower + 1], return_inverse=True)
        places = node.ravel(), np.tile(np.arange(part.size), 2)
        shares = sparse.csr_array((np.append(1 - part, part).astype(np.float32), places))
        z = bins / np.exp(nodes.imag * _SD_STEP)[:, None] - _SPACING * nodes.real[:, None]
        # Sharing a point between two nodes has already added a sixth of their spacing squared.
        kernel = np.exp(-0.5 * np.minimum(z * z / (1 - _SPACING**2 / 6), 60), dtype=np.float32)
        return cls(bins, shares, kernel / kernel.sum(axis=1, keepdims=True))

    def density(self, weights: np.ndarray) -> np.ndarray:
        """(stars, bins), from weights shaped (classes * points, stars)."""
        return np.asarray((self.shares @ weights).T @ self.kernel)
