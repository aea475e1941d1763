"""Rank lines and orders, and search pairs of lines."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import combinations

import numpy as np
import pandas as pd

from hband.catalog.read import lines_in
from hband.catalog.select import column, folds
from hband.errors import HbandError
from hband.inference.progress import Progress, silent
from hband.present.rounding import interval, rounded, scatter, with_error
from hband.relations.fit import Fit
from hband.relations.mode import student_log_density
from hband.relations.scores import FOLDS, held_out_residuals
from hband.relations.settings import ORDER_NAMES, UNITS, Relation, design, relation_problem

# Kass & Raftery 1995: a BIC difference above 6 is strong evidence.
_STRONG_BIC = 6.0
_MAX_PARETO_K = 0.7
_EVEN_WEIGHTS = 0.4  # the range of a star's log likelihood over the draws
_LOO_BLOCK = 100
_LOO_DRAWS_ON_LARGE = 1000
_PAIR_STARS = 5000
# A line that fewer stars have would shrink the set that all pairs must share.
_PAIR_COVERAGE = 0.8
UNLIKE_STARS = "Lines with different numbers of stars are not scored on equal terms."


def line_table(fits: Sequence[Fit]) -> pd.DataFrame:
    """One row a fit, the lowest cross-validated rms first."""
    rows = []
    for fit in fits:
        scores, summary, unit = fit.scores, fit.summary(), UNITS[fit.settings.target]
        digits = 0 if unit == "K" else 2
        row = {"Line": " + ".join(fit.settings.lines), "Stars": scores.n}
        row |= {f"CV rms ({unit})": round(scores.cv_rms, digits)}
        row |= {f"SEE ({unit})": round(scores.see, digits)}
        row |= {f"Clipped SEE ({unit})": round(scores.see_clipped, digits)}
        row |= {"Stars kept": scores.n_clipped, "BIC": round(scores.bic, 1)}
        for letter in fit.settings.letters:
            mean, sd, lo, hi = summary.loc[letter].iloc[:4]
            row |= {letter: float(rounded(mean, sd)), f"{letter} 95% HDI": interval(lo, hi, sd)}
        row |= {"Teff kept (K)": interval(*scores.teff_kept, 10)}
        row |= {"[Fe/H] kept": interval(*scores.feh_kept, 0.1)}
        rows.append(row | {"Converged": "yes" if fit.converged else "NO"})
    table = pd.DataFrame(rows)
    return table.sort_values(table.columns[2], kind="stable") if rows else table


@dataclass(frozen=True)
class Loo:
    """PSIS-LOO (Vehtari et al. 2017), for each star."""

    elpd: np.ndarray
    pareto_k: np.ndarray

    @property
    def unreliable(self) -> int:
        return int(np.sum(~(self.pareto_k <= _MAX_PARETO_K)))


@lru_cache(maxsize=16)
def loo(fit: Fit) -> Loo:
    """A block of stars at a time, so that draws by stars is never held whole."""
    from arviz_stats.base import array_stats
    from scipy.special import logsumexp

    terms, y = design(fit.problem)
    step = 1 if y.size <= 2000 else max(fit.diagnostics.draws // _LOO_DRAWS_ON_LARGE, 1)
    coefficients = np.hstack(list(fit.coefficients[:, ::step]))
    sigma, nu = fit.draws("sigma")[::step], fit.nu[::step]
    elpd, pareto_k = np.empty(y.size), np.zeros(y.size)
    for block in (slice(start, start + _LOO_BLOCK) for start in range(0, y.size, _LOO_BLOCK)):
        residuals = y[block, None] - terms[block] @ coefficients.T
        density = student_log_density(residuals / sigma, nu) - np.log(sigma)
        # Where the weights are all but equal there is no tail to smooth, and k stays 0.
        peak = density.max(axis=1)
        elpd[block] = peak - np.log(np.exp(np.minimum(peak[:, None] - density, 50)).mean(axis=1))
        if (rows := np.flatnonzero(peak - density.min(axis=1) > _EVEN_WEIGHTS)).size:
            log_weights, pareto_k[block][rows] = array_stats.psislw(density[rows], axis=-1)
            elpd[block][rows] = logsumexp(log_weights + density[rows], axis=1)
    return Loo(elpd, pareto_k)


def compare_orders(fits: Sequence[Fit]) -> tuple[pd.DataFrame, str]:
    """A table and a verdict, for fits of rising order to the same stars."""
    if any(not fit.stars["star"].equals(fits[0].stars["star"]) for fit in fits):
        raise HbandError("Orders can be compared only on the same stars.")
    names = [ORDER_NAMES[fit.settings.order] for fit in fits]
    bics = np.array([fit.scores.bic for fit in fits])
    loos = [loo(fit) for fit in fits]
    best = max(loos, key=lambda each: each.elpd.sum())
    behind = np.array([each.elpd - best.elpd for each in loos])
    lag, error = behind.sum(axis=1), behind.std(axis=1) * np.sqrt(behind.shape[1])
    unit = UNITS[fits[0].settings.target]
    table = pd.DataFrame(
        {
            "Order": names,
            "ΔBIC": (bics - bics.min()).round(1),
            "ΔLOO": lag.round(1),
            "ΔLOO error": error.round(1),
            "Stars with Pareto k above 0.7": [each.unreliable for each in loos],
            f"CV rms ({unit})": [round(fit.scores.cv_rms, 0 if unit == "K" else 3) for fit in fits],
        }
    )
    by_bic = names[int(np.argmax(bics - bics.min() <= _STRONG_BIC))]
    by_loo = names[int(np.argmax(lag >= -np.maximum(2 * error, 4)))]
    if by_bic == by_loo:
        verdict = f"Use the {by_bic} form: by both BIC and LOO, no higher order is clearly better."
    else:
        verdict = (
            f"The evidence is mixed: the simplest form that none clearly beats is {by_bic} by BIC "
            f"and {by_loo} by LOO."
        )
    if any(each.unreliable for each in loos):
        verdict += " LOO is unreliable for some stars, so lean on BIC and the CV rms."
    if not all(fit.converged for fit in fits):
        verdict += " A fit did not converge, so do not trust this yet."
    return table, verdict


def search_pairs(
    catalog: pd.DataFrame, relation: Relation, progress: Progress = silent
) -> tuple[pd.DataFrame, str]:
    """Every pair of lines against the best single line, by held-out rms on the same stars.

    Each gets its best order. The error of the difference is a jackknife over the folds, so it
    counts a cluster once.
    """
    stars = catalog[relation.cuts.keeps(catalog) & column(catalog, relation.target).notna()]
    counts = stars[lines_in(stars)].count()
    lines = list(counts.index[counts >= _PAIR_COVERAGE * counts.max()])
    if len(lines) < 2:
        raise HbandError("A search over pairs needs two lines that most of the stars have.")
    stars = stars.dropna(subset=lines)
    thinned = len(stars) > _PAIR_STARS
    stars = stars.sample(_PAIR_STARS, random_state=0) if thinned else stars
    fold = folds(
        relation_problem(stars, replace(relation, lines=tuple(lines[:2]), order=2)).stars, FOLDS
    )
    y, sizes = stars[relation.target].to_numpy(), np.bincount(fold)

    def best_order(chosen: tuple[str, ...]) -> tuple[np.ndarray, int]:
        """The sum of squared held-out residuals in each fold."""
        forms = [replace(relation, lines=chosen, order=k) for k in range(1, 5 - len(chosen))]
        ews = stars[list(chosen)].to_numpy()
        squares = [
            np.bincount(fold, held_out_residuals(f, f.terms(ews), y, fold) ** 2) for f in forms
        ]
        order = int(np.argmin(np.sum(squares, axis=1)))
        return squares[order], order + 1

    def rms(squares: np.ndarray) -> tuple[float, np.ndarray]:
        """Of all folds, and with each left out."""
        return np.sqrt(squares.sum() / y.size), np.sqrt(
            (squares.sum() - squares) / (y.size - sizes)
        )

    singles = {line: best_order((line,)) for line in lines}
    single = min(singles, key=lambda line: singles[line][0].sum())
    baseline, baselines = rms(singles[single][0])
    pairs, rows = list(combinations(lines, 2)), []
    for pair in pairs:
        squares, order = best_order(pair)
        total, partial = rms(squares)
        error = np.std(baselines - partial) * np.sqrt(sizes.size - 1)
        rows.append((" + ".join(pair), ORDER_NAMES[order], total, baseline - total, error))
        progress(len(rows) / len(pairs))
    unit = UNITS[relation.target]
    columns = ["Pair", "Form", f"CV rms ({unit})", f"Gain ({unit})", f"Error of gain ({unit})"]
    rows.sort(key=lambda row: row[2])
    name, _, _, gain, error = rows[0]
    clear = [row[0] for row in rows if row[3] > 2 * row[4]]
    likely = sum(row[3] > row[4] for row in rows)
    verdict = (
        f"On the same {y.size:,} stars{' (a random subset)' if thinned else ''}, the best single "
        f"line is {single}, {ORDER_NAMES[singles[single][1]]}, with a held-out rms of "
        f"{scatter(relation.target, baseline)}. The best pair, {name}, gains "
        f"{with_error(gain, error)} {unit}. The gain exceeds its error for {likely or 'none'} of "
        f"{len(rows)} pairs, and twice its error for {len(clear) or 'none'}"
        + (f", led by {clear[0]}." if clear else ", so no pair is clearly better.")
    )
    return pd.DataFrame(rows, columns=columns).round(1 if unit == "K" else 3), verdict
