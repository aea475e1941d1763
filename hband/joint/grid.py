"""A calibration on its grid of Teff and [Fe/H], and the likelihood of stars across that grid."""

from dataclasses import dataclass

import numpy as np

PARAMETERS = ("teff", "feh")
CLUSTER_OFFSET = 0.05  # angstrom; what stars observed together share
UNMEASURED = 1e6  # a variance that removes a line from the likelihood
_BINS = 260
_LEVELS = np.linspace(0, 1, 24) ** 3  # of strength, at which determinants are exact


@dataclass(frozen=True)
class Axis:
    """How weights on the nodes become a smooth density in one parameter."""

    bins: np.ndarray
    gather: np.ndarray  # (nodes, distinct values)
    sharp: np.ndarray  # (classes * distinct values, bins): only the grid's steps smoothed away
    blurred: np.ndarray  # the same, and the calibrators' label errors added
    blur: np.ndarray  # (classes, nodes): the sd of that


@dataclass(frozen=True)
class Grid:
    """At a node, a class's EWs scatter about `means` with scale matrix weak + strength * growth."""

    nodes: np.ndarray  # (nodes, 2)
    prior: np.ndarray  # (classes, nodes)
    nearest: np.ndarray  # distance to a calibrator, in widths of the prior's kernel
    means: np.ndarray  # (classes, nodes, lines)
    strength: np.ndarray  # (nodes,), 0 to 1
    levels: np.ndarray  # (levels, nodes): interpolates from _LEVELS to each node's strength
    weak: np.ndarray  # (classes, lines, lines)
    growth: np.ndarray
    nu: float
    axes: tuple[Axis, ...]

    @classmethod
    def of(cls, calibration: dict[str, np.ndarray], draws: np.ndarray) -> "Grid":
        """`draws` of the coefficients are (draws, terms, lines)."""
        terms, prior, power = (
            calibration["terms"],
            calibration["prior"],
            calibration["strength"] ** 2,
        )
        mean, strength = draws.mean(axis=0), power / power.max()
        departures = draws - mean

        def surface_error(weight: np.ndarray) -> np.ndarray:
            """The surfaces' own covariance in each class, averaged over nodes with this weight."""
            moments = (terms.transpose(0, 2, 1) * weight / weight.sum()) @ terms
            pulled = moments[:, None] @ departures
            return np.asarray(np.tensordot(pulled, departures, ((1, 2), (0, 1))) / len(draws))

        weak_error = surface_error(prior.sum(axis=0) * (1 - strength) ** 4)
        strong_error = surface_error(prior.sum(axis=0) * strength**2)
        return cls(
            nodes=calibration["nodes"],
            prior=prior,
            nearest=calibration["nearest"],
            means=terms @ mean,
            strength=strength,
            levels=np.stack([np.interp(strength, _LEVELS, row) for row in np.eye(_LEVELS.size)]),
            weak=calibration["floor"] + weak_error + CLUSTER_OFFSET**2 * np.eye(mean.shape[1]),
            growth=calibration["growth"] * power.max() + strong_error - weak_error,
            nu=float(calibration["nu"][0]),
            axes=tuple(
                _axis(calibration["nodes"][:, i], calibration["label_error"][..., i])
                for i in range(len(PARAMETERS))
            ),
        )

    def misfit(self, ews: np.ndarray, covariance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Squared Mahalanobis distance and log determinant, each (stars, classes, nodes).

        In the axes that make both a star's weak-line covariance and the growth diagonal, every
        node's covariance is diagonal too, so a star needs one decomposition and not one a node.
        """
        lines = np.flatnonzero(np.isfinite(ews).any(axis=0))
        pairs = np.ix_(lines, lines)
        own = star_covariance(ews, covariance)[:, lines[:, None], lines]
        observed = np.nan_to_num(ews[:, lines])[..., None]
        unmeasured = np.log(UNMEASURED) * np.isnan(ews[:, lines]).sum(axis=1, keepdims=True)
        shape = (len(ews), *self.prior.shape)
        distance, log_det = np.empty(shape, np.float32), np.empty(shape, np.float32)
        for kind, means in enumerate(self.means):
            root = np.linalg.cholesky(self.weak[kind][pairs] + own)
            whiten = np.linalg.inv(root)
            rates, rotation = np.linalg.eigh(whiten @ self.growth[kind][pairs] @ whiten.mT)
            turn = rotation.mT @ whiten
            at_levels = np.log1p(rates[..., None] * _LEVELS).sum(axis=1)
            at_levels += 2 * np.log(root.diagonal(0, 1, 2)).sum(axis=1, keepdims=True)
            log_det[:, kind] = (at_levels - unmeasured) @ self.levels
            left = np.concatenate([turn @ observed, -turn], axis=2).astype(np.float32)
            right = np.vstack([np.ones(len(means)), means[:, lines].T]).astype(np.float32)
            widths = np.stack([np.ones_like(rates), rates], axis=2).astype(np.float32)
            ramp = np.stack([right[0], self.strength]).astype(np.float32)
            for start in range(0, len(ews), 8):  # small enough to stay in the processor's cache
                block = slice(start, start + 8)
                residual = left[block] @ right
                distance[block, kind] = np.einsum(
                    "sln,sln->sn", residual, residual / (widths[block] @ ramp)
                )
        return distance, log_det


def star_covariance(ews: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    return np.asarray(covariance + UNMEASURED * np.isnan(ews)[:, None] * np.eye(ews.shape[1]))


def _axis(values: np.ndarray, label_error: np.ndarray) -> Axis:
    distinct, first, index = np.unique(values, return_index=True, return_inverse=True)
    smooth = 0.55 * np.diff(distinct).min()
    blur = np.hypot(label_error, smooth)
    bins = np.linspace(
        distinct[0] - 2 * blur[:, first[0]].max(),
        distinct[-1] + 2 * blur[:, first[-1]].max(),
        _BINS,
    )

    def spread(sd: np.ndarray) -> np.ndarray:
        z = (bins - distinct[:, None]) / sd[:, first, None]
        kernel = np.exp(-0.5 * np.minimum(z**2, 80)).reshape(-1, _BINS)
        return np.asarray(kernel / kernel.sum(axis=1, keepdims=True))

    gather = np.eye(distinct.size, dtype=np.float32)[index]
    return Axis(bins, gather, spread(np.full(blur.shape, smooth)), spread(blur), blur)
