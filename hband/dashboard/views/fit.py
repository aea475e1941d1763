"""The views of one fit."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import streamlit as st

from hband.api import AnyFit, estimate
from hband.catalog.select import exclusions
from hband.dashboard import state
from hband.dashboard.text import HELP, escaped
from hband.dashboard.views.fit_controls import fit_heading
from hband.dashboard.views.method import method_view
from hband.dashboard.views.picking import Panel, picked
from hband.dashboard.widgets import KEEP, download_table, remembered, show, show_error, table, tabs
from hband.errors import HbandError
from hband.joint.fit import JointFit
from hband.present import joint, reuse
from hband.present import relations as describe
from hband.present.figures import groups, lookup, posterior, relation
from hband.present.figures.theme import Plot
from hband.present.method import method
from hband.relations.fit import Fit
from hband.relations.overlay import Published, unlike
from hband.relations.settings import LETTERS, fitted_rows
from hband.wording import counted

_CHECKS = ("R-hat", "ESS", "Divergences")


def metrics(fit: Fit, names: Iterable[str]) -> None:
    texts = describe.score_texts(fit)
    with st.container(horizontal=True, gap="medium"):
        for name in names:
            st.metric(name, texts[name] or "unknown", help=HELP.get(name), width="content")


def pickable(plot: Plot, panels: Sequence[Panel], key: str, fit: Fit, can_refit: bool) -> None:
    """Stars that are clicked, boxed or lassoed are listed, and can be left out."""
    event = show(plot, f"{key}-{fit.problem.key[:6]}", on_select="rerun")
    taken = picked(event.selection, fit.stars["star"], panels)
    if not taken.any():
        return
    table(fit.listed(taken))
    if can_refit:
        catalog, excluded = state.working().table, state.workspace().selection.excluded
        rows = np.flatnonzero(fitted_rows(catalog, fit.settings))[taken]
        gone = set(excluded)
        names = [name for name in exclusions(catalog, rows) if name not in gone]
        label = f"Leave out {counted(len(names), 'star')} and refit"
        st.button(label, f"exclude_{key}", on_click=excluded.extend, args=(names,))


def _overlay(fit: Fit) -> None:
    settings, ews = fit.settings, relation.track(fit)
    others = {
        digest: entry
        for digest, entry in state.fits().entries.items()
        if isinstance(entry.fit, Fit) and digest != fit.digest and not unlike(fit, entry.fit)
    }
    left, right = st.columns(2)
    key = f"published_{settings.target}_{'_'.join(settings.lines)}"
    typed = left.text_input(
        "A published relation: m0, a, b, …", key=key, placeholder="5200, -220", **KEEP
    )
    hint = "Any fit of this target and line that you have run or opened here."
    second = right.selectbox(
        "A second fit", others, None, lambda x: str(others[x]), "second_fit", hint, **KEEP
    )
    curves = {}
    try:
        if typed:
            published = Published.typed(settings.target, settings.lines, typed)
            terms = zip(LETTERS, published.coefficients, strict=False)
            left.caption("Read as " + ", ".join(f"{name} = {x:.12g}" for name, x in terms) + ".")
            curves["Published"] = published.at(ews)[:, None]
    except HbandError as error:
        show_error(error)
    if second and isinstance(other := others[second].fit, Fit):
        name = others[second].name + " (not converged)" * (not other.converged)
        curves[name] = other.mean_draws(ews)
    show(relation.relation(fit, {name: x.mean(axis=1) for name, x in curves.items()}), "overlay")
    if curves:
        show(relation.overlay_difference(fit, curves), "overlay-difference")


def model(fit: AnyFit, is_current: bool) -> None:
    """The equations, and the lines that fit them again."""
    left, right = st.columns(2)
    with left:
        st.latex(describe.equations(fit) if isinstance(fit, Fit) else joint.EQUATIONS)
        if isinstance(fit, JointFit):
            st.caption(joint.EXPLANATION)
        elif fit.settings.group_edges:
            show(groups.diagram(fit.settings), "model-diagram")
    work = state.working()
    source: Any = (work.path, work.options) if is_current else ("CATALOG", {})
    command, python = describe.reproduce(fit.settings, *source)
    right.caption("To reproduce this fit, by command or in Python")
    right.code(command, "bash", wrap_lines=True)
    right.code(python, "python", wrap_lines=True)


def parameters(fit: Fit) -> None:
    """With all that a reader needs to apply the relation."""
    table(describe.parameter_table(fit))
    st.caption(escaped(describe.errors_text(fit)))
    st.markdown("**To reuse this relation:** its covariance, and where it holds")
    table(reuse.covariance_table(fit))
    st.caption(escaped(reuse.usage_text(fit)))
    table(reuse.validity_table(fit), height="content")
    name = "-".join([fit.settings.target, *fit.settings.lines, fit.digest, "parameters"])
    download_table(describe.reusable_table(fit), name, ("CSV", "LaTeX"))


def fit_method(fit: AnyFit) -> None:
    method_view(lambda: method(fit), "fit")


def relation_views(fit: Fit, is_current: bool) -> None:
    fit_heading(fit, describe.formula(fit))
    names = ["Relation", "Posteriors", "Residuals", "Diagnostics", "Overlay", "Model"]
    view = tabs(
        [x for x in names if x != "Overlay" or not fit.settings.group_edges], "calibrate_view"
    )
    target = fit.stars[fit.settings.target]
    if view == "Relation":
        left, right = st.columns([5, 2], gap="medium")
        with left:
            pickable(relation.relation(fit), [(fit.ews[:, 0], target)], "relation", fit, is_current)
        with right:
            metrics(fit, ("CV rms", "Clipped SEE", "SEE", "Stars kept", "BIC"))
            texts = describe.score_texts(fit)
            rest = ("Residual mean, sd", "Teff kept", "[Fe/H] kept", *_CHECKS)
            st.caption(
                "  \n".join(escaped(f"{name}: {texts[name]}") for name in rest if texts[name])
            )
            st.caption(
                "Drag a box round stars on the plot to see who they are, or to leave them out."
            )
    elif view == "Posteriors":
        show(posterior.densities(fit), "posteriors")
        parameters(fit)
    elif view == "Residuals":
        panels = [(fit.stars[name], fit.residuals) for name in relation.residual_axes(fit)]
        pickable(relation.residuals(fit), panels, "residuals", fit, is_current)
        left, right = st.columns(2)
        with left:
            pickable(
                relation.predicted_against_catalog(fit),
                [(target, fit.predicted)],
                "predicted",
                fit,
                is_current,
            )
        with right:
            st.markdown("**Outliers:** the stars beyond 2 SEE. They stay in the fit.")
            table(fit.outliers())
    elif view == "Diagnostics":
        metrics(fit, _CHECKS)
        show(posterior.traces(fit), "traces")
        show(posterior.pairs(fit), "pairs")
    elif view == "Overlay":
        _overlay(fit)
    else:
        model(fit, is_current)
    fit_method(fit)


def joint_views(fit: JointFit, is_current: bool) -> None:
    fit_heading(fit, str(fit))
    view = tabs(["Recovery", "Lines", "Model"], "joint_view")
    if view == "Recovery":
        results = remembered("recovered", fit, lambda: estimate(fit.stars[~fit.is_model], fit))
        show(lookup.recovered(results, fit.settings.labels), "recovery")
    elif view == "Lines":
        table(joint.line_table(fit))
    else:
        model(fit, is_current)
    fit_method(fit)
    if st.button("Use on Look up", icon=":material/search:"):
        state.fits().add(fit, "from Calibrate")
        state.workspace().look_up.fit = fit.digest
        st.switch_page("pages/lookup.py")
