"""The metallicity groups of a hierarchical fit, as a table and in words."""

import numpy as np
import pandas as pd

from hband.present.rounding import interval, parameter_span, with_error
from hband.relations.fit import Fit
from hband.relations.groups import WEAK_GROUP, Difference
from hband.relations.scores import Scatter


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
                "Residual mean (K)": np.round(scatter.mean),
                "Residual sd (K)": np.round(scatter.sd),
            }
        else:
            row["Support"] = "empty: only what the other groups imply"
        rows.append(row)
    return pd.DataFrame(rows)


def difference_text(gap: Difference) -> str:
    if not gap.ew.size:
        return (
            f"The {gap.first} and {gap.second} groups cannot be compared: there is no range of "
            "EW in which both have stars."
        )
    edges = np.flatnonzero(np.diff(gap.credible, prepend=False, append=False)).reshape(-1, 2)
    sentences = []
    for start, end in edges:
        largest = start + int(np.argmax(np.abs(gap.mean[start:end])))
        lo, hi = np.sort(gap.teff[[start, end - 1]])
        least, most = np.sort(np.abs([gap.lo[largest], gap.hi[largest]]))
        span = parameter_span("teff", lo, hi)
        sentences.append(
            f"{span[0].upper()}{span[1:]}, {gap.first} "
            f"stars are credibly {'warmer' if gap.mean[largest] > 0 else 'cooler'} than "
            f"{gap.second} stars of the same EW, by up to {abs(gap.mean[largest]):.0f} K "
            f"(95% HDI {interval(least, most, 10)} K)."
        )
    text = " ".join(sentences) or (
        f"The {gap.first} and {gap.second} relations do not differ credibly; "
        f"the largest difference is {np.abs(gap.mean).max():.0f} K."
    )
    text += f" They are compared where both have stars, from {gap.ew[0]:.2f} to {gap.ew[-1]:.2f} Å."
    return text + (" One of the groups has few stars there, so this is weak." if gap.weak else "")
