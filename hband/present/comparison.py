"""Tables and verdicts that compare lines, orders and pairs of lines."""

from collections.abc import Sequence

import pandas as pd

from hband.present.rounding import interval, parameter, rounded, scatter, with_error
from hband.relations.compare import MAX_PARETO_K, Candidate, OrderComparison, PairSearch
from hband.relations.fit import Fit
from hband.relations.precision import PrecisionCurve, median_widths
from hband.relations.settings import ORDER_NAMES, UNITS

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


def order_table(result: OrderComparison) -> pd.DataFrame:
    unit = UNITS[result.target]
    return pd.DataFrame(
        {
            "Order": [ORDER_NAMES[order] for order in result.orders],
            "ΔBIC": result.delta_bic.round(1),
            "ΔLOO": result.delta_elpd.round(1),
            "ΔLOO error": result.delta_elpd_error.round(1),
            f"Stars with Pareto k above {MAX_PARETO_K}": result.unreliable,
            f"CV rms ({unit})": result.cv_rms.round(0 if unit == "K" else 3),
        }
    )


def order_verdict(result: OrderComparison) -> str:
    by_bic, by_loo = ORDER_NAMES[result.by_bic], ORDER_NAMES[result.by_loo]
    if by_bic == by_loo:
        verdict = f"Use the {by_bic} form: by both BIC and LOO, no higher order is clearly better."
    else:
        verdict = (
            f"The evidence is mixed: the simplest form that none clearly beats is {by_bic} by BIC "
            f"and {by_loo} by LOO."
        )
    if result.unreliable.any():
        verdict += " LOO is unreliable for some stars, so lean on BIC and the CV rms."
    if not result.converged:
        verdict += " A fit did not converge, so do not trust this yet."
    return verdict


def _name(candidate: Candidate) -> str:
    return " + ".join(candidate.lines)


def pair_table(search: PairSearch) -> pd.DataFrame:
    unit = UNITS[search.target]
    columns = ["Pair", "Form", f"CV rms ({unit})", f"Gain ({unit})", f"Error of gain ({unit})"]
    rows = [(_name(x), ORDER_NAMES[x.order], x.cv_rms, x.gain, x.gain_error) for x in search.pairs]
    return pd.DataFrame(rows, columns=columns).round(1 if unit == "K" else 3)


def pair_verdict(search: PairSearch) -> str:
    single, best = search.single, search.pairs[0]
    likely, clear = search.gaining(1), search.gaining(2)
    return (
        f"On the same {search.stars:,} stars{' (a random subset)' if search.thinned else ''}, the "
        f"best single line is {_name(single)}, {ORDER_NAMES[single.order]}, with a held-out rms of "
        f"{scatter(search.target, single.cv_rms)}. The best pair, {_name(best)}, gains "
        f"{with_error(best.gain, best.gain_error)} {UNITS[search.target]}. The gain exceeds its "
        f"error for {len(likely) or 'none'} of {len(search.pairs)} pairs, and twice its error for "
        f"{len(clear) or 'none'}"
        + (f", led by {_name(clear[0])}." if clear else ", so no pair is clearly better.")
    )


def best_lines(curves: Sequence[PrecisionCurve], target: str, split: float) -> str:
    """Which lines are most precise on either side of `split`, by median width."""
    sentences = []
    for side, above in (("Above", True), ("Below", False)):
        widths = median_widths(curves, split, above=above)
        listed = ", ".join(f"{line} ({scatter(target, width)})" for width, line in widths[:3])
        where = f"{side} {parameter(target, split)}"
        sentences.append(
            f"{where} the most precise: {listed}." if listed else f"{where} no line is calibrated."
        )
    return " ".join(sentences)
