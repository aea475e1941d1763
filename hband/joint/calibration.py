"""All that a look-up needs: the giants with their labels, and the stars that are no giants."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from hband.joint import regression
from hband.joint.population import Population
from hband.joint.regression import Regression

_BINS = 128
_POPULATION_AXES = {
    "prior": ("class", "point"),
    "means": ("class", "point", "feature"),
    "strength": ("point",),
    "floor": ("class", "feature", "other_feature"),
    "growth": ("class", "feature", "other_feature"),
    "nu": ("one",),
}
AXES = {
    **{f"giants_{name}": axes for name, axes in _POPULATION_AXES.items()},
    **{
        f"others_{name}": tuple(f"others_{x}" if x in ("class", "point") else x for x in axes)
        for name, axes in _POPULATION_AXES.items()
    },
    **{f"regression_{name}": axes for name, axes in regression.AXES.items()},
    "points": ("point", "label"),
    "label_error": ("class", "point", "label"),
    "remoteness": ("point",),
}


@dataclass(frozen=True)
class Axis:
    """How weights on the points become the density of one label."""

    bins: np.ndarray
    groups: np.ndarray  # (groups, classes): 1 for the classes that share their label errors
    kernel: np.ndarray  # (groups * points, bins): each point's label error, summing to 1

    def density(self, weights: np.ndarray) -> np.ndarray:
        """(stars, bins), from weights shaped (stars, classes, points)."""
        return np.asarray((self.groups @ weights).reshape(len(weights), -1) @ self.kernel)


@dataclass(frozen=True)
class Calibration:
    """A star at a point has catalog labels that are normal about it, with sd `label_error`."""

    names: tuple[str, ...]  # of the labels
    giants: Population
    others: Population
    points: np.ndarray  # (points, labels)
    label_error: np.ndarray  # (classes, points, labels)
    remoteness: np.ndarray  # (points,): from the nearest calibrator, in units of 100 K or 0.15 dex
    regression: Regression | None = None  # None only while it is being made

    @classmethod
    def from_arrays(cls, names: tuple[str, ...], arrays: Mapping[str, np.ndarray]) -> "Calibration":
        giants, others = (
            Population(*(arrays[f"{kind}_{field.name}"] for field in fields(Population)))
            for kind in ("giants", "others")
        )
        rest = (arrays[name] for name in ("points", "label_error", "remoteness"))
        points, label_error, remoteness = rest
        second = [arrays[key] for x in regression.AXES if (key := f"regression_{x}") in arrays]
        return cls(
            names,
            giants,
            others,
            points,
            label_error,
            remoteness,
            Regression(*second) if second else None,
        )

    def arrays(self) -> dict[str, np.ndarray]:
        """Under the names of AXES."""
        parts = {"giants": self.giants, "others": self.others, "regression": self.regression}
        populations = {
            f"{kind}_{field.name}": getattr(part, field.name)
            for kind, part in parts.items()
            if part
            for field in fields(part)
        }
        return populations | {x: getattr(self, x) for x in ("points", "label_error", "remoteness")}

    @cached_property
    def axes(self) -> tuple[Axis, ...]:
        alike = (self.label_error[:, None] == self.label_error).all(axis=(2, 3))
        groups, axes = np.unique(alike, axis=0).astype(np.float32), []
        for values, error in zip(self.points.T, np.moveaxis(self.label_error, -1, 0), strict=True):
            margin = 4 * np.median(error)
            bins = np.linspace(values.min() - margin, values.max() + margin, _BINS)
            sd = np.maximum(error[groups.argmax(axis=1), :, None], (bins[1] - bins[0]) / 2)
            z = (bins - values[:, None]).astype(np.float32) / sd.astype(np.float32)
            kernel = np.exp(-0.5 * np.minimum(z * z, 60)).reshape(-1, _BINS)
            axes.append(Axis(bins, groups, kernel / kernel.sum(axis=1, keepdims=True)))
        return tuple(axes)

    @cached_property
    def prior_map(self) -> np.ndarray:
        """The prior of Teff and [Fe/H] on their bins."""
        teff, feh = self.axes[:2]
        return np.asarray((teff.kernel.T * (teff.groups @ self.giants.prior).ravel()) @ feh.kernel)
