"""A fitted joint calibration."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from hband.inference.fitted import Fitted
from hband.joint.direct import Direct
from hband.joint.grid import Grid
from hband.joint.impostors import Impostors
from hband.joint.settings import Joint

_LEVEL = 1.0  # rise of the log posterior over the last iterations


@dataclass(frozen=True)
class Optimum:
    """How the climb to the posterior's peak ended. There are no chains to compare."""

    iterations: int
    log_posterior: float
    final_rise: float

    @property
    def warning(self) -> str:
        if self.final_rise <= _LEVEL:
            return ""
        return f"the fit did not converge (log posterior still rising by {self.final_rise:.1f})"


class JointFit(Fitted[Joint]):
    """`posterior` has draws of the surfaces' coefficients; `calibration` has all else."""

    kind = "joint"
    settings_type = Joint
    diagnostics_type = Optimum

    def axes(self) -> tuple[dict[str, tuple[str, ...]], dict[str, list[Any]]]:
        dims = {
            "coefficients": ("term", "line"),
            "nodes": ("node", "parameter"),
            "prior": ("class", "node"),
            "nearest": ("node",),
            "terms": ("class", "node", "term"),
            "strength": ("node",),
            "floor": ("class", "line", "other_line"),
            "growth": ("class", "line", "other_line"),
            "nu": ("one",),
            "label_error": ("class", "node", "parameter"),
            "labels": ("row", "parameter"),
            "direct_line_weights": ("line",),
            "direct_stars": ("direct_star", "line"),
            "direct_mean": ("one",),
            "direct_solution": ("direct_star",),
            "impostor_mean": ("line",),
            "impostor_scatter": ("line", "other_line"),
        }
        lines = list(self.settings.lines)
        return dims, {"line": lines, "other_line": lines, "parameter": ["teff", "feh"]}

    def check(self) -> None:
        _ = (
            self.grid,
            self.direct,
            self.impostors,
            self.stars[["star", "teff", "feh", *self.settings.lines]],
        )

    @cached_property
    def grid(self) -> Grid:
        return Grid.of(self.calibration, self.draws("coefficients"))

    @cached_property
    def direct(self) -> Direct:
        return Direct(*(self.calibration[field.name] for field in fields(Direct)))

    @cached_property
    def impostors(self) -> Impostors:
        return Impostors(*(self.calibration[field.name] for field in fields(Impostors)))

    def summary(self) -> pd.DataFrame:
        """For each line: its calibrators, and its slopes and scatter among them (angstrom)."""
        grid, lines = self.grid, list(self.settings.lines)
        weight = np.sqrt(grid.prior.sum(axis=0))[:, None]
        plane = np.column_stack([grid.nodes / [100, 0.1], np.ones(len(weight))])
        slopes = np.linalg.lstsq(weight * plane, weight * grid.means[0])[0]
        weak, strong = (np.sqrt(np.diag(c)) for c in (grid.weak[0], grid.weak[0] + grid.growth[0]))
        columns = {
            "stars": self.stars[lines].count(),
            "per_100_K": slopes[0],
            "per_0.1_dex": slopes[1],
        }
        return self._warned(
            pd.DataFrame(columns | {"scatter_weak": weak, "scatter_strong": strong})
        )
