"""Whatever a call is given, as one table of stars."""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pandas as pd

from hband.bands import Recipe
from hband.catalog.answers import as_answers
from hband.catalog.band_table import BandSource, read_bands
from hband.catalog.inputs import Inputs, LabelSource, Source, Tell, quiet, with_labels
from hband.catalog.memory import is_catalog
from hband.catalog.read import as_catalog
from hband.catalog.stars import (
    EXPOSURE,
    SPECTRUM,
    as_stars,
    roles_to_look_up,
)
from hband.errors import HbandWarning
from hband.inference.progress import Progress, silent, stage
from hband.io.answers import Answers
from hband.joint.basis import Basis
from hband.joint.combine import Exposure, combined, repeats
from hband.joint.features import Features, extract, is_usable
from hband.relations.fit import Fit
from hband.saved import (
    AnyFit,
    default_calibration,
    guide_for,
)
from hband.spectra.batch import Target
from hband.spectra.measurement import Measurement


def as_table(
    given: Any,
    recipe: Recipe,
    needed: Sequence[str],
    answers: Mapping[str, Any],
    labels: LabelSource | None,
    bands: BandSource | None,
    more: Callable[..., Mapping[str, Any]],
    *,
    lines: Sequence[str] | None = None,
    enough: Sequence[str] = (),
    progress: Progress = silent,
    tell: Tell = quiet,
) -> pd.DataFrame:
    """A catalog in memory keeps its index. `lines` are those of a look-up; see also `Inputs`."""
    settled, declared = as_answers(answers), None if bands is None else read_bands(bands)
    if not (isinstance(given, Mapping) or is_catalog(given, (declared or recipe).lines)):
        inputs = Inputs(
            given,
            recipe,
            Answers(settled),
            labels,
            declared,
            [bands],
            more=more,
            needed=needed,
            enough=enough,
        )
        return inputs.collect(progress).checked(tell)
    if lines is None:
        read = partial(as_catalog, given, needed, (), recipe=declared)
    else:
        read = partial(as_stars, given, lines, declared=declared, needed=needed)
    return read(settled) if labels is None else with_labels(read, labels, settled, tell, enough)


def measured_whole(spectra: Iterable[Source]) -> pd.DataFrame:
    """`measure`'s table, with each measured spectrum kept for a whole-spectrum fit."""
    return (
        Inputs(spectra, Recipe(), catalogs=False, more=keep_spectrum).collect(silent).checked(quiet)
    )


def keep_spectrum(target: Target, spectrum: Measurement) -> dict[str, Measurement]:
    return {SPECTRUM: spectrum}


@dataclass(frozen=True)
class WholeSpectra:
    """The step of a batch that fits each spectrum's pixels. Only plots need those kept."""

    fit: AnyFit | None  # None: only the EWs are wanted
    pixels: bool = True
    exposures: bool = False  # whether to keep what combining them needs

    def __call__(self, target: Target, spectrum: Measurement) -> dict[str, Features | Exposure]:
        kept = {EXPOSURE: Exposure.of(spectrum)} if self.exposures else {}
        if not ((basis := self._basis()) and is_usable(spectrum)):
            return {**kept}
        features = extract(spectrum, basis)
        return {**kept, SPECTRUM: features if self.pixels else replace(features, pixels=None)}

    def _basis(self) -> Basis | None:
        if not isinstance(self.fit, Fit):
            return self.fit.basis if self.fit else None
        # A relation's stars are checked in the shipped calibration, which is for the standard R.
        joint = default_calibration()
        return None if self.fit.problem.recipe.difference(joint.problem.recipe, ()) else joint.basis


def read_input(
    stars: Any,
    model: AnyFit,
    *,
    ews_only: bool = False,
    combine: bool = False,
    pixels: bool = True,
    exposures: bool = False,
    by: str | None = None,
    labels: LabelSource | None = None,
    bands: BandSource | None = None,
    progress: Progress = silent,
    tell: Tell = quiet,
    **answers: Any,
) -> pd.DataFrame:
    """Anything that `estimate` takes, as a table of what `model` needs."""
    by_metallicity = isinstance(model, Fit) and bool(model.settings.group_edges)
    needed = roles_to_look_up(model.settings.lines, by_metallicity)
    # Labels may do no more than name each file's star, or each star's group.
    enough = ["file"] * (combine or exposures) + ([by] if by else [])
    more = WholeSpectra(None if ews_only else model, pixels, exposures or combine)
    reading = stage(progress, 0, 0.3) if combine else progress
    recipe, lines = model.problem.recipe, model.settings.lines
    table = as_table(
        stars,
        recipe,
        needed,
        answers,
        labels,
        bands,
        more,
        lines=lines,
        enough=enough,
        progress=reading,
        tell=tell,
    )
    table = table.drop(columns=SPECTRUM, errors="ignore") if ews_only else table
    if not combine:
        return table
    if not repeats(table):
        message = "No two rows have the same star's name, so there was nothing to combine."
        warnings.warn(message, HbandWarning, stacklevel=3)
    return combined(table, model, guide_for(model), stage(progress, 0.3, 1))
