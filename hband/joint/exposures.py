"""Exposures of one star as one set of features, with each one's velocity summed over."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg
from scipy.special import chdtri, logsumexp, softmax

from hband.joint.basis import Basis
from hband.joint.calibration import Calibration
from hband.joint.faults import Remarks
from hband.joint.features import Features, PixelFit, fit_pixels, velocity_prior
from hband.joint.posterior import Observed, Posteriors
from hband.spectra.measurement import Measurement
from hband.spectra.velocity import STEP

DISAGREEMENT = 1e-3  # the chance that any of a star's good exposures is said to disagree
_NEGLIGIBLE = 1e-4  # a velocity's probability, over the likeliest one's
# Velocities that no file states are normal about a common one, with one of these sds (km/s).
_SPREADS, _SPREAD_PRIOR = np.array([12.0, 40.0, 120.0, 360.0]), np.array([0.6, 0.2, 0.15, 0.05])
_CENTRES = np.arange(-1050.0, 1051.0, 15.0)
_ROUNDS, _FAULT_ROUNDS = 12, 4
_MOST_LOST = 0.9  # of the information in any direction, to the velocities' uncertainty


@dataclass(frozen=True)
class Combined:
    features: Features
    velocities: np.ndarray  # km/s: each exposure's posterior mean
    disagrees: np.ndarray


@dataclass(frozen=True)
class _Trials:
    """One exposure's features at each velocity that it may have."""

    velocities: np.ndarray
    values: np.ndarray  # (velocities, features)
    precision: np.ndarray  # (velocities, features, features)
    log_peak: np.ndarray  # the log likelihood at `values`, with any stated velocity's prior
    stated: bool

    @classmethod
    def of(
        cls,
        fit: PixelFit,
        grid: np.ndarray,
        log_prior: np.ndarray,
        chance: np.ndarray,
        stated: bool,
    ) -> _Trials:
        # Centred on the fitted velocity, which at high S/N is far finer than the grid.
        likely = grid[chance > _NEGLIGIBLE * chance.max()]
        steps = np.union1d(np.round((likely - fit.velocity) / STEP), [-1, 0, 1])
        velocities = fit.velocity + STEP * steps
        values, covariance, log_like = map(
            np.array, zip(*map(fit.features, velocities), strict=True)
        )
        log_peak = log_like - np.linalg.slogdet(covariance)[1] / 2
        log_peak += stated * np.interp(velocities, grid, log_prior)
        return cls(velocities, values, np.linalg.inv(covariance), log_peak, stated)

    def scores(self, star: np.ndarray) -> np.ndarray:
        """(velocities, features): the log likelihood's gradient at these features."""
        return np.asarray(np.einsum("vij,vj->vi", self.precision, self.values - star))

    def distances(self, star: np.ndarray) -> np.ndarray:
        return np.asarray((self.scores(star) * (self.values - star)).sum(axis=1))


def combine_spectra(
    spectra: Sequence[Measurement], basis: Basis, calibration: Calibration
) -> Combined:
    """Expectation-maximisation: velocities given the star's model, then the star given those."""
    fitted = [fit_pixels(spectrum, basis) for spectrum in spectra]
    fits = [each[0] for each in fitted]
    stated = [None if x.velocity.error else x.velocity.value for x in spectra]
    _share_faults(fits)
    trials = [_Trials.of(*x, rv is not None) for x, rv in zip(fitted, stated, strict=True)]

    chances = [
        softmax(-np.abs(x.velocities - fit.velocity)) for x, fit in zip(trials, fits, strict=True)
    ]
    for _ in range(_ROUNDS):
        star = _model(*_pooled(trials, chances), calibration)
        chances = _velocity_chances(trials, star)
    mean, information = _pooled(trials, chances)
    # What the unknown velocities cost is the variance of the score (Louis 1982, JRSS B 44, 226).
    lost = sum(
        np.cov(x.scores(star).T, aweights=p, ddof=0) for x, p in zip(trials, chances, strict=True)
    )
    shares, axes = linalg.eigh(lost, information)
    covariance = (axes / (1 - shares.clip(0, _MOST_LOST))) @ axes.T
    values = star + covariance @ information @ (mean - star)

    pairs = list(zip(trials, chances, strict=True))
    velocities = np.array([p @ x.velocities for x, p in pairs])
    distances = np.array([p @ x.distances(mean) for x, p in pairs])
    best = min(fits, key=lambda fit: float(np.median(fit.noise)))
    remarks = _remarks(fits, spectra, velocities)
    features = Features(values[None], covariance, np.zeros(1), remarks, best.fitted_pixels())
    return Combined(features, velocities, distances > chdtri(mean.size, DISAGREEMENT / len(fits)))


def _share_faults(fits: Sequence[PixelFit]) -> None:
    """Faults and the model's error recur in each exposure, so they must not average down.

    One star and one set of faults are fitted to all, which shows what no exposure does alone.
    """
    first, count, size = fits[0], len(fits), fits[0].size
    for fit in fits:
        fit.variance = fit.variance + (count - 1) * (fit.stated_variance - fit.noise)
    # An exposure's own noisy features would find a blur and a stretch in that same noise.
    star, amounts = np.mean([fit.star for fit in fits], axis=0), np.zeros(first.usual.size)
    prior = (4 * first.usual) ** 2
    for _ in range(_FAULT_ROUNDS):
        for fit in fits:
            fit.adopt(star, amounts[1:3])
        products = np.sum([_products(fit) for fit in fits], axis=0)
        normal = products[:-1, :-1] + linalg.block_diag(first.basis.precision, np.diag(1 / prior))
        right = products[:-1, -1] + np.append(first.basis.precision @ first.basis.mean, 0 * prior)
        covariance = np.linalg.inv(normal)
        star, amounts = np.split(covariance @ right, [size])
        variance = covariance.diagonal()[size:]
        from_data = np.maximum(1 - variance / prior, 1e-6)
        shown = amounts / from_data, variance / from_data
        prior = first.fault_prior(*shown)
    for fit in fits:
        # The mean of `count` independent faults has a prior `count` times narrower than each.
        fit.prior_variance[1:] = np.maximum(fit.prior_variance, count * prior)[1:]
        fit.amounts[1:], (fit.shown, fit.shown_variance) = amounts[1:], shown


def _products(fit: PixelFit) -> np.ndarray:
    """Of the columns for features, faults and data, with continuum and velocity projected out."""
    star, continuum, faults = np.split(fit.design, [fit.size, -fit.usual.size], axis=1)
    depth = fit.depth + faults[:, 1:3] @ (fit.warp - fit.assumed)[1:]
    sd = np.sqrt(fit.variance)[:, None]
    shared = np.column_stack([star, faults, depth]) / sd
    own = np.column_stack([continuum, faults[:, 0]]) / sd
    shared -= own @ np.linalg.lstsq(own, shared)[0]
    return np.asarray(shared.T @ shared)


def _pooled(
    trials: Sequence[_Trials], chances: Sequence[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """The mean by inverse covariance, and its precision if the velocities were known."""
    pairs = list(zip(trials, chances, strict=True))
    information = np.sum([np.tensordot(p, x.precision, 1) for x, p in pairs], axis=0)
    total = np.sum([p @ x.scores(np.zeros(len(information))) for x, p in pairs], axis=0)
    return np.linalg.solve(information, total), information


def _model(mean: np.ndarray, information: np.ndarray, calibration: Calibration) -> np.ndarray:
    """The star's features, drawn toward the giants' so that velocities cannot line up noise."""
    covariance, unknown = np.linalg.inv(information), np.full((1, 3), np.nan)
    giant = Posteriors.of(calibration, Observed.of(mean[None], covariance[None]), unknown, unknown)
    expected, scatter = giant.expected[0], giant.scatter[0]
    return np.asarray(expected + scatter @ np.linalg.solve(scatter + covariance, mean - expected))


def _velocity_chances(trials: Sequence[_Trials], star: np.ndarray) -> list[np.ndarray]:
    chances = [softmax(x.log_peak - x.distances(star) / 2) for x in trials]
    joint = {}  # (spreads, centres, velocities)
    for index, each in enumerate(trials):
        if not each.stated:
            z = (each.velocities - _CENTRES[:, None]) / _SPREADS[:, None, None]
            normal = np.exp(-0.5 * np.minimum(z * z, 200)) / _SPREADS[:, None, None]
            joint[index] = chances[index] * normal
    log_common = np.log(np.outer(_SPREAD_PRIOR, velocity_prior(_CENTRES)))
    log_common += sum(np.log(x.sum(axis=2)) for x in joint.values())
    common = np.exp(log_common - logsumexp(log_common))
    for index, x in joint.items():
        chances[index] = np.tensordot(common / x.sum(axis=2), x)
    return chances


def _remarks(
    fits: Sequence[PixelFit], spectra: Sequence[Measurement], velocities: np.ndarray
) -> Remarks:
    each = [fit.faults(0.0, None, x) for fit, x in zip(fits, spectra, strict=True)]
    typical = replace(
        each[0],
        earlier=(),
        oh=float(np.median([x.oh for x in each])),
        unexplained=float(np.median([x.unexplained for x in each])),
        outliers=sum(x.outliers for x in each),
        pixels=sum(x.pixels for x in each),
    )
    flags, (_, *notes) = typical.remarks()
    flags += [x.error_flag for x in each if x.error_flag]
    earlier = dict.fromkeys(note for x in each for note in x.earlier)
    lo, hi = round(velocities.min()), round(velocities.max())
    return Remarks(
        list(dict.fromkeys(flags)), [*earlier, f"velocities {lo:+d} to {hi:+d} km/s", *notes]
    )
