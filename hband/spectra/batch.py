"""Many files to one row of EWs a target. A bad file gets a row with its reason."""

import sys
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from hband.bands import H_BAND, Recipe
from hband.errors import HbandError, Question, reading
from hband.io.answers import Answers, as_asked
from hband.io.files import File, stem
from hband.io.paging import with_arrays_paged
from hband.io.threads import one_blas_thread
from hband.io.workers import in_workers, worker_count
from hband.spectra.measurement import Measurement, MeasureSettings, measure_spectrum
from hband.spectra.read import ANSWER_KEYS, read_spectra
from hband.spectra.spectrum import Spectrum

Item = File | Spectrum
# What a spectrum may state of itself. The other answers say how its file is to be read.
FACTS = ("resolving_power", "medium", "rv")
_FILES_A_TASK = 25
_WORTH_WORKERS = 4.0  # seconds of work left; they take over one to start
_ROWS_A_BLOCK = 1000


@dataclass(frozen=True)
class Label:
    """What a table of labels says of one target."""

    rows: tuple[int, ...] = ()  # those that claim it
    conflict: bool = False  # so that none of them is used
    values: Mapping[str, float] = field(default_factory=dict)  # rv, known_teff and so on


@dataclass(frozen=True)
class Target:
    """One star in one file."""

    spectrum: Spectrum
    label: Label


@dataclass(frozen=True)
class Row:
    position: int  # of its file in the batch
    values: Mapping[str, Any]
    label: Label = Label()
    error: HbandError | None = None
    # All that `measure_again` needs: which target of the file, how read, and how measured.
    part: int = 0
    answers: Mapping[str, str] = field(default_factory=dict)
    settings: MeasureSettings = MeasureSettings()


@dataclass(frozen=True)
class Batch:
    """Spectra by their positions among the inputs, and how each is to be measured."""

    items: Mapping[int, Item]
    recipe: Recipe
    answers: Answers
    # From a file's path, a star's name, and whether the file has other targets.
    label: Callable[[str, str, bool], Label] = lambda path, star, several: Label()
    # More columns for a target's row. It may run in another process, so it must keep no state.
    more: Callable[[Target, Measurement], Mapping[str, Any]] = lambda target, result: {}

    def targets(
        self, position: int, answers: dict[str, str]
    ) -> Iterator[tuple[Target, MeasureSettings]]:
        """A file's targets. `answers` gains those with which the file was read."""
        item, own = self.items[position], self.answers.own.get(position, {})
        answers |= {**self.answers.shared, **own}
        spectra = as_asked(partial(_read, item), answers, self.answers.spare)
        for spectrum in spectra:
            label = self.label(path_of(item), spectrum.star, len(spectra) > 1)
            labelled = {key: str(label.values[key]) for key in FACTS if key in label.values}
            if spectrum.rv == 0 and "rv" in labelled:
                del labelled["rv"]
                note = "already at rest: the label's rv was not applied"
                spectrum = replace(spectrum, notes=(*spectrum.notes, note))
            filled = {k: x for k, x in self.answers.spare.items() if k in _unstated(spectrum)}
            stated = {**filled, **self.answers.shared, **labelled, **own}
            yield Target(spectrum, label), MeasureSettings.from_answers(stated, self.recipe)

    def rows(self, position: int) -> list[Row]:
        answers: dict[str, str] = {}
        item = self.items[position]
        try:
            targets = list(self.targets(position, answers))
        except HbandError as error:
            name = item.name if isinstance(item, File) else item.file
            return [failed(position, name, error, self.label(path_of(item), stem(name), False))]
        return [
            replace(self.row(position, target, settings), part=part, answers=answers)
            for part, (target, settings) in enumerate(targets)
        ]

    def row(self, position: int, target: Target, settings: MeasureSettings) -> Row:
        spectrum = target.spectrum
        try:
            with reading(spectrum.label, "a spectrum"):
                result = measure_spectrum(spectrum, settings)
            values = {**measured_columns(result), **self.more(target, result)}
        except HbandError as error:
            return failed(position, spectrum.file, error, target.label, spectrum.star)
        return Row(position, values, target.label, settings=settings)


def path_of(item: Item) -> str:
    return item.path if isinstance(item, File) else item.file


def _read(item: Item, answers: Mapping[str, str]) -> list[Spectrum]:
    if isinstance(item, Spectrum):
        return [item]
    return read_spectra(item, {key: x for key, x in answers.items() if key in ANSWER_KEYS})


def _unstated(spectrum: Spectrum) -> set[str]:
    return {key for key in FACTS if getattr(spectrum, key) is None}


def failed(position: int, name: str, error: HbandError, label: Label, star: str = "") -> Row:
    # The traceback would keep the file's pixels in memory.
    error.__cause__ = error.__context__ = error.__traceback__ = None
    return Row(position, {"file": name, "star": star or stem(name)}, label, error)


def filling_gaps(batch: Batch) -> Batch:
    """A shared answer fills in for the files that lack it. Only if none does is it an override."""
    shared = batch.answers.shared
    keys = {key for key, x in shared.items() if not key.startswith("column:") and x != "auto"}
    keys.discard("mask_regions")  # always for every file
    if not keys or len(batch.items) < 2:
        return batch
    lacking: set[str] = set()
    units: set[str] = set()
    with closing(_each(partial(_survey, keys), batch)) as surveys:
        for gaps, own_units in surveys:
            lacking |= gaps & keys
            units |= own_units
            # A unit that was told from the wavelengths is never asked for, yet is not for all.
            if shared.get("wavelength_unit") in units and len(units) > 1:
                lacking.add("wavelength_unit")
            if lacking == keys:
                break
    spare = {**batch.answers.spare, **{key: shared[key] for key in lacking}}
    overrides = {key: x for key, x in shared.items() if key not in lacking}
    return replace(batch, answers=Answers(overrides, spare, batch.answers.own))


def _survey(keys: set[str], batch: Batch, position: int) -> tuple[set[str], set[str]]:
    """What a file lacks, and the unit in which it reaches the H band unaided."""
    shared, own = batch.answers.shared, batch.answers.own.get(position, {})
    answers = {key: x for key, x in shared.items() if key not in keys} | dict(own)
    try:
        read = partial(_read, batch.items[position])
        spectra = as_asked(read, answers, {**batch.answers.spare, **shared})
    except Question:
        return {*answers, *FACTS}, set()  # what it states is not known yet
    except HbandError:
        return set(answers), set()
    units = {
        x.unit for x in spectra if np.any((x.wavelength > H_BAND[0]) & (x.wavelength < H_BAND[1]))
    }
    return set(answers).union(*map(_unstated, spectra)), units


@one_blas_thread()
def measure_all(batch: Batch, progress: Callable[[float], None]) -> list[Row]:
    """The rows of every file, in order."""
    rows: list[Row] = []
    block: list[Row] = []
    with closing(_each(Batch.rows, batch)) as results:
        for done, found in enumerate(results, 1):
            block += found
            if len(block) >= _ROWS_A_BLOCK:
                rows += with_arrays_paged(block)
                block = []
            progress(done / len(batch.items))
    return rows + block


def measure_again(item: Item, row: Row) -> Measurement:
    """The whole measurement behind a row, which a batch is too large to keep."""
    return measure_spectrum(_read(item, row.answers)[row.part], row.settings)


def _each[T](work: Callable[[Batch, int], T], batch: Batch) -> Generator[T]:
    """`work` for each position in order, on all cores once its pace shows that to be quicker."""
    positions = list(batch.items)
    seconds = deque([0.0, 0.0], maxlen=2)
    for done, position in enumerate(positions):
        # The quicker of the last two, since a file's time may include loading a library.
        left = len(positions) - done
        if left > _FILES_A_TASK and left * min(seconds) >= _WORTH_WORKERS and worker_count() > 1:
            yield from _shared_out(work, batch, positions[done:])
            return
        start = time.perf_counter()
        result = work(batch, position)
        seconds.append(time.perf_counter() - start)
        yield result


def _shared_out[T](
    work: Callable[[Batch, int], T], batch: Batch, positions: list[int]
) -> Iterator[T]:
    # An upload or a member of an archive brings all its neighbours, so those are sent only once.
    common = {i: x for i, x in batch.items.items() if isinstance(x, File) and not x.on_disk}
    runs = (positions[i : i + _FILES_A_TASK] for i in range(0, len(positions), _FILES_A_TASK))
    tasks = ({i: None if i in common else batch.items[i] for i in run} for run in runs)
    with closing(in_workers(partial(_task, work, replace(batch, items=common)), tasks)) as results:
        for found in results:
            yield from found


def _task[T](
    work: Callable[[Batch, int], T], batch: Batch, own: Mapping[int, Item | None]
) -> list[T]:
    batch = replace(batch, items={i: batch.items[i] if x is None else x for i, x in own.items()})
    return [work(batch, position) for position in own]


def as_table(
    rows: Sequence[Row], recipe: Recipe, explain: Callable[[HbandError], str]
) -> pd.DataFrame:
    """`explain` words the reason of a row that has no EWs."""
    records = []
    for row in rows:
        reason = f"not measured: {explain(row.error).rstrip('.')}" if row.error else ""
        records.append(
            {"ew_flags": reason, "notes": reason, **row.values} if reason else row.values
        )
    lines = [name for line in recipe.lines for name in (line, f"{line}_err")]
    trailing = ["rv", "rv_err", "ew_snr", "ew_recipe", "ew_flags", "notes"]
    trailing += [f"{line}_bad" for line in recipe.lines]
    columns = ["file", "star", "source", *lines, *trailing]
    more = (name for record in records for name in record)
    return pd.DataFrame(records, columns=list(dict.fromkeys([*columns, *more])))


def measured_columns(result: Measurement) -> dict[str, Any]:
    spectrum, lines = result.spectrum, result.recipe.lines
    errors = [sys.intern(f"{x}_err") for x in lines]  # or each row would keep its own names
    return {
        "file": spectrum.file,
        "star": spectrum.star,
        "source": spectrum.source,
        **dict(zip(lines, np.round(result.widths.ew, 4).tolist(), strict=True)),
        **dict(zip(errors, np.round(result.errors, 4).tolist(), strict=True)),
        **{
            sys.intern(f"{x}_bad"): round(float(y), 3)
            for x, y in zip(lines, result.widths.bad_share, strict=True)
        },
        "rv": np.nan if result.velocity.doubt else round(result.velocity.value, 1),
        "rv_err": round(result.velocity.error, 1),
        "ew_snr": round(result.snr, 1),
        "ew_recipe": str(result.recipe),
        "ew_flags": "; ".join(result.flags),
        "notes": "; ".join(result.flags + result.notes),
    }
