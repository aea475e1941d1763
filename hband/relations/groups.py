"""What the hierarchical model says about its metallicity groups."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from hband.errors import HbandError
from hband.relations.fit import Fit
from hband.relations.intervals import steady_hdi

WEAK_GROUP = 10  # stars
_POINTS = 120


def group_sizes(fit: Fit) -> np.ndarray:
    return np.bincount(fit.groups, minlength=len(fit.coefficients))


@dataclass(frozen=True)
class Difference:
    """Teff of one group minus another's at the same EW, over the EWs that both cover.

    The arrays are empty if there are none.
    """

    first: str
    second: str
    ew: np.ndarray
    teff: np.ndarray  # of the first group
    mean: np.ndarray
    lo: np.ndarray
    hi: np.ndarray
    weak: bool  # whether either group has few stars at these EWs

    @property
    def credible(self) -> np.ndarray:
        return np.asarray((self.lo > 0) | (self.hi < 0))


def group_difference(fit: Fit, first: int, second: int) -> Difference:
    names = fit.settings.group_names
    if first == second:
        raise HbandError("Choose two different groups to compare.")
    both = [fit.ews[fit.groups == group, 0] for group in (first, second)]
    start = max(x.min(initial=np.inf) for x in both)
    stop = min(x.max(initial=-np.inf) for x in both)
    fewest = min(int(np.sum((x >= start) & (x <= stop))) for x in both)
    if not fewest or start == stop:
        none = np.empty(0)
        return Difference(names[first], names[second], none, none, none, none, none, True)
    ews = np.linspace(start, stop, _POINTS)[:, None]
    teff = fit.mean_draws(ews, first)
    draws = teff - fit.mean_draws(ews, second)
    lo, hi = steady_hdi(draws)
    return Difference(
        names[first],
        names[second],
        ews[:, 0],
        teff.mean(axis=1),
        draws.mean(axis=1),
        lo,
        hi,
        fewest < WEAK_GROUP,
    )


def group_pairs(fit: Fit) -> list[tuple[int, int]]:
    """Each pair of groups that have stars, the one nearer solar first."""
    solar = fit.settings.group_of(np.zeros(1))[0]
    present = sorted(np.flatnonzero(group_sizes(fit)).tolist(), key=lambda g: abs(g - solar))
    return list(combinations(present, 2))


def differences(fit: Fit) -> list[Difference]:
    return [group_difference(fit, *pair) for pair in group_pairs(fit)]
