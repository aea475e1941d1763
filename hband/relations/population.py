"""The population of true EWs, and what it makes of a star's noisy ones (Kelly 2007).

It is a mixture of Gaussians, fitted by extreme deconvolution (Bovy, Hogg & Roweis 2011).
Arrays of stars are in Fortran order, so that NumPy loops over the stars and not over two lines.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

_MOST_COMPONENTS = 3
_STARS_A_COMPONENT = 25
_MOST_STARS = 20_000


def inverse(matrices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Inverses and determinants of 1 x 1 or 2 x 2 matrices; LAPACK is slow on many small ones."""
    if matrices.shape[-1] == 1:
        return 1 / matrices, matrices[..., 0, 0]
    det = matrices[..., 0, 0] * matrices[..., 1, 1] - matrices[..., 0, 1] * matrices[..., 1, 0]
    return matrices.mT[..., ::-1, ::-1] / det[..., None, None] * [[1, -1], [-1, 1]], det


def _outer(vectors: np.ndarray) -> np.ndarray:
    return np.asarray(vectors[..., :, None] * vectors[..., None, :])


def root(covariance: np.ndarray) -> np.ndarray:
    """The Cholesky factor, of an exact EW's covariance too."""
    lines = covariance.shape[-1]
    return (np.sqrt if lines == 1 else np.linalg.cholesky)(covariance + 1e-12 * np.eye(lines))


@dataclass(frozen=True)
class Mixture:
    """Gaussians in EW. Leading axes, if any, are stars."""

    weight: np.ndarray  # (..., components)
    mean: np.ndarray  # (..., components, lines)
    covariance: np.ndarray  # (..., components, lines, lines)

    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean and covariance of the whole."""
        mean = (self.weight[..., None] * self.mean).sum(axis=-2)
        spread = self.covariance + _outer(self.mean - mean[..., None, :])
        return mean, (self.weight[..., None, None] * spread).sum(axis=-3)

    def given(self, ews: np.ndarray, errors: np.ndarray) -> Mixture:
        """Each star's true EWs, given those measured and their covariance."""
        return self._update(ews, errors)[0]

    def _update(self, ews: np.ndarray, errors: np.ndarray) -> tuple[Mixture, float]:
        """Also the log likelihood, up to a constant."""
        errors = np.asfortranarray(errors)
        precision, det = inverse(np.add(self.covariance, errors[:, None], order="F"))
        miss = np.subtract(ews[:, None], self.mean, order="F")
        scaled = np.einsum("scij,scj->sci", precision, miss, order="F")
        exponent = -((scaled * miss).sum(axis=-1) + np.log(det)) / 2
        highest = exponent.max(axis=1, keepdims=True)
        weight = np.multiply(self.weight, np.exp(exponent - highest), order="F") + 1e-300
        total = weight.sum(axis=1, keepdims=True)
        mean = ews[:, None] - np.einsum("sij,scj->sci", errors, scaled, order="F")
        gain = np.einsum("cij,scjk->scik", self.covariance, precision, order="F")
        covariance = np.einsum("scij,sjk->scik", gain, errors, order="F")
        return Mixture(weight / total, mean, covariance), float((np.log(total) + highest).sum())


def _deconvolve(ews: np.ndarray, errors: np.ndarray, components: int) -> tuple[float, Mixture]:
    """The BIC and the mixture, by expectation-maximisation from slices along the first line."""
    count, lines = ews.shape
    spread = np.atleast_2d(np.cov(ews.T)) + 1e-8 * np.eye(lines)
    slices = np.array_split(ews[np.argsort(ews[:, 0])], components)
    mixture = Mixture(
        np.full(components, 1 / components),
        np.array([each.mean(axis=0) for each in slices]),
        np.array([spread / components] * components),
    )
    previous = -np.inf
    for _ in range(60):
        stars, likelihood = mixture._update(ews, errors)
        if abs(likelihood - previous) < 2e-6 * count:
            break
        previous, members = likelihood, stars.weight.sum(axis=0)
        mean = np.einsum("sc,sci->ci", stars.weight, stars.mean) / members[:, None]
        squares = stars.covariance + _outer(stars.mean - mean)
        # One imaginary star with half the whole sd keeps a component from shrinking to a point.
        total = np.einsum("sc,scij->cij", stars.weight, squares) + spread / 4
        mixture = Mixture(members / count, mean, total / (members[:, None, None] + 1))
    parameters = components * (lines + 1) * (lines + 2) / 2 - 1
    return parameters * np.log(count) - 2 * likelihood, mixture


def _thinned(ews: np.ndarray, errors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if len(ews) <= _MOST_STARS:
        return ews, errors
    rows = np.random.default_rng(0).choice(len(ews), _MOST_STARS, replace=False)
    return ews[rows], errors[rows]


def fit_population(ews: np.ndarray, errors: np.ndarray) -> Mixture:
    """With as many components as BIC asks for. `errors` is each star's covariance."""
    ews, errors = _thinned(ews, errors)
    return _fitted(ews.astype(float).tobytes(), errors.astype(float).tobytes(), ews.shape[1])


@lru_cache(maxsize=40)
def _fitted(ew_bytes: bytes, error_bytes: bytes, lines: int) -> Mixture:
    """Kept, since every order, prior and likelihood of a line has the same population."""
    ews = np.frombuffer(ew_bytes).reshape(-1, lines)
    errors = np.frombuffer(error_bytes).reshape(-1, lines, lines)
    best = _deconvolve(ews, errors, 1)
    for components in range(2, min(_MOST_COMPONENTS, len(ews) // _STARS_A_COMPONENT) + 1):
        if (richer := _deconvolve(ews, errors, components))[0] >= best[0]:
            break
        best = richer
    return best[1]


def one_sigma_changes(
    population: Mixture, ews: np.ndarray, errors: np.ndarray
) -> list[tuple[Mixture, Mixture]]:
    """The population moved either way along each independent error of its mean and covariance."""
    ews, errors = _thinned(ews, errors)
    (mean, covariance), lines = population.moments(), ews.shape[1]
    factor = root(covariance)
    whiten = np.linalg.inv(factor)
    x, noise = (ews - mean) @ whiten.T, whiten @ errors @ whiten.T
    weight = 1 / (1 + np.trace(noise, axis1=1, axis2=2)[:, None] / lines)
    excess = (_outer(x) - noise - np.eye(lines)).reshape(len(x), -1)
    influence = np.hstack([x * weight / weight.sum(), excess * weight**2 / (weight**2).sum()])
    _, sizes, directions = np.linalg.svd(influence, full_matrices=False)

    def moved(change: np.ndarray) -> Mixture:
        logs, axes = np.linalg.eigh(change[lines:].reshape(lines, lines))
        stretch = factor @ (axes * np.exp(logs.clip(-2, 2) / 2)) @ axes.T @ whiten
        centres = mean + factor @ change[:lines] + (population.mean - mean) @ stretch.T
        return Mixture(population.weight, centres, stretch @ population.covariance @ stretch.T)

    changes = (sizes[:, None] * directions)[: lines * (lines + 3) // 2]
    return [(moved(change), moved(-change)) for change in changes]
