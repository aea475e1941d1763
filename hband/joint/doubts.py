"""Reasons to doubt a look-up, in words."""

from functools import cache
from statistics import NormalDist

import numpy as np

from hband.catalog.select import LABELS
from hband.joint.fit import JointFit
from hband.joint.grid import PARAMETERS, Grid
from hband.joint.invert import Inversion, Stars, marginal

# A posterior that differs from the prior by less than this (nats) is the prior again.
_LEAST_INFORMATION = 0.06
_FAR = 3.0  # kernel widths from any calibrator: 300 K or 0.45 dex
_UNLIKELY = 2e-3  # tail probability of the misfit
_IMPOSTOR_ODDS = np.log(20)  # by which an F or G star must explain the lines better than a giant
_DISAGREEMENT = 4.5  # sd of one line from what the others predict
_SECOND_MODE, _DIP = 0.2, 0.35


def uninformed(grid: Grid, stars: Stars, result: Inversion) -> np.ndarray:
    """(stars, 2): whether the lines say nothing about a parameter that the user did not state."""
    gains = [
        (density * np.log((density + 1e-12) / (marginal(axis, result.before_lines) + 1e-12))).sum(
            axis=1
        )
        for axis, density in zip(grid.axes, result.densities, strict=True)
    ]
    return np.asarray((np.column_stack(gains) < _LEAST_INFORMATION) & np.isnan(stars.known))


def doubts(
    fit: JointFit, stars: Stars, result: Inversion, silent: np.ndarray
) -> list[tuple[np.ndarray, str]]:
    """Pairs of a mask over the stars and what to say of them."""
    grid, lines = fit.grid, fit.settings.lines
    found = [(_outside(grid, stars, result), "outside the calibrated region")]
    unlike, culprit = _misfit(grid, stars, result)
    impostor = fit.impostors.log_evidence(stars.ews, stars.covariance, grid.nu)
    unlike |= impostor - result.log_evidence > _IMPOSTOR_ODDS
    found.append((unlike, "the lines do not look like a cool giant's"))
    found += [
        (culprit == i, f"{lines[i]} disagrees with the other lines")
        for i in np.unique(culprit[culprit >= 0])
    ]
    split = np.column_stack([_two_modes(density) for density in result.densities])
    found.append(((split & ~silent).any(axis=1), "two separate solutions"))
    for index, name in enumerate(PARAMETERS):
        found.append((silent[:, index], f"these lines say nothing about {LABELS[name]}"))
    return found


def _outside(grid: Grid, stars: Stars, result: Inversion) -> np.ndarray:
    far = result.weights.sum(axis=1) @ (grid.nearest > _FAR).astype("f4") > 0.5
    beyond = (stars.known < grid.nodes.min(axis=0)) | (stars.known > grid.nodes.max(axis=0))
    return np.asarray(far | beyond.any(axis=1))


def _misfit(grid: Grid, stars: Stars, result: Inversion) -> tuple[np.ndarray, np.ndarray]:
    """Stars that no giant explains; and, where one line is to blame, which (else -1)."""
    count = np.isfinite(stars.ews).sum(axis=1)
    residual = np.nan_to_num(stars.ews - result.best.expected)
    pull, precision = result.best.pull, result.best.precision
    distance, surprise = (pull * residual).sum(axis=1), pull**2 / precision.diagonal(0, 1, 2)
    worst, rest = surprise.argmax(axis=1), distance - surprise.max(axis=1)

    def too_far(distance: np.ndarray, count: np.ndarray) -> np.ndarray:
        return np.asarray(distance > _limits(grid.nu, stars.ews.shape[1])[np.maximum(count - 2, 1)])

    # A Student-t's other lines set the scale by which one line is judged.
    stands_out = surprise.max(axis=1) * (grid.nu + count - 1) / (grid.nu + rest) > _DISAGREEMENT**2
    alone = stands_out & (count > 3) & ~too_far(rest, count - 1)
    return too_far(distance, count) & ~alone, np.where(alone, worst, -1)


@cache
def _limits(nu: float, lines: int) -> np.ndarray:
    """The distance that giants exceed with probability _UNLIKELY, by degrees of freedom."""
    # Paulson's normal approximation to the F distribution, solved for F; SciPy is slow to import.
    freedom, z = np.maximum(np.arange(lines + 2), 1), NormalDist().inv_cdf(1 - _UNLIKELY)
    a, b = 2 / (9 * freedom), 2 / (9 * max(nu, 5))
    root = z * np.sqrt(a * (1 - b) ** 2 + b * (1 - a) ** 2 - a * b * z**2)
    return np.asarray(freedom * (((1 - a) * (1 - b) + root) / ((1 - b) ** 2 - b * z**2)) ** 3)


def _two_modes(density: np.ndarray) -> np.ndarray:
    """A deep dip with a fair share of the probability on either side."""
    left = np.maximum.accumulate(density, axis=1)
    right = np.maximum.accumulate(density[:, ::-1], axis=1)[:, ::-1]
    balanced = np.abs(density.cumsum(axis=1) - 0.5) < 0.5 - _SECOND_MODE
    return np.asarray((balanced & (density < _DIP * np.minimum(left, right))).any(axis=1))
