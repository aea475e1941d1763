"""Precision curves: the width of the 95% HDI against the value that a line predicts."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from hband.catalog.select import Range
from hband.inference.fitted import cached_per_fit
from hband.relations.fit import Fit
from hband.relations.intervals import steady_hdi
from hband.relations.predict import predict
from hband.relations.validity import main_branch

DEFAULT_SPLIT = {"teff": 4000.0, "feh": -0.3}
_POINTS = 40


@dataclass(frozen=True)
class PrecisionCurve:
    line: str
    predicted: np.ndarray
    width: np.ndarray

    @property
    def span(self) -> Range:
        return float(self.predicted.min()), float(self.predicted.max())

    def median_width(self, span: Range) -> float:
        rising = np.argsort(self.predicted)
        grid = np.linspace(*span, _POINTS)
        return float(np.median(np.interp(grid, self.predicted[rising], self.width[rising])))


@cached_per_fit
def precision_curve(fit: Fit, *, one_star: bool, ew_error: float = 0.0) -> PrecisionCurve:
    """Over the line's calibrated range, short of any turning point.

    The paper's width is that of the mean relation at exact EWs, and is no star's error.
    `one_star` adds the stars' scatter and `ew_error` (angstrom).
    """
    weakest, strongest = np.clip(fit.ew_range(), *main_branch(fit))
    ews = np.linspace(weakest, strongest, _POINTS)
    if one_star:
        errors = np.full((_POINTS, 1, 1), ew_error)
        predicted, lo, hi = predict(fit, ews, errors, np.zeros(_POINTS, dtype=int))
    else:
        draws = fit.mean_draws(ews)
        predicted, (lo, hi) = draws.mean(axis=1), steady_hdi(draws)
    return PrecisionCurve(fit.settings.lines[0], predicted, hi - lo)


@dataclass(frozen=True)
class Ranking:
    """Lines compared at the same predicted values."""

    span: Range
    widths: dict[str, float]  # the median over the span of each line that covers it, least first
    partial: tuple[str, ...]  # the lines in the range asked for that do not cover the span


def ranking(curves: Sequence[PrecisionCurve], within: Range = (-np.inf, np.inf)) -> Ranking | None:
    """None if no line is calibrated `within` the range.

    A line that hardly varies predicts only a sliver of values, and must not confine the rest to
    it. So the span is that with the greatest length times the square of the lines that cover it;
    and two lines at least, if any two overlap.
    """
    spans = {c.line: (max(c.span[0], within[0]), min(c.span[1], within[1])) for c in curves}
    spans = {line: (lo, hi) for line, (lo, hi) in spans.items() if lo < hi}
    if not spans:
        return None

    def covering(span: Range) -> list[str]:
        return [line for line, (lo, hi) in spans.items() if lo <= span[0] and span[1] <= hi]

    def merit(span: Range) -> tuple[bool, float]:
        count = len(covering(span))
        return count > 1, count**2 * (span[1] - span[0])

    span = max(combinations(sorted({x for ends in spans.values() for x in ends}), 2), key=merit)
    widths = {c.line: c.median_width(span) for c in curves if c.line in covering(span)}
    ordered = dict(sorted(widths.items(), key=lambda item: item[1]))
    return Ranking(span, ordered, tuple(line for line in spans if line not in widths))


def challenger(curves: Sequence[PrecisionCurve], ranked: Ranking, within: Range) -> Ranking | None:
    """Of the lines left out that beat the first where both exist, the one that does so longest."""
    by_line, first = {curve.line: curve for curve in curves}, next(iter(ranked.widths))
    duels = (ranking([by_line[first], by_line[line]], within) for line in ranked.partial)
    won = [x for x in duels if x and list(x.widths)[1:] == [first]]
    return max(won, key=lambda duel: duel.span[1] - duel.span[0], default=None)
