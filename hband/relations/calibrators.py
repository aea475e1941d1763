"""A relation's stars as its likelihood sees them, with any errors in their EWs and labels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hband.catalog.ew_errors import EwErrors
from hband.catalog.select import folds
from hband.inference import student
from hband.inference.fitted import Problem
from hband.relations.mode import Mode
from hband.relations.nodes import Nodes, gauss_hermite, slices
from hband.relations.population import Mixture, fit_population, one_sigma_changes, root
from hband.relations.scores import FOLDS, held_out_residuals, posterior_mode
from hband.relations.settings import Relation, design

_BLOCK = 60_000  # stars x points
_FEWEST_FOR_A_POPULATION = 10
_MOST_FOR_THREE_NODES = 20_000  # stars; one node still has the exact mean and variance
# Shares of the residual variance that errors explain. Below the first they stay in sigma, which
# they raise by under 1%; above the second, one node is not enough.
_NEGLIGIBLE, _ONE_NODE = 0.02, 0.3


@dataclass(frozen=True)
class Parameters:
    coefficients: np.ndarray  # (draws, columns of `design`)
    sigma: np.ndarray  # (draws,)
    nu: np.ndarray


@dataclass(frozen=True, eq=False)
class Calibrators:
    """`saved` holds the populations of a fit that is already made."""

    problem: Problem[Relation]
    saved: Sequence[Mixture] = ()

    @cached_property
    def ews(self) -> np.ndarray:
        """(stars, lines)."""
        return self.problem.stars[list(self.problem.settings.lines)].to_numpy()

    @cached_property
    def y(self) -> np.ndarray:
        return self.problem.stars[self.problem.settings.target].to_numpy()

    @cached_property
    def groups(self) -> np.ndarray:
        relation, stars = self.problem.settings, self.problem.stars
        if not relation.group_edges:
            return np.zeros(len(stars), dtype=int)
        return relation.group_of(stars["feh"].to_numpy())

    @cached_property
    def errors(self) -> np.ndarray:
        """(stars, lines, lines): the covariance of the EWs that the fit allows for."""
        relation = self.problem.settings
        if relation.exact_ews:
            return np.zeros((*self.ews.shape, len(relation.lines)))
        errors = EwErrors(self.problem.stars, relation.lines, self.problem.recipe)
        return errors.covariance(slice(None))

    @cached_property
    def label_variance(self) -> np.ndarray:
        relation = self.problem.settings
        if not relation.label_errors:
            return np.zeros(self.y.size)
        return np.nan_to_num(self.problem.stars[f"{relation.target}_err"].to_numpy()) ** 2

    def _members(self, group: int) -> tuple[np.ndarray, np.ndarray]:
        """The EWs and errors that fix a group's population: everyone's, if it has too few."""
        own = self.groups == group
        rows = own if own.sum() >= _FEWEST_FOR_A_POPULATION else slice(None)
        return self.ews[rows], self.errors[rows]

    @cached_property
    def populations(self) -> Sequence[Mixture]:
        """The true EWs of each group; none if the EWs are exact."""
        if self.saved or not self.errors.any():
            return self.saved
        count = len(self.problem.settings.group_names) or 1
        return [fit_population(*self._members(group)) for group in range(count)]

    def _points(
        self, group: int, population: Mixture, count: int
    ) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]]:
        """Blocks of a group's rows, with weights, EWs and terms at their possible true EWs.

        These are shaped (stars, points, ...), in the Fortran order of `Mixture.given`.
        """
        grid, sizes = gauss_hermite(count, self.ews.shape[1])
        members, relation = np.flatnonzero(self.groups == group), self.problem.settings
        step = _BLOCK // (sizes.size * population.weight.size)
        for rows in np.split(members, range(step, members.size, step)) if members.size else ():
            true = population.given(self.ews[rows], self.errors[rows])
            ews = np.einsum("scij,pj->scpi", root(true.covariance), grid, order="F")
            ews += true.mean[:, :, None]
            ews = ews.reshape(rows.size, -1, grid.shape[1], order="F")
            weight = np.multiply(true.weight[..., None], sizes, order="F")
            terms = relation.terms(ews.swapaxes(0, 1)).swapaxes(0, 1)
            yield rows, weight.reshape(rows.size, -1, order="F"), ews, terms

    def _columns(self, group: int) -> slice:
        """Those of `design` that are a group's own."""
        size = len(self.problem.settings.powers)
        return slice(group * size, (group + 1) * size)

    def _terms_with(self, terms: np.ndarray, group: int, population: Mixture) -> np.ndarray:
        terms = terms.copy()
        for rows, weight, _, points in self._points(group, population, 3):  # exact to a quintic
            terms[rows, self._columns(group)] = np.einsum("sp,spt->st", weight, points)
        return terms

    @cached_property
    def terms(self) -> np.ndarray:
        """The columns of `design`, averaged over each star's possible true EWs."""
        terms = design(self.problem)[0]
        for group, population in enumerate(self.populations):
            terms = self._terms_with(terms, group, population)
        return terms

    def changed_terms(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """`terms` at either end of each independent 1 sd error of the populations."""
        for group, population in enumerate(self.populations):
            for up, down in one_sigma_changes(population, *self._members(group)):
                yield (
                    self._terms_with(self.terms, group, up),
                    self._terms_with(self.terms, group, down),
                )

    @cached_property
    def mode(self) -> Mode:
        """Of the regression on `terms`. Its sigma includes the errors."""
        return posterior_mode(self.problem.settings, self.terms, self.y)

    def log_likelihood(self, draws: Parameters, rows: slice | np.ndarray) -> np.ndarray:
        """(stars, draws)."""
        if self.nodes:
            return self.nodes.log_density(self.y, draws.coefficients, draws.sigma, draws.nu, rows)
        residuals = self.y[rows, None] - self.terms[rows] @ draws.coefficients.T
        squares = (residuals / draws.sigma) ** 2
        return student.log_density(squares, 2 * np.log(draws.sigma), draws.nu)

    def cross_validated_rms(self, taus: np.ndarray | None) -> float:
        fold = folds(self.problem.stars, FOLDS)
        residuals = held_out_residuals(
            self.problem.settings, self.terms, self.y, fold, taus, self.mode
        )
        return float(np.sqrt(np.mean(residuals**2)))

    def _nodes(self, count: int) -> Nodes:
        if not self.populations:
            return Nodes.exact(self.terms, self.label_variance)
        lines, weight = self.ews.shape[1], np.empty((self.y.size, count))
        terms = np.zeros((*weight.shape, 1 + lines, self.terms.shape[1]))
        for group, population in enumerate(self.populations):
            own = self._columns(group)
            for rows, sizes, ews, points in self._points(group, population, 4 if count == 1 else 7):
                weight[rows], terms[rows, ..., own] = slices(
                    sizes, ews, points, self.mode.coefficients[own], count
                )
        return Nodes(weight, terms, self.label_variance)

    @cached_property
    def _one_node(self) -> Nodes:
        return self._nodes(1)

    @cached_property
    def error_shares(self) -> tuple[np.ndarray, np.ndarray]:
        """Each star's variance from its EW errors, and from its label's, over the residuals'."""
        from_ews = ((self._one_node.terms[:, 0, 1:] @ self.mode.coefficients) ** 2).sum(axis=1)
        variance = (self.mode.sigma * (1 + 1 / self.mode.nu)) ** 2
        return from_ews / variance, self.label_variance / variance

    @cached_property
    def share_left(self) -> float:
        """The share of the residual variance that errors leave to sigma; at least its error."""
        return max(1 - float(np.median(np.add(*self.error_shares))), np.sqrt(2 / self.y.size))

    @cached_property
    def nodes(self) -> Nodes | None:
        """None if the errors add too little scatter to matter, so that `terms` says it all."""
        if not (self.populations or self.problem.settings.label_errors):
            return None
        from_ews, from_labels = self.error_shares
        if np.mean(from_ews + from_labels) < _NEGLIGIBLE:
            return None
        one = np.quantile(from_ews, 0.9) < _ONE_NODE or self.y.size > _MOST_FOR_THREE_NODES
        return self._one_node if one else self._nodes(3)
