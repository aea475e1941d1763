"""A few hundred weighted stars whose likelihood stands for that of a large catalog.

This is a Bayesian coreset (Campbell & Broderick 2019). Over the narrow posterior of many stars,
each star's log likelihood is nearly a quadratic in the parameters. So weights that reproduce the
catalog's at a few dozen points reproduce it everywhere between them, which `error` checks.
"""

from dataclasses import dataclass

import numpy as np

from hband.relations.calibrators import Calibrators, Parameters
from hband.relations.resampling import importance_sample

_STARS_A_PROBE = 10
_FEWEST_STARS = 500
_LEAST_SAVING = 4  # the catalog's stars over the coreset's
_REACH = 2.0  # of the probes, over the spread of the draws that they come from
_CHECKS = 30
_BLOCK = 2000  # stars


def probes(stars: Calibrators) -> int:
    """Twice the terms of a quadratic in the coefficients, sigma and nu."""
    count = stars.terms.shape[1] + 2
    return (count + 1) * (count + 2)


def _size(stars: Calibrators) -> int:
    return max(_FEWEST_STARS, _STARS_A_PROBE * probes(stars))


def is_worthwhile(stars: Calibrators) -> bool:
    return stars.y.size > _LEAST_SAVING * _size(stars)


def _some(draws: Parameters, count: int, reach: float = 1.0) -> Parameters:
    """Evenly spaced draws, moved out to `reach` times their distance from the mean."""
    rows = np.linspace(0, draws.sigma.size - 1, count).astype(int)

    def moved(values: np.ndarray) -> np.ndarray:
        return np.asarray(values.mean(axis=0) + reach * (values[rows] - values.mean(axis=0)))

    sigma, nu = (np.exp(moved(np.log(x))) for x in (draws.sigma, draws.nu))
    return Parameters(moved(draws.coefficients), sigma, nu)


def _changes(stars: Calibrators, points: Parameters, rows: slice | np.ndarray) -> np.ndarray:
    """(stars, points): log likelihoods less each star's mean, which no posterior depends on."""
    values = stars.log_likelihood(points, rows)
    return np.asarray(values - values.mean(axis=1, keepdims=True))


def _of_catalog(stars: Calibrators, points: Parameters) -> tuple[np.ndarray, np.ndarray]:
    """The sum of `_changes` at each point, and the size of each star's."""
    total, sizes = np.zeros(points.sigma.size), []
    for start in range(0, stars.y.size, _BLOCK):
        changes = _changes(stars, points, slice(start, start + _BLOCK))
        total += changes.sum(axis=0)
        sizes.append(np.linalg.norm(changes, axis=1))
    return total, np.concatenate(sizes)


@dataclass(frozen=True)
class Coreset:
    rows: np.ndarray
    counts: np.ndarray  # how many of the catalog's stars each stands for

    @classmethod
    def whole(cls, stars: Calibrators) -> Coreset:
        return cls(np.arange(stars.y.size), np.ones(stars.y.size))

    @classmethod
    def drawn(cls, stars: Calibrators, importance: np.ndarray | None = None) -> Coreset:
        """At random, and the more surely for a star's importance."""
        importance = np.ones(stars.y.size) if importance is None else importance
        return cls(*importance_sample(importance, _size(stars)))

    @classmethod
    def about(cls, stars: Calibrators, draws: Parameters) -> Coreset:
        """Drawn, and then reweighted as little as will match the catalog around these draws."""
        points = _some(draws, probes(stars), _REACH)
        total, sizes = _of_catalog(stars, points)
        rough = cls.drawn(stars, sizes)
        changes, root = _changes(stars, points, rough.rows).T, np.sqrt(rough.counts)
        step = np.linalg.lstsq(changes * root, total - changes @ rough.counts, rcond=1e-5)[0]
        return cls(rough.rows, rough.counts + root * step)

    def error(self, stars: Calibrators, draws: Parameters) -> float:
        """The rms of its log likelihood about the whole catalog's, over these draws."""
        points = _some(draws, _CHECKS)
        own = self.counts @ _changes(stars, points, self.rows)
        return float(np.std(own - _of_catalog(stars, points)[0]))
