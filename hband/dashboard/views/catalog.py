"""Upload a catalog, and see or correct how it was read."""

import pandas as pd
import streamlit as st

from hband.bands import Recipe
from hband.catalog.band_table import read_bands
from hband.catalog.columns import NO_COLUMN, numeric_roles
from hband.catalog.interpret import Reading, interpret
from hband.catalog.lines import lines_defined
from hband.catalog.read import read_raw, template
from hband.catalog.units import EW_SIGNS, EW_UNITS
from hband.dashboard import state
from hband.dashboard.text import column_title, escaped
from hband.dashboard.widgets import answers_for, ask, download, remembered, table, upload, uploaded
from hband.errors import HbandError, Question
from hband.io.tables.raw import RawTable
from hband.io.tables.write import table_bytes


def band_table() -> Recipe | None:
    """The user's own bands, if any. One table serves spectra and catalogs."""
    hint = "Columns: name, blue_lo, blue_hi, feature_lo, feature_hi, red_lo, red_hi; vacuum Å."
    files = upload("Your own band table", "bands", help=hint)
    return remembered("bands", files, lambda: read_bands(files[0]) if files else None)


def catalog_upload() -> Reading | None:
    """A good file becomes the working catalog. A bad one leaves the last in place."""
    files = upload(
        "Your own catalog", "catalog", help="CSV, text, xlsx, ECSV, FITS, VOTable, MRT or Parquet"
    )
    with st.container(horizontal=True):
        download("Template", lambda: table_bytes(template()), "catalog.csv", type="tertiary")
        with st.popover("Bands", type="tertiary"):
            recipe = band_table()
    if not files:
        if state.working().number:
            st.session_state["working"] = state.sample()
        return None
    answers, lines = dict(answers_for("catalog")), recipe.lines if recipe else []
    raw = reading = None
    try:
        layout = [answers.get(key) for key in ("sheet", "decimal_mark", "unnamed_column")]
        inputs = (files, layout, recipe)
        raw = remembered("raw_catalog", inputs, lambda: read_raw(files[0], answers, lines))
        reading = remembered(
            "reading", (inputs, answers), lambda: interpret(raw, answers, recipe, lines)
        )
        bands = {"bands": uploaded("bands")[0].name} if recipe else {}
        state.work_with(files[0], reading.catalog, answers | bands)
        st.success(escaped(reading.account))
    except Question as question:
        ask(question, "catalog")
    except HbandError as error:
        st.error(escaped(error))
    if raw:
        with st.expander("Correct a column or unit"):
            _corrections(raw, lines)
    return reading


def _corrections(raw: RawTable, lines: list[str]) -> None:
    answers = answers_for("catalog")
    measured = numeric_roles(list(dict.fromkeys([*lines_defined(raw.frame), *lines])))
    role = st.selectbox("Quantity", ["star", "cluster", "source", *measured], 3, column_title)
    header = st.selectbox("is in the column", [*raw.frame, NO_COLUMN])

    def assign() -> None:
        for key in [key for key, value in answers.items() if value == header != NO_COLUMN]:
            del answers[key]
        answers[f"column:{role}"] = header

    st.button("Use this column", on_click=assign)
    for label, key, choices in (
        ("EW unit", "ew_unit", EW_UNITS),
        ("Absorption is", "ew_sign", EW_SIGNS),
    ):
        st.segmented_control(label, list(choices), key=key, on_change=lambda key=key: _answer(key))
    if answers:
        st.button(
            "Undo all corrections", on_click=answers.clear, type="tertiary", icon=":material/undo:"
        )


def _answer(key: str) -> None:
    answers_for("catalog").pop(key, None)
    if value := st.session_state[key]:
        answers_for("catalog")[key] = value


def column_table(catalog: pd.DataFrame, reading: Reading | None) -> None:
    roles = ["star", "cluster", "source", *numeric_roles(lines_defined(catalog))]
    headers = reading.headers if reading else {role: role for role in roles if role in catalog}
    rows = [
        (column_title(role), header, int(catalog[role].isna().sum()))
        for role, header in headers.items()
    ]
    table(pd.DataFrame(rows, columns=["Quantity", "Column in the file", "Missing values"]))
