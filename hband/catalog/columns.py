"""Which header means what."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

from hband.errors import HbandError, Question
from hband.io.tables.raw import split_unit

PARAMETERS = ("teff", "feh", "logg")
KNOWN = ("known_teff", "known_feh")
TEXT_ROLES = ("star", "file", "cluster", "source", "ew_recipe", "ew_flags")
NO_COLUMN = "none"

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
    "ew_recipe": ("ewrecipe",),
    "ew_flags": ("ewflags",),
    "ew_snr": ("ewsnr",),
}
_ERROR = "(?:e|err|error|sig|sigma|unc|uncertainty|sd|std)"
_LINE_UNIT = "(?:a|aa|ma|nm|angstroms?)?"
# Teff_spec or [Fe/H] phot: a parameter and a qualifier. FeH162 is not one.
_QUALIFIED = {"teff": r"t_?eff[\W_]+[a-z]\w*", "feh": r"\[?fe[/_]?h\]?[\W_]+[a-z]\w*"}


def numeric_roles(lines: Sequence[str]) -> list[str]:
    measured = (*PARAMETERS, *KNOWN, *lines)
    return [*(name for role in measured for name in (role, f"{role}_err")), "ew_snr"]


def _key(header: str) -> str:
    name, bracketed = split_unit(header.strip())
    # In EW(CO162) or log(g) the brackets hold part of the name, not a unit.
    if re.fullmatch(f"ew|w|log|log10|{_ERROR}", name.strip("_ ").lower()) or re.fullmatch(
        _ERROR, bracketed.lower()
    ):
        name += bracketed
    return re.sub(r"[\W_]", "", name.lower().replace("å", "a").replace("σ", "sigma"))


@lru_cache(maxsize=8)
def _patterns(lines: tuple[str, ...]) -> list[tuple[str, int, re.Pattern[str]]]:
    spellings = dict(_SPELLINGS)
    spellings |= {line: (f"(ew|w)?(12)?{_key(line)}(ew)?{_LINE_UNIT}",) for line in lines}
    for role in (*PARAMETERS, *KNOWN, *lines):
        spellings[f"{role}_err"] = tuple(
            f"(ew)?{_ERROR}({name})|({name}){_ERROR}{_LINE_UNIT}" for name in spellings[role]
        )
    return [
        (role, rank, re.compile(name))
        for role, names in spellings.items()
        for rank, name in enumerate(names)
    ]


@lru_cache(maxsize=4096)
def role_of(header: str, lines: tuple[str, ...]) -> tuple[str, int] | None:
    """The role that a header spells, and how far down that role's preferences it is."""
    key = _key(header)
    return next(((role, rank) for role, rank, p in _patterns(lines) if p.fullmatch(key)), None)


def recognise(
    table: str, headers: Sequence[str], lines: tuple[str, ...], answers: Mapping[str, str]
) -> dict[str, str]:
    """The header that fills each role. `answers["column:ROLE"]` overrides the guess."""
    roles = [*TEXT_ROLES, *numeric_roles(lines)]
    chosen = {key[7:]: value for key, value in answers.items() if key.startswith("column:")}
    for role, header in chosen.items():
        if role not in roles:
            raise HbandError(f"{role} is not a column that hband uses, such as teff or {lines[0]}.")
        if header != NO_COLUMN and header not in headers:
            raise HbandError(f"{table} has no column {header}.")
        if header != NO_COLUMN and list(chosen.values()).count(header) > 1:
            raise HbandError(f"The column {header} is chosen for two things.")
    ranked: dict[str, list[tuple[int, str]]] = {role: [] for role in roles}
    for header in headers:
        if header in chosen.values():
            continue
        if match := role_of(header, lines):
            ranked[match[0]].append((match[1], header))
        for role, pattern in _QUALIFIED.items():
            name = split_unit(header)[0].lower()
            if (
                not match
                and re.fullmatch(pattern, name)
                and not re.search(r"err|sig|unc|flag|ref|source|_(lo|hi)$", name)
            ):
                ranked[role].append((9, header))
    for role, candidates in ranked.items():
        if role in chosen or not candidates:
            continue
        best = [header for rank, header in candidates if rank == min(candidates)[0]]
        if len(best) > 1 and role not in ("star", "file"):
            listed = " and ".join(header.strip() for header in best)
            raise Question(f"{table}: {listed} could each be {role}.", f"column:{role}", best)
        chosen[role] = best[0]
    return {role: chosen[role] for role in roles if chosen.get(role, NO_COLUMN) != NO_COLUMN}
