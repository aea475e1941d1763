"""A joint problem as arrays: labels, classes of spectra, and the smooth basis."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hband.bands import Recipe
from hband.catalog.ew_errors import EwErrors
from hband.inference.fitted import Problem
from hband.joint.grid import PARAMETERS
from hband.joint.settings import FEWEST_FOR_A_LINE, Joint

_UNSTATED_LABEL_ERROR = np.array([100.0, 0.12])  # K, dex
_LEAST_SPREAD = np.array([250.0, 0.25])  # of a label that is missing
BASIS_WIDTH = np.array([1000.0, 2.0])
_MOST_SOURCES = 4
_MOST_CLUSTERS = 40


@dataclass(frozen=True)
class Inputs:
    """Rows are stars. Missing EWs are 0 and marked in `measured`."""

    ews: np.ndarray
    measured: np.ndarray
    ew_covariance: np.ndarray
    line_scale: np.ndarray
    windows: np.ndarray  # (lines, side windows): d EW / d window flux
    labels: np.ndarray  # (stars, 2); a guess where missing
    label_error: np.ndarray
    error_stated: np.ndarray
    label_spread: np.ndarray  # how far a missing label may be from its guess; 0 if it is given
    source: np.ndarray
    source_names: list[str]
    cluster: np.ndarray  # (stars, clusters), one-hot
    centres: np.ndarray  # (Gaussians, 2), in units of their width
    whitening: np.ndarray  # makes unit weights on the Gaussians a Gaussian process

    @classmethod
    def of(cls, problem: Problem[Joint]) -> "Inputs":
        stars, lines = problem.stars, list(problem.settings.lines)
        ews = stars[lines].to_numpy()
        source, names = _sources(stars)
        labels = stars[list(PARAMETERS)]
        typical = labels.groupby(source).transform("median").fillna(labels.median())
        spread = 1.48 * (labels - typical).abs().groupby(source).transform("median").fillna(0)
        errors = stars.reindex(columns=[f"{name}_err" for name in PARAMETERS]).to_numpy(float)
        members = stars.get("cluster", pd.Series("", stars.index))
        sizes = members[members != ""].value_counts().head(_MOST_CLUSTERS)
        centres, whitening = _basis(labels.min().to_numpy(), labels.max().to_numpy())
        return cls(
            ews=np.nan_to_num(ews),
            measured=np.isfinite(ews),
            ew_covariance=EwErrors(stars, lines, problem.recipe).covariance(slice(None)),
            line_scale=np.hypot(np.nanstd(ews, axis=0), np.nanmean(ews, axis=0) / 3),
            windows=_windows(problem.recipe),
            labels=labels.fillna(typical).to_numpy(),
            label_error=np.where(errors > 0, errors, _UNSTATED_LABEL_ERROR),
            error_stated=errors > 0,
            label_spread=labels.isna().to_numpy() * np.maximum(spread.to_numpy(), _LEAST_SPREAD),
            source=source,
            source_names=names,
            cluster=(members.to_numpy()[:, None] == sizes.index[sizes > 1].to_numpy()) * 1.0,
            centres=centres,
            whitening=whitening,
        )


def _sources(stars: pd.DataFrame) -> tuple[np.ndarray, list[str]]:
    """Each star's source. One with too few stars to have its own offsets joins the largest."""
    named = stars.get("source", pd.Series("", stars.index)).replace("", "catalog")
    counts = named.value_counts().head(_MOST_SOURCES)
    names = list(counts.index[counts >= min(FEWEST_FOR_A_LINE, counts.max())])
    return np.maximum(pd.Index(names).get_indexer(named), 0), names


def _windows(recipe: Recipe) -> np.ndarray:
    sides = sorted({side for band in recipe.bands for side in (band.blue, band.red)})
    result = np.zeros((len(recipe.bands), len(sides)))
    for row, band in zip(result, recipe.bands, strict=True):
        blue, feature, red = np.reshape(band.limits, (3, 2)).mean(axis=1)
        along, width = (feature - blue) / (red - blue), band.feature[1] - band.feature[0]
        row[[sides.index(band.blue), sides.index(band.red)]] = width * (1 - along), width * along
    return result


def _basis(lo: np.ndarray, hi: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    axes = np.linspace(lo / BASIS_WIDTH - 0.25, hi / BASIS_WIDTH + 0.25, 8).T
    centres = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2)
    values, vectors = np.linalg.eigh(
        np.exp(-0.5 * ((centres[:, None] - centres) ** 2).sum(axis=-1))
    )
    kept = values > 1e-4 * values[-1]
    # Eigenvectors have either sign; fixing it makes fits repeat across linear-algebra libraries.
    vectors = vectors[:, kept] * np.sign(np.linspace(1, 2, len(centres)) ** 3 @ vectors[:, kept])
    return centres, vectors / np.sqrt(values[kept])
