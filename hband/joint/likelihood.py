"""The calibrators' log likelihood and its gradients, in NumPy.

It is the density that `Population` evaluates for a new star, here at each star's own labels.
"""

from dataclasses import dataclass

import numpy as np

from hband.inference.student import log_density
from hband.joint import priors
from hband.joint.calibrators import Calibrators
from hband.joint.distances import inverted
from hband.joint.population import UNMEASURED, alike_in_gaps, with_gaps

_BLOCK = 1000  # stars, whose matrices then stay in the processor's cache


@dataclass(frozen=True)
class Evaluated:
    per_star: np.ndarray  # the log likelihood
    by_scatters: np.ndarray  # its gradient with respect to each argument of `Likelihood.at`
    by_slopes: np.ndarray
    by_residuals: np.ndarray
    peculiar: np.ndarray  # the part of each residual that is neither noise nor label error
    precision: np.ndarray  # (stars, features, features): of each star's mean, outliers discounted
    scatter_precision: np.ndarray  # (scatters, features, features): summed over each one's stars


class Likelihood:
    """A star is in its source's class or, where there is one, in the disturbed class."""

    def __init__(self, data: Calibrators, strength: np.ndarray, prior: priors.Priors) -> None:
        # Model spectra are not trusted more than the largest source's real ones.
        classes = [np.where(data.real, data.source, 0)]
        self.shares = np.array([1 - prior.disturbed_share, prior.disturbed_share])
        classes += [np.full(strength.size, data.real_sources)] * bool(prior.disturbed_share)
        self.floors = data.real_sources + len(classes) - 1
        # Stars observed together share an offset; a field star's is part of its own scatter.
        alone = np.outer(1 - data.cluster.sum(axis=1), np.eye(self.floors)[0]) * prior.cluster_share
        # (classes, stars, scatters): how much of each floor, then of the growth, a star has.
        self.mix = np.array(
            [np.column_stack([np.eye(self.floors)[k] + alone, strength]) for k in classes]
        )
        self._count, own = data.measured.sum(axis=1), with_gaps(data.features, data.covariance)
        self._groups = [
            (rows, used, own[np.ix_(rows, used, used)])
            for alike, used in alike_in_gaps(data.features)
            for rows in np.array_split(alike, -(-alike.size // _BLOCK))
        ]

    def at(
        self,
        scatters: np.ndarray,
        slopes: np.ndarray,
        residuals: np.ndarray,
        *,
        curvature: bool = False,
    ) -> Evaluated:
        """`slopes` are (stars, labels, features): how far each label's error moves a star."""
        size = residuals.shape[1]
        result = Evaluated(
            np.zeros(len(residuals)),
            np.zeros_like(scatters),
            np.zeros_like(slopes),
            np.zeros_like(residuals),
            np.zeros_like(residuals),
            np.zeros((len(residuals) * curvature, size, size)),
            np.zeros_like(scatters),
        )
        for rows, used, own in self._groups:
            mix, count, pairs = (
                self.mix[:, rows],
                self._count[rows],
                np.ix_(np.arange(len(scatters)), used, used),
            )
            moved, residual = slopes[rows][..., used], residuals[np.ix_(rows, used)]
            scatter = np.tensordot(mix, scatters[pairs], 1)
            inverse, log_det = inverted(scatter + (own + moved.mT @ moved))
            solved = (inverse @ residual[..., None])[..., 0]
            distance = (solved * residual).sum(axis=-1)
            log_det -= np.log(UNMEASURED) * (used.size - count)
            density = log_density(distance, log_det, priors.NU, count)
            density += np.log(self.shares[: len(mix), None])
            result.per_star[rows] = np.logaddexp.reduce(density)
            member = np.exp(density - result.per_star[rows])
            weight = member * (priors.NU + count) / (priors.NU + distance)
            weighted = weight[..., None] * solved

            result.by_residuals[np.ix_(rows, used)] = -weighted.sum(axis=0)
            peculiar = member[..., None] * (scatter @ solved[..., None])[..., 0]
            result.peculiar[np.ix_(rows, used)] = peculiar.sum(axis=0)
            summed = np.tensordot(mix * member[..., None], inverse, ((0, 1), (0, 1)))
            outer = (
                mix.reshape(-1, mix.shape[-1]).T[:, None] * weighted.reshape(-1, used.size).T
            ) @ solved.reshape(-1, used.size)
            result.scatter_precision[pairs] += summed
            result.by_scatters[pairs] += (outer - summed) / 2
            along = (moved @ solved[..., None]) * weighted[:, :, None] - member[..., None, None] * (
                moved @ inverse
            )
            result.by_slopes[np.ix_(rows, np.arange(slopes.shape[1]), used)] = along.sum(axis=0)
            if curvature:
                result.precision[np.ix_(rows, used, used)] = (
                    weight[..., None, None] * inverse
                ).sum(axis=0)
        return result
