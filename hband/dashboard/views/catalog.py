"""Upload a catalog, and see or correct how it was read."""

from functools import partial

import pandas as pd
import streamlit as st

from hband.bands import Recipe
from hband.catalog.band_table import read_bands
from hband.catalog.columns import numeric_roles
from hband.catalog.interpret import Reading, interpret
from hband.catalog.lines import lines_defined
from hband.catalog.read import template
from hband.dashboard import state
from hband.dashboard.corrections import correct_table, raw_table
from hband.dashboard.questions import answers_in_use, ask
from hband.dashboard.readings import show_reading
from hband.dashboard.text import column_title
from hband.dashboard.uploads import hold, upload, uploaded
from hband.dashboard.widgets import download, in_use, remembered, show_error, table
from hband.dashboard.workspace import Working
from hband.errors import HbandError, Question
from hband.io.tables.write import table_bytes


def band_table() -> Recipe | None:
    """The user's own bands, if any. One table serves spectra and catalogs."""
    hint = "Columns: name, blue_lo, blue_hi, feature_lo, feature_hi, red_lo, red_hi; vacuum Å."
    files = upload("Your own band table", "bands", help=hint)
    return remembered("bands", files, lambda: read_bands(files[0]) if files else None)


def bands_in_use() -> None:
    for file in uploaded("bands"):
        in_use([(f"Bands from {file.name}.", "Reset", partial(hold, "bands", []))], "bands")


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
        if state.working().file:
            state.workspace().work_with(Working())
        return None
    given = state.workspace().uploads["catalog"].answers
    answers, lines = dict(given), recipe.lines if recipe else []
    raw = reading = None
    # One container whatever the outcome, so that the corrections below stay open.
    with st.container():
        try:
            raw = raw_table("catalog", files[0], answers, lines)
            reading = remembered(
                "reading", (files, recipe, answers), lambda: interpret(raw, answers, recipe, lines)
            )
            if reading.catalog is not state.working().table:
                bands = uploaded("bands")[0] if recipe else None
                state.workspace().work_with(Working(reading.catalog, files[0], answers, bands))
            show_reading(reading)
        except Question as question:
            ask(question, "catalog", given)
        except HbandError as error:
            show_error(error)
        answers_in_use("catalog")
        bands_in_use()
    if raw:
        correct_table("catalog", raw, reading, lines)
    return reading


def column_table(catalog: pd.DataFrame, reading: Reading | None) -> None:
    roles = ["star", "cluster", "source", *numeric_roles(lines_defined(catalog))]
    headers = reading.headers if reading else {role: role for role in roles if role in catalog}
    rows = [
        (column_title(role), header, int(catalog[role].isna().sum()))
        for role, header in headers.items()
    ]
    table(pd.DataFrame(rows, columns=["Quantity", "Column in the file", "Missing values"]))
