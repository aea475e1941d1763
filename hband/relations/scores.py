"""SEE, clipped SEE, BIC and cross-validated rms."""

from dataclasses import dataclass

import numpy as np

from hband.catalog.select import Range, folds
from hband.inference.fitted import Problem
from hband.relations.mode import GAUSSIAN_NU, Mode, NormalPrior, Regression
from hband.relations.settings import Relation, design

CLIP = 2.0  # in units of the SEE
FOLDS = 20


@dataclass(frozen=True)
class Scatter:
    """Residuals (catalog minus relation), and the same after one clip at 2 SEE."""

    see: float
    kept: np.ndarray
    see_clipped: float
    mean: float  # of the kept residuals
    sd: float

    @classmethod
    def of(cls, residuals: np.ndarray, coefficients: int) -> "Scatter":
        see = _see(residuals, coefficients)
        kept = ~(np.abs(residuals) > CLIP * see)
        inside = residuals[kept]
        sd = float(inside.std(ddof=1)) if inside.size > 1 else np.nan
        return cls(see, kept, _see(inside, coefficients), float(inside.mean()), sd)


@dataclass(frozen=True)
class Scores:
    n: int
    bic: float
    see: float
    see_clipped: float
    n_clipped: int  # stars kept
    residual_mean: float
    residual_sd: float
    teff_kept: Range
    feh_kept: Range
    cv_rms: float


def _see(residuals: np.ndarray, coefficients: int) -> float:
    freedom = residuals.size - coefficients
    return float(np.sqrt(residuals @ residuals / freedom)) if freedom > 0 else np.nan


def coefficient_count(terms: np.ndarray) -> int:
    """By metallicity: two for each group that has stars."""
    return int(terms.any(axis=0).sum())


def normal_prior(relation: Relation, taus: np.ndarray | None = None) -> NormalPrior:
    """The prior on the columns of `design`; by metallicity, at given scales of dm and da."""
    mean, sd = relation.coefficient_prior()
    if not relation.group_edges:
        return NormalPrior(mean, np.diag(sd))
    count = len(relation.group_names)
    taus = np.full(2, relation.priors.group_scale) if taus is None else taus
    root = np.hstack([np.tile(np.diag(sd), (count, 1)), np.diag(np.tile(taus, count))])
    return NormalPrior(np.tile(mean, count), root)


def posterior_mode(relation: Relation, terms: np.ndarray, y: np.ndarray) -> Mode:
    regression = Regression(terms, y, normal_prior(relation))
    if relation.likelihood == "normal":
        return regression.at(GAUSSIAN_NU)
    return regression.best((relation.priors.nu_shape, relation.priors.nu_rate), rough=True)


def bic(problem: Problem[Relation]) -> float:
    """k ln N - 2 ln L at the likelihood's maximum, k counting sigma and nu."""
    terms, y = design(problem)
    robust = problem.settings.likelihood == "student"
    regression = Regression(terms, y, None)
    mode = regression.best() if robust else regression.at(GAUSSIAN_NU)
    return float((coefficient_count(terms) + 1 + robust) * np.log(y.size) - 2 * mode.log_likelihood)


def held_out_residuals(
    relation: Relation,
    terms: np.ndarray,
    y: np.ndarray,
    fold: np.ndarray,
    taus: np.ndarray | None = None,
) -> np.ndarray:
    """Each star's residual from the posterior mode of the other folds; nu is not refitted."""
    nu, prior = posterior_mode(relation, terms, y).nu, normal_prior(relation, taus)
    residuals = np.empty(y.size)
    for held in (fold == index for index in range(fold.max() + 1)):
        mode = Regression(terms[~held], y[~held], prior).at(nu, tolerance=1e-3)
        residuals[held] = y[held] - terms[held] @ mode.coefficients
    return residuals


def cross_validated_rms(problem: Problem[Relation], taus: np.ndarray | None) -> float:
    fold = folds(problem.stars, FOLDS)
    residuals = held_out_residuals(problem.settings, *design(problem), fold, taus)
    return float(np.sqrt(np.mean(residuals**2)))
