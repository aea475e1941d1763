"""The Look up page's inputs."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from hband import samples
from hband.api import AnyFit, WholeSpectra, default_calibration, guide_for, read_input
from hband.catalog.inputs import Inputs
from hband.catalog.select import LABELS
from hband.catalog.stars import EXPOSURE, SPECTRUM, parse_value, roles_to_look_up
from hband.dashboard import state
from hband.dashboard.jobs import background
from hband.dashboard.questions import answers_so_far, ask_next, cause, show_accounts
from hband.dashboard.text import HELP, escaped
from hband.dashboard.views.fit_controls import open_uploaded
from hband.dashboard.widgets import IN_URL, KEEP, remembered, show, tabs, upload
from hband.io.answers import Answers
from hband.joint.combine import combined, repeats
from hband.joint.fit import JointFit
from hband.present.figures import lookup
from hband.present.rounding import parameter
from hband.relations.fit import Fit

SHIPPED = "The shipped joint calibration"
MODES = ("Sample star", "Type EWs", "Upload")
VIEWS = ("Star by star", "As a cluster")
COMBINE = "Combine exposures"
_QUICK_EXPOSURES, _QUICK_ROWS = 50, 200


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


def ews_only_control(stars: Any) -> bool:
    """Offered only where there is a whole spectrum to do without."""
    if not isinstance(stars, pd.DataFrame) or SPECTRUM not in stars:
        return False
    hint = "By default a spectrum is used whole, which is more precise and corrects for the sky."
    return st.toggle("Use only the EWs", key="ews_only", help=hint, **KEEP)


def view_control(stars: pd.DataFrame) -> str:
    return tabs(VIEWS, "lookup_view") if len(stars) > 1 else VIEWS[0]


def with_exposures_combined(stars: pd.DataFrame, fit: AnyFit) -> pd.DataFrame | None:
    """Offered only where a star has several rows. None while the work goes on."""
    hint = "Rows that name one star are its exposures, and give one answer."
    if not repeats(stars) or not st.toggle(COMBINE, key="combine", help=hint, **KEEP):
        return stars
    key = st.session_state["lookup_read"] = (st.session_state["lookup_read"], COMBINE)
    task = partial(combined, stars, fit, guide_for(fit))
    heavy = len(stars) > (_QUICK_EXPOSURES if EXPOSURE in stars else _QUICK_ROWS)
    result: pd.DataFrame | None = background.computed(
        "lookup_combined", key, task, "Combining", heavy=heavy
    )
    return result


def sample_star(fit: AnyFit) -> pd.DataFrame:
    catalog, lines, names = samples.sample_catalog(), fit.settings.lines, samples.star_names()
    spectra = {
        f"Spectrum of a giant in {path.stem.removesuffix('_giant')}": path
        for path in sorted(samples.SPECTRA.glob("*.csv"))
    }
    first, *others = names
    choices = [first, *spectra, *others]
    name = st.selectbox("Star", choices, key="star", filter_mode="contains", **IN_URL)
    if name in spectra:
        labels = catalog[["star", *LABELS, "label_source"]]
        star = remembered(
            "sample_spectrum", (name, fit), lambda: read_input(spectra[name], fit, labels=labels)
        )
        listed = catalog[catalog["star"] == star["star"].iloc[0]]
    else:
        star = listed = catalog[catalog["star"] == names[name]]

    def edit() -> None:
        row = star.iloc[0]
        for line in (line for line in lines if line in row):
            text = f"{row[line]:.2f}+-{row[f'{line}_err']:.2f}"
            st.session_state[line] = text if np.isfinite(row[line]) else ""
        st.session_state["lookup_mode"] = MODES[1]

    row = listed.iloc[0]
    values = ", ".join(f"{LABELS[x]} {parameter(x, row[x])}" for x in LABELS if np.isfinite(row[x]))
    st.caption(
        escaped(
            f"Catalog: {values} ({row['source']}; {row['label_source']}). This star is a "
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
    by_metallicity = isinstance(fit, Fit) and bool(fit.settings.group_edges)
    inputs = Inputs(
        files,
        fit.problem.recipe,
        answers_so_far("lookup", {}),
        explain=cause,
        more=WholeSpectra(fit, exposures=True),
        needed=roles_to_look_up(fit.settings.lines, by_metallicity),
    )
    handed = st.session_state.get("lookup_handed")
    if handed and handed.sources != files:
        handed = st.session_state["lookup_handed"] = None
    # Tables do not compare, so the labels that came with the spectra go by their identity.
    key = st.session_state["lookup_read"] = (inputs, id(handed))
    if handed:
        st.caption("Read as on the Spectra page, and measured over the fit's bands.")
        answers = _together(handed.answers, inputs.answers)
        inputs = replace(inputs, answers=answers, labels=handed.labels)
    heavy = background.is_bulky(files)
    read = background.computed("lookup_input", key, inputs.collect, "Reading", heavy=heavy)
    if read is None:
        return None
    ask_next(read, "lookup")
    if read.refusal and not read.questions:
        st.error(escaped(read.refusal), icon=":material/error:")
    show_accounts(read)
    stars: pd.DataFrame = read.table
    return None if read.refusal else stars


def _together(earlier: Answers, later: Answers) -> Answers:
    own = {
        position: {**earlier.own.get(position, {}), **later.own.get(position, {})}
        for position in {*earlier.own, *later.own}
    }
    return Answers({**earlier.shared, **later.shared}, {**earlier.spare, **later.spare}, own)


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
