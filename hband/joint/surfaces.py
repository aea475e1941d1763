"""The fixed functions of the labels from which the model builds each feature's mean."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hband.joint import priors
from hband.joint.calibrators import Calibrators

_CENTRES = 150
_SMALLEST_EIGENVALUE = 1e-5  # of the kernel's, over its largest


@dataclass(frozen=True)
class Terms:
    """At some stars or points: all that their means need but the fitted coefficients."""

    smooth: np.ndarray  # (stars, smooth terms): unit weights on these make a Gaussian process
    fading: np.ndarray  # (stars, shared surfaces)
    linear: np.ndarray  # (stars, terms): a trend, the M giants' own terms, source offsets

    def shared(self, shapes: Any) -> Any:
        return self.fading * (self.smooth @ shapes)

    def mean(self, shapes: Any, coefficients: Any) -> Any:
        """For arrays or PyTensor variables. Rows of `coefficients`: shared, then linear terms."""
        rank = self.fading.shape[1]
        return self.shared(shapes) @ coefficients[:rank] + self.linear @ coefficients[rank:]

    def change(self, at: dict[str, np.ndarray], steps: dict[str, np.ndarray]) -> np.ndarray:
        """(steps, stars, features): the means' change, to first order in these steps."""
        moved = self.shared(steps["shapes"]) @ at["coefficients"][: self.fading.shape[1]]
        return np.asarray(
            moved + np.hstack([self.shared(at["shapes"]), self.linear]) @ steps["coefficients"]
        )


class Surfaces:
    def __init__(self, data: Calibrators, prior: priors.Priors) -> None:
        self._length = np.array([priors.LABELS[name].length for name in data.names])
        self._sources, self._power = data.source.max() + 1, prior.growth_power
        chosen = np.random.default_rng(0).permutation(len(data.labels))[:_CENTRES]
        self._centres = data.labels[chosen]
        values, vectors = np.linalg.eigh(self._kernel(self._centres))
        kept = np.flatnonzero(values > _SMALLEST_EIGENVALUE * values[-1])[::-1]
        # Eigenvectors have either sign; fixing it makes fits repeat on any machine.
        signs = np.sign(np.linspace(1, 2, chosen.size) ** 3 @ vectors[:, kept])
        self._whitening = vectors[:, kept] * signs / np.sqrt(values[kept])

        # Line strength comes from a plain regression, so that it does not move during the fit.
        common = data.measured.mean(axis=0) >= 0.5 * data.measured.mean(axis=0).max()
        basis = self._plain(data.labels)
        columns = zip(data.features.T, data.measured.T, strict=True)
        plain = np.column_stack([ridge(basis[has], values[has], 0.1) for values, has in columns])
        misses = np.abs(data.features - basis @ plain)
        self.residual_sd = 1.48 * np.nanmedian(misses, axis=0) + 1e-3 * data.typical_scale
        self._rough, self._unit = plain[:, common], 1.0
        self._unit = float(np.quantile(self._depth(data.labels), 0.85))

        scale, typical = data.scale, data.typical_scale
        self.prior_sd = np.array(
            [prior.shared_sd * scale] * len(priors.FADING)
            + [np.maximum(0.3 * scale, 0.1 * typical)] * 2
            + [priors.COOL_SD * np.sqrt(scale * typical)] * (len(data.names) + 1)
            + [np.full(scale.size, priors.SOURCE_OFFSET_SD * typical)] * (self._sources - 1)
        )

    def terms(self, labels: np.ndarray, source: np.ndarray | int) -> Terms:
        member = np.eye(self._sources)[np.broadcast_to(source, len(labels)), 1:]
        cool = np.logaddexp(0, (priors.COOL_BELOW - labels[:, :1]) / 100) / 5  # 1 at 500 K below
        linear = [
            np.ones(len(labels)),
            (labels[:, 0] - 4500) / 1000,
            cool * np.column_stack([np.ones(len(labels)), np.tanh(cool), labels[:, 1:]]),
            member * np.sqrt(self._depth(labels))[:, None],
        ]
        fading = np.exp(labels[:, 1:2] * priors.FADING)
        return Terms(self._smooth(labels), fading, np.column_stack(linear))

    def strength(self, labels: np.ndarray) -> np.ndarray:
        """The weight of the growing part of the scatter: about 1 for a solar K giant."""
        return np.asarray(self._depth(labels) ** self._power)

    def _depth(self, labels: np.ndarray) -> np.ndarray:
        return np.asarray(np.linalg.norm(self._plain(labels) @ self._rough, axis=1) / self._unit)

    def _kernel(self, labels: np.ndarray) -> np.ndarray:
        steps = (labels / self._length).T[:, :, None] - (self._centres / self._length).T[:, None]
        return np.asarray(np.exp(-0.5 * np.einsum("lsc,lsc->sc", steps, steps, order="C")))

    def _smooth(self, labels: np.ndarray) -> np.ndarray:
        return np.column_stack([np.full(len(labels), 2.0), self._kernel(labels) @ self._whitening])

    def _plain(self, labels: np.ndarray) -> np.ndarray:
        return np.asarray(self._smooth(labels) * np.exp(0.5 * labels[:, 1:2]))


def ridge(basis: np.ndarray, values: np.ndarray, penalty: float) -> np.ndarray:
    normal = basis.T @ basis + penalty * np.eye(basis.shape[1])
    return np.linalg.solve(normal, basis.T @ values)
