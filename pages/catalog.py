import streamlit as st

from hband.catalog.select import LABELS
from hband.dashboard import frame, state
from hband.dashboard.views import catalog as catalog_input
from hband.dashboard.views import selection
from hband.dashboard.widgets import download_table, show, table, tabs
from hband.present.figures.catalog import all_lines, ew_trends

frame.heading(
    "Catalog",
    "The stars that Calibrate, Compare and Metallicity fit. Keep the sample, or upload your own.",
)
side, main = st.columns([1, 3], gap="large")
with side:
    reading = catalog_input.catalog_upload()
    cuts = selection.cut_controls()
work = state.working()
stars = work.table[cuts.keeps(work.table)]
parameters = [name for name in LABELS if name in stars]

with main:
    selection.in_use(cuts)
    view = tabs(["One line", "All lines", "Columns", "Table"], "catalog_view")
    if view == "Columns":
        catalog_input.column_table(work.table, reading)
    elif view == "Table":
        table(stars)
        download_table(stars, "catalog")
    elif not (parameters and work.lines and len(stars)):
        st.info("There is nothing to plot: that takes stars with an EW and Teff, [Fe/H] or log g.")
    else:
        with st.container(horizontal=True):
            if view == "One line":
                line = selection.line_control("teff", "catalog_line")
            else:
                against = selection.parameter_control("Against", parameters, 0)
            colour = selection.parameter_control("Colour", parameters, 1)
        if view == "One line":
            show(ew_trends(stars, line, colour), "trends")
        else:
            show(all_lines(stars, work.lines, against, colour), "all-lines")
