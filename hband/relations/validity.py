"""Where a relation holds: its calibrators' parameters, and the near side of a turning point."""

from itertools import compress, product

import numpy as np
from numpy.polynomial import Polynomial

from hband.catalog.select import LABELS, Range
from hband.catalog.stars import Remarks
from hband.catalog.values import PLAUSIBLE
from hband.inference.findings import Findings
from hband.inference.fitted import cached_per_fit
from hband.relations.fit import Fit

# K, dex, dex: how far past its calibrators a relation is trusted.
_BEYOND = {"teff": 200.0, "feh": 0.2, "logg": 0.5}
_GIANTS_LOGG = (-1.0, 3.5)  # for calibrators that have none
_GIANTS = {"teff": (2000, 50_000), "feh": (-6, 1)}  # none is known beyond these


@cached_per_fit
def calibrated_ranges(fit: Fit) -> dict[str, Range]:
    """Of each parameter that the calibrators have."""
    stars = fit.stars.filter(LABELS).dropna(axis=1, how="all")
    return {"logg": _GIANTS_LOGG} | {x: (stars[x].min(), stars[x].max()) for x in stars}


def beyond(fit: Fit, name: str, values: np.ndarray) -> np.ndarray:
    lo, hi = calibrated_ranges(fit).get(name, (-np.inf, np.inf))
    return np.asarray((values < lo - _BEYOND[name]) | (values > hi + _BEYOND[name]))


def stated_values(known: np.ndarray, listed: np.ndarray) -> np.ndarray:
    """(stars, 3): the known values, or else the catalog's own, unless those are placeholders."""
    lo, hi = np.transpose([PLAUSIBLE[name] for name in LABELS])
    return np.where(np.isnan(known) & (listed >= lo) & (listed <= hi), listed, known)


def parameter_remarks(fit: Fit, stated: np.ndarray, found: Findings) -> tuple[Remarks, Remarks]:
    """Flags for stars unlike the calibrators, and notes on what could not be checked.

    `stated` is (stars, 3): Teff, [Fe/H] and log g, or NaN. It counts before what is `found`.
    """
    flags = [
        (beyond(fit, name, values), f"{label} outside the calibrated range")
        for (name, label), values in zip(LABELS.items(), stated.T, strict=True)
    ]
    flags.append((found.no_giant, "the lines do not look like a cool giant's"))
    assumed = {"a giant": np.isnan(stated[:, 2]) & ~found.giant & ~found.no_giant}
    for index, (name, span) in enumerate(
        [("teff", "{:.0f} to {:.0f} K"), ("feh", "{:+.2f} to {:+.2f}")]
    ):
        if name not in calibrated_ranges(fit):
            continue
        mean, lo, hi = (x[:, index] for x in (found.mean, found.lo, found.hi))
        # The joint values are those of a giant, so they say nothing of another kind of star.
        open_ = np.isnan(stated[:, index]) & ~found.no_giant
        outside = open_ & beyond(fit, name, mean)
        flags.append((outside, f"the lines put {LABELS[name]} outside the calibrated range"))
        unsure = np.isnan(mean) | beyond(fit, name, lo) | beyond(fit, name, hi)
        text = f"{LABELS[name]} from {span.format(*calibrated_ranges(fit)[name])}"
        assumed[text] = open_ & ~outside & unsure
    notes = []
    for chosen in filter(any, product((True, False), repeat=len(assumed))):
        masks = [x if on else ~x for x, on in zip(assumed.values(), chosen, strict=True)]
        notes.append((np.all(masks, axis=0), f"assumes {', '.join(compress(assumed, chosen))}"))
    return flags, notes


def impossible_result(target: str, mean: np.ndarray, lo: np.ndarray, hi: np.ndarray) -> np.ndarray:
    """A value that no giant has, or an interval that reaches one that no star has."""
    (least, most), (floor, ceiling) = _GIANTS[target], PLAUSIBLE[target]
    return np.asarray((mean < least) | (mean > most) | (lo < floor) | (hi > ceiling))


@cached_per_fit
def main_branch(fit: Fit) -> Range:
    """For one line: the stretch of EW between turning points on which the relation is used.

    It has the greatest product of calibrators and change in the target, so that neither a crowded
    plateau nor a steep end with one star is taken for it.
    """
    curve, ews = Polynomial(fit.coefficients[0].mean(axis=0)), fit.ews[:, 0]
    roots = curve.deriv().roots()
    ends = np.array([-np.inf, *np.sort(roots[np.isreal(roots)].real), np.inf])
    counts = np.diff(np.searchsorted(np.sort(ews), ends))
    changes = np.abs(np.diff(curve(ends.clip(ews.min(), ews.max()))))
    branch = np.argmax(counts * changes)
    return float(ends[branch]), float(ends[branch + 1])


def past_turning_point(fit: Fit, ews: np.ndarray) -> np.ndarray:
    """For EWs shaped (stars, lines).

    A surface in two lines has turned where it slopes against its slope amid the calibrators.
    """
    if fit.settings.order == 1:
        return np.zeros(len(ews), bool)
    if ews.shape[1] == 1:
        lo, hi = main_branch(fit)
        return np.asarray((ews[:, 0] < lo) | (ews[:, 0] > hi))
    _, a, b, c, d, e = fit.coefficients[0].mean(axis=0)
    points = np.vstack([np.median(fit.ews, axis=0), ews])
    slopes = ([a, b] + points @ np.array([[2 * c, e], [e, 2 * d]])) * fit.ews.std(axis=0)
    return np.asarray(slopes[1:] @ slopes[0] < 0)
