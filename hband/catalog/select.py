"""Which stars of a catalog a fit uses."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from hband.bands import Recipe
from hband.catalog.interpret import EVERY_LINE
from hband.catalog.lines import recipes_in
from hband.catalog.values import PLAUSIBLE, impossible
from hband.errors import HbandError
from hband.io import limits

Range = tuple[float, float]
LABELS = {"teff": "Teff", "feh": "[Fe/H]", "logg": "log g"}


@dataclass(frozen=True)
class Cuts:
    """Ranges include their ends. A star without a value fails a cut on it.

    `exclude` holds stars' names, or `row:N` for the catalog's Nth row alone.
    """

    teff_range: Range | None = None
    feh_range: Range | None = None
    logg_range: Range | None = None
    sources: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for name in LABELS:
            if (span := getattr(self, f"{name}_range")) is not None:
                if len(span) != 2 or not span[0] <= span[1]:
                    raise HbandError(f"The {LABELS[name]} range must be low then high, not {span}.")
                object.__setattr__(self, f"{name}_range", (float(span[0]), float(span[1])))
        for name in ("sources", "exclude"):
            names = getattr(self, name)
            object.__setattr__(self, name, (names,) if isinstance(names, str) else tuple(names))

    @property
    def ranges(self) -> dict[str, Range]:
        spans = {name: getattr(self, f"{name}_range") for name in LABELS}
        return {name: span for name, span in spans.items() if span}

    def within(self, other: Cuts) -> Cuts:
        """These cuts, narrowed to the ranges of `other`."""
        spans: dict[str, Any] = {}
        for name, (lo, hi) in other.ranges.items():
            own = self.ranges.get(name, (lo, hi))
            spans[f"{name}_range"] = max(lo, own[0]), min(hi, own[1])
            if own[0] > hi or own[1] < lo:
                raise HbandError(f"No star is both within the cuts and within {other}.")
        return replace(self, **spans)

    def check(self, catalog: pd.DataFrame) -> None:
        """Refuse a source or a star that the catalog does not have."""
        if self.exclude and (strangers := set(self.exclude) - {*catalog["star"], *_rows(catalog)}):
            raise HbandError(f"The catalog has no star named {min(strangers)} to leave out.")
        if self.sources and (strangers := set(self.sources) - set(column(catalog, "source"))):
            raise HbandError(f"The catalog has no source named {min(strangers)}.")

    def keeps(self, catalog: pd.DataFrame) -> np.ndarray:
        keep = np.ones(len(catalog), dtype=bool)
        for name, (lo, hi) in self.ranges.items():
            values = column(catalog, name).to_numpy(float)
            keep &= (values >= lo) & (values <= hi)
        if self.sources:
            keep &= column(catalog, "source").isin(self.sources).to_numpy()
        if self.exclude:
            keep &= ~catalog["star"].isin(self.exclude).to_numpy()
            if rows := set(self.exclude) - set(catalog["star"]):
                keep &= ~_rows(catalog).isin(rows)
        return keep

    def __str__(self) -> str:
        parts = [_range_text(name, *span) for name, span in self.ranges.items()]
        parts += [" or ".join(self.sources)] if self.sources else []
        parts += [f"{len(self.exclude)} left out"] if self.exclude else []
        return ", ".join(parts) or "no cuts"


def _range_text(name: str, lo: float, hi: float) -> str:
    """An end that no catalog's star can pass cuts nothing, and is left out."""
    label, (least, most) = LABELS[name], PLAUSIBLE[name]
    if lo <= least:
        return f"{label} ≤ {hi:g}" if hi < most else f"{label} known"
    if hi >= most:
        return f"{label} ≥ {lo:g}"
    return f"{label} = {lo:g}" if lo == hi else f"{lo:g} ≤ {label} ≤ {hi:g}"


def _rows(catalog: pd.DataFrame) -> pd.Index:
    return "row:" + pd.RangeIndex(1, len(catalog) + 1).astype(str)


def exclusions(catalog: pd.DataFrame, rows: np.ndarray) -> list[str]:
    """What `exclude` needs to leave out just these positions: a name of its own, or `row:N`."""
    names = catalog["star"].astype("str").fillna("")
    own = (names.str.strip() != "") & ~names.duplicated(keep=False)
    return [str(name) for name in np.where(own, names, _rows(catalog))[rows]]


def roles_to_fit(
    target: str | None, lines: Sequence[str], joint: bool, by_metallicity: bool, cuts: Cuts
) -> list[str]:
    """The columns that a fit uses."""
    targets = ["teff", "feh"] if joint or by_metallicity else [target or "teff"]
    sources = ["source"] if joint or cuts.sources else []
    return [
        *targets,
        *(lines or [EVERY_LINE]),
        *cuts.ranges,
        "cluster",
        *sources,
        *["logg"] * joint,
    ]


def column(catalog: pd.DataFrame, name: str) -> pd.Series:
    if name not in catalog:
        raise HbandError(f"The catalog has no {LABELS.get(name, name)} column.")
    return catalog[name]


def calibrators(
    catalog: pd.DataFrame, keep: np.ndarray, lines: list[str]
) -> tuple[pd.DataFrame, Recipe]:
    """The kept rows, with the columns that a fit remembers; and how their EWs were measured."""
    limits.refuse_beyond(limits.FIT_ROWS, int(keep.sum()), "The selection", "rows")
    measured = [name for role in ("teff", "feh", *lines) for name in (role, f"{role}_err")]
    numbers = [name for name in (*measured, "logg", "ew_snr") if name in catalog]
    text = [name for name in ("star", "cluster", "source", "label_quality") if name in catalog]
    rows = np.flatnonzero(keep)
    stars = pd.DataFrame(
        {name: catalog[name].array[rows].astype("str").fillna("") for name in text}
        | {name: catalog[name].to_numpy(float, na_value=np.nan)[rows] for name in numbers}
    )
    first, *others = recipes_in(catalog.filter(["ew_recipe"]).iloc[rows]).values() or [Recipe()]
    for other in others:
        if difference := other.difference(first, lines):
            raise HbandError(f"These stars' EWs were measured in two ways: {difference}.")
    for line in lines:
        if len(wrong := stars[impossible(stars[line].to_numpy(), line, [first])]):
            star, ew = wrong["star"].iloc[0], wrong[line].iloc[0]
            raise HbandError(f"{star} has a {line} of {ew:g} Å, which is not possible.")
    return stars, first.only(lines)


def independent_units(stars: pd.DataFrame) -> np.ndarray:
    """A number for each cluster and each field star."""
    clusters = stars["cluster"] if "cluster" in stars else pd.Series("", stars.index)
    # A field star is its own group, under its name so that repeat spectra stay together.
    return pd.factorize(clusters.where(clusters != "", "\0" + stars["star"]))[0]


def folds(stars: pd.DataFrame, most: int) -> np.ndarray:
    """A cross-validation fold for each star. Members of a cluster always share one."""
    groups = independent_units(stars)
    if groups.max() < 2:
        groups = np.arange(len(stars))
    sizes = np.bincount(groups)
    fold = np.empty(sizes.size, dtype=int)
    fold[np.argsort(-sizes, kind="stable")] = np.arange(sizes.size) % most
    return np.asarray(fold[groups])
