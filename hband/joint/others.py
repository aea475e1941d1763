"""Stars that are not cool giants, as a kernel density about real ones."""

import numpy as np

from hband.joint import priors
from hband.joint.population import Population
from hband.joint.surfaces import ridge

_NEIGHBOURS = 3
_UNKNOWN = 100.0  # angstrom; the spread in a line that none of them was measured in


def other_stars(features: np.ndarray, floor: np.ndarray) -> Population:
    """Points at each star and halfway to its nearest neighbours, whose distance sets the kernel.

    `features` is (stars, features) with NaN for gaps, and `floor` is the giants' least scatter.
    """
    unknown = np.isnan(features).all(axis=0)
    stars = _filled(np.where(unknown, 0, features))
    distance = np.linalg.norm(stars[:, None] - stars, axis=-1)
    nearest = np.argsort(distance, axis=1)[:, 1 : _NEIGHBOURS + 1]
    points = np.vstack([stars, *((stars + stars[column]) / 2 for column in nearest.T)])
    strength = (points**2).sum(axis=1) + 1e-9
    steps = (stars - stars[nearest[:, 0]]) / np.sqrt(strength[: len(stars), None])
    # A few stars have no near neighbour; they count by their direction alone.
    lengths = np.linalg.norm(steps, axis=1, keepdims=True) + 1e-9
    steps *= np.minimum(np.median(lengths) / lengths, 1)
    growth = steps.T @ steps / len(stars) * strength.max()
    return Population(
        prior=np.full((1, len(points)), 1 / len(points)),
        means=points[None].astype(np.float32),
        strength=strength / strength.max(),
        floor=(floor + np.diag(_UNKNOWN**2 * unknown))[None],
        growth=growth[None],
        nu=np.array([priors.NU]),
    )


def stars_of(others: Population) -> np.ndarray:
    """The features that `other_stars` was given."""
    return np.asarray(others.means[0, : others.strength.size // (1 + _NEIGHBOURS)])


def _filled(features: np.ndarray) -> np.ndarray:
    """Gaps from a regression on the star's other features, among the stars that have all."""
    complete, result = features[np.isfinite(features).all(axis=1)], features.copy()
    for row in result:
        if (gaps := np.isnan(row)).any():
            row[gaps] = row[~gaps] @ ridge(complete[:, ~gaps], complete[:, gaps], 1.0)
    return result
