"""What surrounds every page."""

import runpy
import threading
from typing import Any

import streamlit as st

from hband.dashboard.launch import stay_offline
from hband.dashboard.text import escaped
from hband.errors import HbandError
from hband.relations.paper import CREDITS
from hband.samples import SITE

_STYLE = "<style>[data-testid=stMainBlockContainer]{padding:4.2rem min(3vw,3rem) 2rem}</style>"
_framed = threading.local()


def run(page: Any) -> None:
    stay_offline()
    st.html(_STYLE)
    body, foot = st.container(), st.container(horizontal=True, vertical_alignment="center")
    with foot.popover("Credits", type="tertiary", icon=":material/info:"):
        st.markdown("\n\n".join(f"**{what}:** {who}" for what, who in CREDITS.items()))
    with foot.popover("Plot downloads", type="tertiary", icon=":material/photo_camera:"):
        st.radio("The camera button above each plot saves", ["PNG", "SVG"], key="plot_format")
    _framed.active = True
    with body:
        try:
            page.run()
        except HbandError as error:
            st.error(escaped(error), icon=":material/error:")
        finally:
            _framed.active = False


def heading(title: str, purpose: str) -> None:
    """Every page starts with this."""
    if not getattr(_framed, "active", False):
        # On a cold server Streamlit sends a deep link straight to the script in pages/.
        runpy.run_path(str(SITE / "app.py"))
        st.stop()
    st.title(title, anchor=False)
    st.caption(purpose)
