"""The Look up page's inputs."""

from typing import Any, get_args

import numpy as np
import pandas as pd
import streamlit as st

from hband import samples
from hband.api import AnyFit, default_calibration, read_input
from hband.bands import BANDS
from hband.catalog.select import LABELS
from hband.catalog.stars import SPECTRUM, parse_value, with_known
from hband.catalog.values import impossible
from hband.dashboard import state
from hband.dashboard.state import bound
from hband.dashboard.text import HELP, escaped
from hband.dashboard.uploads import uploaded
from hband.dashboard.views.fit_controls import fit_uploader, open_uploaded
from hband.dashboard.widgets import in_use, remembered, show, show_error
from hband.dashboard.workspace import LookUp, Mode
from hband.errors import HbandError
from hband.joint.fit import JointFit
from hband.present.figures import lookup
from hband.present.rounding import parameter

SHIPPED = "The shipped joint calibration"


def _inputs() -> LookUp:
    return state.workspace().look_up


def mode_control() -> str:
    held = bound(_inputs(), "mode", "lookup_mode")
    st.segmented_control(
        "Input", get_args(Mode), required=True, label_visibility="collapsed", **held
    )
    return _inputs().mode


def fit_control() -> AnyFit:
    fits = state.fits()

    def choose(digest: str) -> None:
        _inputs().fit = digest
        if entry := fits.entries.get(digest):
            entry.lasting = True  # later refits must not take it away

    with st.popover("Fit", icon=":material/tune:"):
        file = fit_uploader("Open a saved fit (.nc)", "fit_lookup")
        open_uploaded(
            "fit_lookup", file, lambda fit, origin: choose(fits.add(fit, origin).fit.digest)
        )
        names = {"": SHIPPED} | {digest: str(entry) for digest, entry in fits.entries.items()}
        held = state.showing("lookup_fit", _inputs().fit if _inputs().fit in names else "", choose)
        digest = st.selectbox("Fit to use", names, format_func=names.__getitem__, **held)
    return fits.entries[digest].fit if digest else default_calibration()


def _owner() -> object:
    """Whom the known values describe."""
    inputs = _inputs()
    return inputs.mode, {"Sample star": inputs.star, "Upload": uploaded("lookup")}.get(inputs.mode)


def known_controls() -> dict[str, Any]:
    """The known values that can be read. They are cleared when the star or the upload changes."""
    if st.session_state.get("known_owner", _owner()) != _owner():
        _inputs().known.clear()
    st.session_state["known_owner"] = _owner()
    hint = "Optional. A value known from elsewhere narrows the other parameter."
    known = {}
    for name, example in (("feh", "-0.5+-0.1"), ("teff", "4300+-80")):
        text = st.text_input(
            f"Known {LABELS[name]}",
            placeholder=example,
            help=hint,
            live=True,
            **state.typed(_inputs().known, name, f"known_{name}"),
        )
        if text.strip():
            try:
                value = parse_value(text, LABELS[name])
                with_known(pd.DataFrame(index=[0]), **{name: value})  # refuses the implausible
                known[name] = value
            except HbandError as error:
                show_error(error)
    return known


def settings_in_use(known: dict[str, Any]) -> None:
    """Whatever changes the answer from inside a closed popover, each with its reset."""

    def use_shipped() -> None:
        _inputs().fit = ""

    stated = []
    for name in ("feh", "teff"):
        if name in known:
            value, error = known[name]
            spread = f" ± {error:g}" if np.isfinite(error) else ""
            stated.append(f"Using known {LABELS[name]} = {value:g}{spread}.")
        elif _inputs().known.get(name, "").strip():
            stated.append(f"Known {LABELS[name]} is not valid, and is not used.")
    rows = [(" ".join(stated), "Clear known values", _inputs().known.clear)] if stated else []
    if entry := state.fits().entries.get(_inputs().fit):
        text = f"Using {entry}. A link cannot carry this fit."
        rows.append((text, "Use the shipped fit", use_shipped))
    in_use(rows, "star")


def ews_only_control(stars: Any) -> bool:
    """Offered only where there is a whole spectrum to do without."""
    if not isinstance(stars, pd.DataFrame) or SPECTRUM not in stars:
        return False
    hint = "By default a spectrum is used whole, which is more precise and corrects for the sky."
    return st.toggle("Use only the EWs", help=hint, **bound(_inputs(), "ews_only"))


def sample_star(fit: AnyFit) -> pd.DataFrame:
    catalog, lines, names = samples.sample_catalog(), fit.settings.lines, samples.star_names()
    spectra = {
        f"Spectrum of a giant in {path.stem.removesuffix('_giant')}": path
        for path in sorted(samples.SPECTRA.glob("*.csv"))
    }
    first, *others = names
    choices = [first, *spectra, *others]
    inputs = _inputs()
    if inputs.star not in choices:
        st.warning(escaped(f"The link's star, {inputs.star}, is not in the sample."))
        inputs.star, inputs.known = first, {}
    name = st.selectbox("Star", choices, filter_mode="contains", **bound(inputs, "star"))
    if name in spectra:
        labels = catalog[["star", *LABELS, "label_source"]]
        star = remembered(
            "sample_spectrum", (name, fit), lambda: read_input(spectra[name], fit, labels=labels)
        )
        listed = catalog[catalog["star"] == star["star"].iloc[0]]
    else:
        star = listed = catalog[catalog["star"] == names[name]]

    def edit() -> None:
        inputs.mode, inputs.ews, row = "Type EWs", {}, star.iloc[0]
        for line in {*BANDS, *lines}:
            value, error = row.get(line, np.nan), row.get(f"{line}_err", np.nan)
            if np.isfinite(value):
                inputs.ews[line] = f"{value:.2f}" + f"+-{error:.2f}" * bool(np.isfinite(error))
        st.session_state["known_owner"] = _owner()  # it is still the same star

    row = listed.iloc[0]
    values = ", ".join(f"{LABELS[x]} {parameter(x, row[x])}" for x in LABELS if np.isfinite(row[x]))
    text = f"Catalog: {values} ({row['source']}; {row['label_source']})."
    if (fit.stars["star"] == row["star"]).any():
        text += " This star is a calibrator of the fit in use, so it is no test of accuracy."
    st.caption(escaped(text))
    st.button("Edit its EWs", on_click=edit, icon=":material/edit:")
    return star


def typed_star(fit: AnyFit) -> dict[str, tuple[float, float]]:
    def clear() -> None:
        _inputs().ews, _inputs().known = {}, {}

    st.caption("Any of these EWs, in Å at R = 1200, as 3.1 or 3.1+-0.1.", help=HELP["EW"])
    with st.container(horizontal=True, gap="xsmall", vertical_alignment="bottom"):
        typed: dict[str, tuple[float, float]] = {}
        for line in fit.settings.lines:
            held = state.typed(_inputs().ews, line, f"ew_{line}")
            text = st.text_input(escaped(line), live="150ms", width=108, **held)
            beside = st.empty()  # always there, so that an error moves no field out of focus
            try:
                if text.strip():
                    value = parse_value(text, line)
                    if impossible(np.array(value[0]), line, [fit.problem.recipe]):
                        raise HbandError(f"{line} cannot be {value[0]:g} Å: its band is narrower.")
                    typed[line] = value
            except HbandError as error:
                beside.error(escaped(f"{error} It is not used."), width=330)
        st.button("Clear", on_click=clear, type="tertiary")
    return typed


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
