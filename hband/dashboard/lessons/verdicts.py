"""What each lesson says of the numbers on show, whatever its settings."""

import pandas as pd

from hband.dashboard.lessons import simulations as lessons
from hband.present.rounding import parameter_interval, with_error
from hband.relations.fit import Fit
from hband.spectra.measurement import Measurement

NEAR = lessons.SCATTER / 2  # K: a line this close to the truth adds 12% to a star's error
_MILD = 5 * lessons.SCATTER  # K: tails as heavy as the lesson's still give such stars some weight


def _minus(text: str) -> str:
    return text.replace("-", "−")


def slope(value: float) -> str:
    return _minus(f"{value:.0f} K/Å")


def equivalent_width(noiseless: Measurement, noisy: Measurement) -> str:
    observed, before, after = (lessons.width(x)[0] for x in (lessons.observed(), noiseless, noisy))
    bias, noise = (
        _minus(f"{round(x, 2) + 0.0:+.2f} Å") for x in (before - observed, after - before)
    )
    return (
        f"Blurring and shift change the EW by {bias}, and this draw of the noise by {noise}. "
        "The error bar allows only for the noise."
    )


def prior(update: lessons.Update) -> str:
    mean, sd = update.slope
    weight, away = update.prior_weight, abs(mean - lessons.SLOPE) / sd
    lead = "The prior outweighs the stars" if weight > 0.5 else "The stars outweigh the prior"
    share = "under 1%" if weight < 0.01 else f"{weight:.0%}"
    return (
        f"**{lead}.** The prior has {share} of the weight. The slope is "
        f"{_minus(with_error(mean, sd))} K/Å, which is {away:.1f}σ from the truth."
    )


def outliers(moved: lessons.Outliers, gaussian: Fit, student: Fit) -> str:
    plain, robust = (round(lessons.miss(lessons.mean_line(x))) for x in (gaussian, student))
    misses = f"The Gaussian line misses the truth by {plain} K (rms), the Student-t by {robust} K."
    if not moved.stars["moved"].any():
        return f"**There are no outliers.** {misses}"
    if max(plain, robust) <= NEAR:
        return f"**Both fits stay near the truth.** {misses}"
    if robust <= NEAR:
        return f"**The Student-t holds.** {misses}"
    mild = abs(moved.offset) < _MILD
    failure = "is little or no help" if mild else "gives way"
    lead = "is pulled too, though less" if robust <= plain * 2 / 3 else failure
    if mild:
        cause = "Stars moved so little pass for ordinary scatter, and keep much of their weight."
    elif moved.one_end:
        cause = (
            f"The outliers are half of the {2 * moved.count} strongest-lined stars, and the end "
            "of a line has leverage: a tilt takes it toward them at little cost elsewhere."
        )
    else:
        cause = (
            f"{moved.count} of {lessons.STARS} stars, all on one side, are no rare accidents: "
            "the fit widens its scatter to take them in."
        )
    return f"**The Student-t {lead}.** {misses} {cause}"


def overfitting(scores: pd.DataFrame, order: int) -> str:
    own, best = scores.iloc[order - 1], int(scores[lessons.NEW_RMS].argmin()) + 1
    text = (
        f"The {own['Order']} fit misses the fitted stars by {own[lessons.FITTED_RMS]} K (rms), "
        f"and new stars by {own[lessons.NEW_RMS]} K."
    )
    if order == best:
        return f"**No order predicts better.** {text}"
    lead = "Too stiff to follow the bend" if order < best else "The extra freedom fits only noise"
    return f"**{lead}.** {text} The best order gets {scores[lessons.NEW_RMS].min()} K."


def pooling(misses: pd.DataFrame, kind: str) -> str:
    small = misses.iloc[:, -1]
    text = f"With {kind.lower()}, the {small.name} line misses its truth by {small[kind]} K (rms)."
    if small[kind] == small.min():
        return f"{text} No other choice comes nearer for these stars."
    return f"{text} For these stars {str(small.idxmin()).lower()} is nearest, at {small.min()} K."


def degeneracy(row: pd.Series) -> str:
    teff, feh = (parameter_interval(x, row[f"{x}_lo"], row[f"{x}_hi"]) for x in ("teff", "feh"))
    correlation = _minus(f"{row['teff_feh_corr']:+.2f}")
    return f"**95% intervals:** Teff {teff}; [Fe/H] {feh}. Their correlation is {correlation}."
