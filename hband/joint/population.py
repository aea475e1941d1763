"""A kind of star as weighted points, and the likelihood of observed features at each."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hband.inference.student import log_density

UNMEASURED = 1e6  # a variance that removes a feature from the likelihood
_LEVELS = np.linspace(0, 1, 24) ** 3  # of strength, at which determinants are exact


def with_gaps(features: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """The covariance of the measurement, with missing features given no weight."""
    gaps = np.isnan(features)[:, None] * np.eye(features.shape[1])
    return np.asarray(covariance + UNMEASURED * gaps)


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
    def _from_levels(self) -> np.ndarray:
        return np.stack([np.interp(self.strength, _LEVELS, x) for x in np.eye(_LEVELS.size)])

    def log_likelihood(self, features: np.ndarray, covariance: np.ndarray) -> np.ndarray:
        """(stars, classes, points), from features shaped (stars, features) with NaN for gaps."""
        result = np.empty((len(features), *self.prior.shape), np.float32)
        for rows, used in alike_in_gaps(features):
            result[rows] = self._log_likelihood(features[rows], covariance[rows], used)
        return result

    def _log_likelihood(
        self, features: np.ndarray, covariance: np.ndarray, used: np.ndarray
    ) -> np.ndarray:
        """In the axes that make both a star's floor and the growth diagonal, every point's scale
        matrix is diagonal too, so a star needs one decomposition and not one a point.
        """
        pairs, count = np.ix_(used, used), np.isfinite(features).sum(axis=1, keepdims=True)
        features, covariance = features[:, used], covariance[:, used[:, None], used]
        own = with_gaps(features, covariance)
        observed = np.nan_to_num(features)[..., None]
        result = np.empty((len(features), *self.prior.shape), np.float32)
        ramp = np.stack([np.ones_like(self.strength), self.strength]).astype(np.float32)
        distance = np.empty((len(features), self.strength.size), np.float32)
        for kind, means in enumerate(self.means):
            root = np.linalg.cholesky(self.floor[kind][pairs] + own)
            whiten = np.linalg.inv(root)
            rates, rotation = np.linalg.eigh(whiten @ self.growth[kind][pairs] @ whiten.mT)
            turn = rotation.mT @ whiten
            log_det = np.log1p(rates[..., None] * _LEVELS).sum(axis=1)
            log_det += 2 * np.log(root.diagonal(0, 1, 2)).sum(axis=1, keepdims=True)
            log_det -= np.log(UNMEASURED) * (used.size - count)
            left = np.concatenate([turn @ observed, -turn], axis=2).astype(np.float32)
            right = np.vstack([ramp[0], means[:, used].T]).astype(np.float32)
            widths = np.stack([np.ones_like(rates), rates], axis=2).astype(np.float32)
            for start in range(0, len(features), 8):  # small enough for the processor's cache
                block = slice(start, start + 8)
                residual = left[block] @ right
                distance[block] = np.einsum(
                    "sfp,sfp->sp", residual, residual / (widths[block] @ ramp)
                )
            log_det = (log_det @ self._from_levels).astype(np.float32)
            result[:, kind] = log_density(distance, log_det, float(self.nu[0]), count.astype("f4"))
        return result
