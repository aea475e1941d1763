"""Which stars and lines are in use. Every page shows the same choice."""

import math
from functools import partial
from typing import Any

import streamlit as st

from hband.catalog.select import LABELS, Cuts, Range
from hband.dashboard import state
from hband.dashboard.state import bound
from hband.dashboard.text import escaped
from hband.dashboard.widgets import KEEP, remembered, reset_button
from hband.dashboard.workspace import Working
from hband.io.number_lists import parse_numbers
from hband.present.figures.theme import TITLES
from hband.present.settings import accounting, within_cuts
from hband.relations import paper
from hband.wording import counted

_STEPS = {"teff": 50.0, "feh": 0.05, "logg": 0.1}
_HOLDS = (
    "Teff up to 5000 K, as in the paper; and for Teff relations [Fe/H] from −1, below which the "
    "CO bands all but vanish."
)


def _extents(work: Working) -> tuple[dict[str, Range], list[str]]:
    catalog, spans = work.table, {}
    for name, step in _STEPS.items():
        if name in catalog and catalog[name].count():
            ends = (
                math.floor(catalog[name].min() / step),
                math.floor(catalog[name].max() / step) + 1,
            )
            spans[name] = round(ends[0] * step, 2), round(ends[1] * step, 2)
    return spans, list(catalog["source"].dropna().unique()[:50]) if "source" in catalog else []


def cut_controls() -> Cuts:
    """A slider left at its full range is no cut, so it keeps stars that lack the value."""
    work, chosen = state.working(), state.workspace().selection
    spans, sources = remembered("extents", work, lambda: _extents(work))

    def keep(name: str, ends: Range) -> None:
        chosen.ranges[name] = round(ends[0], 2), round(ends[1], 2)
        if chosen.ranges[name] == spans[name]:
            del chosen.ranges[name]

    for name, full in spans.items():
        held = state.showing(f"{name}_cut", chosen.ranges.get(name, full), partial(keep, name))
        digits = "%.0f" if name == "teff" else "%.2f"
        st.slider(TITLES[name], *full, full, _STEPS[name], digits, **held)
    if len(sources) > 1:
        st.multiselect("Sources", sources, placeholder="All", **bound(chosen, "sources"))
    return chosen.cuts


def star_controls(target: str | None) -> Cuts:
    """The user's cuts; narrowed, if asked, to where relations for `target` hold."""
    chosen = state.workspace().selection
    with st.popover("Stars", icon=":material/filter_alt:"):
        holds = st.toggle(
            "Only where the relation holds",
            help=_HOLDS,
            disabled=not target,
            **bound(chosen, "where_it_holds"),
        )
        cuts = cut_controls()
    return paper.where_it_holds(cuts, target, state.working().table) if target and holds else cuts


def group_controls() -> tuple[str, float]:
    """The metallicity groups' edges as typed, and their highest Teff."""
    forms = state.workspace().forms
    typed = st.text_input("Group edges in [Fe/H]", width=170, **bound(forms, "group_edges"))
    limit = st.number_input(
        "Teff up to (K)", 2000, 10000, step=100, width=150, **bound(forms, "group_teff_limit")
    )
    return typed, float(limit)


def group_edges(typed: str) -> tuple[float, ...]:
    return parse_numbers(typed, "Group edges")


def in_use(cuts: Cuts, problem: Any = None) -> None:
    """Say which catalog and stars a page is working with, and offer to undo cuts."""
    space = state.workspace()
    work, chosen = space.catalog, space.selection
    if file := space.unread:
        words = f"{file.name} is not in use as you left it: it needs an answer or a correction"
        st.warning(escaped(f"{words} on the Catalog page."), icon=":material/help:")
    count = remembered(
        "counted",
        (work, cuts, problem),
        lambda: accounting(work.table, problem) if problem else within_cuts(work.table, cuts),
    )

    def uncut() -> None:
        chosen.ranges, chosen.sources = {}, []

    with st.container(horizontal=True, vertical_alignment="center"):
        stated = f" Cuts: {cuts}." * (cuts != Cuts())
        st.caption(escaped(f"Catalog: {work.title}. {count}{stated}"), width="content")
        if chosen.ranges or chosen.sources:
            reset_button("Reset my cuts", uncut)
        if names := chosen.excluded:
            who = escaped(names[0]) if len(names) == 1 else counted(len(names), "star")
            reset_button(f"Put back {who}", names.clear)


def target_control(key: str, *more: str) -> str:
    names = [name for name in paper.LINES if name in state.working().table] or ["teff"]
    titles = LABELS | {"joint": "All, jointly"}
    options = [*names, *more] if len(names) == 2 else names
    held = bound(state.workspace().forms.targets, key, usual=names[0], among=options)
    return str(
        st.segmented_control(
            "Target", options, required=True, format_func=titles.__getitem__, **held
        )
    )


def line_control(target: str, key: str, label: str = "Line") -> str:
    work = state.working()
    if not work.lines:
        st.error(f"{escaped(work.title)} has no EW columns; check them on the Catalog page.")
        st.stop()
    usual = {"teff": "CO162", "feh": "Fe166"}[target]
    usual = usual if usual in work.lines else work.lines[0]
    held = bound(state.workspace().forms.lines, f"{key}_{target}", usual=usual, among=work.lines)
    return str(st.selectbox(label, work.lines, width=140, **held))


def lines_control() -> list[str]:
    """The lines of a joint fit."""
    forms, lines = state.workspace().forms, state.working().lines
    held = state.showing(
        "joint_lines",
        [line for line in forms.joint_lines if line in lines],
        partial(setattr, forms, "joint_lines"),
    )
    return st.multiselect("Lines", lines, placeholder="All", width=300, **held)


def parameter_control(label: str, names: list[str], first: int) -> str:
    first = min(first, len(names) - 1)
    return str(st.selectbox(label, names, first, LABELS.__getitem__, label, width=140, **KEEP))
