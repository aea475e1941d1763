"""Teff and [Fe/H] of cool giants from low-resolution H-band spectra.

Names are imported when first used, so that a command loads only what it needs.
"""

import importlib
from typing import Any

_HOMES = {
    "Fit": "hband.relations.fit",
    "HbandError": "hband.errors",
    "JointFit": "hband.joint.fit",
    "Spectrum": "hband.spectra.spectrum",
    "estimate": "hband.estimating",
    "fit": "hband.fitting",
    "load_fit": "hband.fitting",
    "measure": "hband.measuring",
    "read_catalog": "hband.catalog.read",
    "read_spectrum": "hband.spectra.read",
    "sample_catalog": "hband.samples",
}
__all__ = list(_HOMES)
__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'hband' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
