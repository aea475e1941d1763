"""All that a look-up needs: the giants with their labels, and the stars that are no giants."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from hband.joint import regression
from hband.joint.axis import Axis
from hband.joint.population import Population
from hband.joint.regression import Regression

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
    def from_arrays(cls, names: tuple[str, ...], arrays: Mapping[str, np.ndarray]) -> Calibration:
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
        return tuple(map(Axis.of, self.points.T, np.moveaxis(self.label_error, -1, 0), strict=True))

    @cached_property
    def prior_below(self) -> np.ndarray:
        """(points,): the share of the prior that is more metal-poor than each point."""
        order = np.argsort(self.points[:, 1])
        below = np.append(0, self.giants.prior.sum(axis=0)[order].cumsum())
        return np.asarray(
            below[np.searchsorted(self.points[order, 1], self.points[:, 1])] / below[-1]
        )

    @cached_property
    def label_variance(self) -> np.ndarray:
        """(labels,): the mean square of `label_error`."""
        return np.asarray(np.mean(self.label_error**2, axis=(0, 1)))

    @cached_property
    def prior_map(self) -> np.ndarray:
        """The prior of Teff and [Fe/H] on their bins."""
        teff, feh = self.axes[:2]
        at_nodes = (teff.shares * self.giants.prior.ravel()) @ feh.shares.T
        return np.asarray(teff.kernel.T @ (at_nodes @ feh.kernel))
