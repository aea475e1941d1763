"""Each figure that the paper publishes, beside the same figure for a catalog."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pandas as pd

from hband.api import ready_made, solve
from hband.catalog.lines import lines_in
from hband.catalog.select import Cuts
from hband.errors import HbandError
from hband.present.comparison import best_lines, pair_verdict
from hband.present.groups import difference_text
from hband.relations import compare, groups, paper
from hband.relations.fit import Fit
from hband.relations.precision import precision_curve
from hband.relations.scores import Scatter
from hband.relations.settings import PAPER_EDGES, PAPER_TEFF_LIMIT, Relation, relation_problem

# What is compared, the paper's figure, and how to get ours with the number of stars behind it.
Row = tuple[str, str, Callable[[], tuple[str, object]]]


@dataclass(frozen=True)
class _Fits:
    """The paper's relations for one catalog, each fitted once."""

    catalog: pd.DataFrame
    done: dict[Relation, Fit] = field(default_factory=dict)

    def relation(self, target: str, line: str) -> Relation:
        cuts = paper.where_it_holds(Cuts(), target, self.catalog)
        return replace(paper.single_line(target, line), cuts=cuts, exact_ews=True)

    def fit(self, relation: Relation) -> Fit:
        if relation not in self.done:
            problem = relation_problem(self.catalog, relation)
            self.done[relation] = ready_made(problem) or solve(problem)
        return self.done[relation]


def beside_the_paper(catalog: pd.DataFrame, target: str) -> pd.DataFrame:
    fits, rows = _Fits(catalog), []
    for figure, published, ours in (_teff if target == "teff" else _feh)(fits):
        try:
            rows.append((figure, published, *ours()))
        except HbandError as error:
            rows.append((figure, published, f"cannot be checked: {error}", ""))
    return pd.DataFrame(rows, columns=["Figure", "Paper", "Ours", "Stars"])


def _scatter(fit: Fit, digits: int) -> tuple[str, object]:
    s = fit.scores
    see, mean, sd, cv = (
        f"{x:.{digits}f}" for x in (s.see_clipped, s.residual_mean, s.residual_sd, s.cv_rms)
    )
    return f"{see}; {mean}, {sd} (held-out rms {cv})", s.n


def _teff(fits: _Fits) -> Iterator[Row]:
    def single(line: str) -> Fit:
        return fits.fit(fits.relation("teff", line))

    def scatter(line: str) -> tuple[str, object]:
        return _scatter(single(line), 0)

    def grouped(line: str) -> Fit:
        relation = fits.relation("teff", line)
        cuts = relation.cuts.within(paper.up_to(PAPER_TEFF_LIMIT))
        return fits.fit(replace(relation, cuts=cuts, group_edges=PAPER_EDGES))

    def residuals(line: str, group: int) -> tuple[str, object]:
        own = grouped(line).residuals[grouped(line).groups == group]
        if own.size < 3:
            raise HbandError("the group is all but empty")
        clipped = Scatter.of(own, 2)
        return f"{clipped.mean:.0f}, {clipped.sd:.0f}", own.size

    def gap(line: str, other: int) -> tuple[str, object]:
        sizes = groups.group_sizes(grouped(line))
        if not sizes[[1, other]].all():
            raise HbandError("a group is empty")
        return difference_text(
            groups.group_difference(grouped(line), 1, other)
        ), f"{sizes[1]} and {sizes[other]}"

    def precise() -> tuple[str, object]:
        lines = [line for line in paper.LINES["teff"] if line in lines_in(fits.catalog)]
        curves = [precision_curve(single(line), one_star=False) for line in lines]
        return best_lines(curves, "teff", 4000, of_all=False), ", ".join(
            str(len(single(x).stars)) for x in lines
        )

    for line, (see, (mean, sd), solar, subsolar) in paper.TEFF_RESULTS.items():
        yield (
            f"{line}: clipped SEE; residual mean, sd (K)",
            f"{see}; {mean}, {sd}",
            partial(scatter, line),
        )
        yield (
            f"{line}, solar: residual mean, sd (K)",
            "{}, {}".format(*solar),
            partial(residuals, line, 1),
        )
        yield (
            f"{line}, subsolar: residual mean, sd (K)",
            "{}, {}".format(*subsolar),
            partial(residuals, line, 0),
        )
        yield (
            f"{line}: solar against subsolar",
            paper.SOLAR_AGAINST_SUBSOLAR[line],
            partial(gap, line, 0),
        )
        yield (
            f"{line}: solar against supersolar",
            "no significant difference (4 stars)",
            partial(gap, line, 2),
        )
    for line in paper.ALSO_UNDER_200_K:
        yield (
            f"{line}: clipped SEE; residual mean, sd (K)",
            "under 200",
            partial(scatter, line),
        )
    published = "CO156 and CO162 above 4000 K; those and COMg171 below"
    yield "Narrowest HDI of the mean relation, among its three lines", published, precise


def _feh(fits: _Fits) -> Iterator[Row]:
    def fit(line: str, order: int = 3) -> Fit:
        return fits.fit(replace(fits.relation("feh", line), order=order))

    def scatter(line: str) -> tuple[str, object]:
        return _scatter(fit(line), 2)

    def bics(line: str) -> tuple[str, object]:
        *lower, cubic = (fit(line, order).scores for order in (1, 2, 3))
        return ", ".join(f"{np.round(x.bic - cubic.bic) + 0:.0f}" for x in lower), cubic.n

    def metal_poor() -> tuple[str, object]:
        relation = fits.relation("feh", "CO164")
        return _scatter(fits.fit(replace(relation, cuts=relation.cuts.within(paper.METAL_POOR))), 2)

    for line, (see, linear, quadratic, (mean, sd)) in paper.FEH_RESULTS.items():
        yield (
            f"{line}: clipped SEE; residual mean, sd (dex)",
            f"{see}; {mean:.2f}, {sd:.2f}",
            partial(scatter, line),
        )
        yield (
            f"{line}: BIC of linear and quadratic, minus cubic's",
            f"{linear}, {quadratic}",
            partial(bics, line),
        )
    yield "CO164 for [Fe/H] ≤ −0.3 (dex)", str(paper.CO164_METAL_POOR_SEE), metal_poor
    yield (
        "Two lines",
        "no significant gain",
        lambda: (
            pair_verdict(compare.search_pairs(fits.catalog, fits.relation("feh", "Fe166"))),
            "",
        ),
    )
