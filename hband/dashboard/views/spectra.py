"""The Spectra page's views."""

from copy import deepcopy
from dataclasses import replace
from functools import cache
from typing import Any

import pandas as pd
import streamlit as st

from hband import samples
from hband.bands import Recipe
from hband.catalog.inputs import Collected, Inputs, as_items
from hband.dashboard import state
from hband.dashboard.finding import found
from hband.dashboard.jobs import background
from hband.dashboard.questions import (
    answer_control,
    answers_in_use,
    answers_so_far,
    cause,
    plain_answer,
)
from hband.dashboard.readings import labels_key, read_labels, show_batch
from hband.dashboard.text import HELP, escaped
from hband.dashboard.uploads import upload, uploaded
from hband.dashboard.views.catalog import band_table, bands_in_use
from hband.dashboard.views.uploaded import SENT_LABELS
from hband.dashboard.widgets import KEEP, download_table, remembered, show, table
from hband.dashboard.workspace import Upload
from hband.inference.descriptions import described
from hband.io.files import File, gather, stem
from hband.io.tables.write import table_bytes
from hband.present.figures import spectrum as plots
from hband.present.rounding import with_error
from hband.spectra.batch import measure_again
from hband.spectra.spectrum import MEDIA
from hband.wording import counted


@cache
def _examples() -> list[File]:
    """The strongest lines first."""
    return gather([samples.SPECTRA])[::-1]


def spectra_upload() -> list[File]:
    files = upload("Spectra: FITS or text, or a zip of them", "spectra", many=True)
    if not files:
        st.caption("Until you add your own, these are three real APOGEE giants at R = 1200.")
    return files or _examples()


def inputs(files: list[File]) -> Inputs:
    with st.expander("Fill in or override"):
        _overrides(state.workspace().uploads["spectra"].answers)
        recipe = band_table() or Recipe()
    with st.expander("Join labels, to make a catalog"):
        hint = "Columns named rv (km/s) and resolving power are used in measuring."
        upload("A table with star or file, Teff and [Fe/H]", "labels", help=hint)
    with st.container():
        reading = read_labels("labels")
    labels = reading.catalog if reading else None
    return Inputs(files, recipe, answers_so_far("spectra"), labels, catalogs=False, explain=cause)


def _overrides(answers: dict[str, str]) -> None:
    def tied(key: str, parse: Any = str, placeholder: str = "As the file says") -> dict[str, Any]:
        return answer_control("spectra", answers, key, parse) | {"placeholder": placeholder}

    def always_measure(chosen: bool) -> None:
        answers.pop("rv", None)
        answers.update({"rv": "auto"} if chosen else {})

    automatic = answers.get("rv") == "auto"
    st.caption("A value goes to the files that lack one. If none does, it overrides them all.")
    st.number_input("Resolving power", 50, 10_000_000, None, 100, **tied("resolving_power", int))
    st.selectbox(
        "Wavelength unit", ("um", "nm", "A"), None, plain_answer, **tied("wavelength_unit")
    )
    st.selectbox("Medium", MEDIA, None, **tied("medium"))
    velocity = tied("rv", lambda x: None if automatic else float(x), "Measured, unless at rest")
    st.number_input("Velocity (km/s)", -1e4, 1e4, None, 10.0, disabled=automatic, **velocity)
    st.checkbox(
        "Measure the velocity even if at rest",
        **state.showing("auto_rv", automatic, always_measure),
    )
    st.text_input(
        "Regions to mask (observed Å)",
        None,
        help="Left out of every file.",
        **tied("mask_regions", placeholder="16100-16120, 16700-16720"),
    )


def _key(given: Inputs) -> object:
    """What a result depends on."""
    return replace(given, labels=None), labels_key("labels")


def measure_batch(given: Inputs) -> Collected | None:
    heavy = background.is_bulky(uploaded("spectra"))
    measured: Collected | None = background.computed(
        "spectra", _key(given), given.collect, "Measuring", heavy=heavy
    )
    if measured:
        show_batch(measured, "spectra")
    return measured


def settings_in_use(measured: Collected | None) -> None:
    with st.container():
        answers_in_use("spectra", measured.filled if measured else ())
        bands_in_use()


def send_on(measured: pd.DataFrame) -> None:
    uploads, labelled = state.workspace().uploads, "labels" in measured.attrs

    def copy(place: str, files: list[File]) -> Upload:
        return Upload(files, dict(uploads[place].answers), deepcopy(uploads[place].own))

    hint = "With your answers and labels, in place of what is uploaded there."
    if st.button("Send to Look up", type="primary", icon=":material/search:", help=hint):
        uploads["lookup"] = copy("spectra", uploaded("spectra") or list(_examples()))
        uploads[SENT_LABELS] = copy("labels", uploaded("labels")) if labelled else Upload()
        state.workspace().look_up.mode = "Upload"
        st.switch_page("pages/lookup.py")
    if labelled and st.button("Make it the working catalog"):
        uploads["catalog"] = Upload([File.holding("labelled.csv", table_bytes(measured))])
        st.switch_page("pages/catalog.py")


def inspect(given: Inputs, collected: Collected) -> None:
    measured, rows = collected.table, collected.rows
    failed = measured["ew_recipe"].isna()
    if failed.any():
        st.warning(
            f"{failed.sum():,} of {counted(len(measured), 'spectrum')} could not be measured."
        )
        table(measured.loc[failed, ["file", "notes"]])
    files = measured["file"]
    named_by_file = (files.map(stem) == measured["star"]) & ~files.duplicated(keep=False)
    names = files.where(named_by_file, files + ": " + measured["star"])
    good = {f"{number + 1}. {name}": number for number, name in names[~failed].items()}
    with st.container(horizontal=True):
        number = good[
            st.selectbox("Spectrum", good, key="spectrum", filter_mode="contains", **KEEP)
        ]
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
        f"{measured['star'].iloc[number]}: wavelengths in {plain_answer(spectrum.unit)}, "
        f"{spectrum.medium or 'air or vacuum'}; "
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
    listed = measured.drop(columns="ew_recipe")
    table(listed.iloc[found(listed, "spectra")], find=False)
    download_table(described(measured, "measure"), "measured")
