"""Widen the coefficients' draws for what the likelihood leaves out.

It takes stars as independent, which those of a cluster are not, and the population of true EWs
as known. The draws are stretched about their mean: the open-faced sandwich of Shaby 2014.
"""

import numpy as np
import pandas as pd

from hband.catalog.select import folds, independent_units
from hband.relations.calibrators import Calibrators
from hband.relations.mode import Regression
from hband.relations.resampling import resampled_modes
from hband.relations.scores import normal_prior

_RESAMPLES = 500
_MOST_UNITS = 1000  # more are drawn in bundles, which are as independent as their members


def resampled_clusters(stars: pd.DataFrame) -> int:
    """How many clusters have several stars; 0 if there are too few units to resample."""
    if "cluster" not in stars:
        return 0
    sizes = stars["cluster"][stars["cluster"] != ""].value_counts()
    return int((sizes > 1).sum()) if independent_units(stars).max() >= 2 else 0


def _cluster_covariance(stars: Calibrators, regression: Regression) -> np.ndarray:
    """Of the posterior's mode, when whole clusters and field stars are drawn with replacement."""
    unit = pd.factorize(folds(stars.problem.stars, _MOST_UNITS))[0]
    units, mode = unit.max() + 1, regression.at(stars.mode.nu, stars.mode)
    counts = np.random.default_rng(0).multinomial(units, np.full(units, 1 / units), _RESAMPLES)
    return np.cov(resampled_modes(regression, mode, unit, counts, 1e-3).T)


def widened(
    stars: Calibrators, draws: np.ndarray, taus: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray] | None:
    """The change to draws shaped (draws, coefficients), and the matrix that undoes it."""
    clusters = resampled_clusters(stars.problem.stars)
    if not (clusters or stars.populations):
        return None
    prior, used = normal_prior(stars.problem.settings, taus), stars.terms.any(axis=0)
    centred = (draws - draws.mean(axis=0))[:, used]
    # By SVD, since a cubic's coefficients are too correlated for a Cholesky factor.
    _, scales, axes = np.linalg.svd(centred / np.sqrt(len(draws) - 1), full_matrices=False)
    whiten, restore = axes / scales[:, None], axes.T * scales
    wanted = np.eye(scales.size)
    # The refits weight stars by their errors, as the likelihood does.
    scale = np.sqrt(stars.share_left + np.add(*stars.error_shares))

    def regression(terms: np.ndarray) -> Regression:
        return Regression(terms / scale[:, None], stars.y / scale, prior)

    if clusters:
        between = _cluster_covariance(stars, regression(stars.terms))
        ratios, axes = np.linalg.eigh(whiten @ between[np.ix_(used, used)] @ whiten.T)
        wanted = (axes * np.maximum(ratios, 1)) @ axes.T  # never narrower than the posterior
    for ends in stars.changed_terms():
        up, down = (regression(x).at(stars.mode.nu, stars.mode) for x in ends)
        shift = whiten @ (up.coefficients - down.coefficients)[used] / 2
        wanted += np.outer(shift, shift)
    ratios, axes = np.linalg.eigh(wanted)
    change, narrowing = np.zeros_like(draws), np.eye(used.size)
    change[:, used] = centred @ (restore @ (axes * (np.sqrt(ratios) - 1)) @ axes.T @ whiten).T
    narrowing[np.ix_(used, used)] = restore @ (axes / np.sqrt(ratios)) @ axes.T @ whiten
    return change, narrowing
