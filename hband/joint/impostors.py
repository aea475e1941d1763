"""F and G stars, which could pass for warm giants: their EWs as one Student-t cloud."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hband.bands import BANDS, Recipe
from hband.inference import student
from hband.joint.grid import UNMEASURED, star_covariance

_WARM = 5200.0  # K
_FLOOR = 0.1  # angstrom, in each line: another instrument's stars will differ by this much
_ABSENT = 100.0  # angstrom; a spread that makes a line we know nothing of count against them


@dataclass(frozen=True)
class Impostors:
    impostor_mean: np.ndarray
    impostor_scatter: np.ndarray

    @classmethod
    def of(cls, others: pd.DataFrame, recipe: Recipe) -> "Impostors":
        """From real stars that are not cool giants, measured over the standard bands."""
        known = np.array(
            [x in BANDS and not recipe.difference(Recipe(), [x]) for x in recipe.lines]
        )
        ews = others[others["teff"] > _WARM].reindex(columns=recipe.lines).to_numpy(float)
        ews = np.where(known, ews, 0.0)
        ews = ews[np.isfinite(ews).all(axis=1)]
        scatter = np.atleast_2d(np.cov(ews.T)) + np.diag(np.where(known, _FLOOR, _ABSENT) ** 2)
        return cls(ews.mean(axis=0), scatter)

    def log_evidence(self, ews: np.ndarray, covariance: np.ndarray, nu: float) -> np.ndarray:
        """Without the constants that the giants' evidence also leaves out."""
        scatter, count = (
            self.impostor_scatter + star_covariance(ews, covariance),
            np.isfinite(ews).sum(axis=1),
        )
        residual = np.nan_to_num(ews - self.impostor_mean)
        distance = (np.linalg.solve(scatter, residual[..., None])[..., 0] * residual).sum(axis=1)
        log_det = np.linalg.slogdet(scatter)[1] - np.log(UNMEASURED) * (ews.shape[1] - count)
        return student.log_kernel(distance, log_det, nu, count)
