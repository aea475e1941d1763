"""The likelihood of stars with errors, their true EWs integrated out over a few nodes.

A node is a slice of a star's possible true EWs. Its own spread adds to the scatter, so the sum
stays smooth even where slope x error is far above sigma.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from hband.inference import student
from hband.relations.population import inverse, root

# The share of a Gaussian's variance that stays within each node, by the number of nodes.
_WITHIN = {1: 1.0, 3: 0.5}


@cache
def gauss_hermite(count: int, dimensions: int) -> tuple[np.ndarray, np.ndarray]:
    """Points, as (points, dimensions), and weights that stand for a unit normal."""
    points, weights = np.polynomial.hermite_e.hermegauss(count)
    grid = np.stack(np.meshgrid(*[points] * dimensions), -1).reshape(-1, dimensions)
    return grid, np.prod(np.meshgrid(*[weights / weights.sum()] * dimensions), axis=0).ravel()


@dataclass(frozen=True)
class Nodes:
    weight: np.ndarray  # (stars, nodes)
    # (stars, nodes, 1 + lines, coefficients): the mean terms, then their change over one sd of
    # the node in each independent direction
    terms: np.ndarray
    label_variance: np.ndarray  # (stars,)

    @classmethod
    def exact(cls, terms: np.ndarray, label_variance: np.ndarray) -> Nodes:
        """For EWs without errors: one node a star, with no spread."""
        return cls(np.ones((len(terms), 1)), terms[:, None, None], label_variance)

    def log_density(
        self,
        y: np.ndarray,
        coefficients: np.ndarray,
        sigma: np.ndarray,
        nu: np.ndarray,
        rows: slice | np.ndarray = slice(None),
    ) -> np.ndarray:
        """(stars, draws), from coefficients shaped (draws, coefficients)."""
        terms = self.terms[rows]
        values = (terms.reshape(-1, terms.shape[-1]) @ coefficients.T).reshape(*terms.shape[:3], -1)
        added = (
            np.einsum("snld,snld->snd", values[:, :, 1:], values[:, :, 1:])
            + self.label_variance[rows, None, None]
        )
        # A normal error of sd s is about as wide as a Student-t of scale s nu / (nu + 1).
        variance = sigma**2 + added * (nu / (nu + 1)) ** 2
        squares = (y[rows, None, None] - values[:, :, 0]) ** 2 / variance
        density = student.log_density(squares, np.log(variance), nu)
        if density.shape[1] == 1:
            return density[:, 0]
        highest = density.max(axis=1)
        summed = np.einsum("sn,snd->sd", self.weight[rows], np.exp(density - highest[:, None]))
        return np.asarray(highest + np.log(summed))


def slices(
    weight: np.ndarray, ews: np.ndarray, terms: np.ndarray, coefficients: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """`Nodes.weight` and `Nodes.terms`, from many weighted points a star, shaped (stars, points).

    The points are shared among overlapping slices of the value that `coefficients` predict.
    """
    values = np.einsum("spt,t->sp", terms, coefficients)
    values -= (weight * values).sum(axis=1, keepdims=True)
    values /= np.sqrt((weight * values**2).sum(axis=1, keepdims=True)) + 1e-12
    (centres, sizes), within = gauss_hermite(count, 1), _WITHIN[count]
    apart = np.subtract(values[:, None].clip(-6, 6), centres * np.sqrt(1 - within), order="F")
    share = np.multiply(sizes[:, None], np.exp(apart**2 / (-2 * within)), order="F")
    share *= weight[:, None] / share.sum(axis=1, keepdims=True)
    total = share.sum(axis=2)
    share /= total[..., None]
    centre, mean = (np.einsum("snp,spx->snx", share, x, order="F") for x in (ews, terms))
    offsets = np.subtract(ews[:, None], centre[:, :, None], order="F")
    weighted = offsets * share[..., None]
    whiten = inverse(root(np.einsum("snpl,snpm->snlm", weighted, offsets)))[0]
    moments = np.einsum("snpl,snpt->snlt", weighted, terms[:, None] - mean[:, :, None])
    steps = np.einsum("snlm,snmt->snlt", whiten, moments)
    return total, np.concatenate([mean[:, :, None], steps], axis=2)
