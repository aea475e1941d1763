"""Fit the joint model, and lay it out on points drawn from the prior."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from hband.errors import quietly
from hband.inference.compiled import without_c
from hband.inference.progress import Progress
from hband.io.threads import one_blas_thread
from hband.joint import priors
from hband.joint.calibration import Calibration
from hband.joint.calibrators import Calibrators, with_rough_teff
from hband.joint.fit import Optimum
from hband.joint.likelihood import Likelihood
from hband.joint.optimise import Mode, Point, find_mode
from hband.joint.others import other_stars
from hband.joint.population import Population
from hband.joint.posterior import Observed, Posteriors
from hband.joint.regression import Regression
from hband.joint.surfaces import Surfaces, ridge

_DRAWS = 300
_NEAR = np.array([100.0, 0.15])  # K, dex: the unit of `Calibration.remoteness`


@dataclass(frozen=True)
class Calibrated:
    calibration: Calibration
    draws: Point  # of the surfaces, from the normal approximation
    optimum: Optimum


@one_blas_thread()
def calibrate(
    data: Calibrators, others: np.ndarray, prior: priors.Priors, seed: int, progress: Progress
) -> Calibrated:
    """`others` are the features of stars that are not cool giants."""
    surfaces, random = Surfaces(data, prior), np.random.default_rng(seed)
    with quietly(), without_c():
        mode = find_mode(data, surfaces, prior, progress)
    steps = mode.surface_steps(_DRAWS, random)
    draws = {x: (mode.point[x] + steps[x]).astype("f4") for x in ("shapes", "coefficients")}
    calibration = lay_out(data, surfaces, prior, mode, steps, others, random)
    return Calibrated(calibration, draws, mode.optimum)


def lay_out(
    data: Calibrators,
    surfaces: Surfaces,
    prior: priors.Priors,
    mode: Mode,
    steps: Point,
    others: np.ndarray,
    random: np.random.Generator,
) -> Calibration:
    """The model for a new star, which shares no offset with any calibrator."""
    points, parent, weight = prior_points(data, prior, random)
    sources = [*range(data.real_sources), *[0] * bool(prior.disturbed_share)]
    shapes, coefficients = mode.point["shapes"], mode.point["coefficients"]
    *floors, shared_growth = mode.point["matrices"]
    strength = surfaces.strength(points)
    likelihood = Likelihood(data, surfaces.strength(data.labels), prior)
    own = likelihood.at(*(mode.point[x] for x in ("matrices", "slopes", "residuals"))).peculiar
    means, floor, growth = [], [], []
    for source, own_floor in zip(sources, floors, strict=True):
        terms = surfaces.terms(points, source)
        means.append(terms.mean(shapes, coefficients) + prior.inherited * own[parent])
        # The surfaces' own error, to first order, among the weak-lined and the strong-lined points.
        errors = []
        for rows in (strength <= np.median(strength), strength >= np.quantile(strength, 0.7)):
            moved = surfaces.terms(points[rows][:100], source).change(mode.point, steps)
            errors.append(np.atleast_2d(np.cov(moved.reshape(-1, moved.shape[-1]).T)))
        floor.append(
            own_floor
            + prior.cluster_share * floors[0]
            + errors[0]
            + prior.novelty * np.median(floors[0].diagonal()) * np.eye(len(own_floor))
        )
        growth.append(shared_growth + errors[1] / strength[rows].mean())

    # Any source's way of reducing spectra can turn up anywhere, if less often than among its own.
    member = data.source[parent] == np.arange(data.real_sources)[:, None]
    member = np.where(data.real[parent], member, 1 / data.real_sources)
    share = (1 - priors.OTHER_SOURCE_SHARE) * member + priors.OTHER_SOURCE_SHARE / len(member)
    share = np.vstack(
        [(1 - prior.disturbed_share) * share, np.full(parent.size, prior.disturbed_share)]
    )
    giants = Population(
        prior=share[: len(sources)] * weight / weight.sum(),
        means=np.array(means, np.float32),
        strength=strength / strength.max(),
        floor=prior.floor_scale * np.array(floor),
        growth=prior.growth_scale * np.array(growth) * strength.max(),
        nu=np.array([priors.NU]),
    )
    scaled = data.label_error * np.exp(mode.point["label_scale"][data.source])
    zero_point = [priors.LABELS[name].zero_point for name in data.names]
    label_error = []
    for source in sources:
        known = np.ma.masked_array(scaled, data.missing | (data.source != source)[:, None])
        own = np.ma.median(known, axis=0)
        typical = np.where(np.ma.getmaskarray(own), np.median(scaled, axis=0), own)
        error = np.hypot(typical, zero_point)
        label_error.append(np.where(data.survey[parent], error, with_rough_teff(error, points)))
    apart = (points[:, None, :2] - data.labels[:, :2]) / _NEAR
    calibration = Calibration(
        data.names,
        giants,
        other_stars(others, np.mean(floor[: data.real_sources], axis=0)),
        points,
        np.array(label_error, np.float32),
        np.sqrt((apart**2).sum(axis=-1).min(axis=1)),
    )
    rows, unknown = data.real & ~data.missing[:, 0], np.full(data.labels.shape, np.nan)
    stars = Posteriors.of(
        calibration, Observed.of(data.features, data.covariance), unknown, unknown
    )
    second = Regression.of(stars.restored[rows], data.measured[rows], data.labels[rows, 0], prior)
    return replace(calibration, regression=second)


def prior_points(
    data: Calibrators, prior: priors.Priors, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Quasi-random draws from a kernel density of the calibrators, their stars and weights.

    Further labels follow their trend with Teff and [Fe/H], as log g follows the giant branch.
    """
    from scipy.stats import qmc

    count = len(data.names)
    weight = np.maximum(data.cluster @ data.cluster.sum(axis=0), 1) ** -prior.cluster_power
    typical = weight[data.real].mean()
    weight = np.where(data.real, weight, prior.model_weight * typical)
    # Model spectra count for little, but need enough points to resolve their region.
    drawn = np.where(data.real, weight, typical / 2)
    uniform = qmc.Sobol(count + 2, rng=random).random(prior.points)
    parent = np.searchsorted(drawn.cumsum() / drawn.sum(), uniform[:, 0]).clip(0, weight.size - 1)
    own = [priors.LABELS[name] for name in data.names]
    width = np.hypot(
        [prior.widening * x.bandwidth for x in own], data.missing * [x.missing_spread for x in own]
    )
    wide = np.where(uniform[:, -1:] < prior.wide_share, priors.WIDE_FACTOR, 1)
    points = data.labels[parent] + wide * width[parent] * ndtri(uniform[:, 1:-1])
    for label in range(2, count):
        rows = data.real & ~data.missing[:, label]
        trend = ridge(_branch(data.labels[rows]), data.labels[rows, label], 1e-3)
        # A star without the label starts on the trend.
        start = _branch(data.labels[parent]) @ trend
        start = np.where(data.missing[parent, label], data.labels[parent, label], start)
        points[:, label] += _branch(points) @ trend - start
    lo, hi = (
        data.labels[:, :2].min(axis=0) - priors.BELOW,
        data.labels[:, :2].max(axis=0) + priors.ABOVE,
    )
    kept = ((points[:, :2] > lo) & (points[:, :2] < hi)).all(axis=1)
    return points[kept], parent[kept], (weight / drawn)[parent[kept]]


def _branch(labels: np.ndarray) -> np.ndarray:
    teff, feh = (labels[:, 0] - 4300) / 1000, labels[:, 1]
    return np.column_stack([np.ones(len(labels)), teff, np.abs(teff), feh, teff * feh])
