"""Teff and [Fe/H] of cool giants from low-resolution H-band spectra.

Names are imported when first used, so that a command loads only what it needs.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hband.api import cluster as cluster
    from hband.api import estimate as estimate
    from hband.api import fit as fit
    from hband.api import load_fit as load_fit
    from hband.api import measure as measure
    from hband.api import posterior as posterior
    from hband.catalog.read import read_catalog as read_catalog
    from hband.errors import HbandError as HbandError
    from hband.errors import HbandWarning as HbandWarning
    from hband.joint.fit import JointFit as JointFit
    from hband.joint.star import Posterior as Posterior
    from hband.present.export import write_table as write_table
    from hband.present.method import Method as Method
    from hband.present.method import method as method
    from hband.relations.fit import Fit as Fit
    from hband.samples import sample_catalog as sample_catalog
    from hband.spectra.read import read_spectra as read_spectra
    from hband.spectra.read import read_spectrum as read_spectrum
    from hband.spectra.spectrum import Spectrum as Spectrum

_HOMES = {
    **dict.fromkeys(
        ("cluster", "estimate", "fit", "load_fit", "measure", "posterior"), "hband.api"
    ),
    **dict.fromkeys(("HbandError", "HbandWarning"), "hband.errors"),
    **dict.fromkeys(("Method", "method"), "hband.present.method"),
    "Fit": "hband.relations.fit",
    "JointFit": "hband.joint.fit",
    "Posterior": "hband.joint.star",
    "Spectrum": "hband.spectra.spectrum",
    "read_catalog": "hband.catalog.read",
    "read_spectra": "hband.spectra.read",
    "read_spectrum": "hband.spectra.read",
    "sample_catalog": "hband.samples",
    "write_table": "hband.present.export",
}
__all__ = list(_HOMES)
__version__ = "0.4.2"


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'hband' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
