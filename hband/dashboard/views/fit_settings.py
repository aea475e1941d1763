"""The controls of a relation's form, priors and sampler."""

from dataclasses import replace
from typing import Any

import streamlit as st

from hband.dashboard import state
from hband.dashboard.state import bound
from hband.dashboard.text import HELP, escaped
from hband.dashboard.views import selection
from hband.dashboard.widgets import reset_button
from hband.dashboard.workspace import Settings
from hband.errors import HbandError
from hband.inference.nuts import Sampler
from hband.present.settings import SAMPLER_NAMES, departures
from hband.relations import paper
from hband.relations.settings import ORDER_NAMES, PRIOR_LABELS, UNITS, Relation

_LIKELIHOODS = {"student": "Student-t (robust)", "normal": "Gaussian"}


def order_control(key: str, names: dict[int, str], usual: int, label: str = "Order") -> int:
    held = bound(state.workspace().forms.orders, key, usual=usual, among=names)
    order: Any = st.segmented_control(
        label, names, required=True, format_func=names.__getitem__, help=HELP["Order"], **held
    )
    return int(order)


def relation_controls(target: str) -> Relation:
    line = selection.line_control(target, "line")
    others = [name for name in state.working().lines if name != line]
    held = bound(state.workspace().forms.lines, "second", among=others)
    second = st.selectbox("Second line", others, None, placeholder="None", width=140, **held)
    if second:
        order = order_control(f"pair_order_{target}", {x: ORDER_NAMES[x] for x in (1, 2)}, 1)
    else:
        names = {x: ORDER_NAMES[x] for x in (1, 2, 3)}
        order = order_control(f"order_{target}", names, paper.ORDER[target])
    lines = (line, second) if second else (line,)
    return advanced(Relation(target, lines, order, selection.star_controls(target)))


def choose(relation: Relation) -> None:
    """Set `relation_controls` to a relation of one line."""
    forms, target = state.workspace().forms, relation.target
    forms.targets["target"], forms.orders[f"order_{target}"] = target, relation.order
    forms.lines |= {f"line_{target}": relation.lines[0], "second": None}


def _numbers(labels: dict[str, str], usual: Any, changes: dict[str, Any], key: str) -> Any:
    """`usual`, with each typed value that it accepts. The others get their error beside them."""
    with st.container(horizontal=True):
        for name, label in labels.items():
            held = bound(changes, name, f"{name}_{key}", usual=(default := getattr(usual, name)))
            digits = "%g" if isinstance(default, float) else "%d"
            title = label[0].upper() + label[1:]
            value = st.number_input(title, value=default, format=digits, width=160, **held)
            try:
                usual = replace(usual, **{name: value})
            except HbandError as error:
                st.error(escaped(f"{error} It is not used."))
    return usual


def advanced(relation: Relation) -> Relation:
    """The same on every page."""
    space, target = state.workspace(), relation.target
    chosen = space.settings
    with st.popover("Settings", icon=":material/settings:"):
        st.radio(
            "Likelihood",
            _LIKELIHOODS,
            format_func=_LIKELIHOODS.__getitem__,
            horizontal=True,
            **bound(chosen, "likelihood"),
        )
        st.toggle("Take the EWs as exact, as the paper does", **bound(chosen, "exact_ews"))
        st.toggle("Allow for errors in Teff or [Fe/H]", **bound(chosen, "label_errors"))
        st.caption(f"Priors on the coefficients of raw EWs, in {UNITS[target]} and Å")
        priors = _numbers(
            PRIOR_LABELS, relation.priors, chosen.priors.setdefault(target, {}), target
        )
        st.caption("Sampler")
        sampler = _numbers(SAMPLER_NAMES, Sampler(), chosen.sampler, "sampler")
        st.toggle("Refit whenever a control changes", **bound(space.forms, "refit"))
    relation = replace(relation, exact_ews=chosen.exact_ews, label_errors=chosen.label_errors)
    return replace(relation, likelihood=chosen.likelihood, priors=priors, sampler=sampler)


def in_use(relation: Relation) -> None:
    """Whatever is changed inside the closed popover, with its reset."""

    def reset() -> None:
        state.workspace().settings = Settings()

    if changed := departures(relation):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.caption(escaped(f"Changed settings: {'; '.join(changed)}."), width="content")
            reset_button("Reset settings", reset)
