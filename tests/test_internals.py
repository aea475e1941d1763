"""What the dashboard assumes of Streamlit's internals still holds."""

import inspect
import os
import subprocess
import sys
from pathlib import Path

import pytest
import streamlit
from browser import server
from streamlit import net_util, runtime
from streamlit.testing.v1 import AppTest
from streamlit.web import cli
from streamlit.web.server import server_util

from hband.dashboard import internals
from hband.installation import SITE


def test_the_styled_container_is_in_the_front_end():
    scripts = (Path(streamlit.__file__).parent / "static").rglob("*.js")
    assert any(internals.PAGE_CONTAINER.encode() in path.read_bytes() for path in scripts)


def test_serving_passes_flags_and_replaces_the_address_lookups(monkeypatch):
    calls = []
    for name in ("get_external_ip", "get_internal_ip"):
        assert f"net_util.{name}" in inspect.getsource(server_util)
        monkeypatch.setattr(net_util, name, lambda: "looked up")
    monkeypatch.setattr(cli.main.commands["run"], "callback", lambda **given: calls.append(given))
    monkeypatch.setattr("sys.exit", lambda code: None)
    internals.serve(["--server.port=8765"])
    assert (calls[0]["target"], calls[0]["server_port"]) == (str(SITE / "app.py"), 8765)
    assert net_util.get_external_ip() is net_util.get_internal_ip() is None


def test_only_a_script_has_a_session():
    script = "import streamlit as st\nfrom hband.dashboard.internals import session_id\n"
    app = AppTest.from_string(script + "st.session_state.id = session_id()").run(timeout=60)
    assert isinstance(app.session_state.id, str) and internals.session_id() is None


def test_the_server_says_who_is_connected(monkeypatch):
    from unittest.mock import create_autospec

    server = create_autospec(runtime.Runtime, instance=True)
    server.is_active_session.side_effect = {"open"}.__contains__
    monkeypatch.setattr(runtime.Runtime, "_instance", server)
    assert internals.is_connected("open") and not internals.is_connected("closed")


def test_a_page_run_directly_goes_through_the_app_once(monkeypatch):
    calls = []
    monkeypatch.setattr("runpy.run_path", calls.append)
    monkeypatch.setattr(streamlit, "stop", lambda: calls.append("stop"))
    with internals.inside_app():
        internals.enter_through_app()
    internals.enter_through_app()
    assert calls == [str(SITE / "app.py"), "stop"]


def test_streamlit_advertises_nothing(monkeypatch):
    from streamlit.web import skills

    monkeypatch.setattr(cli.main.commands["run"], "callback", lambda **given: None)
    monkeypatch.setattr("sys.exit", lambda code: None)
    monkeypatch.setattr(skills, "nudge_suppression_reason", lambda app_dir: "")  # it must exist
    internals.serve(["--server.headless=false"])
    assert skills.nudge_suppression_reason(str(SITE))


@pytest.mark.slow
def test_a_first_launch_that_opens_a_browser_asks_nothing(tmp_path):
    # A new home has no Streamlit credentials. With no PATH, no real browser opens.
    env = os.environ | {"HOME": str(tmp_path), "PATH": "", "BROWSER": "/bin/true"}
    command = (sys.executable, "-m", "hband", "app", "--port")
    with server(command, env=env, stdin=subprocess.DEVNULL) as (_, process):
        assert process.poll() is None


def test_the_server_starts_without_waiting_for_the_scientific_libraries():
    script = "import sys; from hband.dashboard import frame, launch; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "streamlit" in loaded and not {"pandas", "scipy"} & set(loaded)
