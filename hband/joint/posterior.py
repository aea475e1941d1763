"""The posterior of a block of stars, from which every number, flag and plot is taken."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import expit, logit

from hband.inference.posterior import HDI_PROBABILITY, near_ties
from hband.joint import priors
from hband.joint.axis import Axis
from hband.joint.calibration import Calibration
from hband.joint.distances import inverted
from hband.joint.population import Population, with_gaps
from hband.joint.regression import Regression

_TILT_REACH = 2.0  # sd
# Ways to split what an HDI leaves out between its tails; finest where an end moves fastest.
_SPLITS, _LEAST_TAIL = np.sin(np.linspace(0, np.pi / 2, 21)) ** 2, 0.0005
_TIE = 0.003  # of an interval's width


@dataclass(frozen=True)
class Observed:
    """Stars' features. Where a velocity is uncertain, a star has a row for each of several."""

    features: np.ndarray  # (rows, features), NaN where missing
    covariance: np.ndarray  # (rows, features, features)
    first_row: np.ndarray  # (stars,): each star's likeliest row, which its others follow
    log_weight: np.ndarray  # (rows,)

    @classmethod
    def of(cls, features: np.ndarray, covariance: np.ndarray) -> Observed:
        """One row a star."""
        return cls(features, covariance, np.arange(len(features)), np.zeros(len(features)))

    def log_likelihood(self, population: Population) -> np.ndarray:
        """(stars, classes, points)."""
        rows = population.log_likelihood(self.features, self.covariance)
        if len(rows) == len(self.first_row):
            return rows
        rows += self.log_weight[:, None, None].astype(np.float32)
        summed = []
        for own in np.split(rows, self.first_row[1:]):
            top = own.max(axis=0)
            summed.append(top + np.log(np.exp(own - top).sum(axis=0)))
        return np.array(summed)


@dataclass(frozen=True)
class Marginal:
    """One label's density for each star, on evenly spaced values."""

    values: np.ndarray  # (stars, bins)
    density: np.ndarray  # (stars, bins), summing to 1

    @cached_property
    def mean(self) -> np.ndarray:
        return np.asarray((self.density * self.values).sum(axis=1))

    @cached_property
    def sd(self) -> np.ndarray:
        return np.sqrt((self.density * (self.values - self.mean[:, None]) ** 2).sum(axis=1))

    @cached_property
    def _cumulative(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        rows = 2 * np.arange(len(self.density))[:, None]
        # With each star's number added, all cumulative sums join into one rising curve.
        rising = np.hstack([rows, self.density.cumsum(axis=1, dtype=float) + rows]).ravel()
        half = (self.values[:, 1:2] - self.values[:, :1]) / 2
        edges = np.hstack([self.values[:, :1] - half, self.values + half])
        return rows, rising, edges.ravel()

    def quantiles(self, shares: np.ndarray) -> np.ndarray:
        """(stars, shares)."""
        rows, rising, edges = self._cumulative
        return np.asarray(np.interp(rows + shares, rising, edges))

    def hdi(self, probability: float = HDI_PROBABILITY) -> np.ndarray:
        """(2, stars): the shortest interval that holds the mean. ArviZ's would need draws.

        Those that are nearly the shortest are blended, or a trifle would choose among them.
        """
        below = _LEAST_TAIL + (1 - probability - 2 * _LEAST_TAIL) * _SPLITS
        lo, hi = self.quantiles(below), self.quantiles(below + probability)
        misses = np.maximum(lo - self.mean[:, None], self.mean[:, None] - hi).clip(0)
        weights = near_ties(hi - lo + 1e6 * misses, _TIE)
        chosen = weights @ below / weights.sum(axis=1)
        return self.quantiles(chosen[:, None] + [0, probability]).T


@dataclass(frozen=True)
class Posteriors:
    """Given that each star is a cool giant. Labels are those that a catalog would give it."""

    calibration: Calibration
    observed: Observed
    log_likelihood: np.ndarray  # (stars, classes, points)
    log_evidence_others: np.ndarray  # (stars,)
    known: np.ndarray  # (stars, labels): values that the user states, or NaN
    known_error: np.ndarray

    @classmethod
    def of(
        cls, calibration: Calibration, observed: Observed, known: np.ndarray, error: np.ndarray
    ) -> Posteriors:
        count = len(calibration.names)
        others = observed.log_likelihood(calibration.others) + calibration.others.log_prior
        giants = observed.log_likelihood(calibration.giants)
        free = np.full((len(giants), count), np.nan)
        first = cls(calibration, observed, giants, _normalised(others)[1], free, free)
        result = replace(first, known=known[:, :count], known_error=error[:, :count])
        if calibration.regression:
            ratio, (weights, evidence) = (
                first._mixed_with(calibration.regression),
                first._from_features,
            )
            giants += np.log(ratio)
            weights *= ratio  # they still sum to 1, so they need not be worked out again
            vars(result)["_from_features"] = weights, evidence
        return result

    def _mixed_with(self, regression: Regression) -> np.ndarray:
        """The mixture's weights over this posterior's, (stars, 1, points).

        The second model is this posterior tilted, by exp(slope * Teff), to a mean near its own.
        """
        at, weights = self.calibration.points[:, 0].astype(np.float32), self.by_point
        mean, share = (weights @ at)[:, None], float(regression.weight[0])
        apart = at - mean
        sd = np.sqrt(np.einsum("sp,sp,sp->s", weights, apart, apart) + 1)[:, None]
        shift = regression.teff(self.restored)[:, None].astype(np.float32) - mean
        # The tilt levels off, or it would favour the posterior's far tail.
        tilt = apart.clip(-_TILT_REACH * sd, _TILT_REACH * sd, out=apart)
        tilt *= (shift / sd).clip(-3, 3) / sd
        np.exp(tilt, out=tilt)
        tilt *= share / np.vecdot(weights, tilt)[:, None]
        tilt += 1 - share
        return np.asarray(tilt[:, None])

    @cached_property
    def _from_features(self) -> tuple[np.ndarray, np.ndarray]:
        return _normalised(self.log_likelihood + self.calibration.giants.log_prior)

    @cached_property
    def log_odds(self) -> np.ndarray:
        """That the star is a cool giant, by its features alone."""
        evidence = self._from_features[1] - self.log_evidence_others
        return np.asarray(evidence + logit(priors.GIANT_SHARE))

    @property
    def p_giant(self) -> np.ndarray:
        return np.asarray(expit(self.log_odds))

    @cached_property
    def weights(self) -> np.ndarray:
        """(stars, classes, points), summing to 1."""
        return self._weights(None)

    def _weights(self, without: int | None) -> np.ndarray:
        if not (log_known := self.log_known(without)).any():
            return self._from_features[0]
        return _normalised(self.log_likelihood + self.calibration.giants.log_prior + log_known)[0]

    def log_known(self, without: int | None) -> np.ndarray:
        """The log likelihood of the stated values but one; it broadcasts as `log_likelihood`."""
        stated = [i for i, x in enumerate(self.known.T) if i != without and np.isfinite(x).any()]
        total = np.zeros(self.log_likelihood.shape if stated else (1, 1, 1), np.float32)
        for label in stated:
            sd = np.hypot(
                self.known_error[:, label, None, None], self.calibration.label_error[..., label]
            )
            z = (self.calibration.points[:, label] - self.known[:, label, None, None]) / sd
            total += np.nan_to_num(-0.5 * z * z - np.log(sd))
        return total

    @cached_property
    def by_point(self) -> np.ndarray:
        """(stars, points): the weights, summed over the classes."""
        return np.asarray(self.weights.sum(axis=1))

    @cached_property
    def at_points(self) -> tuple[Marginal, ...]:
        """Each label's marginal, where stated values only weigh the points."""
        return _binned(self.weights, *self.calibration.axes)

    @cached_property
    def before_own_value(self) -> tuple[Marginal, ...]:
        """Each label's marginal, given the stated values of the others."""
        return tuple(
            _binned(self._weights(i), self.calibration.axes[i])[0]
            if np.isfinite(known).any()
            else self.at_points[i]
            for i, known in enumerate(self.known.T)
        )

    @cached_property
    def marginals(self) -> tuple[Marginal, ...]:
        parts = zip(self.before_own_value, self.known.T, self.known_error.T, strict=True)
        return tuple(_with_known(*each) for each in parts)

    @property
    def without_known(self) -> Posteriors:
        # Were it to keep itself, its large arrays would last until the garbage collector ran.
        return self if np.isnan(self.known).all() else self._without_known

    @cached_property
    def _without_known(self) -> Posteriors:
        return replace(self, known=np.full(self.known.shape, np.nan))

    @cached_property
    def correlation(self) -> np.ndarray:
        """Of Teff and [Fe/H]."""
        points = self.calibration.points[:, :2] - self.calibration.points[:, :2].mean(axis=0)
        moments = self.by_point @ np.array([*points.T, points[:, 0] * points[:, 1]], np.float32).T
        # A stated value leaves a label only this share of its point's movement.
        variance = self.calibration.label_variance[:2]
        left = np.where(
            np.isnan(self.known[:, :2]), 1, 1 - variance / (variance + self.known_error[:, :2] ** 2)
        )
        covariance = (moments[:, 2] - moments[:, 0] * moments[:, 1]) * left.prod(axis=1)
        return np.asarray(np.clip(covariance / self.marginals[0].sd / self.marginals[1].sd, -1, 1))

    @cached_property
    def _averaged(self) -> tuple[np.ndarray, np.ndarray]:
        return self.calibration.giants.averaged(self.weights)

    @property
    def expected(self) -> np.ndarray:
        """(stars, features): the posterior mean of the features of such a giant."""
        return self._averaged[0]

    @property
    def scatter(self) -> np.ndarray:
        """(stars, features, features): the scale matrix of such giants about `expected`."""
        return self._averaged[1]

    @cached_property
    def precision(self) -> np.ndarray:
        """(stars, features, features): of the observed features about `expected`."""
        rows = self.observed.first_row
        own = with_gaps(self.observed.features[rows], self.observed.covariance[rows])
        return inverted(np.add(self.scatter, own, dtype=own.dtype))[0]

    @property
    def residuals(self) -> np.ndarray:
        """Observed minus expected; 0 for a feature that is missing."""
        return np.nan_to_num(self.observed.features[self.observed.first_row] - self.expected)

    @property
    def restored(self) -> np.ndarray:
        """Every feature as it would be without noise or gaps."""
        own = self.scatter @ (self.precision @ self.residuals[..., None])
        return np.asarray(self.expected + own[..., 0])


def _binned(weights: np.ndarray, *axes: Axis) -> tuple[Marginal, ...]:
    columns = np.ascontiguousarray(weights.reshape(len(weights), -1).T)
    return tuple(
        Marginal(np.broadcast_to(x.bins, (len(weights), x.bins.size)), x.density(columns))
        for x in axes
    )


def _with_known(marginal: Marginal, known: np.ndarray, error: np.ndarray) -> Marginal:
    """Times the stated value's likelihood, on values that resolve it wherever it lies."""
    if not (rows := np.flatnonzero(np.isfinite(known))).size:
        return marginal
    bins, values, density = (
        marginal.values[0],
        marginal.values.copy(),
        marginal.density.astype(float),
    )
    sd = np.maximum(error[rows, None], 1e-6 * np.ptp(bins))
    # Beyond 9 sd no density can make up for the likelihood. The usual values resolve a loose one.
    around = known[rows, None] + 9 * sd * np.linspace(-1, 1, bins.size)
    values[rows] = np.where(18 * sd > np.ptp(bins), bins, around)
    steps = values[rows] - known[rows, None]
    place = np.clip((values[rows] - bins[0]) / (bins[1] - bins[0]), 0, bins.size - 1.001)
    below, above = (
        np.take_along_axis(np.log(density[rows]), place.astype(int) + i, 1) for i in (0, 1)
    )
    log_density = below + (above - below) * (place % 1) - 0.5 * (steps / sd) ** 2
    product = np.exp(log_density - log_density.max(axis=1, keepdims=True))
    density[rows] = product / product.sum(axis=1, keepdims=True)
    return Marginal(values, density)


def _normalised(log_weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """In place: weights that sum to 1 for each star, and the log of what they summed to."""
    top = log_weight.max(axis=(1, 2), keepdims=True)
    # The floor keeps products of weights clear of subnormal numbers, which are slow.
    weights = np.subtract(log_weight, top, out=log_weight)
    np.exp(weights.clip(-40, 0, out=weights), out=weights)
    total = weights.sum(axis=(1, 2), keepdims=True)
    weights /= total
    return weights, (top + np.log(total)).ravel()
