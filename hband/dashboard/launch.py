"""`hband app`."""

import os
import socket

from hband.errors import HbandError
from hband.samples import SITE


def stay_offline() -> None:
    """Streamlit asks an outside service for this machine's address when it meets a new Origin."""
    from streamlit import net_util

    for name in ("get_external_ip", "get_internal_ip"):
        setattr(net_util, name, lambda: None)


def launch(address: str, port: int | None, open_browser: bool) -> None:
    try:
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        socket.create_server((address, port or 0), family=family).close()
    except (OSError, OverflowError) as error:
        reason = str(getattr(error, "strerror", error)).partition(" (")[0].rstrip(".")
        raise HbandError(f"Cannot listen on {address}, port {port or 'any'}: {reason}.") from error
    from streamlit.web import cli

    stay_offline()
    # Streamlit reads the rest of the settings from .streamlit/config.toml beside app.py.
    flags = [f"--server.address={address}", "--browser.gatherUsageStats=false"]
    flags += [f"--server.port={port}"] if port else []
    flags += [f"--server.headless={not open_browser}"]
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    cli.main(["run", str(SITE / "app.py"), *flags], prog_name="hband app")
