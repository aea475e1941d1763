"""Run every analysis of the paper on a catalog, and set out the results in order."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial

import pandas as pd

from hband.api import default_calibration, ready_made, solve
from hband.catalog.lines import lines_in
from hband.catalog.select import LABELS, Cuts
from hband.errors import HbandError
from hband.inference.nuts import Sampler
from hband.inference.progress import Progress, stage
from hband.inference.side_by_side import side_by_side
from hband.io.number_lists import listed
from hband.joint.fit import JointFit
from hband.present import comparison, reuse
from hband.present import relations as describe
from hband.present.figures import catalog as catalog_plots
from hband.present.figures import groups as group_plots
from hband.present.figures import posterior, precision
from hband.present.figures import relation as relation_plots
from hband.present.figures.lookup import table_map
from hband.present.figures.theme import Plot
from hband.present.groups import difference_text, group_table
from hband.present.method import Method, method, priors_text
from hband.present.report import lookup
from hband.relations import compare, groups, paper
from hband.relations.fit import Fit
from hband.relations.overlay import Published
from hband.relations.precision import DEFAULT_SPLIT, precision_curve
from hband.relations.settings import (
    ORDER_NAMES,
    PAPER_EDGES,
    PAPER_TEFF_LIMIT,
    Relation,
    relation_problem,
)
from hband.wording import counted

_USUAL_FITS = 35  # of one target, for the progress bar
_FITTING = 0.95  # of the whole time


@dataclass(frozen=True)
class Plan:
    cuts: Cuts = Cuts()
    sampler: Sampler = Sampler()
    likelihood: str = "student"
    group_edges: tuple[float, ...] = PAPER_EDGES
    overlays: tuple[Published, ...] = ()
    where_it_holds: bool = False
    exact_ews: bool = False
    label_errors: bool = False
    group_teff_limit: float = PAPER_TEFF_LIMIT
    # The paper's cubic for [Fe/H] runs wild on few stars, and would bury a good line.
    teff_order: int | str = 1
    feh_order: int | str = "best"
    priors: tuple[tuple[str, float], ...] = ()  # changes, as in ("teff:slope_sd", 500)

    def __post_init__(self) -> None:
        cuts = paper.up_to(self.group_teff_limit)
        Relation("teff", ("CO162",), 1, cuts, self.group_edges)  # refuses bad ones before any fit
        known = [f"{x}:{name}" for x in paper.LINES for name in self.fullest(x).prior_names]
        if unknown := set(dict(self.priors)) - set(known):
            raise HbandError(f"The report has no prior {min(unknown)}; it has {', '.join(known)}.")

    def fullest(self, target: str) -> Relation:
        """A relation with every prior that the report uses for this target."""
        edges = self.group_edges if target == "teff" else ()
        usual = Relation(target, ("CO162",), 1, Cuts(), edges, self.likelihood)
        changes = {
            x: value
            for x in usual.prior_names
            for key, value in self.priors
            if key == f"{target}:{x}"
        }
        return replace(usual, priors=usual.priors_with(changes))

    def order(self, target: str) -> int | None:
        """None if each line is ranked at its own best order."""
        order = self.teff_order if target == "teff" else self.feh_order
        return None if order == "best" else int(order)

    def __str__(self) -> str:
        orders = "; ".join(
            f"{LABELS[target]}, {ORDER_NAMES.get(self.order(target) or 0, 'best for each line')}"
            for target in paper.LINES
        )
        return (
            f"Orders: {orders}. Metallicity groups: linear, split at [Fe/H] = "
            f"{listed(self.group_edges)}, for Teff up to {self.group_teff_limit:g} K. "
            f"Priors: the defaults{''.join(f', but {x} = {value:g}' for x, value in self.priors)}."
        )


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 2


@dataclass(frozen=True)
class Table:
    name: str  # of its files
    frame: pd.DataFrame


Block = Heading | Table | Plot | Method | str


@dataclass
class Analysis:
    catalog: pd.DataFrame
    plan: Plan
    progress: Progress
    blocks: list[Block] = field(default_factory=list)
    fits: dict[Relation, Fit] = field(default_factory=dict)
    saved: dict[Relation, bytes] = field(default_factory=dict)  # the fits' files
    calibration: JointFit | None = None  # that of the look-up, if there is one

    def run(self) -> None:
        self.add(str(self.plan))
        self._trends()
        targets = [partial(self._part, name) for name in paper.LINES if name in self.catalog]
        for part in side_by_side(targets, stage(self.progress, 0, _FITTING)):
            self.add(*part.blocks)
            self.fits |= part.fits
            self.saved |= part.saved
        self.progress = stage(self.progress, _FITTING, 1)
        if not self.fits:
            reasons = [block for block in self.blocks if str(block).startswith("Not done")]
            raise HbandError(
                f"Nothing can be fitted. {(reasons or ['It needs EWs and Teff or [Fe/H].'])[0]}"
            )
        for overlay in self.plan.overlays:
            with self._section(f"A published relation for {overlay.lines[0]}"):
                fit = self.fit(self.relation(overlay.target, overlay.lines[0]))
                curve = {"Published": overlay.at(relation_plots.track(fit))}
                self.add(f"Its coefficients, from m0 on: {overlay}.")
                self.add(
                    relation_plots.relation(fit, curve),
                    relation_plots.overlay_difference(fit, curve),
                )
        with self._section("Look-up: all parameters together"):
            self._look_up()

    def _part(self, target: str, progress: Progress) -> Analysis:
        part = Analysis(self.catalog, self.plan, progress)
        part._target(target)
        return part

    def _look_up(self) -> None:
        stars, fit = self.catalog[self.plan.cuts.keeps(self.catalog)], default_calibration()
        results = lookup.looked_up(stars, self.plan.sampler.seed, self.progress)
        self.calibration = fit
        self.add(lookup.summary_text(results, len(stars)))
        self.add(Table("lookup-agreement", lookup.agreement(results)), table_map(fit, results))
        self.add(Table("lookup", lookup.listing(results)), method(results))

    def _reuse(self, fit: Fit, name: str) -> None:
        self.add(
            describe.errors_text(fit), Table(f"{name}-parameters", describe.parameter_table(fit))
        )
        self.add(reuse.usage_text(fit), Table(f"{name}-covariance", reuse.covariance_table(fit)))
        self.add(Table(f"{name}-validity", reuse.validity_table(fit)), method(fit))

    def add(self, *blocks: Block) -> None:
        self.blocks += blocks

    def relation(self, target: str, line: str) -> Relation:
        plan = self.plan
        cuts = (
            paper.where_it_holds(plan.cuts, target, self.catalog)
            if plan.where_it_holds
            else plan.cuts
        )
        return replace(
            paper.single_line(target, line),
            order=plan.order(target) or paper.ORDER[target],
            cuts=cuts,
            sampler=plan.sampler,
            priors=plan.fullest(target).priors,
            likelihood=plan.likelihood,
            exact_ews=plan.exact_ews,
            label_errors=plan.label_errors,
        )

    def fit(self, relation: Relation) -> Fit:
        if relation not in self.fits:
            problem, done = (
                relation_problem(self.catalog, relation),
                min(len(self.fits), _USUAL_FITS - 1),
            )
            self.progress(done / _USUAL_FITS)
            step = stage(self.progress, done / _USUAL_FITS, (done + 1) / _USUAL_FITS)
            self.fits[relation] = ready_made(problem) or solve(problem, step)
            # Saving holds Python's lock, so it is done while the other target's sampler runs.
            self.saved[relation] = self.fits[relation].to_bytes()
        return self.fits[relation]

    @contextmanager
    def _section(self, title: str = "", level: int = 2) -> Iterator[None]:
        """What this catalog cannot support is said, and the report goes on."""
        self.blocks += [Heading(title, level)] if title else []
        try:
            yield
        except HbandError as error:
            self.add(f"Not done: {error}")

    def _trends(self) -> None:
        stars, lines = self.catalog[self.plan.cuts.keeps(self.catalog)], lines_in(self.catalog)
        self.add(
            Heading("EWs against stellar parameters"),
            f"{counted(len(stars), 'star')}; {self.plan.cuts}.",
        )
        for name in (name for name in LABELS if name in stars and lines):
            colour = "feh" if name == "teff" else "teff"
            self.add(catalog_plots.all_lines(stars, lines, name, colour))

    def _target(self, target: str) -> None:
        label, fits = LABELS[target], []
        self.add(Heading(f"{label}: all lines"), priors_text(self.plan.fullest(target)))
        relations = [self.relation(target, line) for line in lines_in(self.catalog)]
        best = self.plan.order(target) is None
        for relation in compare.at_best_orders(self.catalog, relations) if best else relations:
            with self._section():
                fits.append(self.fit(relation))
        if not fits:
            return
        table = comparison.line_table(fits)
        self.add(
            f"Stars: {fits[0].settings.cuts}. {comparison.UNLIKE_STARS}"
            + f" {comparison.BEST_ORDERS}" * best,
            Table(f"{target}-lines", table),
        )
        self.add(Heading(f"{label}: precision curves"), describe.shared_errors_text(fits))
        for one_star in (False, True):
            curves = [precision_curve(fit, one_star=one_star) for fit in fits]
            self.add(precision.precision(curves, target, DEFAULT_SPLIT[target], one_star))
            self.add(comparison.best_lines(curves, target, DEFAULT_SPLIT[target]))
        fitted = list(table["Line"])
        chosen = [line for line in paper.LINES[target] if line in fitted] or fitted[:1]
        for line in chosen:
            with self._section():
                self._one_line(self.relation(target, line))
        with self._section(f"{label}: pairs of lines"):
            search = compare.search_pairs(self.catalog, fits[0].settings)
            self.add(
                comparison.pair_verdict(search),
                Table(f"{target}-pairs", comparison.pair_table(search)),
            )
        for line in chosen if target == "teff" else ():
            with self._section(f"Teff from {line} by metallicity"):
                self._by_metallicity(self.relation(target, line))

    def _one_line(self, relation: Relation) -> None:
        fit, name = self.fit(relation), f"{relation.target}-{relation.lines[0]}"
        scores = pd.DataFrame([describe.score_texts(fit)])
        self.add(Heading(str(relation)), f"{fit}: {describe.formula(fit)}.")
        self.add(relation_plots.relation(fit), Table(f"{name}-scores", scores))
        self._reuse(fit, name)
        self.add(posterior.densities(fit), posterior.pairs(fit), posterior.traces(fit))
        self.add(relation_plots.residuals(fit), relation_plots.predicted_against_catalog(fit))
        self.add(
            "Stars beyond 2 SEE, which stay in the fit:", Table(f"{name}-outliers", fit.outliers())
        )
        with self._section("Orders", 3):
            self._orders(relation, f"{name}-orders")
        if relation.target == "feh":
            with self._section(f"Orders, for [Fe/H] ≤ {paper.METAL_POOR_LIMIT}", 3):
                poor = replace(relation, cuts=relation.cuts.within(paper.METAL_POOR))
                self._orders(poor, f"{name}-orders-metal-poor")

    def _orders(self, relation: Relation, name: str) -> None:
        fits = [self.fit(replace(relation, order=order)) for order in (1, 2, 3)]
        result = compare.compare_orders(fits)
        table, verdict = comparison.order_table(result), comparison.order_verdict(result)
        self.add(verdict, relation_plots.orders(fits), Table(name, table))

    def _by_metallicity(self, relation: Relation) -> None:
        cuts = relation.cuts.within(paper.up_to(self.plan.group_teff_limit))
        fit = self.fit(replace(relation, order=1, cuts=cuts, group_edges=self.plan.group_edges))
        self.add(f"{fit}; {cuts}.", relation_plots.relation(fit))
        self.add(Table(f"teff-{relation.lines[0]}-groups", group_table(fit)))
        self._reuse(fit, f"teff-{relation.lines[0]}-groups")
        for gap in groups.differences(fit):
            self.add(difference_text(gap))
            if gap.ew.size:
                self.add(group_plots.difference(gap, fit))
        self.add(group_plots.offsets(fit), group_plots.group_residuals(fit))
        if sum(bool(other.group_edges) for other in self.fits) == 1:
            self.add(group_plots.diagram(fit.settings))
