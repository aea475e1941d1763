"""The Look up page's inputs."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from hband import samples
from hband.api import AnyFit, WholeSpectra, default_calibration, guide_for, read_input
from hband.bands import BANDS
from hband.catalog.inputs import Inputs
from hband.catalog.select import LABELS
from hband.catalog.stars import EXPOSURE, SPECTRUM, parse_value, roles_to_look_up, with_known
from hband.dashboard import state
from hband.dashboard.jobs import background
from hband.dashboard.questions import answers_so_far, ask_next, cause, show_accounts
from hband.dashboard.text import HELP, escaped
from hband.dashboard.views.fit_controls import open_uploaded
from hband.dashboard.widgets import KEEP, remembered, show, tabs, upload, uploaded
from hband.errors import HbandError
from hband.io.answers import Answers
from hband.joint.combine import combined, repeats
from hband.joint.fit import JointFit
from hband.present.figures import lookup
from hband.present.rounding import parameter
from hband.relations.fit import Fit

SHIPPED = "The shipped joint calibration"
MODES = ("Sample star", "Type EWs", "Upload")
VIEWS = ("Star by star", "As a cluster")
KNOWN = ("known_feh", "known_teff")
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


def _forget_known() -> None:
    st.session_state.update(dict.fromkeys(KNOWN, ""))


def known_controls(mode: str) -> dict[str, Any]:
    """The known values that can be read. They are cleared when the star or the upload changes."""
    owner = (mode, {MODES[0]: st.session_state.get("star"), MODES[2]: uploaded("lookup")}.get(mode))
    if st.session_state.get("known_owner", owner) != owner:
        _forget_known()
    st.session_state["known_owner"] = owner
    hint = "Optional. A value known from elsewhere narrows the other parameter."
    known = {}
    for name, example in (("feh", "-0.5+-0.1"), ("teff", "4300+-80")):
        text = st.text_input(
            f"Known {LABELS[name]}",
            key=f"known_{name}",
            placeholder=example,
            help=hint,
            live=True,
            **KEEP,
        )
        if text.strip():
            try:
                value = parse_value(text, LABELS[name])
                with_known(pd.DataFrame(index=[0]), **{name: value})  # refuses the implausible
                known[name] = value
            except HbandError as error:
                st.error(escaped(error), icon=":material/error:")
    return known


def settings_in_use(fit: AnyFit, known: dict[str, Any]) -> None:
    """Whatever changes the answer from inside a closed popover, each with its reset."""

    def use_shipped() -> None:
        st.session_state["lookup_fit"] = SHIPPED

    stated = []
    for name in ("feh", "teff"):
        if name in known:
            value, error = known[name]
            spread = f" ± {error:g}" if np.isfinite(error) else ""
            stated.append(f"Using known {LABELS[name]} = {value:g}{spread}.")
        elif st.session_state[f"known_{name}"].strip():
            stated.append(f"Known {LABELS[name]} is not valid, and is not used.")
    rows = [(" ".join(stated), "Clear known values", _forget_known)] if stated else []
    if fit is not default_calibration():
        text = f"Using {st.session_state['lookup_fit']}. A link cannot carry this fit."
        rows.append((text, "Use the shipped fit", use_shipped))
    for text, label, reset in rows:
        with st.container(horizontal=True, vertical_alignment="center", border=True):
            st.markdown(escaped(text), width="stretch")
            st.button(label, on_click=reset, icon=":material/undo:")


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
    if st.session_state.get("star", first) not in choices:
        st.warning(escaped(f"The link's star, {st.session_state['star']}, is not in the sample."))
        st.session_state["star"] = first
        _forget_known()
    name = st.selectbox("Star", choices, key="star", filter_mode="contains", **KEEP)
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
        for line in {*BANDS, *lines}:
            value, error = row.get(line, np.nan), row.get(f"{line}_err", np.nan)
            text = f"{value:.2f}" + f"+-{error:.2f}" * bool(np.isfinite(error))
            st.session_state[line] = text if np.isfinite(value) else ""
        st.session_state["known_owner"] = (MODES[1], None)  # it is still the same star
        st.session_state["lookup_mode"] = MODES[1]

    row = listed.iloc[0]
    values = ", ".join(f"{LABELS[x]} {parameter(x, row[x])}" for x in LABELS if np.isfinite(row[x]))
    text = f"Catalog: {values} ({row['source']}; {row['label_source']})."
    if (fit.stars["star"] == row["star"]).any():
        text += " This star is a calibrator of the fit in use, so it is no test of accuracy."
    st.caption(escaped(text))
    st.button("Edit its EWs", on_click=edit, icon=":material/edit:")
    return star


def typed_star(lines: tuple[str, ...]) -> dict[str, tuple[float, float]]:
    def clear() -> None:
        st.session_state.update(dict.fromkeys(lines, ""))
        _forget_known()

    st.caption("Any of these EWs, in Å at R = 1200, as 3.1 or 3.1+-0.1.", help=HELP["EW"])
    with st.container(horizontal=True, gap="xsmall", vertical_alignment="bottom"):
        typed = {}
        for line in lines:
            text = st.text_input(escaped(line), key=line, live="150ms", width=108, **KEEP)
            beside = st.empty()  # always there, so that an error moves no field out of focus
            try:
                if text.strip():
                    typed[line] = parse_value(text, line)
            except HbandError as error:
                beside.error(escaped(f"{error} It is not used."), width=330)
        st.button("Clear", on_click=clear, type="tertiary")
    return typed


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
