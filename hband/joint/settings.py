"""Which stars and lines a joint calibration uses."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import pandas as pd

from hband.catalog.lines import lines_in
from hband.catalog.select import LABELS, Cuts, calibrators, column
from hband.errors import HbandError
from hband.inference.fitted import Problem
from hband.inference.nuts import Sampler

FEWEST_STARS = 30
FEWEST_FOR_A_LINE = 15
# Beyond this the surfaces are fixed far better than stars scatter about them.
MOST_STARS = 3000
_TEFF_RANGE = (2000, 7000)


@dataclass(frozen=True)
class Joint:
    """Without `lines`, every line that enough stars have."""

    # Raise it when the same settings and stars would give another posterior.
    model_version: ClassVar[int] = 1

    lines: tuple[str, ...] = ()
    cuts: Cuts = Cuts()
    seed: int = 0

    def __post_init__(self) -> None:
        object.__setattr__(self, "lines", tuple(self.lines))
        object.__setattr__(self, "seed", Sampler(seed=self.seed).seed)
        if len(set(self.lines)) < len(self.lines):
            raise HbandError("A line is given twice.")

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "Joint":
        return cls(saved["lines"], Cuts(**saved["cuts"]), saved["seed"])

    def __str__(self) -> str:
        return f"Teff and [Fe/H] together from {len(self.lines)} line{'s' * (len(self.lines) > 1)}"


def joint_problem(catalog: pd.DataFrame, joint: Joint) -> Problem[Joint]:
    """A star needs one label and one line."""
    labelled = pd.concat([column(catalog, "teff"), column(catalog, "feh")], axis=1).notna()
    keep = joint.cuts.keeps(catalog) & labelled.any(axis=1).to_numpy()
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
    if len(stars) > MOST_STARS:
        stars = stars.sample(MOST_STARS, random_state=joint.seed % 2**32).sort_index(
            ignore_index=True
        )
    return Problem(replace(joint, lines=tuple(usable)), stars, recipe)
