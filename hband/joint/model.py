"""The joint calibration as a PyMC model: all EWs given Teff and [Fe/H].

Each line is a mix of a few smooth surfaces that all lines share, each fading as a power of the
metal abundance, plus a small surface of its own. Sharing lets a line that few metal-poor stars
have borrow their behaviour from the others.

A spectrum belongs to its source's class or to a "disturbed" one (sky residuals, detector
persistence). Each class has its own offsets and multivariate Student-t scatter, which grows with
line strength. Stars of a cluster share a further offset. Every free variable is a unit normal.
"""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.graph.basic import Apply
from pytensor.graph.op import Op

from hband.joint.grid import CLUSTER_OFFSET
from hband.joint.inputs import BASIS_WIDTH, Inputs

Tensor = Any
FADING = np.array([0.5, 1.0, 1.5])  # e-folds of each shared surface for a dex of [Fe/H]
OWN_SURFACE = 0.1  # of the line's scale
SOURCE_OFFSET = 0.15  # angstrom
SHARE_SD = 0.1  # of the disturbed share's logit; any freer, the classes swap roles
RANK = 3  # of the correlated parts of the scatter
_STEP = np.array([10.0, 0.01])  # for slopes in Teff and [Fe/H]


class NormalForms(Op):
    """log|C|, r' C^-1 r and C^-1 for stacks of C and r.

    PyTensor's own operations would loop in Python, or compile for longer than the fit takes.
    """

    __props__ = ()

    def make_node(self, covariance: Tensor, residual: Tensor) -> Apply:  # type: ignore[override]
        scalars = [residual.sum(axis=-1).type() for _ in range(2)]
        return Apply(self, [covariance, residual], [*scalars, covariance.type()])

    def perform(self, node: Apply, inputs: Any, outputs: Any) -> None:
        covariance, residual = inputs
        inverse = np.linalg.inv(covariance)
        outputs[0][0] = np.linalg.slogdet(covariance)[1]
        outputs[1][0] = ((inverse @ residual[..., None])[..., 0] * residual).sum(axis=-1)
        outputs[2][0] = inverse

    def L_op(self, inputs: Any, outputs: Any, slopes: Any) -> list[Tensor]:
        pulled = (outputs[2] * inputs[1][..., None, :]).sum(axis=-1)
        scaled = slopes[1][..., None] * pulled
        outer = scaled[..., :, None] * pulled[..., None, :]
        return [slopes[0][..., None, None] * outputs[2] - outer, 2 * scaled]


def _unit(name: str, *shape: int) -> Tensor:
    return pm.Normal(name, 0, 1, shape=shape)


def _gram(loadings: Tensor, classes: int) -> Tensor:
    return pt.stack([loadings[k] @ loadings[k].T for k in range(classes)])


def _scatter(name: str, classes: int, lines: int, shared: float, own: Any) -> Tensor:
    """(classes, lines, lines): a few patterns that move lines together, and each line alone."""
    loadings = shared * _unit(f"{name}_loadings", classes, lines, RANK)
    alone = own * pt.exp(0.7 * _unit(f"{name}_alone", classes, lines))
    return _gram(loadings, classes) + np.eye(lines) * alone[:, None] ** 2


def joint_model(data: Inputs, nodes: np.ndarray) -> pm.Model:
    """`nodes` are the (Teff, [Fe/H]) points at which look-ups will need the surfaces."""
    (count, lines), sources = data.ews.shape, len(data.source_names)
    classes, smooth = sources + 1, data.whitening.shape[1] + 1
    scales = [OWN_SURFACE * data.line_scale] * smooth + [data.line_scale] * FADING.size
    scales += [np.full(lines, 0.3)] * 2
    surface_terms = len(scales)
    scales += [np.full(lines, SOURCE_OFFSET)] * classes
    scales += [np.full(lines, CLUSTER_OFFSET)] * data.cluster.shape[1]
    weight = data.line_scale * data.measured.mean(axis=0)

    with pm.Model() as model:
        prior_sd = pm.Deterministic("prior_sd", pt.as_tensor(np.array(scales)))
        coefficients = pm.Deterministic("coefficients", prior_sd * _unit("mix", len(scales), lines))
        shapes = _unit("shapes", smooth, FADING.size)

        def surfaces(at: Tensor) -> tuple[Tensor, Tensor, Tensor]:
            """The terms at these labels, the EWs that they give, and how strong those are."""
            scaled = at / BASIS_WIDTH
            distance = (scaled * scaled) @ np.ones((2, 1)) - 2 * scaled @ data.centres.T
            distance += (data.centres**2).sum(axis=1)
            ones = 0 * at[:, :1] + 1
            basis = pt.concatenate([2 * ones, pt.exp(-distance / 2) @ data.whitening], axis=1)
            shared = pt.exp(at[:, 1:] * FADING) * (basis @ shapes)
            terms = pt.concatenate([basis, shared, ones, (at[:, :1] - 4500) / 1000], axis=1)
            ews = terms @ coefficients[:surface_terms]
            return (
                terms,
                ews,
                pt.sqrt((ews @ weight / (2.5 * weight @ data.line_scale)) ** 2 + 1e-4),
            )

        def with_offsets(terms: Tensor, strength: Tensor, member: np.ndarray) -> Tensor:
            """A source's offsets scale with the lines; those of a disturbance do not."""
            size = pt.concatenate(
                [pt.tile(pt.sqrt(strength)[:, None], (1, sources)), terms[:, -2:-1]], 1
            )
            return pt.concatenate([terms, member * size], axis=1)

        missing = np.nonzero(data.label_spread)
        guesses = data.label_spread[missing] * _unit("missing_labels", missing[0].size + 1)[1:]
        labels = pm.Deterministic("labels", pt.as_tensor(data.labels)[missing].inc(guesses))
        terms, ews, strength = surfaces(labels)

        # An error in a label moves a star along the surfaces. Stated errors may be rescaled,
        # since a survey's often describe its zero point more than its star-to-star scatter.
        rescale = pm.Deterministic("label_rescale", pt.exp(0.4 * _unit("label_fit", sources, 2)))
        label_error = data.label_error * rescale[data.source]
        from_errors = pt.as_tensor(data.ew_covariance)
        for axis, step in enumerate(np.diag(_STEP)):
            moved = (surfaces(labels + step)[1] - ews) * label_error[:, axis, None] / _STEP[axis]
            from_errors += moved[:, :, None] * moved[:, None, :]

        # Starting the disturbed class wider tells the classes apart.
        wider = np.append(np.ones(sources), 2.2)[:, None]
        window_noise = 0.0025 * pt.exp(0.7 * _unit("window_noise", classes, data.windows.shape[1]))
        from_windows = data.windows * window_noise[:, None]
        floor = _scatter("floor", classes, lines, 0.15, 0.06 * wider)
        floor += _gram(from_windows, classes)
        growth = (
            _scatter("growth", 1, lines, 0.3, 0.08)
            * pt.exp(_unit("growth_size", classes))[:, None, None]
        )
        floor, growth = pm.Deterministic("floor", floor), pm.Deterministic("growth", growth)
        nu = pm.Deterministic("nu", 2 + 5 * pt.exp(0.7 * _unit("tails")))
        disturbed = pm.Deterministic(
            "disturbed_share", pt.sigmoid(SHARE_SD * _unit("disturbance") - 1.2)
        )

        # Axis 0: the star in its source's class, and in the disturbed one.
        kinds = np.stack([data.source, np.full(count, sources)])
        design = pt.stack(
            [
                pt.concatenate([with_offsets(terms, strength, np.eye(classes)[k]), data.cluster], 1)
                for k in kinds
            ]
        )
        both = data.measured[:, :, None] & data.measured[:, None, :]
        member = np.eye(classes)[kinds.ravel()]
        growing = member * pt.concatenate([strength, strength])[:, None] ** 2
        scatter = pt.concatenate([member, growing], 1) @ pt.concatenate([floor, growth]).reshape(
            (2 * classes, -1)
        )
        covariance = scatter.reshape((2, count, lines, lines)) + from_errors
        covariance = covariance * (1.0 * both) + np.eye(lines) * ~both
        means = (design.reshape((2 * count, -1)) @ coefficients).reshape((2, count, lines))
        forms: Tensor = NormalForms()(covariance, (data.ews - means) * data.measured)
        log_det, distance, inverse = forms
        n = data.measured.sum(axis=1)
        density = pt.gammaln((nu + n) / 2) - pt.gammaln(nu / 2) - n / 2 * pt.log(np.pi * nu)
        density = density - log_det / 2 - (nu + n) / 2 * pt.log1p(distance / nu)
        density += pt.log(pt.stack([1 - disturbed, disturbed]))[:, None]
        total = pt.logaddexp(density[0], density[1])
        pm.Potential("ews", total.sum())

        membership = pm.Deterministic("membership", pt.exp(density - total))
        information = membership * (nu + n) / (nu + n + 2)
        pm.Deterministic("information", information[..., None, None] * inverse * (1.0 * both))
        pm.Deterministic("design", design)
        node_terms, _, node_strength = surfaces(pt.as_tensor(nodes))
        pm.Deterministic("node_strength", node_strength)
        pm.Deterministic(
            "node_terms",
            pt.stack([with_offsets(node_terms, node_strength, row) for row in np.eye(classes)]),
        )
    return model
