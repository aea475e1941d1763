"""SEE, clipped SEE, BIC and cross-validated rms."""

from dataclasses import dataclass

import numpy as np

from hband.catalog.select import Range
from hband.relations.mode import GAUSSIAN_NU, LOG_NU_RANGE, Mode, NormalPrior, Regression
from hband.relations.nodes import Nodes
from hband.relations.resampling import resampled_modes
from hband.relations.settings import Relation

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
    def of(cls, residuals: np.ndarray, coefficients: int) -> Scatter:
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


def bic(relation: Relation, terms: np.ndarray, y: np.ndarray, nodes: Nodes | None) -> float:
    """k ln N - 2 ln L at the likelihood's maximum, k counting sigma and nu."""
    robust = relation.likelihood == "student"
    regression = Regression(terms, y, None)
    mode = regression.best() if robust else regression.at(GAUSSIAN_NU)
    highest = _highest(nodes, y, regression, mode, robust) if nodes else mode.log_likelihood
    return float((coefficient_count(terms) + 1 + robust) * np.log(y.size) - 2 * highest)


def _highest(
    nodes: Nodes, y: np.ndarray, regression: Regression, start: Mode, robust: bool
) -> float:
    """The greatest log likelihood of stars with errors."""
    from scipy.optimize import minimize

    steps = regression.to_coefficients * start.sigma * np.sqrt(y.size)

    def loss(point: np.ndarray) -> float:
        coefficients = start.coefficients + steps @ point[2:]
        sigma, nu = start.sigma * np.sqrt(point[:1]), 1 / point[1:2]
        return -float(nodes.log_density(y, coefficients[None], sigma, nu).mean())

    # In the variance and 1 / nu, whose likelihoods do not flatten toward 0.
    tails = np.exp(-np.array(LOG_NU_RANGE[::-1])) if robust else [1 / GAUSSIAN_NU] * 2
    bounds = [(1e-6, None), tuple(tails), *[(None, None)] * steps.shape[1]]
    first = np.array([0.7, 1 / start.nu, *np.zeros(steps.shape[1])])
    return -y.size * float(minimize(loss, first, bounds=bounds, options={"eps": 1e-5}).fun)


def held_out_residuals(
    relation: Relation,
    terms: np.ndarray,
    y: np.ndarray,
    fold: np.ndarray,
    taus: np.ndarray | None = None,
    mode: Mode | None = None,
) -> np.ndarray:
    """Each star's residual from the posterior mode of the other folds; nu is that of `mode`."""
    regression = Regression(terms, y, normal_prior(relation, taus))
    mode = mode or posterior_mode(relation, terms, y)
    mode, others = regression.at(mode.nu, mode), 1 - np.eye(fold.max() + 1)
    # Refits that stopped early would stay near the mode that has seen their fold.
    coefficients = resampled_modes(regression, mode, fold, others, tolerance=1e-6)
    return np.asarray(y - np.vecdot(terms, coefficients[fold]))
