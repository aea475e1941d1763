"""Tables that their columns alone identify, whether they are saved as FITS or as text."""

from collections.abc import Sequence

from hband.spectra.read import masks
from hband.spectra.read.columns import Convention


def convention_of(names: Sequence[str], extension: str = "") -> Convention:
    spelled = {name.lower(): name for name in names}

    def present(**columns: str) -> dict[str, str]:
        return {role: spelled[name] for role, name in columns.items() if name in spelled}

    def mask(name: str, rule: masks.Rule) -> dict[str, masks.Rule]:
        return {spelled[name]: rule} if name in spelled else {}

    # molecfit adds the corrected flux beside the observed one, with a quality of 1 where it holds.
    if "tacflux" in spelled:
        return Convention(present(flux="tacflux", error="tacdflux"), mask("tacqual", masks.zero))
    if "cflux" in spelled and "mtrans" in spelled:
        return Convention(present(flux="cflux", error="cdflux"), mask("qual", masks.zero))
    if "wave_grid_mid" in spelled:  # PypeIt's OneSpec
        return Convention(masks=mask("mask", masks.zero))
    if extension == "DATA" and list(names[:2]) == ["wavelength", "flux"]:
        return Convention(masks=mask("mask", masks.non_zero))  # specutils follows NumPy
    return Convention()
