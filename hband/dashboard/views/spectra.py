"""The Spectra page's views."""

from functools import cache, partial
from typing import Any

import pandas as pd
import streamlit as st

from hband import api, samples
from hband.bands import Recipe
from hband.catalog.labels import join_labels
from hband.catalog.read import read_file
from hband.dashboard import state
from hband.dashboard.jobs import background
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
)
from hband.errors import HbandError, Question
from hband.inference.progress import Progress
from hband.io.files import File, gather
from hband.io.tables.write import table_bytes
from hband.present.figures import spectrum as plots
from hband.present.rounding import with_error
from hband.spectra.batch import measure_one
from hband.spectra.measurement import MeasureSettings
from hband.spectra.spectrum import MEDIA


@cache
def _examples() -> list[File]:
    """The strongest lines first."""
    return gather([samples.SPECTRA])[::-1]


def inputs() -> tuple[list[File], MeasureSettings]:
    files = upload("Spectra: FITS or text, or a zip of them", "spectra", many=True)
    if not files:
        st.caption("Until you add your own, these are three real APOGEE giants at R = 1200.")
    # Keyed by the upload, so that an override never carries over to other files.
    number = remembered("spectra_upload", files, background.token)
    as_file: dict[str, Any] = {"placeholder": "As the file says", **KEEP}
    with st.expander("Override what the files say"):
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
        }
        if st.checkbox("Measure the velocity even if at rest", key=f"auto_rv_{number}", **KEEP):
            stated["rv"] = "auto"
        recipe = band_table() or Recipe()
    answers = answers_for("spectra") | {k: str(x) for k, x in stated.items() if x is not None}
    return files or _examples(), MeasureSettings.from_answers(answers, recipe)


def _measure(files: list[File], settings: MeasureSettings, progress: Progress) -> Any:
    try:
        return api.measure(
            files,
            resolving_power=settings.resolving_power,
            medium=settings.medium,
            rv=settings.rv,
            wavelength_unit=settings.unit,
            bands=settings.recipe,
            progress=progress,
        )
    except Question as question:
        return question


def measure_batch(files: list[File], settings: MeasureSettings) -> pd.DataFrame | None:
    task, heavy = partial(_measure, files, settings), background.is_bulky(files)
    measured = background.computed("spectra", (files, settings), task, "Measuring", heavy=heavy)
    if isinstance(measured, Question):
        ask(measured, "spectra")
        return None
    return measured


def send_on(measured: pd.DataFrame) -> None:
    if st.button("Send to Look up", type="primary", icon=":material/search:"):
        state.hand_over("lookup", File.holding("measured.csv", table_bytes(measured)))
        st.session_state["lookup_mode"] = "Upload"
        st.switch_page("pages/lookup.py")
    with st.expander("Join labels, to make a catalog"):
        files = upload("A table with star or file, Teff and [Fe/H]", "labels")
        try:
            if not files:
                return
            join = join_labels(measured, read_file(files[0], answers_for("labels")).catalog)
            st.caption(escaped(join.account))
            if st.button("Make it the working catalog"):
                state.hand_over("catalog", File.holding("labelled.csv", table_bytes(join.catalog)))
                st.switch_page("pages/catalog.py")
        except Question as question:
            ask(question, "labels")
        except HbandError as error:
            st.error(escaped(error))


def inspect(files: list[File], settings: MeasureSettings, measured: pd.DataFrame) -> None:
    failed = measured["ew_recipe"].isna()
    if failed.any():
        st.warning(f"{failed.sum()} of {len(measured)} files could not be measured.")
        table(measured.loc[failed, ["file", "notes"]])
    good = {f"{row + 1}. {name}": row for row, name in measured["file"][~failed].items()}
    with st.container(horizontal=True):
        row = good[st.selectbox("Spectrum", good, key="spectrum", **KEEP)]
        lines = settings.recipe.lines
        first = lines.index("CO162") if "CO162" in lines else 0
        line = st.selectbox("Zoom to", lines, first, key="zoom", width=140, **KEEP)
    result = remembered(
        "inspected", (files, settings, row), lambda: measure_one(gather(files)[row], settings)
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
