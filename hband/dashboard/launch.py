"""`hband app`."""

import ctypes
import os
import platform
import socket

from hband.errors import HbandError

_M_ARENA_MAX = -8  # malloc.h


def launch(address: str, port: int | None, open_browser: bool) -> None:
    try:
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        socket.create_server((address, port or 0), family=family).close()
    except (OSError, OverflowError) as error:
        reason = str(getattr(error, "strerror", error)).partition(" (")[0].rstrip(".")
        raise HbandError(f"Cannot listen on {address}, port {port or 'any'}: {reason}.") from error
    from hband.dashboard import preload
    from hband.dashboard.internals import serve
    from hband.dashboard.jobs.worker import MALLOC_ARENAS

    # Streamlit reads the rest of the settings from .streamlit/config.toml beside app.py.
    flags = [f"--server.address={address}", "--browser.gatherUsageStats=false"]
    flags += [f"--server.port={port}"] if port else []
    flags += [f"--server.headless={not open_browser}"]
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    if platform.libc_ver()[0] == "glibc":  # its environment variable is read only at the start
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, MALLOC_ARENAS)
    preload.start()
    serve(flags)
