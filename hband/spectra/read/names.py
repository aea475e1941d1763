"""What the name of a column or FITS extension says that it holds."""

import re
from functools import lru_cache

from hband.io.tables.raw import split_unit

UNCERTAINTIES = ("error", "variance", "ivar", "snr")
# Those that a user may assign.
ROLES = ("wavelength", "flux", *UNCERTAINTIES, "mask", "star")

_FRAME = "(obs|observed|rest|air|vac|vacuum)?"
_WAVE = "(wave(len|length)?s?|lambda|lamb?|λ|wl|wav|wvl|wlen|awav|spectralaxis)"
_LENGTH = "([uµμ]m|nm|a|aa|å|ang|angstroms?|microns?)"
_FLUX = "(flux|f|flam|flambda|fnu|mag)"
_UNIT = "([munµ]?jy|cgs|si|adu|dn|counts|erg.*|wm2.*|nu|lam|lambda|density)?"
_NORMALISED = "(norm|normali[sz]ed|rel|relative)"
_CORRECTED = "((tell|telluric)?(cor|corr|corrected))"
_ERROR = "(errs?|errors?|sigma|sig|unc|uncert|uncertainty|noise|sd|std|stdev|stddev|rms)"
# A role's patterns are in order of preference.
_PATTERNS = {
    "wavelength": (f"{_FRAME}{_WAVE}{_FRAME}{_LENGTH}?{_FRAME}", "loglam|logwave", _LENGTH + "|w"),
    "frequency": ("(freq|frequency|wavenumber|energy)([gt]?hz|cm1|ev)?",),
    "flux": (
        f"flux|{_CORRECTED}flux|flux{_CORRECTED}",
        f"(flux|f|flam|flambda|fnu){_UNIT}|fluxreduced|spec|spectrum|intensity|counts|sci|data",
        f"{_NORMALISED}(flux|intensity)|(flux|f){_NORMALISED}|nflux",
    ),
    "magnitude": ("(ab|st|vega|h)?mag(nitudes?)?(ab|st|vega)?|mab",),
    "error": (f"{_FLUX}?{_ERROR}{_FLUX}?{_UNIT}", f"[ed]{_FLUX}{_UNIT}|errreduced|e|dy|yerr"),
    "variance": ("(flux)?var(iance)?(flux)?|stat",),
    "ivar": ("(flux)?(ivar|invvar|inversevariance)(flux)?",),
    "snr": ("snr|sn|s2n|signaltonoise(ratio)?|sn(ratio|rperpixel)",),
    "mask": (
        "(flux|pix|pixel|bit|quality|qual|dq)?(mask|flags?)|qual|quality|dq|dataquality"
        "|(is)?(bad|good|valid|masked)(pix|pixels?)?(mask|flag)?|bpm|gpm",
    ),
    "star": (
        "(star|object|obj|target|source|src)(name|id)?|name",
        "id|aperture|ap|fib(er|re)(id)?|slit(id)?",
    ),
    "segment": (
        "(echelle|spectral)?order|chip|det|detector|arm|segment|exp|exposure|visit|integration"
        "|intnum|epoch",
    ),
    "other": (
        "pix|pixel|index|row|.*(sky|background|bkg|cont|model|fit|tell|trans|blaze|resp).*"
        "|arc|flat|weights?|resolution|fwhm|raw|.*(flux|wave).*",
    ),
}
_UNNAMED = re.compile(r"(col|column|v|x|field|unnamed)?\d*|[yz]")


def key(name: str) -> str:
    """In lower case, without its unit or punctuation."""
    return re.sub(r"[\W_]", "", split_unit(name.strip())[0].lower())


@lru_cache(maxsize=1024)
def ranked(name: str) -> tuple[str, int]:
    """A name's role, which is empty if it is unknown, and its place in that role's preference."""
    plain = key(name[:200])
    for role, patterns in _PATTERNS.items():
        for rank, pattern in enumerate(patterns):
            if re.fullmatch(pattern, plain):
                return role, rank
    return "", 0


def role_of(name: str) -> str:
    return ranked(name)[0]


def is_spectral(name: str) -> bool:
    return role_of(name) in ("wavelength", "frequency", "flux", "magnitude", "mask", *UNCERTAINTIES)


def is_unnamed(name: str) -> bool:
    """A name such as col2, V2 or y, which gives only a position."""
    return bool(_UNNAMED.fullmatch(key(name)))
