"""`hband app`."""

import os

from hband.samples import SITE


def stay_offline() -> None:
    """Streamlit asks an outside service for this machine's address when it meets a new Origin."""
    from streamlit import net_util

    net_util.get_external_ip = net_util.get_internal_ip = lambda: None


def launch(address: str, port: int | None, open_browser: bool) -> None:
    from streamlit.web import cli

    stay_offline()
    # Streamlit reads the rest of the settings from .streamlit/config.toml beside app.py.
    flags = [f"--server.address={address}", "--browser.gatherUsageStats=false"]
    flags += [f"--server.port={port}"] if port else []
    flags += [f"--server.headless={not open_browser}"]
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    cli.main(["run", str(SITE / "app.py"), *flags], prog_name="hband app")
