"""The calibration of a joint fit file of format 1, whose grid becomes the points."""

from collections.abc import Mapping

import numpy as np

from hband.joint import regression
from hband.joint.calibration import Calibration
from hband.joint.population import Population
from hband.joint.regression import Regression

_CLUSTER_OFFSET = 0.05  # angstrom; what that model's stars of one cluster shared


def calibration(saved: Mapping[str, np.ndarray], draws: np.ndarray) -> Calibration:
    """`draws` of the surfaces' coefficients are (draws, terms, lines)."""
    terms, prior, power = saved["terms"], saved["prior"], saved["strength"] ** 2
    mean, strength = draws.mean(axis=0), power / power.max()

    def surface_error(weight: np.ndarray) -> np.ndarray:
        """The surfaces' own covariance in each class, averaged over nodes with this weight."""
        moments = (terms.transpose(0, 2, 1) * weight / weight.sum()) @ terms
        products = np.tensordot(moments[:, None] @ (draws - mean), draws - mean, ((1, 2), (0, 1)))
        return np.asarray(products / len(draws))

    weak = surface_error(prior.sum(axis=0) * (1 - strength) ** 4)
    strong = surface_error(prior.sum(axis=0) * strength**2)
    giants = Population(
        prior=prior,
        means=(terms @ mean).astype(np.float32),
        strength=strength,
        floor=saved["floor"] + weak + _CLUSTER_OFFSET**2 * np.eye(mean.shape[1]),
        growth=saved["growth"] * power.max() + strong - weak,
        nu=saved["nu"],
    )
    warm_stars = Population(
        prior=np.ones((1, 1)),
        means=saved["impostor_mean"][None, None].astype(np.float32),
        strength=np.zeros(1),
        floor=saved["impostor_scatter"][None],
        growth=np.zeros_like(saved["impostor_scatter"])[None],
        nu=saved["nu"],
    )
    # A node stands for its whole cell of the grid.
    cell = np.array([np.diff(np.unique(values)).min() for values in saved["nodes"].T])
    label_error = np.hypot(saved["label_error"], 0.55 * cell).astype(np.float32)
    return Calibration(
        ("teff", "feh"),
        giants,
        warm_stars,
        saved["nodes"],
        label_error,
        saved["nearest"],
        Regression(
            np.full(1, 0.5),
            np.ones(1),
            *(saved[f"direct_{name}"] for name in list(regression.AXES)[2:]),
        ),
    )
