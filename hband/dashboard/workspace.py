"""All that one user has given and chosen. The pages read it, and a file can hold it."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from hband import samples
from hband.catalog.lines import lines_in
from hband.catalog.select import Cuts, Range, exclusions
from hband.dashboard.fit_list import FitList
from hband.io.files import File
from hband.io.number_lists import listed
from hband.relations.settings import PAPER_EDGES, PAPER_TEFF_LIMIT

Mode = Literal["Sample star", "Type EWs", "Upload"]


@dataclass
class Upload:
    """The files dropped in one place, and what the user has said about how to read them."""

    files: list[File] = field(default_factory=list)
    answers: dict[str, str] = field(default_factory=dict)  # for all of them
    own: dict[str, dict[str, str]] = field(default_factory=dict)  # by a file's name in the batch


@dataclass(frozen=True, eq=False)
class Working:
    """The catalog that is fitted, with what would read it again. The sample has no `file`."""

    table: pd.DataFrame = field(default_factory=samples.sample_catalog)
    file: File | None = None
    answers: dict[str, str] = field(default_factory=dict)
    bands: File | None = None

    @cached_property
    def lines(self) -> list[str]:
        return lines_in(self.table)

    @property
    def path(self) -> str:
        return self.file.name if self.file else "sample_data/giants.csv"

    @property
    def title(self) -> str:
        return self.file.name if self.file else "the sample giants"

    @property
    def options(self) -> dict[str, str]:
        """Those with which a command reads `path` in the same way."""
        return self.answers | ({"bands": self.bands.name} if self.bands else {})


@dataclass
class Selection:
    """Which stars of the working catalog are in use."""

    ranges: dict[str, Range] = field(default_factory=dict)
    sources: list[str] = field(default_factory=list)
    excluded: list[str] = field(default_factory=list)
    where_it_holds: bool = True

    @property
    def cuts(self) -> Cuts:
        teff, feh, logg = (self.ranges.get(name) for name in ("teff", "feh", "logg"))
        return Cuts(teff, feh, logg, tuple(self.sources), tuple(self.excluded))


@dataclass
class Settings:
    """What every relation is fitted with. Priors, by target, and sampler hold only changes."""

    likelihood: Literal["student", "normal"] = "student"
    exact_ews: bool = False
    label_errors: bool = False
    priors: dict[str, dict[str, float]] = field(default_factory=dict)
    sampler: dict[str, int] = field(default_factory=dict)


@dataclass
class Forms:
    """Which relations the pages fit. A choice that the working catalog lacks is passed over."""

    targets: dict[str, str] = field(default_factory=dict)  # by page
    lines: dict[str, str | None] = field(default_factory=dict)  # by control
    orders: dict[str, int] = field(default_factory=dict)  # by control
    joint_lines: list[str] = field(default_factory=list)
    group_edges: str = listed(PAPER_EDGES)  # as typed
    group_teff_limit: int = int(PAPER_TEFF_LIMIT)
    refit: bool = True  # whenever a control changes


@dataclass
class LookUp:
    """The inputs of the Look up page. EWs and known values are text, as typed."""

    mode: Mode = "Sample star"
    star: str = samples.BENCHMARKS[samples.ARCTURUS]
    ews: dict[str, str] = field(default_factory=dict)
    known: dict[str, str] = field(default_factory=dict)
    ews_only: bool = False
    combine: bool = False
    fit: str = ""  # a listed fit's digest, or nothing for the shipped calibration


@dataclass
class Workspace:
    uploads: defaultdict[str, Upload] = field(default_factory=lambda: defaultdict(Upload))
    catalog: Working = field(default_factory=Working)
    selection: Selection = field(default_factory=Selection)
    settings: Settings = field(default_factory=Settings)
    forms: Forms = field(default_factory=Forms)
    look_up: LookUp = field(default_factory=LookUp)
    fits: FitList = field(default_factory=FitList)

    def work_with(self, new: Working) -> None:
        """The same table, read in another way, keeps its cuts and left-out stars."""
        old, self.catalog = self.catalog, new
        if old.file is not new.file or old.answers.get("sheet") != new.answers.get("sheet"):
            self.selection = Selection(where_it_holds=not new.file)
            return

        def same(column: str) -> bool:
            return column in new.table and new.table[column].equals(old.table.get(column))

        # A choice made on one column says nothing of the column that replaces it.
        chosen = self.selection
        chosen.ranges = {name: span for name, span in chosen.ranges.items() if same(name)}
        chosen.sources = chosen.sources if same("source") else []
        if not same("star"):
            chosen.excluded = _renamed(chosen.excluded, old.table, new.table)

    @property
    def files(self) -> set[File]:
        """All that are uploaded. One that was sent to another page counts once."""
        return {file for upload in self.uploads.values() for file in upload.files}

    @property
    def unread(self) -> File | None:
        """An uploaded catalog that is not in use as it stands: it awaits an answer, or failed."""
        upload, working = self.uploads["catalog"], self.catalog
        in_use = upload.files == [working.file] and upload.answers == working.answers
        return upload.files[0] if upload.files and not in_use else None


def _renamed(excluded: list[str], old: pd.DataFrame, new: pd.DataFrame) -> list[str]:
    """The same rows under their new names. None, if the rows themselves have changed."""
    if len(old) != len(new):
        return []
    return exclusions(new, np.flatnonzero(~Cuts(exclude=tuple(excluded)).keeps(old)))
