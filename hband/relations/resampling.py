"""A regression's mode for many resamples of its stars at once: bootstraps, and held-out folds."""

import numpy as np

from hband.relations.mode import Mode, Regression

_MOST_REWEIGHTED = 2000  # stars


def importance_sample(importance: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """About `size` rows, the important ones more surely, and how many rows each stands for."""
    share = importance + importance.mean()
    chance = np.minimum(size * share / share.sum(), 1) if size < share.size else share**0
    rows = np.flatnonzero(np.random.default_rng(0).random(chance.size) < chance)
    return rows, 1 / chance[rows]


def resampled_modes(
    regression: Regression, mode: Mode, unit: np.ndarray, counts: np.ndarray, tolerance: float
) -> np.ndarray:
    """(resamples, coefficients), by reweighted least squares from the `mode` of all stars.

    `unit` numbers each star's cluster or fold, and `counts`, shaped (resamples, units), says how
    often each is drawn. Every star enters with its weight at the mode. In a large catalog, only
    the change of the weights is taken from a sample, which favours stars of high leverage.
    """
    basis, nu, size = regression.basis, mode.nu, regression.basis.shape[1]
    columns = np.vstack([basis.T, regression.y, np.ones(unit.size)])
    by_unit = [np.bincount(unit, a * b) for a in columns * mode.weights for b in columns]
    sums = at_mode = (counts @ np.transpose(by_unit)).reshape(-1, size + 2, size + 2)

    rows, stands_for = importance_sample(np.vecdot(basis, basis), _MOST_REWEIGHTED)
    own, drawn = columns[:, rows], counts[:, unit[rows]] * stands_for
    products = (own[:, None] * own).reshape(-1, rows.size).T
    variance = np.full((len(counts), 1), mode.sigma**2)
    for _ in range(50):
        normal = sums[:, :size, :size] + regression.ridge * variance[..., None]
        solution = np.linalg.solve(normal + 1e-14 * np.eye(size), sums[:, :size, size, None])[
            ..., 0
        ]
        to_residual = np.hstack([-solution, np.ones_like(variance)])
        squares = np.einsum("ri,rij,rj->r", to_residual, sums[:, :-1, :-1], to_residual).clip(0)
        previous, variance = variance, (squares / sums[:, -1, -1] + regression.floor**2)[:, None]
        if sums is not at_mode and np.mean(np.abs(variance / previous - 1)) < tolerance:
            break
        weights = (nu + 1) * variance / (nu * variance + (to_residual @ own[:-1]) ** 2)
        change = (drawn * (weights - mode.weights[rows])) @ products
        sums = at_mode + change.reshape(at_mode.shape)
    return np.asarray(regression.mean + solution @ regression.to_coefficients.T)
