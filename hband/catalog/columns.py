"""What a header spells."""

import re
from collections.abc import Sequence
from functools import lru_cache

from hband.io.tables.raw import split_unit

PARAMETERS = ("teff", "feh", "logg")
KNOWN = ("known_teff", "known_feh")
TEXT_ROLES = ("star", "file", "cluster", "source", "ew_recipe", "ew_flags")
# Facts about a spectrum. Their columns pass through untouched unless a job asks for them.
ON_REQUEST = ("known_logg", "known_logg_err", "rv", "resolving_power")
# What a table of labels gives to the spectra that it is joined to.
LABEL_ROLES = (*PARAMETERS, *KNOWN, "cluster", "source")
NO_COLUMN = "none"
_WORDS = {
    "teff": "Teff",
    "feh": "[Fe/H]",
    "logg": "log g",
    "star": "the star's name",
    "file": "the file's name",
    "cluster": "the cluster",
    "source": "the source",
    "rv": "the radial velocity",
    "resolving_power": "the resolving power",
    "ew_recipe": "the EW recipe",
    "ew_flags": "the EW flags",
    "ew_snr": "the S/N",
}

# Spellings once case, spaces and punctuation are gone, in order of preference.
_SPELLINGS = {
    "star": (
        "star",
        "starname|name|hname",
        "object|objectname|objname|target|targetname|starid|identifier|designation|mainid",
        "id|objid|objectid|apogeeid|simbadname",
        "sourceid|gaiaid|gaia(e?dr\\d)(source)?(id)?|2mass(id)?",
    ),
    "file": ("file|filename", "xslid"),
    "cluster": ("cluster|clustername",),
    "source": ("source", "library|survey"),
    "teff": ("(log(10)?)?(teff|teffk|temperature|effectivetemperature)", "t|temp"),
    "feh": ("feh|fehdex|feonh", "mh|metallicity|met"),
    "logg": ("logg|loggdex|log10g",),
    "known_teff": ("knownteff",),
    "known_feh": ("knownfeh",),
    "known_logg": ("knownlogg",),
    "rv": ("rv|rvkms|radialvelocity|vrad",),
    "resolving_power": ("resolvingpower|respower|specres", "r"),
    "ew_recipe": ("ewrecipe",),
    "ew_flags": ("ewflags",),
    "ew_snr": ("ewsnr",),
}
ERROR = "(?:e|err|error|sig|sigma|unc|uncertainty|sd|std)"
LINE_UNIT = "(?:a|aa|ma|nm|angstroms?)?"
# Teff_spec or [Fe/H] phot: a parameter and a qualifier. FeH162 is not one.
_QUALIFIED = {
    "teff": r"t_?eff[\W_]*([a-z]\w+)",
    "feh": r"\[?fe[/_]?h\]?[\W_]+([a-z]\w*)",
    "logg": r"log[ _]?g[\W_]+([a-z]\w*)",
}
# Words that make a column something about the parameter, and not another measure of it.
_ABOUT = re.compile(
    r"err|sig|unc|flag|ref|source|(^|_)(e[mp]?|sd|std|lo|low|lower|hi|high|up|upper|min|max|lim"
    r"|limit|ul|plus|minus|p\d+|input|label|corr|spread|bad|note|method|quality|unit|diff)s?(_|$)"
)


def role_in_words(role: str) -> str:
    """As in "Teff", "the known [Fe/H]" and "the error of CO162"."""
    if role.endswith("_err"):
        return f"the error of {role_in_words(role.removesuffix('_err'))}"
    if role.startswith("known_"):
        return f"the known {role_in_words(role.removeprefix('known_'))}"
    return _WORDS.get(role, role)


def numeric_roles(lines: Sequence[str]) -> list[str]:
    measured = (*PARAMETERS, *KNOWN, *lines)
    return [*(name for role in measured for name in (role, f"{role}_err")), "ew_snr"]


@lru_cache(maxsize=4096)
def key_of(header: str) -> str:
    """A header without its unit, case, spaces and punctuation."""
    name, bracketed = split_unit(header.strip())
    # In EW(CO162) or log(g) the brackets hold part of the name, not a unit.
    if re.fullmatch(f"ew|w|log|log10|{ERROR}", name.strip("_ ").lower()) or re.fullmatch(
        ERROR, bracketed.lower()
    ):
        name += bracketed
    return re.sub(r"[\W_]", "", name.lower().replace("å", "a").replace("σ", "sigma"))


@lru_cache(maxsize=8)
def _patterns(lines: tuple[str, ...]) -> list[tuple[str, int, re.Pattern[str]]]:
    spellings = dict(_SPELLINGS)
    spellings |= {line: (f"(ew|w)?(12)?{key_of(line)}(ew)?{LINE_UNIT}",) for line in lines}
    for role in (*PARAMETERS, *KNOWN, "known_logg", *lines):
        spellings[f"{role}_err"] = tuple(
            f"(ew)?{ERROR}({name})|({name}){ERROR}{LINE_UNIT}" for name in spellings[role]
        )
    return [
        (role, rank, re.compile(name))
        for role, names in spellings.items()
        for rank, name in enumerate(names)
    ]


@lru_cache(maxsize=4096)
def role_of(header: str, lines: tuple[str, ...]) -> tuple[str, int] | None:
    """The role that a header spells, and how far down that role's preferences it is."""
    key = key_of(header)
    return next(((role, rank) for role, rank, p in _patterns(lines) if p.fullmatch(key)), None)


@lru_cache(maxsize=4096)
def qualified_role(header: str) -> str | None:
    """The parameter that a header like `Teff_spec` is one measure of."""
    name = split_unit(header)[0].lower()
    for role, pattern in _QUALIFIED.items():
        if (match := re.fullmatch(pattern, name)) and not _ABOUT.search(match[1]):
            return role
    return None
