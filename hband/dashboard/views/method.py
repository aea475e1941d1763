"""The method paragraph of whatever a page shows."""

from collections.abc import Callable

import streamlit as st

from hband.dashboard.widgets import download
from hband.present.method import Method


def method_view(write: Callable[[], Method], key: str) -> None:
    """Folded, and written only once it is opened."""
    box = st.expander("Method paragraph and references", key=f"method_{key}", on_change="rerun")
    if box.open:
        written = write()
        with box:
            st.code(written.text, None, wrap_lines=True)
            st.code(written.bibtex, None, wrap_lines=True, height=200)
            download("BibTeX", written.bibtex.encode, "hband-references.bib", key=f"bib_{key}")
