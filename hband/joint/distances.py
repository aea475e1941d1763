"""Mahalanobis distances of many stars from many points, as matrix products.

A point's scale matrix depends only on its strength. So a star's is inverted at a few levels of
strength, and a point's distance is interpolated between the two levels about it. At one level the
distance is a sum of products: a term of the star's times a term of the point's.
"""

import numpy as np
from numpy.polynomial.chebyshev import chebvander
from scipy.linalg import eigh

# Between levels, the variance grows by at most this many e-folds in any direction.
_STEP = 1 / 3
# Interpolation is exact in a direction that grows at this share of the fastest rate. That makes
# the worst error least, at 0.5% of a distance.
_EXACT_AT = 0.83
_MANY = 40  # matrices
_DEGREE = 6  # of the polynomial through the levels' log determinants


class Distances:
    """From points with these `means`, whose scale matrices are floor + strength * growth."""

    def __init__(
        self, means: np.ndarray, strength: np.ndarray, floor: np.ndarray, growth: np.ndarray
    ) -> None:
        # A star's own errors only slow the growth, so this is the fastest rate for any star.
        rate = max(eigh(growth, floor, eigvals_only=True)[-1], 1e-3)
        order = np.argsort(strength)
        means, strength, self._places = means[order], strength[order], np.argsort(order)
        steps = max(int(np.ceil(np.log1p(rate) / _STEP)), 3)
        levels = np.expm1(np.linspace(0, np.log1p(rate), steps + 1)) / rate
        self._scales = floor[..., None] + growth[..., None] * levels

        edges = np.searchsorted(strength, levels[1:-1])
        self._spans = list(map(slice, [0, *edges], [*edges, strength.size], strict=True))
        below = np.searchsorted(levels[1:-1], strength, side="right")
        along = (strength - levels[below]) / np.diff(levels)[below]
        bend = _EXACT_AT * np.expm1(np.log1p(rate) / steps)
        upper = along * (1 + bend) / (1 + bend * along)
        # Sums in single precision keep their digits if each level's origin is among its points.
        self._origins = means[np.searchsorted(strength, levels).clip(0, strength.size - 1)].T
        self._pairs = np.triu_indices(len(floor) + 1)
        self._terms = [
            np.vstack(
                [
                    self._point_terms(means[span], level, 1 - upper[span]),
                    self._point_terms(means[span], level + 1, upper[span]),
                ]
            )
            for level, span in enumerate(self._spans)
        ]
        at_levels, at_points = (
            chebvander(2 * np.log1p(rate * x) / np.log1p(rate) - 1, min(steps, _DEGREE))
            for x in (levels, strength[self._places])
        )
        self._from_levels = (at_points @ np.linalg.pinv(at_levels)).T.astype(np.float32)

    def _point_terms(self, means: np.ndarray, level: int, weight: np.ndarray) -> np.ndarray:
        """(pairs, points): the weighted products of (origin - mean, 1) with itself."""
        rows, columns = self._pairs
        away = np.vstack([(self._origins[:, level] - means).T, np.ones(len(means))], dtype="f4")
        terms = (away * weight.astype("f4"))[rows] * away[columns]
        terms[rows != columns] *= 2
        return np.asarray(terms)

    def of(self, features: np.ndarray, covariance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Squared distances and the scale matrices' log determinants, both (stars, points).

        The matrices are inverted in the precision that `covariance` has.
        """
        (stars, size), kind = features.shape, covariance.dtype
        own = np.ascontiguousarray(covariance.transpose(1, 2, 0))
        form = np.empty((size + 1, size + 1, self._scales.shape[-1], stars), kind)
        precision = np.add(
            self._scales[..., None].astype(kind), own[:, :, None], out=form[:-1, :-1]
        )
        log_det = _invert(precision)
        away = np.subtract(features.T[:, None], self._origins[..., None], dtype=kind, order="C")
        form[:-1, -1] = np.einsum("ij...,j...->i...", precision, away)
        form[-1, -1] = np.einsum("i...,i...->...", form[:-1, -1], away)
        terms = np.ascontiguousarray(form[self._pairs].swapaxes(0, 1), np.float32)

        distance = np.empty((stars, self._places.size), np.float32)
        for level, (span, theirs) in enumerate(zip(self._spans, self._terms, strict=True)):
            np.matmul(terms[level : level + 2].reshape(-1, stars).T, theirs, out=distance[:, span])
        at_points = log_det.T.astype("f4") @ self._from_levels
        return distance.take(self._places, 1, mode="clip"), at_points


def inverted(matrices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Inverses and log determinants of positive definite matrices shaped (..., size, size)."""
    inverse = np.moveaxis(matrices, (-2, -1), (0, 1)).copy()
    log_det = _invert(inverse)
    return np.moveaxis(inverse, (0, 1), (-2, -1)).copy(), log_det


def _invert(matrices: np.ndarray) -> np.ndarray:
    """Invert positive definite matrices, (size, size, ...), in place; their log determinants.

    By Cholesky factors, a row at a time for all matrices at once. LAPACK takes them one by one,
    which is quicker only for a star or two.
    """
    if matrices[0, 0].size < _MANY:
        stack = np.moveaxis(matrices, (0, 1), (-2, -1))
        log_det, stack[...] = np.linalg.slogdet(stack)[1], np.linalg.inv(stack)
        return np.asarray(log_det)
    root, whitening = matrices, np.zeros_like(matrices)
    for k in range(len(matrices)):
        column = root[k:, k] - np.einsum("ij...,j...->i...", root[k:, :k], root[k, :k])
        whitening[k, k] = scale = 1 / np.sqrt(column[0])
        np.multiply(column, scale, out=root[k:, k])
        np.einsum("i...,ij...->j...", root[k, :k] * -scale, whitening[:k, :k], out=whitening[k, :k])
    for k in range(len(matrices)):
        row = np.einsum("i...,ij...->j...", whitening[k:, k], whitening[k:, : k + 1])
        matrices[k, : k + 1] = matrices[: k + 1, k] = row
    return np.asarray(-2 * np.log(whitening.diagonal()).sum(axis=-1))
