import streamlit as st

from hband.dashboard import frame
from hband.dashboard.views import spectra as spectra_views

frame.heading("Spectra", "See how each EW is measured, and turn many spectra into a catalog.")
side, main = st.columns([1, 3], gap="large")
with side:
    inputs = spectra_views.inputs()
    measured = spectra_views.measure_batch(inputs)
if measured is not None:
    with side:
        spectra_views.send_on(inputs, measured.table)
    with main:
        spectra_views.inspect(inputs, measured)
