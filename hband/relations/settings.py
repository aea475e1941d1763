"""Which relation to fit, to which stars, under which priors."""

from collections.abc import Mapping
from dataclasses import astuple, dataclass, replace
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from hband.catalog.select import LABELS, Cuts, calibrators, column
from hband.errors import HbandError
from hband.inference.fitted import Problem
from hband.inference.nuts import Sampler

LETTERS = ("m0", "a", "b", "c", "d", "e")
ORDER_NAMES = {1: "linear", 2: "quadratic", 3: "cubic", 4: "quartic", 5: "quintic"}
UNITS = {"teff": "K", "feh": "dex"}
LIKELIHOODS = ("student", "normal")
PAPER_EDGES = (-0.3, 0.3)
PAPER_TEFF_LIMIT = 4700.0
PRIOR_LABELS = {
    "intercept_mean": "mean of m0",
    "intercept_sd": "sd of m0",
    "slope_mean": "mean of the slopes",
    "slope_sd": "sd of the slopes",
    "sigma_scale": "scale of σ",
    "group_scale": "scale of τ (groups)",
    "nu_shape": "shape of ν",
    "nu_rate": "rate of ν",
}
_TWO_LINE_POWERS = ((0, 0), (1, 0), (0, 1), (2, 0), (0, 2), (1, 1))
_MOST_GROUPS = 6
_SPARE_STARS = 3


@dataclass(frozen=True)
class Priors:
    """Normal on the coefficients of raw EWs, half-Cauchy on scales, Gamma on nu."""

    intercept_mean: float
    intercept_sd: float
    slope_mean: float
    slope_sd: float
    sigma_scale: float
    group_scale: float
    nu_shape: float = 2.0
    nu_rate: float = 0.1

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            lowest = -1e9 if name.endswith("mean") else 1e-9
            if not lowest <= value <= 1e9:
                raise HbandError(
                    f"The prior's {PRIOR_LABELS[name]} must be from {lowest:g} to 1e9, not {value}."
                )
            object.__setattr__(self, name, float(value))


# The normal priors are the paper's; the scales are ours.
DEFAULT_PRIORS = {
    "teff": Priors(4800, 1500, -100, 1500, sigma_scale=200, group_scale=200),
    "feh": Priors(1, 10, 1, 10, sigma_scale=0.3, group_scale=0.3),
}


@dataclass(frozen=True)
class Relation:
    """`group_edges`, in [Fe/H], makes it the hierarchical model."""

    # Raise it when the same settings and stars would give another posterior.
    model_version: ClassVar[int] = 2

    target: str
    lines: tuple[str, ...]
    order: int = 1
    cuts: Cuts = Cuts()
    group_edges: tuple[float, ...] = ()
    likelihood: str = "student"
    priors: Priors = None  # type: ignore[assignment]  # None stands for the target's default
    sampler: Sampler = Sampler()
    exact_ews: bool = False  # the paper's form, which ignores the catalog's EW errors
    label_errors: bool = False

    def __post_init__(self) -> None:
        if self.target not in UNITS:
            raise HbandError(f"The target is teff or feh, not {self.target}.")
        object.__setattr__(self, "lines", tuple(self.lines))
        object.__setattr__(self, "group_edges", tuple(map(float, self.group_edges)))
        object.__setattr__(self, "priors", self.priors or DEFAULT_PRIORS[self.target])
        if len(self.lines) not in (1, 2):
            raise HbandError(f"A relation takes one line or two, not {len(self.lines)}.")
        if len(set(self.lines)) < len(self.lines):
            raise HbandError(f"{self.lines[0]} is given twice; choose two different lines.")
        if self.order not in ORDER_NAMES or (len(self.lines) == 2 and self.order > 2):
            raise HbandError(
                f"The order is 1 to 3 for one line and 1 or 2 for two, not {self.order}."
            )
        if self.likelihood not in LIKELIHOODS:
            raise HbandError(f"The likelihood is student or normal, not {self.likelihood}.")
        if edges := self.group_edges:
            if (self.target, len(self.lines), self.order) != ("teff", 1, 1):
                raise HbandError("The model by metallicity is for Teff, linear in one line.")
            rising = all(lo < hi for lo, hi in pairwise([-np.inf, *edges, np.inf]))
            if not rising or len(edges) >= _MOST_GROUPS:
                raise HbandError(f"Give 1 to {_MOST_GROUPS - 1} group edges, from low to high.")

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Relation:
        parts = {"cuts": Cuts, "priors": Priors, "sampler": Sampler}
        saved = {"exact_ews": True} | saved  # as every fit of format 1 took them
        return cls(**saved | {name: kind(**saved[name]) for name, kind in parts.items()})

    @property
    def prior_names(self) -> list[str]:
        """The priors that this model has."""
        unused = ["group_scale"] * (not self.group_edges)
        unused += ["nu_shape", "nu_rate"] * (self.likelihood == "normal")
        return [name for name in vars(self.priors) if name not in unused]

    def priors_with(self, changes: Mapping[str, float]) -> Priors:
        names = self.prior_names
        if unknown := set(changes) - set(names):
            raise HbandError(f"This model has no prior {min(unknown)}; it has {', '.join(names)}.")
        return replace(self.priors, **changes)

    @property
    def powers(self) -> list[tuple[int, ...]]:
        """The power of each line in each term, in the order of LETTERS."""
        if len(self.lines) == 1:
            return [(power,) for power in range(self.order + 1)]
        return list(_TWO_LINE_POWERS[: 3 * self.order])

    @property
    def letters(self) -> tuple[str, ...]:
        return LETTERS[: len(self.powers)]

    @property
    def group_names(self) -> list[str]:
        edges = self.group_edges
        if edges == PAPER_EDGES:
            return ["subsolar", "solar", "supersolar"]
        between = [f"{lo:+g} to {hi:+g}" for lo, hi in pairwise(edges)]
        return [f"below {edges[0]:+g}", *between, f"above {edges[-1]:+g}"] if edges else []

    def group_of(self, feh: np.ndarray) -> np.ndarray:
        """A star on an edge goes to the group nearer solar."""
        return np.sum(
            [feh >= e if e <= 0 else feh > e for e in self.group_edges], axis=0, dtype=int
        )

    def terms(self, ews: np.ndarray) -> np.ndarray:
        """(..., lines) to (..., coefficients)."""
        terms = np.ones((len(self.powers), *ews.shape[:-1]))
        for index, powers in enumerate(self.powers):
            for line in np.repeat(range(len(powers)), powers):  # far quicker than a power
                terms[index] *= ews[..., line]
        return np.moveaxis(terms, 0, -1)

    def coefficient_prior(self) -> tuple[np.ndarray, np.ndarray]:
        """Means and sds."""
        first = np.arange(len(self.powers)) == 0
        m0_mean, m0_sd, slope_mean, slope_sd, *_ = astuple(self.priors)
        return np.where(first, m0_mean, slope_mean), np.where(first, m0_sd, slope_sd)

    def __str__(self) -> str:
        form = "by metallicity" if self.group_edges else ORDER_NAMES[self.order]
        return f"{LABELS[self.target]} from {' and '.join(self.lines)}, {form}"


def _needed(relation: Relation) -> list[str]:
    return [relation.target, *relation.lines, *(["feh"] if relation.group_edges else [])]


def fitted_rows(catalog: pd.DataFrame, relation: Relation) -> np.ndarray:
    """Whether each row is within the cuts and has the values that the relation needs."""
    values = [column(catalog, name).to_numpy(float) for name in _needed(relation)]
    return np.asarray(relation.cuts.keeps(catalog) & np.isfinite(values).all(axis=0))


def relation_problem(catalog: pd.DataFrame, relation: Relation) -> Problem[Relation]:
    """Select the stars, and refuse what cannot be fitted."""
    needed, keep = _needed(relation), fitted_rows(catalog, relation)
    values = np.column_stack([catalog[name].to_numpy(float) for name in needed])
    fewest = len(relation.powers) + _SPARE_STARS
    if keep.sum() < fewest:
        names = " and ".join(LABELS.get(name, name) for name in needed)
        raise HbandError(
            f"Too few stars with {names} within the cuts: {keep.sum()}; this fit needs {fewest}."
        )
    for name, used in zip([relation.target, *relation.lines], values[keep].T, strict=False):
        if (distinct := np.unique(used).size) == 1:
            raise HbandError(f"{LABELS.get(name, name)} is constant, so there is nothing to fit.")
        if name in relation.lines and distinct <= relation.order:
            raise HbandError(
                f"{name} has only {distinct} different values, too few for this order."
            )
    if len(relation.lines) == 2 and abs(np.corrcoef(values[keep, 1:3].T)[0, 1]) > 1 - 1e-12:
        raise HbandError(f"{' and '.join(relation.lines)} are the same line twice, up to scale.")
    stars, recipe = calibrators(catalog, keep, list(relation.lines))
    label_error = f"{relation.target}_err"
    if relation.label_errors and not (label_error in stars and (stars[label_error] > 0).any()):
        raise HbandError(
            "Label errors were asked for, but these stars have none: the catalog needs a column "
            f"of errors in {LABELS[relation.target]}."
        )
    if relation.group_edges and np.ptp(relation.group_of(stars["feh"].to_numpy())) == 0:
        raise HbandError(
            "All stars fall in one metallicity group and the others are empty; move the edges."
        )
    return Problem(relation, stars, recipe)


def design(problem: Problem[Relation]) -> tuple[np.ndarray, np.ndarray]:
    """The terms of each star, and its target. By metallicity: each group's 1 and x in turn."""
    relation, stars = problem.settings, problem.stars
    terms = relation.terms(np.column_stack([stars[line].to_numpy() for line in relation.lines]))
    if relation.group_edges:
        member = np.eye(len(relation.group_names))[relation.group_of(stars["feh"].to_numpy())]
        terms = (member[:, :, None] * terms[:, None, :]).reshape(len(stars), -1)
    return terms, stars[relation.target].to_numpy()
