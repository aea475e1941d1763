"""Numbers that are no measurement: marks for "missing", limits and impossible values."""

import re
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from hband.bands import Recipe
from hband.catalog.columns import key_of, role_of
from hband.errors import HbandError
from hband.io.tables.raw import as_text

# 9, 9.9, 99.99, 999 and so on, in single precision since FITS tables often hold them so.
_NINES = np.array(
    [f"{'9' * whole}.{'9' * part}" for whole in range(1, 8) for part in range(8 - whole)], "float32"
)
# Nines from these two outwards are marks for "missing"; between them they could be measured.
_MARKS_BEYOND = {
    "parameter": (-9, 9),
    "error": (-9, 99999),
    "A": (-9.98, 9.98),
    "mA": (-99, 9999),
    "typed": (-99, 99999),
    "rv": (-999, 999),
}
PLAUSIBLE = {
    "teff": (1000, 100_000),
    "feh": (-8, 3),
    "logg": (-3, 9.5),
    "rv": (-3000, 3000),
    "resolving_power": (50, 1e7),
}
LIMIT_SIGN = r"\s*[<>≤≥≲≳]=?"
_LIMIT = "(?:upper|lower|up)?(?:lim|limit)(?:flag)?|ul"
_LIMIT_OF = re.compile(f"(?:{_LIMIT}|l)(.+)|(.+?)(?:is)?(?:{_LIMIT})")
_FLAG_OF = re.compile("(?:flag|f)(.+)|(.+)flag")
_YES = r"1(\.0)?|t|true|y|yes|u|ul|l|ll|upper|lower"


def without_marks(values: np.ndarray, kind: str) -> np.ndarray:
    """NaN in place of 999, -9.99 and the like. `kind` is a key of _MARKS_BEYOND."""
    low, high = _MARKS_BEYOND[kind]
    suspect = np.flatnonzero((values <= low) | (values >= high))
    size = np.abs(values[suspect])
    absent = suspect[np.isinf(size) | np.isin(size.clip(max=1e9).astype("float32"), _NINES)]
    if kind == "mA":
        # 999 mÅ is an ordinary EW: it is a mark only where it is too common to be chance.
        nines = np.flatnonzero(values == 999)
        absent = np.append(absent, nines) if nines.size > max(1, 0.02 * values.size) else absent
    if absent.size:
        values = values.copy()
        values[absent] = np.nan
    return values


def limits_in(
    frame: pd.DataFrame, headers: Mapping[str, str], lines: tuple[str, ...]
) -> dict[str, np.ndarray]:
    """For each role that has a column like VizieR's `l_CO162`, the rows that it calls limits."""
    roles = {key_of(header): role for role, header in headers.items()}
    found: dict[str, np.ndarray] = {}
    for header in frame:
        for pattern, signs in ((_LIMIT_OF, f"{LIMIT_SIGN}|{_YES}"), (_FLAG_OF, LIMIT_SIGN)):
            if header not in headers.values() and (match := pattern.fullmatch(key_of(header))):
                subject = match[1] or match[2]
                role = roles.get(subject) or (role_of(subject, lines) or [""])[0]
                if role in headers:
                    rows = as_text(frame[header]).str.fullmatch(signs, case=False).to_numpy(bool)
                    found[role] = found.get(role, False) | rows
    return found


def impossible(ews: np.ndarray, line: str, recipes: Iterable[Recipe]) -> np.ndarray:
    """A line that took away all the light would have an EW equal to its feature's width."""
    bands = filter(None, (recipe.band(line) for recipe in recipes))
    widest = max((band.feature[1] - band.feature[0] for band in bands), default=np.inf)
    return np.asarray((ews > widest) | (ews < -widest))


def check_plausible(
    table: str,
    values: Mapping[str, np.ndarray],
    headers: Mapping[str, str],
    rows: pd.Index | None = None,
) -> None:
    for role, column in values.items():
        lo, hi = PLAUSIBLE.get(role.removeprefix("known_"), (-np.inf, np.inf))
        bad = column < 0 if role.endswith("_err") else (column < lo) | (column > hi)
        if bad.any():
            at = int(np.argmax(bad))
            place = f"{table}, " + ("" if rows is None else f"row {rows[at]}, column ")
            remedy = "" if rows is None else "; leave the cell blank if it is unknown"
            raise HbandError(
                f"{place}{headers[role]}: {column[at]:g} is not a possible value{remedy}."
            )
