"""The [Fe/H] of a group of stars, from their likelihoods. docs/method.md has the model.

A mean of their posteriors would count the calibrators' prior once for every star.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import logsumexp, softmax

from hband.joint import priors
from hband.joint.calibration import Calibration
from hband.joint.posterior import Marginal, Posteriors

STEP = 0.01  # dex
FEH = np.arange(-350, 101) * STEP
_SPREADS = np.array([0.01, 0.03, 0.05, 0.075, 0.1, 0.13, 0.17, 0.22, 0.28, 0.36, 0.46, 0.6])  # dex
_SPREAD_SCALE = 0.05  # dex, of a half-Cauchy prior
# The share of non-members is Beta(1, 5), of which these are equally likely values and a far tail.
_QUANTILE_EDGES = np.array([0, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98, 0.998, 1])
_FIELD_SHARES = 1 - (1 - (_QUANTILE_EDGES[1:] + _QUANTILE_EDGES[:-1]) / 2) ** (1 / 5)
# A likelihood is smoothed over at least this many dex, and this many of the prior's points.
_LEAST_SMOOTHING, _LEAST_POINTS = 0.08, 30
# What the model gets wrong about a whole cluster: a floor in dex, and this part of a typical
# member's error. Both were set on held-out clusters.
_SHARED_FLOOR, _SHARED_PART = 0.065, 0.3
_FEWEST = 3  # members
_UNBOUNDED = 0.15  # the density at an end of the calibration, over that at the peak
_WIDE = 0.15  # dex of spread
_SECOND_GROUP = 4.0  # log odds that the non-members are a group too
_BLOCK = 64  # stars


@dataclass(frozen=True)
class Likelihoods:
    """Of each star's data, in units of its own in which the largest entry is 1."""

    member: np.ndarray  # (stars, FEH): as a giant of that [Fe/H]; 0 beyond the calibration
    field: np.ndarray  # (stars,): as any giant
    other: np.ndarray  # (stars,): as no giant
    posterior: np.ndarray  # (stars, FEH): of its [Fe/H] as a field giant, summing to 1

    @classmethod
    def of(cls, posteriors: Posteriors) -> Likelihoods:
        calibration = posteriors.calibration
        given_feh, prior = _given_feh(calibration)
        log_known = posteriors.log_known(without=1)
        # Afresh, because the posteriors' own is mixed with a regression that holds the prior.
        log_like = (posteriors.observed.log_likelihood(calibration.giants) + log_known).astype(
            float
        )
        top = log_like.max(axis=(1, 2))
        member = np.exp(log_like - top[:, None, None]).reshape(len(top), -1) @ given_feh
        # Stated values must not favour the other stars, which have no labels to contradict.
        log_other = posteriors.log_evidence_others - top
        log_other += logsumexp(log_known + calibration.giants.log_prior, axis=(-2, -1))
        sd = np.maximum(posteriors.known_error[:, 1:2], STEP)
        z = np.nan_to_num((FEH - posteriors.known[:, 1:2]) / sd)
        stated = np.exp(-0.5 * np.minimum(z * z, 200))
        member *= stated
        other = np.exp(np.clip(log_other, -200, 200)) * (stated @ prior)
        unit = np.maximum(member.max(axis=1), other)
        field = member @ prior
        posterior = member * prior / field[:, None]
        return cls(member / unit[:, None], field / unit, other / unit, posterior)

    @classmethod
    def stacked(cls, parts: Sequence[Likelihoods]) -> Likelihoods:
        return cls(*map(np.concatenate, zip(*(vars(x).values() for x in parts), strict=True)))

    def __getitem__(self, rows: np.ndarray | slice) -> Likelihoods:
        return Likelihoods(*(x[rows] for x in vars(self).values()))

    def __len__(self) -> int:
        return len(self.field)

    @property
    def outsider(self) -> np.ndarray:
        return np.asarray(priors.GIANT_SHARE * self.field + (1 - priors.GIANT_SHARE) * self.other)


def _given_feh(calibration: Calibration) -> tuple[np.ndarray, np.ndarray]:
    """The prior of (classes * points) given each value of FEH, and the prior of those values."""
    feh, prior = calibration.points[:, 1], calibration.giants.prior
    order, reach = np.sort(feh), _LEAST_POINTS // 2
    place = np.searchsorted(order, feh)
    span = order.take(place + reach, mode="clip") - order.take(place - reach, mode="clip")
    own = calibration.label_error[..., 1] ** 2 - priors.LABELS["feh"].zero_point ** 2
    sd = np.sqrt(np.maximum(own, np.maximum(span / 2, _LEAST_SMOOTHING) ** 2))[..., None]
    z = ((FEH - feh[:, None]) / sd).astype(np.float32)
    joint = np.exp(-0.5 * np.minimum(z * z, 100)) * (prior[..., None] / sd)
    joint = joint.reshape(-1, FEH.size)
    density = joint.sum(axis=0)
    inside = (order[reach // 2] <= FEH) & (order[-1 - reach // 2] >= FEH)
    # Without this, the crowded side of each kernel would outvote the thin side.
    joint /= np.tile(np.interp(feh, FEH, density), len(prior))[:, None]
    return joint * inside / joint.sum(axis=0), density * inside / (density @ inside)


@dataclass(frozen=True)
class Group:
    """Members' [Fe/H] are normal about a mean. The rest are field giants, or no giants."""

    stars: Likelihoods

    @cached_property
    def _inside(self) -> np.ndarray:
        return np.asarray(self.stars.member.any(axis=0))

    @cached_property
    def _values(self) -> np.ndarray:
        return np.asarray(FEH[self._inside])

    @cached_property
    def _kernels(self) -> np.ndarray:
        """(spreads, a member's [Fe/H], means)."""
        z = (self._values[:, None] - self._values) / _SPREADS[:, None, None]
        kernels = np.exp(-0.5 * np.minimum(z * z, 200))
        return np.asarray(kernels / kernels.sum(axis=1, keepdims=True))

    def _terms(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """As a member and as none; they broadcast to (shares, spreads, stars, means)."""
        share = _FIELD_SHARES[:, None, None, None]
        for start in range(0, len(self.stars), _BLOCK):
            stars = self.stars[start : start + _BLOCK]
            member = stars.member[:, self._inside] @ self._kernels
            yield (1 - share) * member, share * stars.outsider[:, None]

    @cached_property
    def _log_odds(self) -> np.ndarray:
        """(shares, spreads, means): the likelihood over that of no star being a member."""
        return np.asarray(
            sum(np.log1p(ours / not_ours).sum(axis=2) for ours, not_ours in self._terms())
        )

    @cached_property
    def _log_joint(self) -> np.ndarray:
        """Prior times the likelihood of having any member, over that of a pure field."""
        spread = np.gradient(_SPREADS) / (1 + (_SPREADS / _SPREAD_SCALE) ** 2)
        share = np.log(np.diff(_QUANTILE_EDGES)) + len(self.stars) * np.log(_FIELD_SHARES)
        prior = share[:, None, None] + np.log(spread / spread.sum() / self._values.size)[:, None]
        return np.asarray(prior + self._log_odds + np.log(-np.expm1(-self._log_odds)))

    @cached_property
    def _weights(self) -> np.ndarray:
        return np.asarray(softmax(self._log_joint))

    @cached_property
    def p_member(self) -> np.ndarray:
        weights = self._weights / -np.expm1(-self._log_odds)
        parts = (np.einsum("qsnm,qsm->n", x / (x + y), weights) for x, y in self._terms())
        return np.concatenate(list(parts)).clip(0, 1)

    @cached_property
    def random(self) -> Marginal:
        """The mean's posterior, before the error that all stars share."""
        return Marginal(self._values[None], self._weights.sum(axis=(0, 1))[None])

    @cached_property
    def shared_error(self) -> float:
        """The labels' zero point, and what the model gets wrong about all such stars alike."""
        member = self.stars.member[:, self._inside]
        widths = Marginal(self._values, member / member.sum(axis=1, keepdims=True)).sd
        typical = np.average(widths**-2, weights=self.p_member) ** -0.5
        return math.hypot(priors.LABELS["feh"].zero_point, _SHARED_FLOOR, _SHARED_PART * typical)

    @cached_property
    def total(self) -> Marginal:
        """The mean's posterior, with both errors."""
        reach = int(5 * self.shared_error / STEP)
        kernel = softmax(-0.5 * (np.arange(-reach, reach + 1) * STEP / self.shared_error) ** 2)
        density = np.convolve(self.random.density[0], kernel)
        return Marginal(
            self._values[0] + STEP * (np.arange(density.size)[None] - reach), density[None]
        )

    def summary(self) -> dict[str, float]:
        lo, hi = self.total.hdi()[:, 0]
        return {
            "feh": self.random.mean[0],
            "feh_lo": -np.inf if self._reaches(0) else lo,
            "feh_hi": hi,
            "feh_err_random": np.hypot(self.random.sd[0], STEP / np.sqrt(12)),
            "feh_err_shared": self.shared_error,
            "feh_spread": self._weights.sum(axis=(0, 2)) @ _SPREADS,
        }

    def _reaches(self, end: int) -> bool:
        density = self.random.density[0]
        return bool(density[end] > _UNBOUNDED * density.max())

    def flags(self) -> list[str]:
        members = int((self.p_member > 0.5).sum())
        wide = self._weights.sum(axis=(0, 2)) @ (_SPREADS > _WIDE) > 0.9
        found = {
            f"too few members to tell them from field stars ({members})": members < _FEWEST,
            "most stars are not members": members < len(self.stars) / 2,
            "[Fe/H] is an upper limit": self._reaches(0),
            "[Fe/H] reaches the metal-rich end of the calibration": self._reaches(-1),
            "two populations, or a wide spread of [Fe/H]": wide or self._has_second_group(),
        }
        return [text for text, holds in found.items() if holds]

    def _has_second_group(self) -> bool:
        """Whether the giants that are not surely members agree among themselves."""
        rest = self.stars[(self.p_member < 0.7) & (self.stars.field > self.stars.other)]
        if len(rest) < max(_FEWEST, 0.15 * len(self.stars)):
            return False
        second = Group(rest)
        apart = abs(second.random.mean[0] - self.random.mean[0]) > _WIDE
        # Being giants at all doubles each one's odds, and is no sign of a group.
        log_odds = logsumexp(second._log_joint) + len(rest) * np.log(priors.GIANT_SHARE)
        return bool(log_odds > _SECOND_GROUP and (apart or len(rest) == len(self.stars)))
