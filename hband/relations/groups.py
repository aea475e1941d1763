"""What the hierarchical model says about its metallicity groups."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from hband.errors import HbandError
from hband.inference.posterior import hdi
from hband.present.rounding import interval, parameter_interval, with_error
from hband.relations.fit import Fit
from hband.relations.scores import Scatter

WEAK_GROUP = 10  # stars
_STEPS = np.arange(120)


def group_sizes(fit: Fit) -> np.ndarray:
    return np.bincount(fit.groups, minlength=len(fit.coefficients))


def group_table(fit: Fit) -> pd.DataFrame:
    rows = []
    for index, name in enumerate(fit.settings.group_names):
        residuals, draws = fit.residuals[fit.groups == index], fit.coefficients[index]
        support = "good" if residuals.size >= WEAK_GROUP else "weak: leans on the other groups"
        row = {"Group": name, "Stars": residuals.size, "Support": support}
        for title, values in zip(("m0 + dm (K)", "a + da (K/Å)"), draws.T, strict=True):
            row[title] = with_error(values.mean(), values.std())
        if residuals.size:
            scatter = Scatter.of(residuals, 2)
            row |= {
                "Clipped SEE (K)": np.round(scatter.see_clipped),
                "Stars kept": scatter.kept.sum(),
            }
            row |= {
                "Residual mean (K)": np.round(scatter.mean),
                "Residual sd (K)": np.round(scatter.sd),
            }
        else:
            row["Support"] = "empty: only what the other groups imply"
        rows.append(row)
    return pd.DataFrame(rows)


@dataclass(frozen=True)
class Difference:
    """Teff of one group minus another's at the same EW, over the EWs that both cover."""

    first: str
    second: str
    ew: np.ndarray
    teff: np.ndarray  # of the first group
    mean: np.ndarray
    lo: np.ndarray
    hi: np.ndarray
    weak: bool

    @property
    def credible(self) -> np.ndarray:
        return np.asarray((self.lo > 0) | (self.hi < 0))

    def __str__(self) -> str:
        edges = np.flatnonzero(np.diff(self.credible, prepend=False, append=False)).reshape(-1, 2)
        sentences = []
        for start, end in edges:
            peak = start + int(np.argmax(np.abs(self.mean[start:end])))
            lo, hi = np.sort(self.teff[[start, end - 1]])
            least, most = np.sort(np.abs([self.lo[peak], self.hi[peak]]))
            sentences.append(
                f"From {parameter_interval('teff', lo, hi)}, {self.first} "
                f"stars are credibly {'warmer' if self.mean[peak] > 0 else 'cooler'} than "
                f"{self.second} stars of the same EW, by up to {abs(self.mean[peak]):.0f} K "
                f"(95% HDI {interval(least, most, 10)} K)."
            )
        text = " ".join(sentences) or (
            f"The {self.first} and {self.second} relations do not differ credibly anywhere; "
            f"the largest difference is {np.abs(self.mean).max():.0f} K."
        )
        return text + (" One of the groups has few stars, so this is weak." if self.weak else "")


def group_difference(fit: Fit, first: int, second: int) -> Difference:
    names = fit.settings.group_names
    if first == second:
        raise HbandError("Choose two different groups to compare.")
    ends = np.hstack([fit.ew_range(first), fit.ew_range(second)])
    # Groups that share no EWs are compared across the gap between them.
    start, stop = sorted([ends[0].max(), ends[1].min()])
    ews = np.linspace(start, stop, _STEPS.size)[:, None]
    teff = fit.mean_draws(ews, first)
    draws = teff - fit.mean_draws(ews, second)
    # Sampling noise in the HDI's ends would chop the credible range into pieces.
    lo, hi = (np.polynomial.Polynomial.fit(_STEPS, end, 5)(_STEPS) for end in hdi(draws))
    weak = group_sizes(fit)[[first, second]].min() < WEAK_GROUP
    return Difference(
        names[first],
        names[second],
        ews[:, 0],
        teff.mean(axis=1),
        draws.mean(axis=1),
        lo,
        hi,
        weak,
    )


def group_pairs(fit: Fit) -> list[tuple[int, int]]:
    """Each pair of groups that have stars, the one nearer solar first."""
    solar = fit.settings.group_of(np.zeros(1))[0]
    present = sorted(np.flatnonzero(group_sizes(fit)).tolist(), key=lambda g: abs(g - solar))
    return list(combinations(present, 2))


def differences(fit: Fit) -> list[Difference]:
    return [group_difference(fit, *pair) for pair in group_pairs(fit)]
