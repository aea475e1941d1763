"""Fit the joint model, and boil it down to what a look-up needs.

The scatter, the shared shapes and the missing labels are set at the posterior's peak. Given
those, the surfaces are linear in their coefficients, whose posterior is then normal and is
drawn from directly.
"""

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from hband.errors import quietly
from hband.inference.compiled import without_c
from hband.inference.fitted import Problem
from hband.inference.progress import Progress
from hband.joint.direct import Direct
from hband.joint.fit import JointFit
from hband.joint.grid import Grid
from hband.joint.impostors import Impostors
from hband.joint.inputs import Inputs
from hband.joint.invert import Stars, invert
from hband.joint.optimise import coefficient_draws, find_mode
from hband.joint.settings import Joint

_NODES = (46, 28)
_MARGIN = np.array([350.0, 0.3])  # K and dex beyond the calibrators
_BANDWIDTH = np.array([100.0, 0.15])  # of the prior about each calibrator
# This share of the prior is spread three times wider, so that thin regions stay possible.
_WIDE_SHARE = 0.08
# K and dex. Labels without errors are of mixed origin, and a fit absorbs much of their scatter.
_ROUGH_LABELS = np.array([130.0, 0.2])
# Of stated label errors; in full they make intervals too wide on held-out stars.
_STATED_SHARE = 0.7
_NEIGHBOURHOOD = np.array([250.0])  # K


def calibrate(problem: Problem[Joint], others: pd.DataFrame, progress: Progress) -> JointFit:
    """`others` are the EWs of stars that are not cool giants."""
    progress(0.0)
    data, random = Inputs.of(problem), np.random.default_rng(problem.settings.seed)
    axes = map(np.linspace, data.labels.min(0) - _MARGIN, data.labels.max(0) + _MARGIN, _NODES)
    nodes = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, 2)
    with threadpool_limits(1), quietly(), without_c():
        peak, optimum = find_mode(data, nodes, random, progress)
        kept = peak["node_terms"].shape[-1]  # a new star is in none of the calibrators' clusters
        draws = coefficient_draws(peak, random)[:, :kept]

    narrow, wide = (_kernels(nodes, peak["labels"], k * _BANDWIDTH) for k in (1, 3))
    each = (1 - _WIDE_SHARE) * narrow + _WIDE_SHARE * wide / 9
    # A cluster of a hundred stars says little more about where giants lie than one of ten.
    each /= np.sqrt(np.maximum(data.cluster @ data.cluster.sum(axis=0), 1))
    of_source = each @ np.eye(len(data.source_names))[data.source]
    prior = of_source.sum(axis=1, keepdims=True)
    # Any source's way of reducing spectra can turn up anywhere, if less often than among its own.
    of_source = 0.75 * of_source + 0.25 * prior / of_source.shape[1]
    share = peak["disturbed_share"]
    priors = np.hstack([(1 - share) * of_source, share * prior]).T
    used = prior[:, 0] > 2e-5 * prior.max()
    label_error = data.label_error * peak["label_rescale"][data.source]
    label_error = np.where(
        data.error_stated, _STATED_SHARE * label_error, np.maximum(label_error, _ROUGH_LABELS)
    )
    members = np.vstack([np.eye(of_source.shape[1], dtype=bool)[data.source].T, data.source >= 0])
    typical = np.array([np.median(label_error[rows], axis=0) for rows in members])
    calibration = {
        "nodes": nodes[used],
        "prior": priors[:, used] / priors[:, used].sum(),
        "nearest": np.sqrt(-2 * np.log(np.maximum(narrow.max(axis=1), 1e-300)))[used],
        "terms": peak["node_terms"][:, used].astype(np.float32),
        "strength": peak["node_strength"][used],
        "floor": peak["floor"],
        "growth": peak["growth"],
        "nu": peak["nu"].reshape(1),
        "label_error": np.repeat(typical[:, None], used.sum(), axis=1),
        "labels": peak["labels"],
    }
    draws = draws.astype(np.float32).astype(float)
    rows = data.label_spread[:, 0] == 0
    teff, unknown = data.labels[rows, 0], np.full((rows.sum(), 2), np.nan)
    own = Stars(
        np.where(data.measured, data.ews, np.nan)[rows], data.ew_covariance[rows], unknown, unknown
    )
    found = invert(Grid.of(calibration, draws), own, None)
    errors = calibration["label_error"][..., 0]
    errors[:] = _widened(errors, nodes[used, 0], found.summary[:, 0, 0], teff, members[:, rows])
    calibration |= vars(Direct.fitted(found.best.restored, data.measured, teff))
    calibration |= vars(Impostors.of(others, problem.recipe))
    return JointFit(problem, {"coefficients": draws[None]}, {}, optimum, calibration=calibration)


def _widened(
    errors: np.ndarray, at: np.ndarray, found: np.ndarray, teff: np.ndarray, members: np.ndarray
) -> np.ndarray:
    """Teff's label errors, (classes, nodes), raised where cool calibrators miss by more.

    The labels of M giants are far rougher than those of K giants from the same source.
    """
    near = _kernels(at[:, None], found[:, None], _NEIGHBOURHOOD)
    local = (members * (found - teff) ** 2) @ near.T / (members @ near.T + 1e-9)
    overall = (members * (found - teff) ** 2).sum(axis=1) / (members.sum(axis=1) + 1e-9)
    excess = (local - overall[:, None]).clip(0) * (at < np.median(teff))
    return np.asarray(np.sqrt(errors**2 + excess))


def _kernels(nodes: np.ndarray, labels: np.ndarray, width: np.ndarray) -> np.ndarray:
    return np.asarray(np.exp(-0.5 * (((nodes[:, None] - labels) / width) ** 2).sum(axis=-1)))
