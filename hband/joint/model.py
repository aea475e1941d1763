"""The joint calibration as a PyMC model: all features given the labels.

Each feature is a mix of a few smooth surfaces that all features share, each fading as a power of
the metal abundance. Sharing lets a line that few metal-poor stars have borrow their behaviour from
the others. docs/method.md has the equations.
"""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.graph.basic import Apply
from pytensor.graph.op import Op
from pytensor.graph.rewriting.basic import node_rewriter

from hband.joint import priors
from hband.joint.calibrators import Calibrators
from hband.joint.likelihood import Likelihood
from hband.joint.surfaces import Surfaces

Tensor = Any
_STEP = 0.05  # of a label's error, for the surfaces' slopes


class LogLikelihood(Op):
    """`Likelihood.at`. PyTensor's own operations would compile for longer than the fit takes."""

    def __init__(self, likelihood: Likelihood) -> None:
        self.likelihood = likelihood

    def make_node(self, *inputs: Tensor) -> Apply:
        return Apply(self, inputs, [pt.dscalar(), *(x.type() for x in inputs)])

    def perform(self, node: Apply, inputs: Any, outputs: Any) -> None:
        found = self.likelihood.at(*inputs)
        values = (
            np.asarray(found.per_star.sum()),
            found.by_scatters,
            found.by_slopes,
            found.by_residuals,
        )
        for output, value in zip(outputs, values, strict=True):
            output[0] = value

    def pullback(self, inputs: Any, outputs: Any, slopes: Any) -> list[Tensor]:
        return [slopes[0] * gradient for gradient in outputs[1:]]


@node_rewriter([pt.second])
def fill_by_broadcasting(graph: Any, node: Apply) -> list[Tensor] | None:
    """A sum's gradient is a fill, which uncompiled would loop over its elements in Python."""
    like, value = node.inputs
    if like.type.broadcastable != node.outputs[0].type.broadcastable:
        return None
    return [pt.broadcast_to(value, tuple(pt.shape(like)))]


def joint_model(
    data: Calibrators, surfaces: Surfaces, likelihood: Likelihood, prior: priors.Priors
) -> pm.Model:
    size, terms = data.features.shape[1], surfaces.terms(data.labels, data.source)
    rows, columns = np.tril_indices(size)
    medians = scatter_medians(data, surfaces, likelihood.floors)
    with pm.Model(check_bounds=False) as model:
        shapes = pm.Normal("shapes", 0, 1, shape=(terms.smooth.shape[1], len(priors.FADING)))
        coefficients = pm.Normal("coefficients", 0, surfaces.prior_sd)
        offsets = pm.Normal("cluster_offsets", 0, 1, shape=(data.cluster.shape[1], size))

        # The floors and the growth, by their Cholesky factors with logs on the diagonal: LKJ
        # correlations and log-normal sds.
        packed = pm.Flat("scatters", shape=(len(medians), rows.size))
        log_diagonal = packed[:, np.flatnonzero(rows == columns)]
        roots = pt.zeros((len(medians), size, size))[:, rows, columns].set(packed) * np.tri(
            size, k=-1
        )
        roots = pm.Deterministic("roots", roots + np.eye(size) * pt.exp(log_diagonal)[:, None])
        log_sd = pt.log((roots * roots).sum(axis=2)) / 2
        pm.Potential("correlations", 2 * (prior.lkj - 1) * (log_diagonal - log_sd).sum())
        pm.Potential("sds", -(((log_sd - np.log(medians)) / priors.SCATTER_LOG_SD) ** 2).sum() / 2)
        scatters = pm.Deterministic("matrices", (roots[:, :, None] * roots[:, None]).sum(axis=3))

        mean = terms.mean(shapes, coefficients)
        shared = data.cluster @ (np.sqrt(prior.cluster_share) * offsets @ roots[0].T)
        residuals = pm.Deterministic(
            "residuals", (np.nan_to_num(data.features) - mean - shared) * data.measured
        )

        # An error in a label moves a star along the surfaces.
        shape = (data.source.max() + 1, len(data.names))
        log_scale = pm.Normal("label_scale", 0, priors.ERROR_SCALE_SD, shape=shape)
        factor = pt.exp(np.eye(shape[0])[data.source] @ log_scale * ~data.missing) / _STEP
        moved = data.labels[:, None] + _STEP * data.label_error[:, None] * np.eye(shape[1])
        there = surfaces.terms(moved.reshape(-1, shape[1]), np.repeat(data.source, shape[1]))
        change = (
            there.mean(shapes, coefficients).reshape((*data.labels.shape, size)) - mean[:, None]
        )
        slopes = pm.Deterministic("slopes", change * factor[:, :, None])
        pm.Potential("features", LogLikelihood(likelihood)(scatters, slopes, residuals)[0])  # type: ignore[index]
    return model


def scatter_medians(data: Calibrators, surfaces: Surfaces, floors: int) -> np.ndarray:
    """(scatters, features): the prior's median sd of each floor, and of the growth."""
    widths = np.ones(floors + 1)
    widths[data.real_sources : floors] = priors.DISTURBED_WIDTH
    sd = surfaces.residual_sd
    return np.outer(widths, priors.SCATTER_MEDIAN * np.sqrt(sd * np.exp(np.log(sd).mean())))
