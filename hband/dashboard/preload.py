"""Load what the home page needs while the browser is still fetching Streamlit's own scripts."""

import gc
import importlib
import threading

from hband.dashboard import internals

_VIEWS = ("answer", "cluster", "link")


def _load() -> None:
    internals.wait_for_server()
    gc.disable()  # nearly all that is made here stays, so looking for garbage only costs time
    try:
        for name in _VIEWS:
            importlib.import_module(f"hband.dashboard.views.{name}")
        from hband import samples
        from hband.api import default_calibration

        samples.star_names()
        default_calibration()
    finally:
        gc.freeze()
        gc.enable()


_loading = threading.Thread(target=_load, daemon=True)


def start() -> None:
    _loading.start()


def finish() -> None:
    """Call before importing more: two threads that import at once may see half a module."""
    if _loading.is_alive():
        _loading.join()
