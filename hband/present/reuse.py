"""What a reader needs to apply a relation: coefficients, covariance and range of validity."""

import math
from typing import Any

import numpy as np
import pandas as pd

from hband.catalog.select import LABELS
from hband.present.rounding import rounded
from hband.relations.fit import Fit
from hband.relations.settings import Relation
from hband.relations.validity import main_branch

_FORMATS = {
    "teff": "{:.0f} to {:.0f} K",
    "feh": "{:+.2f} to {:+.2f} dex",
    "logg": "{:.2f} to {:.2f}",
}


def covariance_table(fit: Fit) -> pd.DataFrame:
    """As text. Correlated coefficients cancel, so they get more digits than their sds suggest."""
    covariance = fit.covariance()
    sd = np.sqrt(covariance.to_numpy().diagonal())
    # The least variance of any combination of the coefficients, each in units of its sd.
    least = max(np.linalg.eigvalsh(covariance / np.outer(sd, sd))[0], 1e-13)
    digits = 4 + math.ceil(-math.log10(least))
    means = fit.coefficients.mean(axis=1).ravel()
    table = covariance.map(f"{{:.{digits}g}}".format).add_prefix("Cov. with ")
    steps = sd * math.sqrt(least) / 10
    table.insert(0, "Mean", [rounded(x, step) for x, step in zip(means, steps, strict=True)])
    return table.rename_axis("Parameter").reset_index()


def validity(fit: Fit) -> dict[str, Any]:
    """The calibrators' ranges (angstrom, K, dex), and how their EWs were measured."""
    relation, recipe = fit.settings, fit.problem.recipe

    def ews(group: int | None) -> dict[str, list[float]]:
        return dict(zip(relation.lines, fit.ew_range(group).T.tolist(), strict=True))

    stars = fit.stars.filter(list(LABELS)).dropna(axis=1, how="all")
    turns = main_branch(fit) if len(relation.lines) == 1 and relation.order > 1 else ()
    return {
        "ew": ews(None),
        "ew_by_group": {
            name: ews(i) for i, name in enumerate(relation.group_names) if i in fit.groups
        },
        "group_edges": list(relation.group_edges),
        **{name: [float(stars[name].min()), float(stars[name].max())] for name in stars},
        "between_turning_points": list(turns),
        "resolving_power": recipe.resolving_power,
        "bands": {x: str(band) if (band := recipe.band(x)) else None for x in relation.lines},
    }


def validity_table(fit: Fit) -> pd.DataFrame:
    valid, relation = validity(fit), fit.settings
    rows = {f"EW of {x}": f"{lo:.2f} to {hi:.2f} Å" for x, (lo, hi) in valid["ew"].items()}
    for group, ranges in valid["ew_by_group"].items():
        rows |= {f"EW of {x}, {group}": f"{a:.2f} to {b:.2f} Å" for x, (a, b) in ranges.items()}
    if edges := valid["group_edges"]:
        rows["Group edges"] = "[Fe/H] = " + ", ".join(f"{x:g}" for x in edges)
    rows |= {LABELS[x]: form.format(*valid[x]) for x, form in _FORMATS.items() if x in valid}
    if turns := valid["between_turning_points"]:
        sides = zip(("above", "below"), turns, strict=True)
        limits = [f"{side} {x:.2f} Å" for side, x in sides if math.isfinite(x)]
        rows["Turning points"] = f"use only {' and '.join(limits)}" if limits else "none"
    elif relation.order > 1:
        rows["Turning points"] = "use only where it slopes as it does at the median EWs"
        rows |= {
            f"Median EW of {line}": f"{x:.2f} Å"
            for line, x in zip(relation.lines, np.median(fit.ews, axis=0), strict=True)
        }
    rows["Resolving power"] = f"R = {valid['resolving_power']:.0f}"
    for line, band in valid["bands"].items():
        rows[f"Bands of {line}"] = (
            f"{band} Å (blue/feature/red), in vacuum at rest" if band else "not stated"
        )
    return pd.DataFrame(rows.items(), columns=["Quantity", "Valid for"])


def term_names(relation: Relation) -> list[str]:
    """As in CO162², for each coefficient. The intercept's is empty."""
    return [
        " ".join(x + " ²³⁴⁵"[n - 1].strip() for x, n in zip(relation.lines, p, strict=True) if n)
        for p in relation.powers
    ]


def usage_text(fit: Fit) -> str:
    relation, terms = fit.settings, term_names(fit.settings)
    scatter = "σ² ν/(ν − 2), for ν > 2" if relation.likelihood == "student" else "σ²"
    return (
        f"With EWs in Å, let t = ({', '.join(x or '1' for x in terms)}). The relation is t · mean "
        "and its error is √(tᵀ C t), where C is the covariance"
        + " of the star's own group"
        * bool(relation.group_edges)
        + "; the sds alone give a wrong error. For one star, add to tᵀ C t the variance of the "
        f"scatter, {scatter}, and that from its EW errors, (slope × error)² for one line."
        + " The relation is in true EWs: a look-up first draws noisy EWs toward the calibrators'."
        * bool(fit.populations)
    )
