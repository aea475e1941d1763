"""The Spectra page's views."""

from dataclasses import replace
from functools import cache
from typing import Any

import pandas as pd
import streamlit as st

from hband import samples
from hband.bands import Recipe
from hband.catalog.columns import LABEL_ROLES
from hband.catalog.inputs import Collected, Inputs, as_items
from hband.catalog.labels import label_values
from hband.catalog.read import read_file
from hband.dashboard import state
from hband.dashboard.jobs import background
from hband.dashboard.questions import answers_so_far, ask_next, cause, show_accounts
from hband.dashboard.text import HELP, escaped
from hband.dashboard.views.catalog import band_table
from hband.dashboard.widgets import (
    KEEP,
    answers_for,
    ask,
    download_table,
    remembered,
    show,
    table,
    upload,
    uploaded,
)
from hband.errors import HbandError, Question
from hband.io.files import File, gather
from hband.io.tables.write import table_bytes
from hband.present.figures import spectrum as plots
from hband.present.rounding import with_error
from hband.spectra.batch import measure_again
from hband.spectra.spectrum import MEDIA


@cache
def _examples() -> list[File]:
    """The strongest lines first."""
    return gather([samples.SPECTRA])[::-1]


def inputs() -> Inputs:
    files = upload("Spectra: FITS or text, or a zip of them", "spectra", many=True)
    if not files:
        st.caption("Until you add your own, these are three real APOGEE giants at R = 1200.")
    # Keyed by the upload, so that an override never carries over to other files.
    number = remembered("spectra_upload", files, background.token)
    as_file: dict[str, Any] = {"placeholder": "As the file says", **KEEP}
    with st.expander("Fill in or override"):
        st.caption("A value goes to the files that lack one. If none does, it overrides them all.")
        stated = {
            "resolving_power": st.number_input(
                "Resolving power", 50, 10_000_000, None, 100, key=f"power_{number}", **as_file
            ),
            "wavelength_unit": st.selectbox(
                "Wavelength unit", ("um", "nm", "A"), None, key=f"unit_{number}", **as_file
            ),
            "medium": st.selectbox("Medium", MEDIA, None, key=f"medium_{number}", **as_file),
            "rv": st.number_input(
                "Velocity (km/s)",
                -1e4,
                1e4,
                None,
                10.0,
                key=f"rv_{number}",
                placeholder="Measured, unless at rest",
                **KEEP,
            ),
            "mask_regions": st.text_input(
                "Regions to mask (observed Å)",
                key=f"mask_{number}",
                placeholder="16100-16120, 16700-16720",
                help="Left out of every file.",
                **KEEP,
            )
            or None,
        }
        if st.checkbox("Measure the velocity even if at rest", key=f"auto_rv_{number}", **KEEP):
            stated["rv"] = "auto"
        recipe = band_table() or Recipe()
    answers = answers_so_far("spectra", {k: str(x) for k, x in stated.items() if x is not None})
    return Inputs(files or _examples(), recipe, answers, _labels(), catalogs=False, explain=cause)


def _labels() -> pd.DataFrame | None:
    with st.expander("Join labels, to make a catalog"):
        hint = "Columns named rv (km/s) and resolving_power are used in measuring."
        files = upload("A table with star or file, Teff and [Fe/H]", "labels", help=hint)
        answers = dict(answers_for("labels"))

        def read() -> pd.DataFrame:
            labels = read_file(files[0], answers, needed=LABEL_ROLES).catalog
            label_values(labels)
            return labels

        try:
            return remembered("labels", (files, answers), read) if files else None
        except Question as question:
            ask(question, "labels")
        except HbandError as error:
            st.error(escaped(error))
    return None


def _key(given: Inputs) -> object:
    """What a result depends on. The labels go by their upload, since tables do not compare."""
    return replace(given, labels=None), uploaded("labels"), dict(answers_for("labels"))


def measure_batch(given: Inputs) -> Collected | None:
    heavy = background.is_bulky(uploaded("spectra"))
    measured: Collected | None = background.computed(
        "spectra", _key(given), given.collect, "Measuring", heavy=heavy
    )
    if measured is None:
        return None
    ask_next(measured, "spectra")
    if (error := measured.refusal or measured.mismatch) and not isinstance(error, Question):
        st.error(escaped(error), icon=":material/error:")
    show_accounts(measured)
    return None if measured.refusal else measured


def send_on(given: Inputs, measured: pd.DataFrame) -> None:
    if st.button("Send to Look up", type="primary", icon=":material/search:"):
        state.hand_over("lookup", *(uploaded("spectra") or _examples()))
        st.session_state["lookup_handed"] = given
        st.session_state["lookup_mode"] = "Upload"
        st.switch_page("pages/lookup.py")
    if "labels" in measured.attrs and st.button("Make it the working catalog"):
        state.hand_over("catalog", File.holding("labelled.csv", table_bytes(measured)))
        st.switch_page("pages/catalog.py")


def inspect(given: Inputs, collected: Collected) -> None:
    measured, rows = collected.table, collected.rows
    failed = measured["ew_recipe"].isna()
    if failed.any():
        st.warning(f"{failed.sum()} of {len(measured)} spectra could not be measured.")
        table(measured.loc[failed, ["file", "notes"]])
    files = measured["file"]
    names = files.mask(files.duplicated(keep=False), files + ": " + measured["star"])
    good = {f"{number + 1}. {name}": number for number, name in names[~failed].items()}
    with st.container(horizontal=True):
        number = good[st.selectbox("Spectrum", good, key="spectrum", **KEEP)]
        lines = given.wanted.lines
        first = lines.index("CO162") if "CO162" in lines else 0
        line = st.selectbox("Zoom to", lines, first, key="zoom", width=140, **KEEP)
    result = remembered(
        "inspected",
        (_key(given), number),
        lambda: measure_again(as_items(given.sources)[rows[number].position], rows[number]),
    )
    spectrum, index = result.spectrum, lines.index(line)
    velocity = (
        f"velocity {result.velocity.value:+.0f} km/s"
        if spectrum.rv != 0 or result.velocity.error
        else "at rest"
    )
    facts = (
        f"{spectrum.star}: wavelengths in {spectrum.unit}, {spectrum.medium or 'air or vacuum'}; "
        f"R = {spectrum.resolving_power:.0f}; {velocity}."
    )
    st.caption(escaped(facts))
    for flag in result.flags:
        st.warning(escaped(flag), icon=":material/flag:")
    show(plots.whole(result), "whole-spectrum")
    ew, error = result.widths.ew[index], result.errors[index]
    st.metric(
        f"EW of {escaped(line)}",
        "none" if pd.isna(ew) else f"{with_error(ew, error)} Å",
        help=HELP["EW"],
    )
    show(plots.one_line(result, line), "line")
    st.caption(escaped("; ".join(result.notes)))
    table(measured.drop(columns="ew_recipe"))
    download_table(measured, "measured")
