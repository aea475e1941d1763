"""A fitted joint calibration."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NoReturn, Self

import numpy as np
import pandas as pd

from hband.errors import HbandError
from hband.inference.fitted import Fitted
from hband.io import fitfile
from hband.joint import basis, calibration, format1
from hband.joint.basis import Basis
from hband.joint.calibration import Calibration
from hband.joint.settings import MODEL_SOURCE, Joint
from hband.wording import counted

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_LEVEL = 1.0  # rise of the log posterior over the last iterations
_DRAW_AXES = {"shapes": ("smooth_term", "surface"), "coefficients": ("term", "feature")}


@dataclass(frozen=True)
class Optimum:
    """How the search for the posterior's mode ended. There are no chains to compare."""

    iterations: int
    log_posterior: float
    final_rise: float

    @property
    def warning(self) -> str:
        if self.final_rise <= _LEVEL:
            return ""
        return f"the fit did not converge (log posterior still rising by {self.final_rise:.1f})"


class JointFit(Fitted[Joint]):
    """A calibration of all parameters together, from `hband.fit(..., joint=True)`.

    It looks up EWs and, if it was made from spectra, whole spectra too.

    Example:
        >>> slopes = hband.load_fit("sample_data/joint.nc").summary()["per_100_K"]  # angstrom
    """

    kind = "joint"
    settings_type = Joint
    diagnostics_type = Optimum

    @classmethod
    def from_contents(cls, contents: fitfile.Contents) -> Self:
        if contents.version == 1:
            draws = contents.groups["posterior"]["coefficients"][0]
            migrated = format1.calibration(contents.groups["calibration"], draws)
            contents = replace(
                contents, groups=contents.groups | {"calibration": migrated.arrays()}
            )
        return super().from_contents(contents)

    def axes(self) -> tuple[dict[str, tuple[str, ...]], dict[str, list[Any]]]:
        of_lines = {"feature": "line", "other_feature": "other_line"}
        dims = {}
        for name, axes in (calibration.AXES | _DRAW_AXES).items():
            dims[name] = tuple(of_lines.get(axis, axis) for axis in axes)
            dims[f"spectrum_{name}"] = tuple(f"spectrum_{axis}" for axis in axes)
        for name, axes in basis.AXES.items():
            dims[f"basis_{name}"] = tuple(f"spectrum_{axis}" for axis in axes)
        lines, labels = list(self.settings.lines), list(self.settings.labels)
        return dims, {"line": lines, "other_line": lines, "label": labels, "spectrum_label": labels}

    def check(self) -> None:
        _ = self.stars[["star", *self.settings.labels, *self.settings.lines]], self.basis
        sizes = (len(self.settings.lines), self.basis and self.basis.mean.size)
        for each, size in zip((self.for_ews, self.for_spectra), sizes, strict=True):
            if each and each.giants.means.shape != (*each.label_error.shape[:2], size):
                raise ValueError("its parts do not belong together")

    @cached_property
    def is_model(self) -> np.ndarray:
        """Which rows of `stars` are model spectra."""
        return (self.stars.reindex(columns=["source"])["source"] == MODEL_SOURCE).to_numpy(bool)

    @property
    def census(self) -> str:
        """What was fitted, counted in words."""
        if not (models := int(self.is_model.sum())):
            return super().census
        return (
            f"{counted(len(self.stars) - models, 'star')} and {counted(models, 'model spectrum')}"
        )

    def _part(self, prefix: str) -> dict[str, np.ndarray]:
        items = self.calibration.items()
        return {name.removeprefix(prefix): x for name, x in items if name.startswith(prefix)}

    @cached_property
    def for_ews(self) -> Calibration:
        return Calibration.from_arrays(self.settings.labels, self.calibration)

    @cached_property
    def for_spectra(self) -> Calibration | None:
        if not self.settings.whole_spectra:
            return None
        return Calibration.from_arrays(self.settings.labels, self._part("spectrum_"))

    @cached_property
    def basis(self) -> Basis | None:
        return Basis(**self._part("basis_")) if self.settings.whole_spectra else None

    def covariance(self) -> NoReturn:
        """Refused: only a relation has coefficients that can be applied by hand."""
        raise HbandError(
            "A joint fit has no short list of coefficients to give a covariance of. Share its "
            "file; a star's own covariance is in teff_err, feh_err and teff_feh_corr."
        )

    def summary(self) -> pd.DataFrame:
        """For each line: its calibrators, and its slopes and scatter among them (angstrom)."""
        giants, lines = self.for_ews.giants, list(self.settings.lines)
        weight = np.sqrt(giants.prior.sum(axis=0))[:, None]
        plane = np.column_stack([self.for_ews.points[:, :2] / [100, 0.1], np.ones(len(weight))])
        slopes = np.linalg.lstsq(weight * plane, weight * giants.means[0])[0]
        strong = giants.floor[0] + np.quantile(giants.strength, 0.95) * giants.growth[0]
        columns = {
            "stars": self.stars[lines].count(),
            "per_100_K": slopes[0],
            "per_0.1_dex": slopes[1],
            "scatter_weak": np.sqrt(giants.floor[0].diagonal()),
            "scatter_strong": np.sqrt(strong.diagonal()),
        }
        return self._warned(pd.DataFrame(columns))

    def plot(self, kind: str = "recovery", *, style: str = "screen") -> "Figure":
        """One of the dashboard's figures, as a Plotly figure.

        Args:
            kind: "recovery", the fit's stars looked up by their EWs; or "calibrators".
            style: "screen", or "print": black on white, one or two journal columns wide.

        Example:
            >>> figure = hband.load_fit("sample_data/joint.nc").plot("calibrators")
        """
        from hband.present.figures import kinds

        return kinds.figure(kinds.of_joint(self), kind, style)

    def to_arviz(self, *, thin: int = 1, log_likelihood: bool = True) -> NoReturn:
        """Refused: R-hat, ESS, traces and LOO would mean nothing for a fit without chains."""
        raise HbandError(
            "A joint fit is found by optimisation, so it has no chains for ArviZ to check and no "
            "LOO. Use its summary() and diagnostics, to_datatree() for its arrays, or "
            "hband.posterior(star).samples() for one star's draws."
        )

    def _repr_html_(self) -> str:
        from hband.present.notebook import joint_html

        return joint_html(self)
