"""Which stars and lines a joint calibration uses."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from hband.catalog.lines import lines_in
from hband.catalog.select import LABELS, Cuts, calibrators, column
from hband.catalog.stars import SPECTRUM
from hband.errors import HbandError
from hband.inference.fitted import Problem
from hband.inference.nuts import Sampler
from hband.joint.features import is_usable
from hband.spectra.measurement import Measurement
from hband.wording import counted

MODEL_SOURCE = "model"  # the `source` of spectra that are computed, not observed
FEWEST_STARS = 30
FEWEST_FOR_A_LINE = 15
# Beyond this the surfaces are fixed far better than stars scatter about them.
MOST_STARS = 3000
_TEFF_RANGE = (2000, 7000)


@dataclass(frozen=True)
class Joint:
    """Without `lines`, every line that enough stars have."""

    # Raise it when the same settings and stars would give another posterior.
    model_version: ClassVar[int] = 2

    lines: tuple[str, ...] = ()
    cuts: Cuts = Cuts()
    seed: int = 0
    labels: tuple[str, ...] = ("teff", "feh")  # `joint_problem` adds log g if enough stars have it
    whole_spectra: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "lines", tuple(self.lines))
        object.__setattr__(self, "labels", tuple(self.labels))
        object.__setattr__(self, "seed", Sampler(seed=self.seed).seed)
        if len(set(self.lines)) < len(self.lines):
            raise HbandError("A line is given twice.")

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Joint:
        return replace(cls(**saved), cuts=Cuts(**saved["cuts"]))

    def __str__(self) -> str:
        *first, last = (LABELS[name] for name in self.labels)
        lines = counted(len(self.lines), "line")
        features = "whole spectra or " * self.whole_spectra + lines
        return f"{', '.join(first)} and {last} together from {features}"


def joint_problem(catalog: pd.DataFrame, joint: Joint) -> Problem[Joint]:
    """A star needs Teff or [Fe/H], and one line. Measured spectra make a whole-spectrum fit."""
    labelled = pd.concat([column(catalog, "teff"), column(catalog, "feh")], axis=1).notna()
    keep = joint.cuts.keeps(catalog) & labelled.any(axis=1).to_numpy()
    if SPECTRUM in catalog:
        keep &= [isinstance(x, Measurement) and is_usable(x) for x in catalog[SPECTRUM]]
    usable = [
        line
        for line in joint.lines or lines_in(catalog)
        if catalog[line][keep].count() >= FEWEST_FOR_A_LINE and catalog[line][keep].std() > 0
    ]
    keep &= catalog[usable].notna().any(axis=1).to_numpy()
    if (complete := int(labelled.all(axis=1)[keep].sum())) < FEWEST_STARS:
        raise HbandError(
            f"Too few stars: {complete} have Teff, [Fe/H] and EWs, and a joint calibration "
            f"needs {FEWEST_STARS}."
        )
    if unusable := [line for line in joint.lines if line not in usable]:
        raise HbandError(f"{unusable[0]} is constant or has fewer than {FEWEST_FOR_A_LINE} stars.")
    stars, recipe = calibrators(catalog, keep, usable)
    for name in ("teff", "feh"):
        if not stars[name].std() > 0:
            raise HbandError(f"{LABELS[name]} is constant, so there is nothing to calibrate.")
    if stars["teff"].min() < _TEFF_RANGE[0] or stars["teff"].max() > _TEFF_RANGE[1]:
        raise HbandError(
            "A joint calibration is for cool stars: cut Teff to within {} to {} K.".format(
                *_TEFF_RANGE
            )
        )
    rows = np.arange(len(stars))
    if len(stars) > MOST_STARS:
        rows = np.sort(np.random.default_rng(joint.seed).choice(rows, MOST_STARS, replace=False))
        stars = stars.iloc[rows].reset_index(drop=True)
    spectra = tuple(catalog[SPECTRUM].to_numpy()[keep][rows]) if SPECTRUM in catalog else ()
    has_logg = "logg" in stars and stars["logg"].count() >= FEWEST_STARS and stars["logg"].std() > 0
    labels = ("teff", "feh", "logg")[: 2 + has_logg]
    settings = replace(joint, lines=tuple(usable), labels=labels, whole_spectra=bool(spectra))
    return Problem(settings, stars, recipe, spectra=spectra)
