"""All that relies on what Streamlit does not document. Check it when Streamlit is upgraded."""

import runpy
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import streamlit as st
from streamlit import net_util, runtime
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.runtime.uploaded_file_manager import UploadedFile

from hband.installation import SITE

PAGE_CONTAINER = "stMainBlockContainer"
GRID_EXPORT = "Download as CSV"
UPLOAD_IDS = "upload_ids"  # a key of the session's state
_app = threading.local()


def serve(flags: Sequence[str]) -> None:
    """`streamlit run app.py`, in this process."""
    from streamlit.web import cli, skills

    stay_offline()
    # Unless the server is headless, Streamlit advertises its own tools in a pop-up.
    skills.nudge_suppression_reason = lambda app_dir=None: "headless"
    cli.main(["run", str(SITE / "app.py"), *flags], prog_name="hband app")


def wait_for_server() -> None:
    """Returns once Streamlit has started, and so has done its own importing."""
    while not runtime.exists() or runtime.get_instance().state == runtime.RuntimeState.INITIAL:
        time.sleep(0.02)


def stay_offline() -> None:
    """Streamlit asks an outside service for this machine's address when it meets a new Origin."""
    for name in ("get_external_ip", "get_internal_ip"):
        setattr(net_util, name, lambda: None)


def session_id() -> str | None:
    """The browser session whose script this thread is running, if any."""
    context = get_script_run_ctx()
    return context.session_id if context else None


def is_connected(session: str) -> bool:
    """Whether the session's tab is open. Without a server there is no tab to close."""
    return not runtime.exists() or bool(runtime.get_instance().is_active_session(session))


def release_uploads() -> None:
    """Free the files of uploaders that have gone, which Streamlit keeps until the tab closes."""
    context: Any = get_script_run_ctx()
    values = st.session_state.to_dict().values()
    held = (x for value in values for x in (value if isinstance(value, list) else [value]))
    ids = {x.file_id for x in held if isinstance(x, UploadedFile)}
    # Only those seen before: any other may be on its way to an uploader.
    for file_id in st.session_state.get(UPLOAD_IDS, ids) - ids:
        context.uploaded_file_mgr.remove_file(context.session_id, file_id)
    st.session_state[UPLOAD_IDS] = ids


def restyle() -> None:
    """Narrow margins. Hide the grid's CSV export: it lacks rows, and lets names run as formulas."""
    st.html(
        f"<style>[data-testid={PAGE_CONTAINER}]{{padding:4.2rem min(3vw,3rem) 2rem}}"
        f"[data-testid=stElementToolbarButton]:has([aria-label='{GRID_EXPORT}']){{display:none}}"
        "</style>"
    )


@contextmanager
def inside_app() -> Iterator[None]:
    """Marks a page as run by app.py."""
    _app.running = True
    try:
        yield
    finally:
        _app.running = False


def enter_through_app() -> None:
    """On a cold server Streamlit sends a deep link straight to the script in pages/."""
    if not getattr(_app, "running", False):
        runpy.run_path(str(SITE / "app.py"))
        st.stop()
