"""Which stars are in use. Every page shows the same choice."""

import math
from typing import Any

import streamlit as st

from hband.catalog.select import LABELS, Cuts
from hband.dashboard import state
from hband.dashboard.text import escaped
from hband.dashboard.widgets import KEEP, remembered
from hband.io.number_lists import listed, parse_numbers
from hband.present.figures.theme import TITLES
from hband.relations import paper
from hband.relations.settings import PAPER_EDGES, PAPER_TEFF_LIMIT

_STEPS = {"teff": 50.0, "feh": 0.05, "logg": 0.1}
_HOLDS = (
    "Teff up to 5000 K, as in the paper; and for Teff relations [Fe/H] from −1, below which the "
    "CO bands all but vanish."
)


def _extents(work: state.Working) -> tuple[dict[str, tuple[float, float]], list[str]]:
    catalog, spans = work.catalog, {}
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
    work = state.working()
    spans, sources = remembered("extents", work, lambda: _extents(work))
    chosen: dict[str, Any] = {}
    for name, full in spans.items():
        options = {
            "key": f"{name}_cut_{work.number}",
            "format": "%.0f" if name == "teff" else "%.2f",
        }
        lo, hi = st.slider(TITLES[name], *full, full, _STEPS[name], **options, **KEEP)  # type: ignore[call-overload]
        span = round(lo, 2), round(hi, 2)
        chosen[f"{name}_range"] = None if span == full else span
    if len(sources) > 1:
        key = f"sources_{work.number}"
        chosen["sources"] = st.multiselect("Sources", sources, key=key, placeholder="All", **KEEP)
    return Cuts(**chosen, exclude=tuple(state.excluded()))


def where_it_holds() -> bool:
    return bool(st.session_state.get(f"holds_{state.working().number}"))


def star_controls(target: str | None) -> tuple[Cuts, Cuts]:
    """The user's cuts; and the same narrowed, if asked, to where relations for `target` hold."""
    work = state.working()
    with st.popover("Stars", icon=":material/filter_alt:"):
        key = f"holds_{work.number}"
        st.toggle(
            "Only where the relation holds",
            not work.number,
            key,
            _HOLDS,
            disabled=not target,
            **KEEP,
        )
        cuts = cut_controls()
    narrow = target and where_it_holds()
    return cuts, paper.where_it_holds(cuts, target, work.catalog) if target and narrow else cuts


def group_controls() -> tuple[str, float]:
    """The metallicity groups' edges as typed, and their highest Teff."""
    # A widget belongs to its page; a value set under its key reaches the next page's too.
    for key, usual in (("edges", listed(PAPER_EDGES)), ("limit", int(PAPER_TEFF_LIMIT))):
        st.session_state[key] = st.session_state.get(key, usual)
    typed = st.text_input("Group edges in [Fe/H]", key="edges", width=170, **KEEP)
    limit = st.number_input("Teff up to (K)", 2000, 10000, step=100, key="limit", width=150, **KEEP)
    return typed, float(limit)


def group_edges(typed: str) -> tuple[float, ...]:
    """Read them, and show how they were read."""
    edges = parse_numbers(typed, "Group edges")
    st.caption(f"{len(edges) + 1} groups, split at [Fe/H] = {listed(edges)}.", width="content")
    return edges


def in_use(cuts: Cuts) -> None:
    """Say which catalog and stars a page is working with, and offer to undo exclusions."""
    work = state.working()
    kept = remembered("kept", (work, cuts), lambda: int(cuts.keeps(work.catalog).sum()))
    with st.container(horizontal=True, vertical_alignment="center"):
        words = f"Catalog: {work.title}. {kept:,} of {len(work.catalog):,} stars; {cuts}."
        st.caption(escaped(words), width="content")
        if names := state.excluded():
            label = f"Put back {escaped(names[0]) if len(names) == 1 else f'{len(names)} stars'}"
            st.button(label, on_click=names.clear, icon=":material/undo:", type="tertiary")


def target_control(key: str, *more: str) -> str:
    names = [name for name in paper.LINES if name in state.working().catalog] or ["teff"]
    titles = LABELS | {"joint": "All, jointly"}
    options = [*names, *more] if len(names) == 2 else names
    chosen = st.segmented_control(
        "Target",
        options,
        default=names[0],
        required=True,
        format_func=titles.__getitem__,
        key=key,
        **KEEP,
    )
    return str(chosen or names[0])


def line_control(target: str, key: str, label: str = "Line") -> str:
    work = state.working()
    if not work.lines:
        st.error(f"{escaped(work.title)} has no EW columns; check them on the Catalog page.")
        st.stop()
    usual = {"teff": "CO162", "feh": "Fe166"}[target]
    first = work.lines.index(usual) if usual in work.lines else 0
    return str(st.selectbox(label, work.lines, first, key=f"{key}_{target}", width=140, **KEEP))


def parameter_control(label: str, names: list[str], first: int) -> str:
    first = min(first, len(names) - 1)
    return str(st.selectbox(label, names, first, LABELS.__getitem__, label, width=140, **KEEP))
