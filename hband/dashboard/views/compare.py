"""The Compare page's views."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import streamlit as st

from hband.catalog.select import LABELS, Cuts
from hband.dashboard import ready_pairs, state
from hband.dashboard.jobs import background
from hband.dashboard.text import HELP, escaped
from hband.dashboard.views import fit_settings, selection
from hband.dashboard.views.fit_controls import many_fits
from hband.dashboard.widgets import KEEP, download, download_table, remembered, show, table
from hband.errors import HbandError
from hband.present import comparison
from hband.present.figures import relation as relation_plots
from hband.present.figures.precision import precision
from hband.present.figures.theme import title_of
from hband.relations import compare, paper
from hband.relations.fit import Fit
from hband.relations.precision import DEFAULT_SPLIT, precision_curve
from hband.relations.settings import ORDER_NAMES, Relation

if TYPE_CHECKING:
    from hband.present.report.analysis import Plan

_TABLES = ("CSV", "LaTeX")
_BEST = 0
_ORDERS = {_BEST: "best"} | {order: ORDER_NAMES[order] for order in (1, 2, 3)}


def _order(relation: Relation, label: str = "Order") -> int:
    # The paper's cubic for [Fe/H] runs wild on few stars, and would bury a good line.
    usual = 1 if relation.order == 1 else _BEST
    return fit_settings.order_control(f"compared_order_{relation.target}", _ORDERS, usual, label)


def _line_fits(
    relation: Relation, order: int, lines: Sequence[str], run: bool
) -> tuple[list[Fit], bool]:
    """Those that are done, and whether that is all."""
    work, relations = state.working(), [replace(relation, lines=(x,)) for x in lines]
    with st.container():
        if order != _BEST:
            return many_fits("lines", [replace(x, order=order) for x in relations], run)
        best = background.computed(
            "best_orders",
            (work, relations),
            partial(compare.at_best_orders, work.table, relations),
            "Choosing orders",
            heavy=len(work.table) > background.QUICK_STARS,
            again=run,
        )
        return many_fits("lines", best, run) if best else ([], False)


def lines(relation: Relation, run: bool) -> None:
    order = _order(relation)
    fits, finished = _line_fits(relation, order, state.working().lines, run)
    if not fits:
        return
    rows = remembered("line_table", fits, lambda: comparison.line_table(fits))
    if not finished:
        st.warning("Some lines are not fitted yet, so this is no ranking of them all.")
    st.caption(
        f"Tick a row to open its fit in Calibrate. {comparison.UNLIKE_STARS}"
        + f" {comparison.BEST_ORDERS}" * (order == _BEST)
    )
    event = table(
        rows,
        on_select="rerun",
        selection_mode="single-row",
        key=f"lines_{len(rows)}",
        height="content",
    )
    download_table(rows, f"{relation.target}-lines", _TABLES)
    for row in event.selection.rows:
        (fit,) = (fit for fit in fits if fit.settings.lines == (rows["Line"].iloc[row],))
        fit_settings.choose(fit.settings)
        st.session_state["opened_calibrate"] = None
        st.switch_page("pages/calibrate.py")


def precision_curves(relation: Relation, run: bool) -> None:
    target, available = relation.target, state.working().lines
    side, main = st.columns([1, 3], gap="large")
    with side:
        key = f"curves_{target}"
        chosen = st.multiselect("Lines", available, key=key, placeholder="All", **KEEP)
        widths = ("For one star", "Of the mean relation (the paper's)")
        one_star = st.radio("Width", widths, key="width", help=HELP["HDI"], **KEEP) == widths[0]
        error = st.slider(
            "EW error (Å)", 0.0, 1.0, 0.0, 0.05, key="ew_error", disabled=not one_star, **KEEP
        )
        step = 100.0 if target == "teff" else 0.1
        label = f"Split at {title_of(target)}"
        split = st.number_input(
            label,
            value=DEFAULT_SPLIT[target],
            step=step,
            format="%g",
            key=f"split_{target}",
            **KEEP,
        )
        order = _order(relation)
    with main:
        fits, finished = _line_fits(relation, order, chosen or available, run)
        if not (fits and finished):
            return
        curves = [precision_curve(x, one_star=one_star, ew_error=error * one_star) for x in fits]
        of_all = len(chosen) in (0, len(available))
        st.markdown(escaped(comparison.best_lines(curves, target, split, of_all=of_all)))
        show(precision(curves, target, split, one_star), "precision")


def orders(relation: Relation, run: bool) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        line = selection.line_control(relation.target, "orders_line")
        poor = st.toggle(f"Only {LABELS['feh']} ≤ −0.3, as in the paper", key="metal_poor", **KEEP)
    relation = replace(
        relation, lines=(line,), cuts=relation.cuts.within(paper.METAL_POOR if poor else Cuts())
    )
    with st.container():
        fits, finished = many_fits(
            "orders", [replace(relation, order=order) for order in (1, 2, 3)], run
        )
    if not finished or len(fits) < 2:
        return
    heavy = not background.is_quick(fits[0].problem)
    result = background.computed(
        "order_scores", fits, lambda _: compare.compare_orders(fits), "Scoring", heavy=heavy
    )
    if not result:
        return
    rows, verdict = comparison.order_table(result), comparison.order_verdict(result)
    advice, _, reasons = verdict.partition(":")
    st.markdown(f"**{advice}**:{reasons}")
    stars = f"{fits[0].census}; {relation.cuts}"
    st.caption(escaped(f"Fitted: {stars}."))
    table(rows)
    show(relation_plots.orders(fits), "orders")
    name = f"{relation.target}-{line}-orders" + "-metal-poor" * poor
    download_table(rows.assign(Fitted=stars), name, _TABLES)


def pairs(relation: Relation, run: bool) -> None:
    work = state.working()
    task = partial(compare.search_pairs, work.table, relation)
    quick = len(work.table) <= background.QUICK_STARS
    ready = None if work.file else ready_pairs.of_sample(relation)
    if found := ready or background.computed(
        "pairs", (work, relation), task, "Trying every pair", quick=quick, again=run
    ):
        rows = comparison.pair_table(found)
        st.markdown(escaped(comparison.pair_verdict(found)))
        table(rows)
        download_table(rows, f"{relation.target}-pairs", _TABLES)


def _priors(plan: Plan) -> tuple[tuple[str, float], ...]:
    """Those typed under Settings, for either target, that the report's models have and accept."""
    changes = []
    for target, typed in state.workspace().settings.priors.items():
        usual = plan.fullest(target)
        for name in (x for x in usual.prior_names if typed.get(x) is not None):
            with suppress(HbandError):  # Settings says that such a value is not used
                if usual.priors_with({name: typed[name]}) != usual.priors:
                    changes.append((f"{target}:{name}", float(typed[name])))
    return tuple(changes)


def report(relation: Relation) -> None:
    from hband.present.report.analysis import Plan
    from hband.present.report.bundle import report_zip

    st.markdown(
        "The paper's whole analysis of these stars, for both targets, with your priors: one "
        "HTML file that opens offline, its tables as CSV and LaTeX, the fits, and the settings."
    )
    work, chosen = state.working(), state.workspace().selection
    with st.container(horizontal=True, vertical_alignment="bottom"):
        teff_order, feh_order = (
            _order(paper.single_line(target, "CO162"), f"Order for {LABELS[target]}")
            for target in ("teff", "feh")
        )
        typed, limit = selection.group_controls()
    plan = Plan(
        chosen.cuts,
        relation.sampler,
        relation.likelihood,
        group_edges=selection.group_edges(typed),
        group_teff_limit=limit,
        teff_order=teff_order or "best",
        feh_order=feh_order or "best",
        where_it_holds=chosen.where_it_holds,
        exact_ews=relation.exact_ews,
        label_errors=relation.label_errors,
    )
    plan = replace(plan, priors=_priors(plan))
    st.caption(escaped(plan))
    asked = st.button("Make the report", icon=":material/description:")
    task = partial(report_zip, work.table, work.path, work.options, plan)
    if made := background.computed(
        "report", (work, plan), task, "Making the report", start=False, again=asked
    ):
        download("Download the report", lambda: made, "hband-report.zip", type="primary")
