"""Precision curves: the width of the 95% HDI against the value that a line predicts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hband.inference.fitted import cached_per_fit
from hband.inference.posterior import hdi
from hband.relations.fit import Fit
from hband.relations.predict import predict

DEFAULT_SPLIT = {"teff": 4000.0, "feh": -0.3}
_POINTS = 40


@dataclass(frozen=True)
class PrecisionCurve:
    line: str
    predicted: np.ndarray
    width: np.ndarray


@cached_per_fit
def precision_curve(fit: Fit, *, one_star: bool, ew_error: float = 0.0) -> PrecisionCurve:
    """Over the line's calibrated range.

    The paper's width is that of the mean relation at exact EWs, and is no star's error.
    `one_star` adds the stars' scatter and `ew_error` (angstrom).
    """
    weakest, strongest = fit.ew_range()
    ews = np.linspace(weakest, strongest, _POINTS)
    if one_star:
        errors = np.full((_POINTS, 1, 1), ew_error)
        predicted, lo, hi = predict(fit, ews, errors, np.zeros(_POINTS, dtype=int))
    else:
        draws = fit.mean_draws(ews)
        predicted, (lo, hi) = draws.mean(axis=1), hdi(draws)
    return PrecisionCurve(fit.settings.lines[0], predicted, hi - lo)


def ranked(curves: Sequence[PrecisionCurve]) -> list[PrecisionCurve]:
    return sorted(curves, key=lambda curve: float(np.median(curve.width)))


def median_widths(
    curves: Sequence[PrecisionCurve], split: float, *, above: bool
) -> list[tuple[float, str]]:
    """(median width, line) for the lines calibrated on one side of `split`, narrowest first."""
    inside = {
        c.line: c.width[c.predicted > split if above else c.predicted < split] for c in curves
    }
    return sorted((float(np.median(w)), line) for line, w in inside.items() if w.size >= 3)
