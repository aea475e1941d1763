"""Which column of a table fills each role."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import pandas as pd

from hband.catalog.columns import (
    ERROR,
    LINE_UNIT,
    NO_COLUMN,
    ON_REQUEST,
    TEXT_ROLES,
    key_of,
    numeric_roles,
    qualified_role,
    role_in_words,
    role_of,
)
from hband.errors import HbandError, Question
from hband.io.tables.raw import RawTable, as_text, split_unit

_SIDE = "(?:lo|low|lower|minus|m|neg|down|dn|l|1|hi|high|up|upper|plus|p|pos|u|2)"
_SIDED = f"(?:{ERROR}{_SIDE}|{_SIDE}{ERROR})"
_WORDS = ERROR.strip("(?:)").split("|")
# e_Teff_spec, Teff_spec_err and Teff_err_spec. The groups of each spell the value's header.
_ERROR_OF = (
    *(f"(?:ew)?{word}(.+)" for word in _WORDS),
    *(f"(.+){word}{LINE_UNIT}" for word in _WORDS),
    "(.+)err(?:or)?(.+)",
)
_SIDE_OF = (f"(.+?){_SIDED}{LINE_UNIT}", f"(.+){ERROR}{_SIDE}", f"{_SIDED}(.+)", "e[mp](.+)")
_BARE_ERROR = re.compile(r"(?i)e_?|err(or)?s?\.?|unc(ertainty)?\.?|±|'?\+/?-")
_BARE_SPREAD = re.compile(r"(?i)sig(ma)?|σ|sd|std")
_GAIA_ID = r"(Gaia )?(E?DR\d )?\d{10,19}"


@dataclass(frozen=True)
class Columns:
    headers: dict[str, str]  # role: the header that fills it
    sides: dict[str, list[str]]  # an error's role: the headers of its lower and upper values
    rivals: dict[str, str]  # header: the role that it could have filled


def recognise(
    table: RawTable, lines: tuple[str, ...], answers: Mapping[str, str], used: Collection[str]
) -> Columns:
    """`answers["column:ROLE"]` overrides the guess. Only a role that is `used` is asked about."""
    roles = [*TEXT_ROLES, *numeric_roles(lines), *(x for x in ON_REQUEST if x in used)]
    headers = list(table.frame)
    chosen = _stated(table.name, headers, roles, lines, answers)
    taken = set(chosen.values())
    rivals: dict[str, str] = {}
    spelled: dict[str, dict[str, int]] = defaultdict(dict)
    qualified = defaultdict(list)
    for header in (header for header in headers if header not in taken):
        if match := role_of(header, lines):
            spelled[match[0]][header] = match[1]
        elif parameter := qualified_role(header):
            qualified[parameter].append(header)
    _find_names(table.frame, spelled)

    def choose(role: str, candidates: list[str]) -> None:
        if len(candidates) == 1 or (candidates and role in ("star", "file")):
            chosen[role] = candidates[0]
        elif role in candidates and is_result_table(headers):
            chosen[role] = role
        elif candidates and role in used:
            cause = f"{table.name}: {' and '.join(candidates)} could each be {role_in_words(role)}."
            raise Question(cause, f"column:{role}", [*candidates, NO_COLUMN])

    sides: dict[str, list[str]] = {}
    for role in roles:
        rivals |= dict.fromkeys([*spelled[role], *qualified[role]], role)
        measured = chosen.get(role.removesuffix("_err"), NO_COLUMN)
        if not role.endswith("_err") and role not in chosen:
            ranks = spelled[role]
            best = [header for header in ranks if ranks[header] == min(ranks.values())]
            # Where the choice does not matter, the plain name stands.
            choose(role, best + qualified[role] if role in used or not best else best)
        elif role.endswith("_err") and measured != NO_COLUMN:
            free = [header for header in headers if header not in taken]
            errors, pair = _errors_of(measured, headers, free, spelled[role], lines)
            if role in chosen:
                rivals |= dict.fromkeys([*errors, *pair], role)
            else:
                choose(role, errors)
                sides |= {role: pair} if pair and not errors else {}
    filled = {role: chosen[role] for role in roles if chosen.get(role, NO_COLUMN) != NO_COLUMN}
    return Columns(filled, sides, rivals)


def is_result_table(headers: Collection[str]) -> bool:
    """Whether `estimate` wrote it."""
    return all(name in headers for name in ("teff_lo", "feh_hi", "flags"))


def _stated(
    table: str,
    headers: list[str],
    roles: list[str],
    lines: tuple[str, ...],
    answers: Mapping[str, str],
) -> dict[str, str]:
    chosen = {key[7:]: value for key, value in answers.items() if key.startswith("column:")}
    for role, header in chosen.items():
        if role not in roles:
            raise HbandError(f"{role} is not a column that hband uses, such as teff or {lines[0]}.")
        if header != NO_COLUMN and header not in headers:
            raise HbandError(f"{table} has no column {header}.")
        if header != NO_COLUMN and list(chosen.values()).count(header) > 1:
            raise HbandError(f"The column {header} is chosen for two things.")
    return chosen


def _find_names(frame: pd.DataFrame, spelled: dict[str, dict[str, int]]) -> None:
    """Add the columns whose cells, and not their headers, show them to hold stars' names."""
    last = 9
    for header in [header for header in spelled["source"] if key_of(header) == "source"]:
        cells = as_text(frame[header].dropna().head(100)).dropna()
        if len(cells) and cells.str.fullmatch(_GAIA_ID).mean() > 0.5:
            del spelled["source"][header]
            spelled["star"][header] = last
    # R and pandas write their row names under no header.
    if "column 1" in frame and not spelled["star"]:
        cells = as_text(frame["column 1"].head(100))
        if cells.is_unique and cells.str.contains("[A-Za-z]").all():
            spelled["star"]["column 1"] = last


def _errors_of(
    measured: str,
    headers: list[str],
    free: list[str],
    spelled: dict[str, int],
    lines: tuple[str, ...],
) -> tuple[list[str], list[str]]:
    """The columns that could be the error of `measured`; and those of an asymmetric error."""
    key, role = key_of(measured), role_of(measured, lines)
    others = {key_of(header) for header in headers} - {key}
    named = [x for x in free if key in _subjects(x, _ERROR_OF)]
    # An error may be spelled otherwise than its value, unless it is another column's.
    loose = [x for x in spelled if not others.intersection(_subjects(x, _ERROR_OF))]
    errors = named + [x for x in loose if x not in named and not (named and spelled[x])]
    if named and not role:
        errors = named
    # Brackets may hold a qualifier, as in Teff (spec).
    if len(errors) > 1 and (bracketed := split_unit(measured)[1]):
        errors = [x for x in errors if split_unit(x)[1] == bracketed] or errors
    # In VizieR, E_ is the upper error and e_ the lower.
    pair = [x for x in errors if x[:2] in ("e_", "E_") and x[0].swapcase() + x[1:] in errors]
    errors = [x for x in errors if x not in pair]
    if errors or pair:
        return errors, pair
    pair = [
        x
        for x in free
        if any(
            subject == key or (role and subject not in others and role_of(subject, lines) == role)
            for subject in _subjects(x, _SIDE_OF)
        )
    ]
    if pair:
        return [], pair[:2]
    names = [split_unit(header)[0] for header in headers]
    after = headers.index(measured) + 1
    if after < len(headers) and headers[after] in free:
        # A lone sigma may be a velocity dispersion.
        repeated = _BARE_SPREAD.fullmatch(names[after]) and names.count(names[after]) > 1
        if repeated or _BARE_ERROR.fullmatch(names[after]):
            return [headers[after]], []
    return [], []


@lru_cache(maxsize=4096)
def _subjects(header: str, patterns: Sequence[str]) -> frozenset[str]:
    """The keys of the columns that this header could be the error of."""
    matches = (re.fullmatch(pattern, key_of(header)) for pattern in patterns)
    return frozenset("".join(match.groups()) for match in matches if match)
