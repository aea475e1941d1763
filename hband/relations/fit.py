"""A fitted relation."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from hband.catalog.select import Range
from hband.inference.fitted import Fitted
from hband.relations import scores
from hband.relations.mode import GAUSSIAN_NU
from hband.relations.settings import Relation, design


class Fit(Fitted[Relation]):
    """A fitted relation, from `hband.fit` or `hband.load_fit`.

    Example:
        >>> co162 = hband.fit(hband.sample_catalog(), lines="CO162", feh_range=(-1, 0.6))
        >>> slope = co162.summary().loc["a", "mean"]  # K per angstrom
    """

    kind = "relation"
    settings_type = Relation

    def axes(self) -> tuple[dict[str, tuple[str, ...]], dict[str, list[Any]]]:
        return {"dm": ("group",), "da": ("group",)}, {"group": self.settings.group_names}

    def check(self) -> None:
        _ = self.residuals, self.stars["star"], self.draws("sigma").reshape(self.diagnostics.draws)

    @cached_property
    def coefficients(self) -> np.ndarray:
        """(groups, draws, terms). A relation without groups has one."""
        shared = np.stack([self.draws(letter) for letter in self.settings.letters], axis=-1)
        if not self.settings.group_edges:
            return shared[None]
        return shared + np.stack([self.draws("dm").T, self.draws("da").T], axis=-1)

    @property
    def nu(self) -> np.ndarray:
        robust = "nu" in self.posterior
        return self.draws("nu") if robust else np.full(self.diagnostics.draws, GAUSSIAN_NU)

    @cached_property
    def ews(self) -> np.ndarray:
        """(stars, lines)."""
        return self.stars[list(self.settings.lines)].to_numpy()

    @cached_property
    def groups(self) -> np.ndarray:
        """Each star's group."""
        if not self.settings.group_edges:
            return np.zeros(len(self.stars), dtype=int)
        return self.settings.group_of(self.stars["feh"].to_numpy())

    def ew_range(self, group: int | None = None) -> np.ndarray:
        """(2, lines): the calibrated range, of all stars if the group has none."""
        ews = self.ews[self.groups == group] if (self.groups == group).any() else self.ews
        return np.array([ews.min(axis=0), ews.max(axis=0)])

    def mean_draws(self, ews: np.ndarray, group: int = 0) -> np.ndarray:
        """The mean relation at EWs shaped (points, lines), as (points, draws)."""
        return np.asarray(self.settings.terms(ews) @ self.coefficients[group].T)

    @cached_property
    def predicted(self) -> np.ndarray:
        return np.asarray(design(self.problem)[0] @ self.coefficients.mean(axis=1).ravel())

    @cached_property
    def residuals(self) -> np.ndarray:
        """Catalog minus relation."""
        return np.asarray(self.stars[self.settings.target].to_numpy() - self.predicted)

    @cached_property
    def scatter(self) -> scores.Scatter:
        return scores.Scatter.of(self.residuals, scores.coefficient_count(design(self.problem)[0]))

    @cached_property
    def scores(self) -> scores.Scores:
        scatter, taus = self.scatter, None
        if self.settings.group_edges:
            taus = np.median([self.draws("tau_m"), self.draws("tau_a")], axis=1)
        return scores.Scores(
            n=len(self.stars),
            bic=scores.bic(self.problem),
            see=scatter.see,
            see_clipped=scatter.see_clipped,
            n_clipped=int(scatter.kept.sum()),
            residual_mean=scatter.mean,
            residual_sd=scatter.sd,
            teff_kept=self._kept_range("teff"),
            feh_kept=self._kept_range("feh"),
            cv_rms=scores.cross_validated_rms(self.problem, taus),
        )

    def _kept_range(self, name: str) -> Range:
        values = self.stars.get(name, pd.Series(np.nan, self.stars.index))[self.scatter.kept]
        return float(values.min()), float(values.max())

    def outliers(self) -> pd.DataFrame:
        """The stars beyond 2 SEE, worst first. They stay in the fit."""
        return self.listed(~self.scatter.kept).sort_values("residual", key=abs, ascending=False)

    def listed(self, rows: np.ndarray) -> pd.DataFrame:
        """Who these stars are, rounded for reading."""
        shown = self.stars.filter(
            ["star", "source", "cluster", "teff", "feh", *self.settings.lines]
        )
        table = shown.assign(
            residual=self.residuals.round(0 if self.settings.target == "teff" else 2)
        )
        return table[rows].round(2).round({"teff": 0})
