"""A joint calibration as the check on stars that go through a relation."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from hband.bands import BANDS, Recipe
from hband.catalog.lines import recipes_in
from hband.catalog.stars import SPECTRUM, Rows
from hband.inference.findings import Findings
from hband.joint import flags
from hband.joint.fit import JointFit
from hband.joint.lookup import Answer, answers

_BLOCK = 256


def findings_of(answer: Answer) -> Findings:
    values, posteriors = answer.values(), answer.posteriors
    mean, lo, hi = (
        np.column_stack([values["teff" + end], values["feh" + end]]) for end in ("", "_lo", "_hi")
    )
    misfit = flags.Misfit.of(posteriors.without_known)
    return Findings(mean, lo, hi, *flags.giant_or_not(posteriors, misfit))


def cross_check(
    table: pd.DataFrame,
    calibration: Callable[[], JointFit],
    recipe: Recipe,
    own: Sequence[str],
    block: slice,
    wanted: np.ndarray,
) -> Findings:
    """Look up the `wanted` stars that have a spectrum, or standard lines besides the `own`.

    `recipe` is the relation's. The calibration is not opened unless there is such a star.
    """
    found = Findings.none(wanted.size)
    evidence = [x for x in (*BANDS, SPECTRUM) if x in table and x not in own]
    if not evidence or not wanted.any():
        return found
    stars = _standard(table.iloc[block], recipe)
    positions = np.flatnonzero(wanted & stars[evidence].notna().any(axis=1).to_numpy())
    for start in range(0, positions.size, _BLOCK):
        fit, part = calibration(), positions[start : start + _BLOCK]
        rows = Rows(stars.iloc[part], fit.settings.lines, fit.problem.recipe)
        every = slice(part.size)
        for answer in answers(fit, rows.stars(every)[0], rows.spectra(every)):
            found.put(part[answer.rows], findings_of(answer))
    return found


def _standard(table: pd.DataFrame, recipe: Recipe) -> pd.DataFrame:
    """Without the EWs that were measured over other bands, or at another resolving power."""
    stars = table.drop(columns="ew_recipe", errors="ignore")
    measured = [(table["ew_recipe"] == text, x) for text, x in recipes_in(table).items()]
    for rows, own in [(pd.Series(True, table.index), recipe), *measured]:
        for line in (x for x in BANDS if x in stars and own.difference(Recipe(), [x])):
            stars[line] = stars[line].mask(rows.to_numpy(bool))
    return stars
