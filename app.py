"""The dashboard's pages. Start it with `hband app` or `streamlit run app.py`."""

import streamlit as st

from hband.dashboard import frame

PAGES = {
    "lookup": ("Look up", "search"),
    "catalog": ("Catalog", "table"),
    "calibrate": ("Calibrate", "tune"),
    "compare": ("Compare", "leaderboard"),
    "metallicity": ("Metallicity", "stacked_line_chart"),
    "spectra": ("Spectra", "ssid_chart"),
    "workspace": ("Workspace", "folder"),
    "learn": ("Learn", "school"),
}

st.set_page_config("hband", "🌟", layout="wide")
pages = [
    st.Page(f"pages/{name}.py", title=title, icon=f":material/{icon}:")
    for name, (title, icon) in PAGES.items()
]
frame.run(st.navigation(pages, position="top"))
