"""A fitted relation."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from hband.catalog.select import Range
from hband.errors import HbandError
from hband.inference.fitted import Fitted
from hband.relations import scores
from hband.relations.calibrators import Calibrators, Parameters
from hband.relations.mode import GAUSSIAN_NU
from hband.relations.population import Mixture
from hband.relations.settings import Relation
from hband.relations.to_arviz import for_arviz
from hband.relations.widen import resampled_clusters

if TYPE_CHECKING:
    from plotly.graph_objects import Figure
    from xarray import DataTree

_POPULATION = ("weight", "mean", "covariance")
_DIMENSIONS = {
    "dm": ("group",),
    "da": ("group",),
    "narrowing": ("coefficient", "other_coefficient"),
    "population_group": ("component",),
    "population_weight": ("component",),
    "population_mean": ("component", "line"),
    "population_covariance": ("component", "line", "other_line"),
}


def population_arrays(populations: Sequence[Mixture]) -> dict[str, np.ndarray]:
    """As a fit keeps them: the components of all groups, end to end."""
    if not populations:
        return {}
    parts = {name: [getattr(each, name) for each in populations] for name in _POPULATION}
    parts["group"] = [np.full(each.weight.size, i) for i, each in enumerate(populations)]
    return {f"population_{name}": np.concatenate(arrays) for name, arrays in parts.items()}


def coefficients_of(relation: Relation, posterior: Mapping[str, np.ndarray]) -> np.ndarray:
    """(groups, draws, terms), with the chains end to end."""
    shared = np.stack([posterior[letter].ravel() for letter in relation.letters], axis=-1)
    if not relation.group_edges:
        return shared[None]
    return shared + np.stack([np.vstack(list(posterior[x])).T for x in ("dm", "da")], axis=-1)


class Fit(Fitted[Relation]):
    """A fitted relation, from `hband.fit` or `hband.load_fit`.

    Example:
        >>> co162 = hband.fit(hband.sample_catalog(), lines="CO162", feh_range=(-1, 0.6))
        >>> slope = co162.summary().loc["a", "mean"]  # K per angstrom
    """

    kind = "relation"
    settings_type = Relation

    def axes(self) -> tuple[dict[str, tuple[str, ...]], dict[str, list[Any]]]:
        return _DIMENSIONS, {"group": self.settings.group_names}

    def check(self) -> None:
        _ = self.residuals, self.stars["star"], self.draws("sigma").reshape(self.diagnostics.draws)

    @cached_property
    def coefficients(self) -> np.ndarray:
        """(groups, draws, terms). A relation without groups has one."""
        return coefficients_of(self.settings, self.posterior)

    def covariance(self) -> pd.DataFrame:
        """The coefficients' posterior covariance, in their own units (K or dex, and angstrom).

        By metallicity it is of each group's own intercept and slope, as `m0[solar]`, `a[solar]`.

        Example:
            >>> line = hband.fit(hband.sample_catalog(), lines="CO162", feh_range=(-1, 0.6))
            >>> error_at_3_angstrom = ([1, 3] @ line.covariance() @ [1, 3]) ** 0.5  # K
        """
        groups = [f"[{name}]" for name in self.settings.group_names] or [""]
        names = [letter + group for group in groups for letter in self.settings.letters]
        return pd.DataFrame(np.hstack(list(self.coefficients)), columns=names).cov()

    @property
    def nu(self) -> np.ndarray:
        robust = "nu" in self.posterior
        return self.draws("nu") if robust else np.full(self.diagnostics.draws, GAUSSIAN_NU)

    @property
    def group_scales(self) -> np.ndarray | None:
        """The medians of tau_m and tau_a, by metallicity."""
        if not self.settings.group_edges:
            return None
        return np.asarray(np.median([self.draws("tau_m"), self.draws("tau_a")], axis=1))

    @cached_property
    def calibrators(self) -> Calibrators:
        return Calibrators(self.problem, self.populations)

    @cached_property
    def populations(self) -> list[Mixture]:
        """The true EWs of each group; none if the fit took its EWs as exact."""
        if "population_group" not in self.calibration:
            return []
        group, *parts = (self.calibration[f"population_{x}"] for x in ("group", *_POPULATION))
        return [Mixture(*(x[group == i] for x in parts)) for i in range(len(self.coefficients))]

    @property
    def clusters(self) -> int:
        """How many clusters the coefficients' errors allow for."""
        return resampled_clusters(self.stars) if "narrowing" in self.calibration else 0

    @property
    def ews(self) -> np.ndarray:
        """(stars, lines)."""
        return self.calibrators.ews

    @property
    def groups(self) -> np.ndarray:
        """Each star's group."""
        return self.calibrators.groups

    @cached_property
    def _sampled(self) -> np.ndarray:
        """(draws, coefficients) as the sampler left them, before they were widened."""
        draws = np.hstack(list(self.coefficients))
        if "narrowing" not in self.calibration:
            return draws
        mean = draws.mean(axis=0)
        return np.asarray(mean + (draws - mean) @ self.calibration["narrowing"].T)

    def log_likelihood(self, rows: slice, step: int = 1) -> np.ndarray:
        """(stars, draws), at every `step`th of the sampler's own draws."""
        draws = Parameters(self._sampled[::step], self.draws("sigma")[::step], self.nu[::step])
        return self.calibrators.log_likelihood(draws, rows)

    def ew_range(self, group: int | None = None) -> np.ndarray:
        """(2, lines): the calibrated range, of all stars if the group has none."""
        ews = self.ews[self.groups == group] if (self.groups == group).any() else self.ews
        return np.array([ews.min(axis=0), ews.max(axis=0)])

    def mean_draws(self, ews: np.ndarray, group: int = 0) -> np.ndarray:
        """The mean relation at EWs shaped (points, lines), as (points, draws)."""
        return np.asarray(self.settings.terms(ews) @ self.coefficients[group].T)

    @cached_property
    def predicted(self) -> np.ndarray:
        return np.asarray(self.calibrators.terms @ self.coefficients.mean(axis=1).ravel())

    @cached_property
    def residuals(self) -> np.ndarray:
        """Catalog minus relation."""
        return np.asarray(self.stars[self.settings.target].to_numpy() - self.predicted)

    @cached_property
    def scatter(self) -> scores.Scatter:
        return scores.Scatter.of(self.residuals, scores.coefficient_count(self.calibrators.terms))

    @cached_property
    def scores(self) -> scores.Scores:
        scatter, stars = self.scatter, self.calibrators
        return scores.Scores(
            n=len(self.stars),
            bic=scores.bic(self.settings, stars.terms, stars.y, stars.nodes),
            see=scatter.see,
            see_clipped=scatter.see_clipped,
            n_clipped=int(scatter.kept.sum()),
            residual_mean=scatter.mean,
            residual_sd=scatter.sd,
            teff_kept=self._kept_range("teff"),
            feh_kept=self._kept_range("feh"),
            cv_rms=stars.cross_validated_rms(self.group_scales),
        )

    def _kept_range(self, name: str) -> Range:
        values = self.stars.get(name, pd.Series(np.nan, self.stars.index))[self.scatter.kept]
        return float(values.min()), float(values.max())

    def plot(
        self,
        kind: str = "relation",
        *,
        style: str = "screen",
        other: Fit | Sequence[float] | None = None,
        groups: Sequence[str] | None = None,
    ) -> "Figure":
        """One of the dashboard's figures, as a Plotly figure.

        Args:
            kind: "relation", "posteriors", "residuals", "predicted", "traces" or "pairs".
                By metallicity also "difference", "offsets", "group-residuals" or "diagram".
                Otherwise "overlay" or "overlay-difference", and for one line "precision" (for
                one star) or "mean-precision" (of the mean relation).
            style: "screen", or "print": black on white, one or two journal columns wide.
            other: For the overlays, a second fit, or a published relation's m0, a, ...
            groups: For "difference", two groups' names; by default the first pair.

        Example:
            >>> figure = co162.plot("residuals", style="print")
        """
        from hband.present.figures import kinds

        if other is not None and kind not in ("overlay", "overlay-difference"):
            raise HbandError("other= goes only with the kinds overlay and overlay-difference.")
        if groups is not None and kind != "difference":
            raise HbandError("groups= goes only with the kind difference.")
        return kinds.figure(kinds.of_relation(self, other, groups), kind, style)

    def to_arviz(self, *, thin: int = 1, log_likelihood: bool = True) -> "DataTree":
        """The fit as the `DataTree` that ArviZ takes.

        The posterior is that of `summary()`. The log likelihood is at the sampler's own draws,
        before any widening for clusters, because LOO holds only for those.

        Args:
            thin: Keep every `thin`th draw. It must divide a chain's length.
            log_likelihood: Include each star's, which `arviz.loo` needs.

        Example:
            >>> arviz.loo(co162.to_arviz())
        """
        return for_arviz(self, thin, log_likelihood)

    def _repr_html_(self) -> str:
        from hband.present.notebook import relation_html

        return relation_html(self)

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
