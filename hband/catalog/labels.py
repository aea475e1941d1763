"""Join a table of stellar parameters to measured EWs."""

import re
from collections import defaultdict
from dataclasses import dataclass

import pandas as pd

from hband.catalog.read import lines_defined
from hband.errors import HbandError
from hband.io.files import stem

_NAMES_SHOWN = 5


@dataclass(frozen=True)
class Join:
    catalog: pd.DataFrame
    unlabelled: list[str]  # files
    ambiguous: list[str]  # files that several differing label rows claim
    unused: list[str]  # label rows

    @property
    def account(self) -> str:
        matched = len(self.catalog) - len(self.unlabelled) - len(self.ambiguous)
        parts = [f"Labels matched {matched} of {len(self.catalog)} spectra"]
        for names, what in (
            (self.unlabelled, "spectra have no label"),
            (self.ambiguous, "spectra have conflicting labels and got none"),
            (self.unused, "labels have no spectrum"),
        ):
            if names:
                more = ", ..." if len(names) > _NAMES_SHOWN else ""
                parts.append(f"{len(names)} {what} ({', '.join(names[:_NAMES_SHOWN])}{more})")
        return "; ".join(parts) + "."


def star_key(name: str) -> str:
    """`HD 013043`, `hd13043` and `HD_13043` are one star; `BD+60 265` and `BD-60 265` are two."""
    name = re.sub(r"^([a-z]+)[\s_]*0+(?=\d)", r"\1", name.lower())
    return re.sub(r"[\s_]", "", name)


def join_labels(measured: pd.DataFrame, labels: pd.DataFrame) -> Join:
    """Match by file name (or an ID within it), and failing that by star name."""
    by_file, by_star = defaultdict(list), defaultdict(list)
    for row, name in enumerate(labels.get("file", [])):
        if isinstance(name, str):
            by_file[stem(name).lower()].append(row)
    for row, name in enumerate(labels["star"]):
        if isinstance(name, str):
            by_star[star_key(name)].append(row)
    parameters = labels.filter(["teff", "feh", "logg"])
    unlabelled: list[str] = []
    ambiguous: list[str] = []
    rows, claimed = [], set()
    for file, star in zip(measured["file"], measured["star"], strict=True):
        parts = stem(file).lower().split("_")
        candidates = [by_file.get(stem(file).lower()), *map(by_file.get, parts)]
        candidates += [by_star.get(star_key(name)) for name in (star, stem(file))]
        found = next(filter(None, candidates), [])
        claimed.update(found)
        conflict = len(found) > 1 and len(parameters.iloc[found].drop_duplicates()) > 1
        rows.append(found[0] if found and not conflict else -1)
        if rows[-1] < 0:
            (ambiguous if conflict else unlabelled).append(file)
    if len(unlabelled) == len(measured):
        raise HbandError(
            f"No label matches any spectrum: the first is the star {measured['star'].iloc[0]} in "
            f"{measured['file'].iloc[0]}, which no star or file column of the labels names."
        )

    lines = [
        name for line in lines_defined(measured) for name in (line, f"{line}_err", f"{line}_bad")
    ]
    own = labels.drop(columns=["file", "ew_recipe", "ew_flags", "ew_snr", *lines], errors="ignore")
    own = own.reset_index(drop=True).reindex(rows).set_axis(measured.index)
    own["star"] = own["star"].mask(own["star"].str.fullmatch(r"row \d+"))
    front = measured[["file", "star", "source"]].copy()
    for column in front.columns.intersection(own.columns):
        front[column] = own.pop(column).fillna(front[column])
    own = own.rename(columns={name: f"{name}_label" for name in measured})
    catalog = pd.concat([front, own, measured.drop(columns=front.columns)], axis=1)
    unused = [str(name) for row, name in enumerate(labels["star"]) if row not in claimed]
    return Join(catalog, unlabelled, ambiguous, unused)
