"""Reasons to doubt a look-up, in words."""

import numpy as np
from scipy.special import fdtri

from hband.catalog.select import LABELS
from hband.joint.fit import JointFit
from hband.joint.grid import PARAMETERS, Grid
from hband.joint.invert import Best, Inversion, Stars, invert, marginal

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


def flags_of(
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

    def judged(stars: Stars, best: Best) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        count = np.isfinite(stars.ews).sum(axis=1)
        distance = (best.pull * np.nan_to_num(stars.ews - best.expected)).sum(axis=1)
        limit = _limits(grid.nu, stars.ews.shape[1])[np.maximum(count - 2, 1)]
        return count, distance, distance > limit

    count, distance, unlike = judged(stars, result.best)
    surprise = result.best.pull**2 / result.best.precision.diagonal(0, 1, 2)
    worst, most = surprise.argmax(axis=1), surprise.max(axis=1)
    # A Student-t's other lines set the scale by which one line is judged.
    stands_out = most * (grid.nu + count - 1) / (grid.nu + distance - most) > _DISAGREEMENT**2
    blamed = (stands_out | unlike) & (count > 3)
    if (rows := np.flatnonzero(blamed)).size:
        # A wild line drags the solution along, so the others are judged afresh without it.
        others = Stars(*(values[rows] for values in vars(stars).values()))
        others.ews[np.arange(rows.size), worst[rows]] = np.nan
        _, rest, still_unlike = judged(others, invert(grid, others, None).best)
        blamed[rows] = ~still_unlike & (stands_out[rows] | (rest < distance[rows] / 2))
    return unlike & ~blamed, np.where(blamed, worst, -1)


def _limits(nu: float, lines: int) -> np.ndarray:
    """The distance that giants exceed with probability _UNLIKELY, by degrees of freedom."""
    freedom = np.maximum(np.arange(lines + 2), 1)
    return np.asarray(freedom * fdtri(freedom, max(nu, 5), 1 - _UNLIKELY))


def _two_modes(density: np.ndarray) -> np.ndarray:
    """A deep dip with a fair share of the probability on either side."""
    left = np.maximum.accumulate(density, axis=1)
    right = np.maximum.accumulate(density[:, ::-1], axis=1)[:, ::-1]
    balanced = np.abs(density.cumsum(axis=1) - 0.5) < 0.5 - _SECOND_MODE
    return np.asarray((balanced & (density < _DIP * np.minimum(left, right))).any(axis=1))
