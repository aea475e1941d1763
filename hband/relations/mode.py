"""The mode of a Student-t regression, by reweighted least squares.

It centres the sampler, gives BIC its maximum likelihood, and starts the resamples' refits.
"""

import math
from dataclasses import dataclass

import numpy as np

from hband.inference import student

# A Student-t with this many degrees of freedom is a Gaussian to a part in a million.
GAUSSIAN_NU = 1e7
LOG_NU_RANGE = (0.0, 12.0)


@dataclass(frozen=True)
class Mode:
    coefficients: np.ndarray
    sigma: float
    nu: float
    weights: np.ndarray
    log_likelihood: float


@dataclass(frozen=True)
class NormalPrior:
    mean: np.ndarray
    root: np.ndarray  # root @ root.T is the covariance


class Regression:
    """y = terms @ coefficients + Student-t noise, in coordinates where it is well conditioned."""

    def __init__(self, terms: np.ndarray, y: np.ndarray, prior: NormalPrior | None) -> None:
        size = terms.shape[1]
        self.mean: np.ndarray = prior.mean if prior else np.zeros(size)
        root = prior.root if prior else np.eye(size)
        left, scales, right = np.linalg.svd(terms @ root, full_matrices=False)
        rank = scales > 1e-12 * scales[0]
        self.basis, self.to_coefficients = left[:, rank], root @ right[rank].T / scales[rank]
        self.ridge = np.diag(scales[rank] ** -2.0 if prior else np.zeros(rank.sum()))
        self.y = y - terms @ self.mean
        self.floor = 1e-7 * float(np.std(y)) + 1e-12

    def at(self, nu: float, start: Mode | None = None, tolerance: float = 1e-4) -> Mode:
        weights = start.weights if start else np.ones(self.y.size)
        sigma = start.sigma if start else self.floor
        for step in range(200):
            weighted = self.basis.T * weights
            normal = weighted @ self.basis + (self.ridge * sigma**2)
            normal.flat[:: len(normal) + 1] += 1e-14
            solution = np.linalg.solve(normal, weighted @ self.y)
            squares = (self.y - self.basis @ solution) ** 2
            previous = sigma
            if start is None and step < 5 and nu < GAUSSIAN_NU:
                sigma = max(1.48 * math.sqrt(np.median(squares)), self.floor)  # outliers at bay
            else:
                # Dividing by the weights' sum converges faster (Kent, Tyler & Vardi 1994).
                sigma = max(math.sqrt(weights @ squares / weights.sum()), self.floor)
            weights = (nu + 1) / (nu + squares / sigma**2)
            if abs(sigma / previous - 1) < tolerance and (step > (1 if start else 5)):
                break
        density = student.log_density(squares / sigma**2, 2 * math.log(sigma), nu).sum()
        coefficients = self.mean + self.to_coefficients @ solution
        return Mode(coefficients, sigma, nu, weights, density)

    def best(self, nu_prior: tuple[float, float] = (0, 0), *, rough: bool = False) -> Mode:
        """Over nu as well. `nu_prior` is a Gamma's shape and rate."""
        from scipy.optimize import minimize_scalar

        latest = self.at(4.0, tolerance=1e-2)

        def loss(log_nu: float) -> float:
            nonlocal latest
            latest = self.at(math.exp(log_nu), latest, 1e-3 if rough else 1e-7)
            return nu_prior[1] * latest.nu - nu_prior[0] * log_nu - latest.log_likelihood

        options = {"xatol": min(0.2, 2 / math.sqrt(self.y.size)) if rough else 1e-3}
        loss(minimize_scalar(loss, bounds=LOG_NU_RANGE, options=options).x)
        return latest
