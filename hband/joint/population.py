"""A kind of star as weighted points, and the likelihood of observed features at each."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hband.inference.student import log_constant, log_kernel
from hband.joint.distances import Distances

UNMEASURED = 1e6  # a variance that removes a feature from the likelihood


def with_gaps(features: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """The covariance of the measurement, with missing features given no weight."""
    widened, (rows, gaps) = covariance.copy(), np.isnan(features).nonzero()
    widened[rows, gaps, gaps] += UNMEASURED
    return widened


def alike_in_gaps(features: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Rows and the columns that they use: stars with only the usual features, then the others."""
    measured = np.isfinite(features)
    unusual = measured[:, measured.mean(axis=0) < 0.5].any(axis=1)
    groups = (np.flatnonzero(rows) for rows in (~unusual, unusual) if rows.any())
    return [(rows, np.flatnonzero(measured[rows].any(axis=0))) for rows in groups]


@dataclass(frozen=True)
class Population:
    """In a class at a point, features are Student-t about `means`.

    The scale matrix is floor + strength * growth, plus the covariance of the measurement.
    """

    prior: np.ndarray  # (classes, points), summing to 1
    means: np.ndarray  # (classes, points, features)
    strength: np.ndarray  # (points,), 0 to 1
    floor: np.ndarray  # (classes, features, features)
    growth: np.ndarray  # the same
    nu: np.ndarray  # (1,)

    @cached_property
    def log_prior(self) -> np.ndarray:
        return np.log(self.prior, dtype=np.float32)

    @cached_property
    def _distances(self) -> list[Distances]:
        classes = zip(self.means, self.floor, self.growth, strict=True)
        return [Distances(means, self.strength, floor, growth) for means, floor, growth in classes]

    def log_likelihood(self, features: np.ndarray, covariance: np.ndarray) -> np.ndarray:
        """(stars, classes, points), from features shaped (stars, features) with NaN for gaps."""
        count = np.isfinite(features).sum(axis=1, keepdims=True).astype(np.float32)
        observed, own = np.nan_to_num(features), with_gaps(features, covariance)
        result = np.empty((len(features), *self.prior.shape), np.float32)
        nu = float(self.nu[0])
        for kind, distances in enumerate(self._distances):
            log_kernel(*distances.of(observed, own), nu, count, out=result[:, kind])
        gaps = np.log(UNMEASURED) / 2 * (features.shape[1] - count)
        result += (log_constant(nu, count) + gaps).astype(np.float32)[:, None]
        return result

    @cached_property
    def _summed(self) -> np.ndarray:
        """(classes * points, ...): the means, then the share of each floor and of each growth."""
        classes, points = self.prior.shape
        own = np.repeat(np.eye(classes), points, axis=0)
        strength = np.tile(self.strength, classes)[:, None]
        return np.hstack([np.vstack(list(self.means)), own, own * strength], dtype=np.float32)

    def averaged(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each star's mean features and scale matrix, under weights (stars, classes, points)."""
        sums, size = weights.reshape(len(weights), -1) @ self._summed, self.means.shape[-1]
        return sums[:, :size], np.tensordot(sums[:, size:], np.vstack([self.floor, self.growth]), 1)
