"""Compare orders, and search pairs of lines."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import logsumexp

from hband.catalog.lines import lines_in
from hband.catalog.select import Cuts, column, folds
from hband.errors import HbandError
from hband.inference.fitted import cached_per_fit
from hband.inference.progress import Progress, silent
from hband.relations.calibrators import Calibrators
from hband.relations.fit import Fit
from hband.relations.scores import FOLDS, held_out_residuals
from hband.relations.settings import Relation, relation_problem

# Kass & Raftery 1995: a BIC difference above 6 is strong evidence.
_STRONG_BIC = 6.0
AS_GOOD = 0.01  # a held-out rms within this share of the lowest
MAX_PARETO_K = 0.7
_EVEN_WEIGHTS = 0.4  # the range of a star's log likelihood over the draws
_LOO_BLOCK = 100
# The more stars, the less any one's likelihood varies, and the fewer draws its mean needs.
_LOO_VALUES = 12_000_000  # draws x stars
_FEWEST_LOO_DRAWS = 250
_PAIR_STARS = 5000
# A line that fewer stars have would shrink the set that all pairs must share.
_PAIR_COVERAGE = 0.8


@dataclass(frozen=True)
class Loo:
    """PSIS-LOO (Vehtari et al. 2017), for each star."""

    elpd: np.ndarray
    pareto_k: np.ndarray

    @property
    def unreliable(self) -> int:
        return int(np.sum(~(self.pareto_k <= MAX_PARETO_K)))


@cached_per_fit
def loo(fit: Fit) -> Loo:
    """A block of stars at a time, so that draws by stars is never held whole."""
    from arviz_stats.base import array_stats

    y = fit.calibrators.y
    step = max(fit.diagnostics.draws // max(_LOO_VALUES // y.size, _FEWEST_LOO_DRAWS), 1)
    elpd, pareto_k = np.empty(y.size), np.zeros(y.size)
    for block in (slice(start, start + _LOO_BLOCK) for start in range(0, y.size, _LOO_BLOCK)):
        density = fit.log_likelihood(block, step)
        # Where the weights are all but equal there is no tail to smooth, and k stays 0.
        # That spares ArviZ, which smooths one star at a time, most of a large catalog.
        highest = density.max(axis=1)
        elpd[block] = highest - np.log(
            np.exp(np.minimum(highest[:, None] - density, 50)).mean(axis=1)
        )
        if (rows := np.flatnonzero(highest - density.min(axis=1) > _EVEN_WEIGHTS)).size:
            log_weights, pareto_k[block][rows] = array_stats.psislw(density[rows], axis=-1)
            elpd[block][rows] = logsumexp(log_weights + density[rows], axis=1)
    return Loo(elpd, pareto_k)


@dataclass(frozen=True)
class OrderComparison:
    """Each array has one value a fit, and differences are from the best fit."""

    target: str
    orders: tuple[int, ...]
    delta_bic: np.ndarray
    delta_elpd: np.ndarray
    delta_elpd_error: np.ndarray
    unreliable: np.ndarray  # stars with a high Pareto k
    cv_rms: np.ndarray
    converged: bool

    @property
    def by_bic(self) -> int:
        """The lowest order that no other clearly beats."""
        return self.orders[np.argmax(self.delta_bic <= _STRONG_BIC)]

    @property
    def lowest_bic(self) -> int:
        return self.orders[np.argmin(self.delta_bic)]

    @property
    def by_held_out(self) -> int:
        """The lowest order that predicts held-out stars as well as any."""
        return _simplest(self.orders, self.cv_rms)


def _simplest(orders: Sequence[int], cv_rms: np.ndarray) -> int:
    return orders[int(np.argmax(cv_rms <= (1 + AS_GOOD) * cv_rms.min()))]


def at_best_orders(
    catalog: pd.DataFrame, relations: Sequence[Relation], progress: Progress = silent
) -> list[Relation]:
    """Each one-line relation at the order that its held-out error advises. Nothing is sampled.

    One that cannot be fitted at all comes back linear.
    """
    chosen = []
    for relation in relations:
        errors = {}
        for order in (1, 2, 3):
            with suppress(HbandError):  # too few stars for this order
                problem = relation_problem(catalog, replace(relation, order=order))
                errors[order] = Calibrators(problem).cross_validated_rms(None)
        order = _simplest(list(errors), np.array(list(errors.values()))) if errors else 1
        chosen.append(replace(relation, order=order))
        progress(len(chosen) / len(relations))
    return chosen


def compare_orders(fits: Sequence[Fit]) -> OrderComparison:
    """BIC, LOO and held-out rms of fits of rising order to the same stars."""
    if any(not fit.stars["star"].equals(fits[0].stars["star"]) for fit in fits):
        raise HbandError("Orders can be compared only on the same stars.")
    bics = np.array([fit.scores.bic for fit in fits])
    loos = [loo(fit) for fit in fits]
    best = max(loos, key=lambda each: each.elpd.sum())
    behind = np.array([each.elpd - best.elpd for each in loos])
    return OrderComparison(
        target=fits[0].settings.target,
        orders=tuple(fit.settings.order for fit in fits),
        delta_bic=bics - bics.min(),
        delta_elpd=behind.sum(axis=1),
        delta_elpd_error=behind.std(axis=1) * np.sqrt(behind.shape[1]),
        unreliable=np.array([each.unreliable for each in loos]),
        cv_rms=np.array([fit.scores.cv_rms for fit in fits]),
        converged=all(fit.converged for fit in fits),
    )


@dataclass(frozen=True)
class Candidate:
    """One or two lines at their best order. The gain is in rms, over the best single line."""

    lines: tuple[str, ...]
    order: int
    cv_rms: float
    gain: float = 0.0
    gain_error: float = 0.0


@dataclass(frozen=True)
class PairSearch:
    target: str
    stars: int
    thinned: bool  # whether the stars are a random subset
    single: Candidate
    pairs: tuple[Candidate, ...]  # the lowest rms first
    left_out: tuple[str, ...] = ()  # lines that too many of the stars lack

    def gaining(self, errors: float) -> list[Candidate]:
        """The pairs whose gain exceeds this many times its error."""
        return [pair for pair in self.pairs if pair.gain > errors * pair.gain_error]


def search_pairs(
    catalog: pd.DataFrame, relation: Relation, progress: Progress = silent
) -> PairSearch:
    """Every pair of lines against the best single line, by held-out rms on the same stars.

    Each gets its best order. The error of the difference is a jackknife over the folds, so it
    counts a cluster once.
    """
    stars = catalog[relation.cuts.keeps(catalog) & column(catalog, relation.target).notna()]
    relation = replace(relation, cuts=Cuts())  # applied once: row numbers are the whole catalog's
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
        rows.append(Candidate(pair, order, total, baseline - total, error))
        progress(len(rows) / len(pairs))
    best_single = Candidate((single,), singles[single][1], baseline)
    ranked = tuple(sorted(rows, key=lambda row: row.cv_rms))
    return PairSearch(
        relation.target, y.size, thinned, best_single, ranked, tuple(counts.index.drop(lines))
    )
