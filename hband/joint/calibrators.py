"""The stars of a joint fit as arrays: labels, features, sources and clusters."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hband.joint import priors
from hband.joint.settings import FEWEST_FOR_A_LINE, MODEL_SOURCE

_MOST_SOURCES = 4
_MOST_CLUSTERS = 40


@dataclass(frozen=True)
class Calibrators:
    """Rows are stars. A feature is an EW, or one component of a whole spectrum."""

    names: tuple[str, ...]  # of the labels; the first two are Teff and [Fe/H]
    labels: np.ndarray  # (stars, labels); the source's median where missing
    missing: np.ndarray  # (stars, labels)
    label_error: np.ndarray  # (stars, labels), before the source's fitted scale
    survey: np.ndarray  # (stars, 1): whether the catalog states any error of the star's labels
    features: np.ndarray  # (stars, features), NaN where missing
    covariance: np.ndarray  # (stars, features, features): of the measurement
    source: np.ndarray  # (stars,): real sources by falling size, then any model spectra
    real_sources: int
    cluster: np.ndarray  # (stars, clusters), one-hot; a column of zeros if there are none

    @classmethod
    def of(
        cls, stars: pd.DataFrame, names: Sequence[str], features: np.ndarray, covariance: np.ndarray
    ) -> Calibrators:
        source, real_sources = _sources(stars)
        labels = stars[list(names)]
        typical = labels.groupby(source).transform("median").fillna(labels.median())
        filled, missing = labels.fillna(typical).to_numpy(), labels.isna().to_numpy()
        stated = stars.reindex(columns=[f"{name}_err" for name in names]).to_numpy(float)
        own = [priors.LABELS[name] for name in names]
        unstated = with_rough_teff(np.array([x.unstated_error for x in own]), filled)
        # A star with any stated error is from a survey, whose other labels are as consistent.
        survey = (stated > 0).any(axis=1, keepdims=True)
        error = np.where(stated > 0, stated, unstated) * np.where(
            survey, priors.STATED_ERROR_SCALE, 1
        )
        error = np.where(missing, [x.missing_spread for x in own], error)
        error[source == real_sources] = [priors.MODEL_LABEL_ERROR * x.unstated_error for x in own]
        members = stars.get("cluster", pd.Series("", stars.index))
        sizes = members[members != ""].value_counts().head(_MOST_CLUSTERS)
        cluster = (members.to_numpy()[:, None] == sizes.index[sizes > 1].to_numpy()) * 1.0
        cluster = cluster if cluster.size else np.zeros((len(stars), 1))
        return cls(
            tuple(names),
            filled,
            missing,
            error,
            survey,
            features,
            covariance,
            source,
            real_sources,
            cluster,
        )

    @property
    def measured(self) -> np.ndarray:
        return np.asarray(np.isfinite(self.features))

    @property
    def real(self) -> np.ndarray:
        return np.asarray(self.source < self.real_sources)

    @property
    def scale(self) -> np.ndarray:
        """Each feature's rms."""
        return np.asarray(np.sqrt(np.nanmean(self.features**2, axis=0)))

    @property
    def typical_scale(self) -> float:
        return float(np.sqrt(np.nanmean(self.features**2)))


def with_rough_teff(error: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Label errors at these labels, with the roughness of M giants' Teff added."""
    rough = np.zeros(labels.shape)
    rough[:, 0] = priors.ROUGH_SLOPE * np.maximum(priors.ROUGH_BELOW - labels[:, 0], 0)
    return np.asarray(np.hypot(error, rough))


def _sources(stars: pd.DataFrame) -> tuple[np.ndarray, int]:
    """A source with too few stars to have offsets of its own joins the largest."""
    named = stars.get("source", pd.Series("", stars.index))
    is_model = (named == MODEL_SOURCE).to_numpy()
    counts = named[~is_model].value_counts().head(_MOST_SOURCES)
    kept = counts.index[counts >= min(FEWEST_FOR_A_LINE, counts.max())]
    return np.where(is_model, kept.size, np.maximum(kept.get_indexer(named), 0)), kept.size
