"""What a header or a file's comments say of the star, the resolving power and the frame."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

_STAR_KEYS = ("OBJECT", "OBJ", "OBJID", "TARGNAME", "TARGET", "STAR")
_RESOLVING_POWER_KEYS = ("SXD_R", "SPEC_RES", "RP", "RES_POW", "RESPOWER", "RESOLVING_POWER", "R")
_MEDIUM_KEYS = ("WAVETYPE", "AIRORVAC", "MEDIUM")


@dataclass(frozen=True)
class Facts:
    """As in `Spectrum`; each is None or empty where the file is silent."""

    star: str = ""
    source: str = ""
    resolving_power: float | None = None
    medium: str | None = None
    rv: float | None = None

    def in_medium(self, medium: str | None) -> Facts:
        return replace(self, medium=medium) if medium else self


def declared(*headers: Mapping[str, Any]) -> Facts:
    """From the first of these headers that gives each fact."""
    # RES is too loose a word to trust outside Spextool, which also writes XUNITS.
    power_keys = _RESOLVING_POWER_KEYS + ("RES",) * ("XUNITS" in headers[0])
    powers = (x for x in _values(headers, power_keys) if re.fullmatch(r"\d+\.?\d*([eE]\+?\d+)?", x))
    return Facts(
        star=next(_values(headers, _STAR_KEYS), ""),
        # R is also a magnitude, which is never as large as 50.
        resolving_power=next((x for x in map(float, powers) if x >= 50), None),
        medium=next(filter(None, map(medium_in, _values(headers, _MEDIUM_KEYS))), None),
    )


def _values(headers: Sequence[Mapping[str, Any]], keys: Sequence[str]) -> Iterator[str]:
    values = (header[key] for header in headers for key in keys if key in header)
    return filter(None, (str(value).strip() for value in values if value is not None))


def medium_in(text: str) -> str | None:
    """The medium that a column name or header value declares."""
    if re.search(r"(?<![a-z])air(?![a-z])|awav|obs\.atmos", text.lower()):
        return "air"
    return "vacuum" if re.search(r"(?<![a-z])vac(uum)?(?![a-z])", text.lower()) else None
