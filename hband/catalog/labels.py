"""Match a table of labels to spectra, and join it to their EWs."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from hband.catalog.columns import KNOWN, PARAMETERS
from hband.catalog.lines import lines_defined
from hband.catalog.stack import with_room_for_blanks
from hband.catalog.values import without_marks
from hband.errors import HbandError
from hband.io.files import stem
from hband.io.tables.raw import as_numbers, split_unit
from hband.spectra.batch import Label
from hband.wording import counted

_OF_AN_EXPOSURE = ("rv", "resolving_power")
_OF_A_STAR = (*PARAMETERS, *KNOWN, "rv")
_UNNAMED = r"row \d+"
_NAMES_SHOWN = 5


def star_key(name: str) -> str:
    """`HD 013043`, `hd13043` and `HD_13043` are one star; `BD+60 265` and `BD-60 265` are two."""
    name = re.sub(r"^([a-z]+)[\s_]*0+(?=\d)", r"\1", name.lower())
    return re.sub(r"[\s_]", "", name)


def _parts(path: str) -> list[str]:
    """The file's name, then its folders from the nearest. An archive counts as a folder."""
    *folders, name = path.replace("\\", "/").split("/")
    kept = (x.lower().removesuffix(".zip") for x in folders[::-1] if x not in ("", ".", ".."))
    return [name, *kept]


def label_values(table: pd.DataFrame, enough: Sequence[str] = ()) -> pd.DataFrame:
    """The columns that hband acts on. A table without any, or any of `enough`, is refused."""
    errors = [f"{name}_err" for name in KNOWN]
    values = table.filter([*PARAMETERS, *KNOWN, *errors, "cluster"]).reset_index(drop=True)
    for header in table:
        name, unit = split_unit(str(header))
        if (role := name.strip().lower().replace(" ", "_")) in _OF_AN_EXPOSURE:
            unit = unit or table.attrs.get("units", {}).get(header, "")
            if role in values:
                raise HbandError(f"The labels have two columns named {name.strip()}.")
            if role == "rv" and unit and not unit.lower().startswith("km"):
                raise HbandError(f"The labels give rv in {unit}; it must be in km/s.")
            numbers = as_numbers(table[header], "The labels")
            values[role] = without_marks(numbers, "rv" if role == "rv" else "error")
    suffices = {str(x).lower() for x in table} & {x.lower() for x in enough}
    if not suffices and not values.notna().any(axis=None):
        raise HbandError(
            "The labels hold no parameters: they need a column named Teff, [Fe/H], log g, "
            "known Teff, known [Fe/H], cluster, RV or resolving power."
        )
    return values


class Labels:
    """A catalog's rows, found by file and then by star, for a batch of files at these `paths`."""

    def __init__(
        self, table: pd.DataFrame, paths: Iterable[str], enough: Sequence[str] = ()
    ) -> None:
        self.table, self._values = table.reset_index(drop=True), label_values(table, enough)
        numbers = self._values.drop(columns="cluster", errors="ignore")
        self._numbers = {name: numbers[name].to_numpy(float) for name in numbers}
        self._files: dict[int, list[str]] = {}
        self._stars: dict[int, str] = {}
        self._by_stem, self._by_star = defaultdict(list), defaultdict(list)
        for row, name in enumerate(table.get("file", [])):
            if isinstance(name, str) and name:
                self._files[row] = _parts(name)
                self._by_stem[stem(name).lower()].append(row)
        for row, name in enumerate(table["star"]):
            if pd.notna(name) and not re.fullmatch(_UNNAMED, str(name)):
                self._stars[row] = star_key(str(name))
                self._by_star[self._stars[row]].append(row)
        self._folders = defaultdict(set)  # of the batch's files that a row names
        for path in paths:
            for row in self._naming(path):
                self._folders[row].add(tuple(_parts(path)[1:]))

    def _naming(self, path: str) -> list[int]:
        """The rows that name this file, and of them those that name it most fully."""
        name, *folders = _parts(path)
        fullness = {}
        for row in self._by_stem.get(stem(name).lower(), []):
            its_name, *its_folders = self._files[row]
            pairs = list(zip(folders, its_folders, strict=False))
            if all(ours == its for ours, its in pairs):
                fullness[row] = (len(pairs), its_name == name)
        return [row for row in fullness if fullness[row] == max(fullness.values())]

    def _identifying(self, path: str) -> list[int]:
        """Rows whose `file` is no file's name, but an ID within this one's, such as X0527."""
        words = stem(path).lower().split("_")
        rows = dict.fromkeys(row for word in words for row in self._by_stem.get(word, []))
        bare = (row for row in rows if self._files[row] == [stem(self._files[row][0])])
        return [row for row in bare if row not in self._folders]

    def match(self, path: str, star: str, several: bool) -> Label:
        """`several` says that the file has other targets, so that its name does not tell which."""
        key, from_name = star_key(star), star_key(stem(path))
        claims = self._naming(path) or self._identifying(path)
        rows = [row for row in claims if len(self._folders.get(row, ())) < 2]
        if several:
            own = [row for row in rows if self._stars.get(row) == key]
            rows = own or [row for row in rows if self._is_about_the_file(row)]
        if rows:
            return self._label(rows, ())
        # A row for another file may still name this star, but a file's name is no proof of that.
        rows = [
            row
            for row in self._by_star.get(key, [])
            if row not in self._files or (key != from_name and len(self._files[row]) == 1)
        ]
        if not rows and not several:
            rows = [row for row in self._by_star.get(from_name, []) if row not in self._files]
        if rows:
            elsewhere = any(row in self._files and row not in claims for row in rows)
            return self._label(rows, _OF_AN_EXPOSURE if elsewhere else ())
        return Label(tuple(row for row in claims if not several or row not in self._stars), True)

    def _is_about_the_file(self, row: int) -> bool:
        stellar = self._values.filter(_OF_A_STAR).iloc[row]
        return row not in self._stars and not stellar.notna().any()

    def _label(self, rows: list[int], withheld: Sequence[str]) -> Label:
        if len(rows) > 1:
            claimed = self._values.iloc[rows].drop(columns=list(withheld), errors="ignore")
            if len(claimed.drop_duplicates()) > 1:
                return Label(tuple(rows), conflict=True)
        values = {name: float(x[rows[0]]) for name, x in self._numbers.items()}
        values = {name: x for name, x in values.items() if np.isfinite(x) and name not in withheld}
        return Label(tuple(rows), values=values)

    def account(self, names: Sequence[str], labels: Sequence[Label], kind: str) -> str:
        """What did and did not match. `kind` is "spectra" or "stars"."""
        pairs = list(zip(names, labels, strict=True))
        unlabelled = [name for name, label in pairs if not label.rows]
        ambiguous = [name for name, label in pairs if label.rows and label.conflict]
        claimed = {row for label in labels for row in label.rows}
        unused = [
            str(name) if row in self._stars or row not in self._files else self.table["file"][row]
            for row, name in enumerate(self.table["star"])
            if row not in claimed
        ]
        matched = len(names) - len(unlabelled) - len(ambiguous)
        noun = "spectrum" if kind == "spectra" else "star"
        parts = [f"Labels matched {matched:,} of {counted(len(names), noun)}"]
        for listed, thing, what in (
            (unlabelled, noun, "no label"),
            (ambiguous, noun, "conflicting or ambiguous labels and got none"),
            (unused, "label", f"no {noun}"),
        ):
            if listed:
                more = ", ..." if len(listed) > _NAMES_SHOWN else ""
                some = f"{counted(len(listed), thing)} {'has' if len(listed) == 1 else 'have'}"
                parts.append(f"{some} {what} ({', '.join(listed[:_NAMES_SHOWN])}{more})")
        return "; ".join(parts) + "."

    def join(self, measured: pd.DataFrame, labels: Sequence[Label]) -> pd.DataFrame:
        """The labels' columns, between the names and the EWs. There is one label for each row."""
        rows = [x.rows[0] if x.rows and not x.conflict else -1 for x in labels]
        lines = [line + end for line in lines_defined(measured) for end in ("", "_err", "_bad")]
        theirs = ["file", "ew_recipe", "ew_flags", "ew_snr", *lines]
        own = with_room_for_blanks(self.table.drop(columns=theirs, errors="ignore"))
        own["star"] = own["star"].astype("str").where(own.index.isin(self._stars))
        own, rest = own.reindex(rows).set_axis(measured.index), measured.copy(deep=False)
        for name in (x for x in ("star", "source", "cluster") if x in own and x in rest):
            rest[name] = own.pop(name).astype("str").fillna(rest[name].astype("str"))
        for name in (x for x in KNOWN if x in own and x in rest):
            pair, stated = [name, f"{name}_err"], own[name].notna()
            rest[pair] = rest.reindex(columns=pair).mask(stated, own.reindex(columns=pair), axis=0)
            own = own.drop(columns=pair, errors="ignore")
        renames = {name: f"{name}_label" for name in rest}
        front = rest.filter(["file", "star", "source"])
        parts = [front, own.rename(columns=renames), rest.drop(columns=front.columns)]
        catalog = pd.concat(parts, axis=1)
        units = {renames.get(k, k): x for k, x in self.table.attrs.get("units", {}).items()}
        units |= measured.attrs.get("units", {})
        catalog.attrs = {**measured.attrs, "units": units}
        return catalog
