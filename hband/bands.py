"""Band passes, and the recipe (bands and resolving power) that says how an EW was measured."""

import csv
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from hband.errors import HbandError

RESOLVING_POWER = 1200.0
H_BAND = (14900.0, 17170.0)  # angstrom: from the bluest standard window to the reddest
# A 3% change of R moves the EWs by less than sound integration schemes differ.
_SAME_RESOLVING_POWER = 0.03
LIMIT_COLUMNS = ("blue_lo", "blue_hi", "feature_lo", "feature_hi", "red_lo", "red_hi")
LINE_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,31}")


@dataclass(frozen=True)
class Band:
    """One line's windows, in the order of LIMIT_COLUMNS: vacuum, rest frame, angstrom."""

    name: str
    limits: tuple[float, ...]
    species: str = field(default="", compare=False)

    def __post_init__(self) -> None:
        if not LINE_NAME.fullmatch(self.name):
            raise HbandError(f"A line's name is a letter then letters or digits, not {self.name}.")
        windows = [self.blue, self.feature, self.red]
        centres = [sum(window) for window in windows]
        if not all(lo < hi for lo, hi in windows) or not centres[0] < centres[1] < centres[2]:
            raise HbandError(
                f"The windows of {self.name} must run blue, feature, red, low to high: not {self}."
            )
        if not all(9000 <= limit <= 26000 for limit in self.limits):
            raise HbandError(f"The windows of {self.name} must be near-infrared, in Å: not {self}.")

    @property
    def blue(self) -> tuple[float, ...]:
        return self.limits[0:2]

    @property
    def feature(self) -> tuple[float, ...]:
        return self.limits[2:4]

    @property
    def red(self) -> tuple[float, ...]:
        return self.limits[4:6]

    def __str__(self) -> str:
        return "/".join(f"{lo:.10g}-{hi:.10g}" for lo, hi in (self.blue, self.feature, self.red))


with Path(__file__).with_name("bands.csv").open() as _stream:
    _ROWS = list(csv.DictReader(_stream))

# Morelli et al. 2020 (A&A 641, A44) and Gasparri et al. 2021, matched to the paper's names.
BANDS = {
    row["name"]: Band(row["name"], tuple(float(row[c]) for c in LIMIT_COLUMNS), row["species"])
    for row in _ROWS
}
# The largest EW among the sample giants, angstrom: the yardstick for spotting other units.
STRONGEST = {row["name"]: float(row["strongest"]) for row in _ROWS}


@dataclass(frozen=True)
class Recipe:
    """How EWs were measured. Tables carry it as text in their `ew_recipe` column."""

    bands: tuple[Band, ...] = tuple(BANDS.values())
    resolving_power: float = RESOLVING_POWER

    @property
    def lines(self) -> list[str]:
        return [band.name for band in self.bands]

    def band(self, line: str) -> Band | None:
        return next((band for band in self.bands if band.name == line), None)

    def only(self, lines: Iterable[str]) -> Recipe:
        return Recipe(tuple(filter(None, map(self.band, lines))), self.resolving_power)

    def __str__(self) -> str:
        """`R=1200`, then each band that is not the standard one."""
        own = [f"{band.name}={band}" for band in self.bands if BANDS.get(band.name) != band]
        return " ".join([f"R={self.resolving_power:.0f}", *own])

    @classmethod
    def parse(cls, text: str) -> Recipe:
        try:
            entries = dict(word.split("=") for word in text.split())
            resolving_power = float(entries.pop("R"))
            own = {
                name: Band(name, tuple(map(float, re.split("[-/]", limits))))
                for name, limits in entries.items()
            }
        except (KeyError, ValueError) as error:
            raise HbandError(f"The EW recipe {text!r} is not one that hband wrote.") from error
        return cls(tuple((BANDS | own).values()), resolving_power)

    def difference(self, other: Recipe, lines: Iterable[str]) -> str:
        """Why EWs measured this way are not comparable with `other`'s; empty if they are."""
        if abs(self.resolving_power - other.resolving_power) > (
            _SAME_RESOLVING_POWER * other.resolving_power
        ):
            return f"R = {self.resolving_power:.0f} against R = {other.resolving_power:.0f}"
        for line in lines:
            mine, theirs = self.band(line), other.band(line)
            if mine and theirs and mine != theirs:
                return f"{line} over {mine} Å against {theirs} Å"
        return ""
