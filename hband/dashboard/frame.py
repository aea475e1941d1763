"""What surrounds every page."""

from typing import Any

import streamlit as st

from hband.dashboard import internals, preload
from hband.errors import HbandError
from hband.io.threads import one_blas_thread


def run(page: Any) -> None:
    preload.finish()
    from hband.dashboard.jobs import background
    from hband.dashboard.widgets import show_error
    from hband.present.figures.printing import download_script
    from hband.relations.paper import CREDITS

    internals.stay_offline()
    internals.release_uploads()
    internals.restyle()
    body, foot = st.container(), st.container(horizontal=True, vertical_alignment="center")
    with foot.popover("Credits", type="tertiary", icon=":material/info:"):
        st.markdown("\n\n".join(f"**{what}:** {who}" for what, who in CREDITS.items()))
    with foot.popover("Plot downloads", type="tertiary", icon=":material/photo_camera:"):
        st.radio("The camera button above each plot saves", ["PNG", "SVG"], key="plot_format")
        st.caption("Files are black on white, and one or two journal columns wide.")
    foot.html(
        f"<script>{download_script()}</script>", width="content", unsafe_allow_javascript=True
    )
    with body, internals.inside_app(), one_blas_thread():
        try:
            page.run()
        except HbandError as error:
            show_error(getattr(error, "cause", error))
    background.warm_up()


def heading(title: str, purpose: str) -> None:
    """Every page starts with this."""
    internals.enter_through_app()
    st.title(title, anchor=False)
    st.caption(purpose)
