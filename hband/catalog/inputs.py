"""Catalogs and spectra, in any mix, with their labels, as one table of EWs."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby
from typing import Any

import pandas as pd

from hband.bands import Recipe
from hband.catalog.answers import ON_SPECTRA, ON_TABLES, warn_unused
from hband.catalog.columns import LABEL_ROLES, role_in_words
from hband.catalog.interpret import Reading
from hband.catalog.labels import Labels
from hband.catalog.memory import opened
from hband.catalog.read import as_catalog, holds_ews, read_file, read_frame
from hband.catalog.stack import stacked
from hband.catalog.tables import read_tables
from hband.errors import HbandError, Question
from hband.io.answers import Answers
from hband.io.files import File, PathLike, Skip, gather, told_apart
from hband.io.objects import Tabular, is_table
from hband.spectra import batch as spectra
from hband.spectra.batch import Batch, Item, Label, Row
from hband.spectra.read import ANSWER_KEYS, Companion
from hband.spectra.spectrum import Spectrum
from hband.wording import counted

Source = Spectrum | File | PathLike
type LabelSource = Tabular | File | PathLike | Sequence[Tabular]
# Called with each sentence that says how an input was read.
Tell = Callable[[str], None]
# A table, and how its file was read if it came from one.
type _Table = tuple[pd.DataFrame, Reading | None]
_FOR_SPECTRA = {*ON_SPECTRA, *ANSWER_KEYS}
_FOR_EITHER = {"sheet", "decimal_mark", "unnamed_column", "column:star"}
_LABELS = -1  # their position among the inputs


def quiet(account: str) -> None:
    """The default: tell nobody."""


def as_items(
    sources: Iterable[Any],
    besides: Iterable[Any] = (),
    skip: Skip = lambda name, reason: None,
) -> list[Any]:
    """Inputs, with folders and archives opened. Paths in `besides` have another use."""
    taken = [path for path in besides if isinstance(path, str | os.PathLike)]
    items: list[Any] = []
    for in_memory, run in groupby(sources, lambda x: isinstance(x, Spectrum) or is_table(x)):
        found: list[Any] = list(run)
        items += found if in_memory else gather(found, taken, skip)
    files = iter(told_apart([item for item in items if isinstance(item, File)]))
    return [next(files) if isinstance(item, File) else item for item in items]


@dataclass(frozen=True)
class Collected:
    """A table of EWs, and what became of each file."""

    table: pd.DataFrame
    rows: list[Row]  # of the spectra, and of the catalogs that could not be read
    accounts: list[str]
    refusal: HbandError | None = None  # if nothing could be read
    mismatch: HbandError | None = None  # if no label matched
    readings: Mapping[int, Reading] = field(default_factory=dict)  # of the catalogs, by position
    filled: Sequence[str] = ()  # the shared answers that went only to spectra that state none
    notices: Sequence[str] = ()  # in a few words each, whatever could change a result

    @property
    def questions(self) -> dict[int, Row]:
        """The files that wait for an answer, by position."""
        return {row.position: row for row in self.rows if isinstance(row.error, Question)}

    def checked(self, tell: Tell) -> pd.DataFrame:
        """The table, for a caller that cannot go on without one."""
        for account in self.accounts:
            tell(account)
        if error := self.refusal or self.mismatch:
            raise error
        return self.table


@dataclass(frozen=True)
class Inputs:
    """Spectra are measured as `wanted` says, unless the user has `declared` other bands."""

    sources: Any  # whatever `opened` takes
    wanted: Recipe
    answers: Answers = field(default_factory=Answers)
    labels: LabelSource | None = None
    declared: Recipe | None = None
    besides: Sequence[Any] = ()  # paths with another use, which a folder may hold
    catalogs: bool = True  # whether a file may be a catalog
    explain: Callable[[HbandError], str] = str  # words the reason for a row without EWs
    more: Callable[..., Mapping[str, Any]] = Batch.more  # see Batch
    needed: Sequence[str] | None = None  # the roles that the job uses; by default all
    enough: Sequence[str] = ()  # columns for which labels are of use even without parameters

    def collect(self, progress: Callable[[float], None]) -> Collected:
        skipped: dict[str, list[str]] = defaultdict(list)
        besides = [self.labels, *self.besides]
        sources = opened(self.sources, (self.declared or self.wanted).lines, catalogs=self.catalogs)
        items = as_items(sources, besides, lambda name, why: skipped[why].append(name))
        if not items:
            raise HbandError("There are no spectra or tables to read.")
        tables = {i: x for i, x in enumerate(items) if self._is_catalog(i, x)}
        others = {i: x for i, x in enumerate(items) if i not in tables}
        read, answers = self._read_tables(tables, others)
        readings = {i: x[1] for i, x in read.items() if not isinstance(x, HbandError) and x[1]}
        accounts = [reading.account for reading in readings.values()]
        readings.pop(_LABELS, None)
        batch = Batch(others, self.declared or self.wanted, answers, more=self.more)
        labels = None
        if _LABELS in read:
            table, _ = _or_raise(read.pop(_LABELS))
            labels = Labels(table, map(spectra.path_of, others.values()), self.enough)
            batch = replace(batch, label=labels.match)

        batch = spectra.filling_gaps(batch)
        if filled := sorted(answers.shared.keys() - batch.answers.shared):
            names = " and ".join(
                role_in_words(key).removeprefix("the ").replace("_", " ") for key in filled
            )
            accounts.append(f"The {names} that you gave went only to spectra that state none.")
        measured = spectra.measure_all(batch, progress)
        rows = [row for row in measured if not isinstance(row.error, Companion)]
        for row in (row for row in measured if isinstance(row.error, Companion)):
            skipped["the errors of another file"].append(row.values["file"])
        catalogs = {i: x[0] for i, x in read.items() if not isinstance(x, HbandError)}
        for position, error in read.items():
            if isinstance(error, HbandError):
                if is_table(tables[position]):
                    raise error
                rows.append(spectra.failed(position, tables[position].name, error, Label()))
        rows.sort(key=lambda row: row.position)

        table, matches = self._in_order(rows, catalogs, labels)
        passed = " ".join(f"Skipped ({why}): {', '.join(x)}." for why, x in skipped.items())
        if passed:
            accounts.append(passed := passed.encode(errors="replace").decode())
            table.attrs["skipped"] = passed
        notices = _notices(rows, readings, sum(map(len, skipped.values())))
        collected = Collected(table, rows, accounts, None, None, readings, filled, notices)
        if not catalogs and all(row.error for row in rows):
            errors = [row.error for row in rows or measured]
            refusal = next((x for x in errors if isinstance(x, Question)), errors[0])
            accounts += [self.explain(x) for x in errors if x and x is not refusal]
            return replace(collected, accounts=accounts, refusal=refusal)
        return _labelled(collected, labels, matches) if labels else collected

    def _is_catalog(self, position: int, file: Any) -> bool:
        if not isinstance(file, File):
            return is_table(file)
        named = {
            key: x
            for key, x in {**self.answers.shared, **self.answers.own.get(position, {})}.items()
            if key.removeprefix("column:") in (self.declared or self.wanted).lines
        }
        try:
            return self.catalogs and holds_ews(file, named, self.wanted.lines)
        except HbandError:
            return False  # it gets its row, with the reason, among the spectra

    def _read_tables(
        self, tables: Mapping[int, Any], others: Mapping[int, Item]
    ) -> tuple[dict[int, _Table | HbandError], Answers]:
        """The catalogs and labels with their accounts, and the answers left for the spectra."""
        readers = {position: partial(self._catalog, file) for position, file in tables.items()}
        if self.labels is not None:
            readers = {_LABELS: _label_reader(self.labels, with_catalogs=bool(tables)), **readers}
        in_files = any(isinstance(item, File) for item in others.values())
        heeded = _FOR_SPECTRA if in_files else {*spectra.FACTS, "mask_regions"} if others else set()
        given = self.answers.shared
        ours = {k: x for k, x in given.items() if readers and k not in _FOR_SPECTRA - _FOR_EITHER}
        unused = {key: x for key, x in given.items() if key not in ours and key not in heeded}
        subject = "catalogs" if not others else "spectra" if in_files else "spectra in memory"
        warn_unused(unused, (*ON_TABLES, *ON_SPECTRA), subject)
        read, taken = read_tables(readers, replace(self.answers, shared=ours), heeded)
        shared = {key: x for key, x in given.items() if key in heeded and key not in taken}
        spare = {**self.answers.spare, **{key: given[key] for key in taken & heeded & set(given)}}
        return read, Answers(shared, spare, self.answers.own)

    def _catalog(self, source: Any, answers: Mapping[str, str]) -> _Table:
        if isinstance(source, File):
            reading = read_file(source, answers, self.declared, self.wanted.lines, self.needed)
        else:
            reading = read_frame(source, self.needed, self.wanted.lines, answers, self.declared)
        return reading.catalog, reading

    def _in_order(
        self, rows: list[Row], catalogs: Mapping[int, pd.DataFrame], labels: Labels | None
    ) -> tuple[pd.DataFrame, list[Label]]:
        """One table, and the label of each of its rows."""
        recipe = self.declared or self.wanted
        entries = [*((row.position, row) for row in rows), *catalogs.items()]
        ordered: list[Any] = [entry for _, entry in sorted(entries, key=lambda pair: pair[0])]
        parts, matches = [], []
        for measured, run in groupby(ordered, lambda entry: isinstance(entry, Row)):
            found = list(run)
            if measured:
                parts.append(spectra.as_table(found, recipe, self.explain))
                matches += [row.label for row in found]
            else:
                parts += found
                matches += [x for part in found for x in _matched(part, labels)] if labels else []
        return stacked(parts or [spectra.as_table([], recipe, self.explain)]), matches


def _notices(rows: Sequence[Row], readings: Mapping[int, Reading], skipped: int) -> list[str]:
    waiting = {row.position for row in rows if isinstance(row.error, Question)}
    failed = {row.position for row in rows if row.error} - waiting
    losses = ((len(waiting), "awaiting an answer"), (len(failed), "failed"), (skipped, "skipped"))
    notices = [f"{counted(count, 'file')} {what}" for count, what in losses if count]
    noted = [reading for reading in readings.values() if reading.notices]
    if len(noted) > 2:
        return [*notices, f"values converted, missing or set aside in {len(noted):,} tables"]
    alone = len(readings) == 1
    return notices + [f"{x.name}: " * (not alone) + ", ".join(x.notices) for x in noted]


def with_labels(
    read: Callable[[Mapping[str, str]], pd.DataFrame],
    source: LabelSource,
    answers: Mapping[str, str],
    tell: Tell,
    enough: Sequence[str] = (),
) -> pd.DataFrame:
    """The catalog in memory that `read` gives, with labels joined."""
    readers: dict[int, Callable[[Mapping[str, str]], _Table]] = {
        _LABELS: _label_reader(source, with_catalogs=True),
        0: lambda given: (read(given), None),
    }
    results, _ = read_tables(readers, Answers(answers), set())
    (table, reading), (catalog, _) = map(_or_raise, results.values())
    labels, collected = (
        Labels(table, (), enough),
        Collected(catalog, [], [reading.account] if reading else []),
    )
    return _labelled(collected, labels, _matched(catalog, labels)).checked(tell)


def _or_raise(result: _Table | HbandError) -> _Table:
    if isinstance(result, HbandError):
        raise result
    return result


def _label_reader(source: LabelSource, *, with_catalogs: bool) -> partial[_Table]:
    """Reads the labels with given answers. Beside catalogs, those about EWs are not for it."""
    table = File.of(source) if isinstance(source, str | os.PathLike) else source
    return partial(_labels, table, ("ew_unit", "ew_sign") if with_catalogs else ())


def _labels(source: Any, withheld: Sequence[str], answers: Mapping[str, str]) -> _Table:
    answers = {key: x for key, x in answers.items() if key not in withheld}
    if isinstance(source, list | tuple) and source:
        parts = (_label_reader(x, with_catalogs=False) for x in opened(source, (), catalogs=True))
        return stacked([read(answers)[0] for read in parts]), None
    if isinstance(source, File):
        reading = read_file(source, answers, needed=LABEL_ROLES)
        return reading.catalog, reading
    if "sheet" in answers:
        raise HbandError(f"Labels in a DataFrame have no sheet {answers['sheet']}.")
    return as_catalog(source, LABEL_ROLES, answers=answers), None


def _matched(catalog: pd.DataFrame, labels: Labels) -> list[Label]:
    """The label of each star of a catalog."""
    names = catalog.reindex(columns=["file", "star"]).astype("str").fillna("")
    several = names["file"].duplicated(keep=False) & (names["file"] != "")
    return list(map(labels.match, names["file"], names["star"], several, strict=True))


def _labelled(collected: Collected, labels: Labels, matches: list[Label]) -> Collected:
    table = collected.table
    kind = "spectra" if len(collected.rows) == len(table) else "stars"
    stars = table["star"].astype("str").fillna("")
    files = table.reindex(columns=["file"])["file"].astype("str").fillna("")
    if not any(label.rows for label in matches):
        where = f" in {files.iloc[0]}" if files.iloc[0] else ""
        mismatch = HbandError(
            f"No label matches any {'spectrum' if kind == 'spectra' else 'star'}: the first is "
            f"the star {stars.iloc[0]}{where}, which no star or file column of the labels names."
        )
        return replace(collected, mismatch=mismatch)
    names = files.where(files != "", stars)
    names = names.mask(files.duplicated(keep=False) & (files != ""), stars + " in " + files)
    account = labels.account(list(names), matches, kind)
    table = labels.join(table, matches)
    table.attrs["labels"] = account
    notices = list(collected.notices)
    if unlabelled := sum(not label.rows or label.conflict for label in matches):
        notices.append(f"{unlabelled:,} without a label")
    return replace(collected, table=table, accounts=[*collected.accounts, account], notices=notices)
