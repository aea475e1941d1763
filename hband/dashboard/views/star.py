"""The Look up page's inputs and answers."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from hband import samples
from hband.api import AnyFit, default_calibration, estimate
from hband.catalog.inputs import Inputs
from hband.catalog.select import LABELS
from hband.catalog.stars import Rows, parse_value
from hband.dashboard import state
from hband.dashboard.jobs import background
from hband.dashboard.questions import answers_so_far, ask_next, cause, show_accounts
from hband.dashboard.text import HELP, escaped
from hband.dashboard.views.fit_controls import open_uploaded
from hband.dashboard.widgets import (
    IN_URL,
    KEEP,
    download_table,
    show,
    table,
    upload,
    uploaded,
)
from hband.inference.progress import Progress
from hband.inference.results import RESULTS
from hband.joint.fit import JointFit
from hband.joint.star import detail, error_budget
from hband.present.figures import lookup
from hband.present.rounding import parameter, parameter_interval
from hband.present.single_lines import paper_forms, single_line_results
from hband.relations import paper
from hband.relations.fit import Fit

SHIPPED = "The shipped joint calibration"
MODES = ("Sample star", "Type EWs", "Upload")
_QUICK_ROWS = 3000


def fit_control() -> AnyFit:
    with st.popover("Fit", icon=":material/tune:"):
        files = upload("Open a saved fit (.nc)", "fit_lookup")

        def use(fit: AnyFit, origin: str) -> None:
            st.session_state["lookup_fit"] = state.remember(fit, origin)

        open_uploaded("fit_lookup", files, use)
        held = st.session_state.get("lookup_held", {})  # outlasts the list of recent fits
        choices = {SHIPPED: default_calibration(), **held, **state.fits()}
        name = st.selectbox("Fit to use", choices, key="lookup_fit", **KEEP)
    st.session_state["lookup_held"] = {name: choices[name]}
    fit: AnyFit = choices[name]
    return fit


def known_controls() -> dict[str, Any]:
    hint = "Optional. A value known from elsewhere narrows the other parameter."
    with st.container(horizontal=True):
        typed = {
            name: st.text_input(
                f"Known {LABELS[name]}",
                key=f"known_{name}",
                placeholder=example,
                help=hint,
                live=True,
                width=150,
                **IN_URL,
            )
            for name, example in (("feh", "-0.5+-0.1"), ("teff", "4300+-80"))
        }
    return {name: parse_value(text, LABELS[name]) for name, text in typed.items() if text.strip()}


def sample_star(lines: tuple[str, ...]) -> pd.DataFrame:
    catalog = samples.sample_catalog()
    names = samples.star_names()
    name = st.selectbox("Star", names, key="star", filter_mode="contains", **IN_URL)
    star = catalog[catalog["star"] == names[name]]

    def edit() -> None:
        row = star.iloc[0]
        for line in (line for line in lines if line in row):
            text = f"{row[line]:.2f}+-{row[f'{line}_err']:.2f}"
            st.session_state[line] = text if np.isfinite(row[line]) else ""
        st.session_state["lookup_mode"] = MODES[1]

    row = star.iloc[0]
    labels = ", ".join(parameter(x, row[x]) for x in ("teff", "feh") if np.isfinite(row[x]))
    st.caption(
        escaped(
            f"Catalog: {labels} ({row['source']}; {row['label_source']}). This star is a "
            "calibrator, so it is no test of accuracy."
        )
    )
    st.button("Edit its EWs", on_click=edit, icon=":material/edit:")
    return star


def typed_star(lines: tuple[str, ...]) -> dict[str, tuple[float, float]]:
    def clear() -> None:
        st.session_state.update(dict.fromkeys(lines, ""))

    st.caption("Any of these EWs, in Å at R = 1200, as 3.1 or 3.1+-0.1.", help=HELP["EW"])
    with st.container(horizontal=True, gap="xsmall", vertical_alignment="bottom"):
        typed = {
            line: st.text_input(escaped(line), key=line, live="150ms", width=108, **IN_URL)
            for line in lines
        }
        st.button("Clear", on_click=clear, type="tertiary")
    return {line: parse_value(text, line) for line, text in typed.items() if text.strip()}


def uploaded_stars(fit: AnyFit) -> pd.DataFrame | None:
    files = upload("Spectra, or a table of EWs", "lookup", many=True)
    if not files:
        return None
    inputs = Inputs(files, fit.problem.recipe, answers_so_far("lookup", {}), explain=cause)
    heavy = background.is_bulky(files)
    read = background.computed("lookup_input", inputs, inputs.collect, "Reading", heavy=heavy)
    if read is None:
        return None
    ask_next(read, "lookup")
    if read.refusal and not read.questions:
        st.error(escaped(read.refusal), icon=":material/error:")
    show_accounts(read)
    stars: pd.DataFrame = read.table
    return None if read.refusal else stars


def waiting(mode: str, fit: AnyFit) -> None:
    """In place of an answer: what to do, and where the fit can give one."""
    typing = mode == "Type EWs"
    st.info(
        "Type at least one EW."
        if typing
        else "Add a spectrum, or a table with a column for each line."
    )
    if isinstance(fit, JointFit):
        show(lookup.table_map(fit, fit.stars.head(0).assign(flags="")), "calibrators")


def one_star(results: pd.DataFrame, stars: pd.DataFrame, fit: AnyFit, below: Any) -> None:
    """`stars` is the one-row table that gave `results`."""
    row = results.iloc[0]
    with st.container(horizontal=True):
        for name in ("teff", "feh"):
            span = parameter_interval(name, row[f"{name}_lo"], row[f"{name}_hi"])
            with st.container(border=True, gap="xxsmall", width=180):
                st.metric(LABELS[name], parameter(name, row[name]))
                st.caption(f"95% HDI:  \n{span}" if span else "Not measured", help=HELP["HDI"])
    if row["flags"]:
        st.warning(escaped(f"Doubtful: {row['flags']}."), icon=":material/flag:")
    used = SHIPPED if fit is default_calibration() else fit
    remarks = [row["notes"], row.get("notes_input")]
    st.caption(
        escaped("; ".join([str(used), *(x for x in remarks if isinstance(x, str) and x)]) + ".")
    )
    narrow, wide = below.columns([1, 2], gap="large")
    if isinstance(fit, JointFit) and row[RESULTS].notna().any():
        observed = Rows(stars, fit.settings.lines, fit.problem.recipe).stars(slice(1))[0]
        star = detail(fit, observed)
        left, right = st.columns(2)
        with left:
            catalog = row.get("teff_input", np.nan), row.get("feh_input", np.nan)
            show(lookup.posterior_map(fit, star, catalog), "posterior")
        with narrow:
            st.markdown("**Where the error comes from**, as shares of the variance")
            st.table(error_budget(fit, observed), border="horizontal")
            st.caption("A better spectrum removes only the share that is due to EW errors.")
        with right:
            show(lookup.line_by_line(star), "lines")
    with wide:
        _relations(row, stars)


def _relations(row: pd.Series, stars: pd.DataFrame) -> None:
    own = {
        name: x
        for name, x in state.fits().items()
        if isinstance(x, Fit) and x not in paper_forms().values()
    }
    beside = single_line_results(
        stars,
        paper_forms() | own,
        row["feh"] if np.isfinite(row["feh"]) else row.get("known_feh", np.nan),
    )
    if len(beside):
        st.markdown(
            "**The paper's single-line relations**, fitted to the sample"
            + ", and yours" * bool(own)
        )
        table(beside)
        st.caption(f"{paper.ADVICE} Here the group follows the \\[Fe/H\\] above.")


def _estimate(stars: pd.DataFrame, fit: AnyFit, known: dict[str, Any], progress: Progress) -> Any:
    return estimate(stars, fit, progress=progress, **known)


def many_stars(stars: pd.DataFrame, fit: AnyFit, known: dict[str, Any]) -> pd.DataFrame | None:
    """Shows the table of results, and returns the row of `stars` that is chosen in it."""
    inputs, task = (
        (uploaded("lookup"), answers_so_far("lookup", {}), fit, str(known)),
        partial(_estimate, stars, fit, known),
    )
    results = background.computed(
        "lookup_results", inputs, task, "Looking up", heavy=len(stars) > _QUICK_ROWS
    )
    if results is None:
        return None
    download_table(results, "results")
    if len(stars) == 1:
        return stars
    flagged = (results["flags"] != "").sum()
    st.markdown(f"**{len(results):,} stars, {flagged:,} flagged.** Tick a row to see it in detail.")
    event = table(
        results[["star", *RESULTS, "flags", "notes"]],
        on_select="rerun",
        selection_mode="single-row",
        key=f"results_{id(stars)}",
    )
    if event.selection.rows:
        return stars.iloc[event.selection.rows]
    if isinstance(fit, JointFit):
        show(lookup.table_map(fit, results), "results-map")
    return None
