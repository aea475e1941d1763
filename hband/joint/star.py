"""One star's posterior, in detail."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from hband.errors import HbandError
from hband.joint.basis import CONTINUUM_ORDER, polynomials
from hband.joint.features import Features
from hband.joint.fit import JointFit
from hband.joint.lookup import Answer
from hband.joint.posterior import Posteriors

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_MAP_POINTS = 70
_MAP_REACH = 4.5  # sd


@dataclass(frozen=True, eq=False, repr=False)
class Posterior:
    """The posterior of one star's Teff (K), [Fe/H] and log g (dex), from `hband.posterior`.

    Example:
        >>> star = hband.posterior("sample_data/spectra/M67_giant.csv")
        >>> cooler = (star.samples(4000)["teff"] < 4500).mean()
    """

    result: pd.Series  # the star's row of `hband.estimate`
    fit: JointFit
    answer: Answer
    ews: np.ndarray  # of the fit's lines, any that were left out included
    features: Features | None  # of a whole spectrum

    @property
    def labels(self) -> tuple[str, ...]:
        return self.fit.settings.labels

    @cached_property
    def _mixture(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Weights, means and sds of its normal components, with any known values folded in."""
        posteriors = self.answer.posteriors
        weights, sd = posteriors.weights[0].astype(float), posteriors.calibration.label_error
        kept = weights > 1e-4 * weights.max()
        mean, sd = np.broadcast_to(posteriors.calibration.points, sd.shape)[kept], sd[kept]
        known, error = posteriors.known[0], posteriors.known_error[0]
        gain = np.where(np.isnan(known), 0, sd**2 / (sd**2 + error**2))
        mean = mean + gain * np.nan_to_num(known - mean)
        return weights[kept] / weights[kept].sum(), mean, sd * np.sqrt(1 - gain + 1e-9)

    def samples(self, n: int = 1000, *, seed: int = 0) -> pd.DataFrame:
        """Independent draws.

        Args:
            n: How many.
            seed: Equal seeds give equal draws.

        Returns:
            The columns `teff` (K), `feh` and, if the fit has it, `logg` (dex).
        """
        if not isinstance(n, int | np.integer) or not 0 < n <= 10**7:
            raise HbandError(
                f"The number of draws is a whole number from 1 to 10,000,000, not {n}."
            )
        (weights, mean, sd), random = self._mixture, np.random.default_rng(seed)
        chosen = random.choice(weights.size, n, p=weights)
        return pd.DataFrame(random.normal(mean[chosen], sd[chosen]), columns=list(self.labels))

    def density(self, x: str, y: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Values of two labels, and the probability of each cell, shaped (y, x)."""
        weights, means, sds = self._mixture
        axes, kernels = [], []
        for label in map(self.labels.index, (x, y)):
            mean, sd = means[:, label, None], sds[:, label, None]
            centre = weights @ mean
            reach = _MAP_REACH * np.sqrt(weights @ ((mean - centre) ** 2 + sd**2))
            axes.append(centre + reach * np.linspace(-1, 1, _MAP_POINTS))
            sd = np.maximum(sd, reach / _MAP_POINTS)
            kernels.append(np.exp(-0.5 * np.minimum(((axes[-1] - mean) / sd) ** 2, 100)) / sd)
        density = (kernels[1].T * weights) @ kernels[0]
        return axes[0], axes[1], density / density.sum()

    def lines(self) -> pd.DataFrame:
        """For an answer from EWs: each line's observed and expected EW, in angstrom."""
        posteriors = self.answer.posteriors
        if self.features:
            raise HbandError("This answer is from the whole spectrum, not from EWs.")
        columns = {
            "line": self.fit.settings.lines,
            "observed": self.ews,
            "error": np.sqrt(posteriors.observed.covariance[0].diagonal()),
            "expected": posteriors.expected[0],
            "scatter": np.sqrt(posteriors.scatter[0].diagonal()),
            "used": np.isfinite(posteriors.observed.features[0]),
        }
        return pd.DataFrame(columns).dropna()

    def spectrum(self) -> pd.DataFrame:
        """For an answer from a whole spectrum: its pixels, relative to the continuum.

        Returns:
            `wavelength` (rest frame, vacuum, angstrom), `flux`, `error`, the star's `model`, the
            `correction` that the night's faults add to it, and whether a pixel was `rejected`.
        """
        if not self.features or not (pixels := self.features.pixels):
            raise HbandError("This answer is from EWs, not from a whole spectrum.")
        model = 1 + pixels.components @ self.answer.posteriors.expected[0]
        columns = {
            name: x for name, x in vars(pixels).items() if name not in ("components", "window")
        }
        # The continuum is free, so it is the one that suits this model.
        terms = polynomials(pixels.wavelength, pixels.window, CONTINUUM_ORDER).reshape(
            model.size, -1
        )
        left = np.where(pixels.rejected, 0, pixels.flux - model - pixels.correction)
        correction = pixels.correction + terms @ np.linalg.lstsq(terms, left)[0]
        return pd.DataFrame(columns | {"correction": correction, "model": model})

    def error_budget(self) -> pd.DataFrame:
        """The share of each label's variance that is due to `scatter`, `noise` and `labels`."""
        posteriors = self.answer.posteriors.without_known
        calibration, observed = posteriors.calibration, posteriors.observed
        exact = replace(observed, covariance=1e-6 * observed.covariance)
        noiseless = Posteriors.of(calibration, exact, posteriors.known, posteriors.known_error)
        steps = [np.zeros(len(self.labels))]
        for weights in (each.weights[0].sum(axis=0) for each in (noiseless, posteriors)):
            steps.append(weights @ (calibration.points - weights @ calibration.points) ** 2)
        steps.append(steps[-1] + np.tensordot(posteriors.weights[0], calibration.label_error**2))
        added = np.diff(steps, axis=0).clip(0)
        return pd.DataFrame(added / added.sum(axis=0), ["scatter", "noise", "labels"], self.labels)

    def plot(self, kind: str = "teff-feh", *, style: str = "screen") -> "Figure":
        """One of the dashboard's figures, as a Plotly figure.

        Args:
            kind: "teff-feh" or "teff-logg", the credible regions among the calibrators; or the
                data under the model: "spectrum" for a whole spectrum, "lines" for EWs.
            style: "screen", or "print": black on white, one or two journal columns wide.

        Example:
            >>> figure = star.plot("spectrum", style="print")
        """
        from hband.present.figures import kinds

        return kinds.figure(kinds.of_star(self), kind, style)

    def __repr__(self) -> str:
        from hband.present.notebook import posterior_text

        return f"<Posterior: {posterior_text(self)}>"

    def _repr_html_(self) -> str:
        from hband.present.notebook import posterior_html

        return posterior_html(self)
