"""What a posterior gives reason to flag or to note, in words."""

from dataclasses import dataclass

import numpy as np
from scipy.special import fdtri

from hband.catalog.select import LABELS
from hband.catalog.stars import Remarks
from hband.joint.posterior import Marginal, Posteriors

# A posterior that differs from the prior by less than this (nats) is the prior again.
_LEAST_INFORMATION = 0.06
_REMOTE = 3.0  # 300 K or 0.45 dex from any calibrator
_UNLIKELY = 2e-3  # tail probability of the misfit
_DISAGREEMENT = 4.5  # sd of one line from what the others predict
_CONTRADICTION = 3.0  # sd of a known value from what the features give
_DIP = 0.3
_SURE = 0.95  # p_giant
_FEWEST_TO_TELL = 6  # lines, for telling a giant from other stars
# [Fe/H] is unbounded if the prior's most metal-poor share holds this much of the posterior.
_POOREST, _UNBOUNDED = 0.03, 0.06


@dataclass(frozen=True)
class Misfit:
    """Each star's features against those that its posterior expects."""

    count: np.ndarray  # of features
    distance: np.ndarray  # squared Mahalanobis
    unlikely: np.ndarray
    worst: np.ndarray  # the feature furthest from what the others predict
    stands_out: np.ndarray

    @classmethod
    def of(cls, posteriors: Posteriors) -> Misfit:
        observed, nu = posteriors.observed, float(posteriors.calibration.giants.nu[0])
        features = observed.features[observed.first_row]
        precision, residual = posteriors.precision, posteriors.residuals
        solved = (precision @ residual[..., None])[..., 0]
        count, distance = np.isfinite(features).sum(axis=1), (solved * residual).sum(axis=1)
        freedom = np.arange(1, features.shape[1] + 1)
        limit = (freedom * fdtri(freedom, max(nu, 5), 1 - _UNLIKELY))[np.maximum(count - 3, 0)]
        surprise = solved**2 / precision.diagonal(0, 1, 2)
        most = surprise.max(axis=1)
        # A Student-t's other lines set the scale by which one line is judged.
        stands_out = most * (nu + count - 1) / (nu + distance - most) > _DISAGREEMENT**2
        return cls(count, distance, distance > limit, surprise.argmax(axis=1), stands_out)


def uninformed(posteriors: Posteriors) -> np.ndarray:
    """(stars, 2): whether the features say nothing of a Teff or [Fe/H] that was not stated.

    [Fe/H] is compared with its prior at the star's own Teff. The calibrators' cool giants are
    nearly all metal-rich, so a low Teff alone would otherwise seem to measure [Fe/H].
    """
    teff, feh = (marginal.density for marginal in posteriors.at_points[:2])
    prior = posteriors.calibration.prior_map
    of_teff = prior.sum(axis=1)
    gains = [
        (own * np.log((own + 1e-12) / (expected + 1e-12))).sum(axis=1)
        for own, expected in ((teff, of_teff), (feh, teff @ (prior / of_teff[:, None])))
    ]
    little = np.column_stack(gains) < _LEAST_INFORMATION
    return np.asarray(little & np.isnan(posteriors.known[:, :2]))


def upper_limit(posteriors: Posteriors) -> np.ndarray:
    """Whether [Fe/H] is bounded from below only by where the calibrators end."""
    poorest = posteriors.calibration.prior_below < _POOREST
    held = posteriors.by_point @ poorest.astype(np.float32)
    return np.asarray((held > _UNBOUNDED) & np.isnan(posteriors.known[:, 1]))


def giant_or_not(posteriors: Posteriors, misfit: Misfit) -> tuple[np.ndarray, np.ndarray]:
    """The stars that are surely cool giants, and those that look like none."""
    few = misfit.count < _FEWEST_TO_TELL
    unlike = misfit.unlikely | (posteriors.p_giant < np.where(few, 1 - _SURE, 0.5))
    return (posteriors.p_giant >= _SURE) & ~few & ~unlike, unlike


def remarks(
    posteriors: Posteriors, misfit: Misfit, silent: np.ndarray, subject: str
) -> tuple[Remarks, Remarks]:
    """Flags and notes. `subject` is what the features are of: "lines" or "spectrum's lines"."""
    points, known = posteriors.calibration.points, posteriors.known
    remote = (posteriors.calibration.remoteness > _REMOTE).astype(np.float32)
    outside = posteriors.by_point @ remote > 0.5
    outside |= ((known < points.min(axis=0)) | (known > points.max(axis=0))).any(axis=1)
    giant, unlike = giant_or_not(posteriors, misfit)
    flags = [
        (outside, "outside the calibrated region"),
        (unlike, f"the {subject} do not look like a cool giant's"),
    ]
    for index, name in enumerate(posteriors.calibration.names):
        if np.isfinite(known[:, index]).any():
            free = posteriors.before_own_value[index]
            apart = np.abs(known[:, index] - free.mean) / np.hypot(
                free.sd, posteriors.known_error[:, index]
            )
            flags.append(
                (apart > _CONTRADICTION, f"the {subject} contradict the known {LABELS[name]}")
            )
    split = np.column_stack([_two_modes(x) for x in posteriors.marginals[:2]])
    flags.append(((split & ~silent).any(axis=1), "two separate solutions"))
    for rows, name in zip(silent.T, posteriors.calibration.names, strict=False):
        flags.append((rows, f"these lines say nothing about {LABELS[name]}"))
    return flags, [(~giant & ~unlike, "assumes a giant, which the data cannot confirm")]


def _two_modes(marginal: Marginal) -> np.ndarray:
    """A deep dip with a fair share of the probability on either side.

    The density is taken over tenths of the probability, which evens out the points' graininess.
    """
    density = 1 / (np.diff(marginal.quantiles(np.linspace(0.05, 0.95, 10))) + 1e-12)
    left = np.maximum.accumulate(density, axis=1)
    right = np.maximum.accumulate(density[:, ::-1], axis=1)[:, ::-1]
    return np.asarray((density < _DIP * np.minimum(left, right))[:, 2:-2].any(axis=1))
