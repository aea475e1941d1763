"""Tables and verdicts that compare lines, orders and pairs of lines."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from hband.present.rounding import (
    interval,
    parameter,
    parameter_span,
    rounded,
    scatter,
    with_error,
)
from hband.relations.compare import AS_GOOD, MAX_PARETO_K, Candidate, OrderComparison, PairSearch
from hband.relations.fit import Fit
from hband.relations.precision import PrecisionCurve, Ranking, challenger, ranking
from hband.relations.settings import ORDER_NAMES, UNITS
from hband.wording import counted

UNLIKE_STARS = "Lines with different numbers of stars are not scored on equal terms."
BEST_ORDERS = "Each line has the order that predicts held-out stars best."


def line_table(fits: Sequence[Fit]) -> pd.DataFrame:
    """One row a fit, the lowest cross-validated rms first."""
    rows = []
    for fit in sorted(fits, key=lambda fit: fit.scores.cv_rms):
        scores, summary, unit = fit.scores, fit.summary(), UNITS[fit.settings.target]
        digits = 0 if unit == "K" else 2
        row = {
            "Line": " + ".join(fit.settings.lines),
            "Form": ORDER_NAMES[fit.settings.order],
            "Stars": scores.n,
            f"CV rms ({unit})": round(scores.cv_rms, digits),
            f"SEE ({unit})": round(scores.see, digits),
            f"Clipped SEE ({unit})": round(scores.see_clipped, digits),
            "Stars kept": scores.n_clipped,
            "BIC": round(scores.bic, 1),
        }
        for letter in fit.settings.letters:
            mean, sd, lo, hi = summary.loc[letter].iloc[:4]
            row |= {letter: float(rounded(mean, sd)), f"{letter} 95% HDI": interval(lo, hi, sd)}
        row |= {"Teff kept (K)": interval(*scores.teff_kept, 10)}
        row |= {"[Fe/H] kept": interval(*scores.feh_kept, 0.1)}
        rows.append(row | {"Converged": "yes" if fit.converged else "NO"})
    table = pd.DataFrame(rows, columns=max(map(list, rows), key=len, default=[]))
    return table.fillna({name: "" for name in table if name.endswith("HDI")})


def order_table(result: OrderComparison) -> pd.DataFrame:
    unit = UNITS[result.target]
    return pd.DataFrame(
        {
            "Order": [ORDER_NAMES[order] for order in result.orders],
            "ΔBIC": result.delta_bic.round(1),
            "ΔLOO": result.delta_elpd.round(1),
            "ΔLOO error": result.delta_elpd_error.round(1),
            f"Stars with Pareto k above {MAX_PARETO_K}": result.unreliable,
            f"CV rms ({unit})": result.cv_rms.round(1 if unit == "K" else 3),
        }
    )


def order_verdict(result: OrderComparison) -> str:
    """Advice by the held-out error, then what the paper's test says."""
    advised, lowest = ORDER_NAMES[result.by_held_out], ORDER_NAMES[result.lowest_bic]
    digits = 1 if result.target == "teff" else 3
    errors = ", ".join(
        f"{rms:.{digits}f} {UNITS[result.target]} ({ORDER_NAMES[order]})"
        for order, rms in zip(result.orders, result.cv_rms, strict=True)
    )
    least = result.by_held_out == result.orders[np.argmin(result.cv_rms)]
    reason = "it has" if least else f"it is the simplest within {AS_GOOD:.0%} of"
    verdict = f"Use the {advised} form: {reason} the lowest held-out error, of {errors}. "
    verdict += f"BIC, the paper's test, prefers the {lowest} form"
    if result.by_bic != result.lowest_bic:
        verdict += f", though not clearly over the {ORDER_NAMES[result.by_bic]}"
    verdict += (
        ", so the two agree."
        if advised == lowest
        else ". The two disagree: BIC scores the stars that were fitted, each as if independent."
    )
    if result.unreliable.any():
        verdict += " LOO is unreliable for some stars."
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
        f"error for {len(likely) or 'none'} of {counted(len(search.pairs), 'pair')}, and twice its "
        f"error for {len(clear) or 'none'}"
        + (f", led by {_name(clear[0])}." if clear else ", so no pair is clearly better.")
        + f" Not tried, as too many stars lack them: {', '.join(search.left_out)}."
        * bool(search.left_out)
    )


def best_lines(
    curves: Sequence[PrecisionCurve], target: str, split: float, *, of_all: bool = True
) -> str:
    """Which lines are most precise on either side of `split`, at the same predicted values."""

    def listed(ranked: Ranking) -> str:
        widths = [f"{line} ({scatter(target, x)})" for line, x in ranked.widths.items()]
        return f"{', '.join(widths[:3])}, {parameter_span(target, *ranked.span)}"

    sentences, among = [], "" if of_all else " of the lines chosen"
    for side, within in (("Above", (split, np.inf)), ("Below", (-np.inf, split))):
        where = f"{side} {parameter(target, split)}"
        if not (ranked := ranking(curves, within)):
            sentences.append(f"{where} no line{among} is calibrated.")
            continue
        sentences.append(f"{where} the most precise{among}: {listed(ranked)}.")
        if ranked.partial:
            sentences.append(f"Not calibrated over all of that range: {', '.join(ranked.partial)}.")
        if duel := challenger(curves, ranked, within):
            sentences.append(f"One of those leads over its own range: {listed(duel)}.")
    return " ".join(sentences)
