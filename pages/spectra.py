import streamlit as st

from hband.dashboard import frame
from hband.dashboard.views import spectra as spectra_views

frame.heading("Spectra", "See how each EW is measured, and turn many spectra into a catalog.")
side, main = st.columns([1, 3], gap="large")
with side:
    with st.container():
        files = spectra_views.spectra_upload()
    outcome = st.container()
    inputs = spectra_views.inputs(files)
    with outcome:
        measured = spectra_views.measure_batch(inputs)
with main:
    spectra_views.settings_in_use(measured)
if measured and not measured.refusal:
    with side:
        spectra_views.send_on(measured.table)
    with main:
        spectra_views.inspect(inputs, measured)
