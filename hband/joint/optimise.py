"""The mode of the joint model's posterior, and the normal approximation about it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg
from scipy.optimize import minimize

from hband.inference.progress import Progress
from hband.joint import priors
from hband.joint.calibrators import Calibrators
from hband.joint.fit import Optimum
from hband.joint.likelihood import Likelihood
from hband.joint.surfaces import Surfaces, ridge

Point = dict[str, np.ndarray]
_SURFACE = ("shapes", "coefficients", "cluster_offsets")
_STEPS = (4, 6, 8, *[15] * 80)  # iterations between renewals of the curvature
_LEVEL = 0.1  # what the log posterior may still rise by


@dataclass(frozen=True)
class Mode:
    point: Point  # free and deterministic variables
    roots: list[np.ndarray]  # Cholesky factors of the information; the first is of _SURFACE
    optimum: Optimum

    def surface_steps(self, count: int, random: np.random.Generator) -> Point:
        """Draws about the mode, as departures from it, in mirrored pairs."""
        normal = random.standard_normal((len(self.roots[0]), count // 2))
        steps = linalg.solve_triangular(self.roots[0].T, normal).T
        return _split(np.vstack([steps, -steps]), {name: self.point[name] for name in _SURFACE})


def numpy_mode() -> Any:
    """Compiling would take longer than the fit, and canonical forms run slowly in plain NumPy."""
    from pytensor.compile.mode import Mode as CompileMode
    from pytensor.graph.rewriting.basic import in2out

    from hband.joint.model import fill_by_broadcasting

    mode = CompileMode("vm", "fast_compile").excluding("canonicalize")
    return mode.register((in2out(fill_by_broadcasting), 2))


def compiled(model: Any) -> tuple[Callable[..., Any], Callable[..., Any]]:
    """The log posterior with its gradients, and the deterministic variables."""
    import pytensor

    variables, logp = model.value_vars, model.logp()
    options: dict[str, Any] = {"mode": numpy_mode(), "on_unused_input": "ignore"}
    gradients: Any = pytensor.grad(logp, variables)
    reports = model.replace_rvs_by_values(model.deterministics)
    return (
        pytensor.function(variables, [logp, *gradients], **options),
        pytensor.function(variables, reports, **options),
    )


def find_mode(
    data: Calibrators, surfaces: Surfaces, prior: priors.Priors, progress: Progress
) -> Mode:
    """L-BFGS, in coordinates that the Fisher information makes nearly round."""
    from hband.joint.model import joint_model, scatter_medians

    likelihood = Likelihood(data, surfaces.strength(data.labels), prior)
    model = joint_model(data, surfaces, likelihood, prior)
    log_posterior, report = compiled(model)
    point = _start({x.name: x.type.shape for x in model.value_vars}, data, surfaces)
    diagonal = np.equal(*np.tril_indices(data.features.shape[1]))
    point["scatters"][:, diagonal] = np.log(scatter_medians(data, surfaces, likelihood.floors))

    def curvature(point: Point) -> tuple[Point, list[np.ndarray]]:
        names = [variable.name for variable in model.deterministics]
        state = point | dict(zip(names, report(*point.values()), strict=True))
        return state, _curvature_roots(state, data, surfaces, likelihood, prior)

    iterations, height = 0, -np.inf
    for stage, steps in enumerate(_STEPS):
        progress(1 - 0.75**stage)
        _balance(point, surfaces)
        flat = np.concatenate([x.ravel() for x in point.values()])
        roots = curvature(point)[1]
        edges = np.cumsum([len(root) for root in roots])[:-1]

        def solved(x: np.ndarray, trans: int, roots: Any = roots, edges: Any = edges) -> np.ndarray:
            parts = zip(roots, np.split(x, edges), strict=True)
            options = {"trans": trans, "lower": True, "check_finite": False}
            return np.concatenate([linalg.solve_triangular(r, p, **options) for r, p in parts])

        def depth(step: np.ndarray, start: Any = flat, like: Any = point) -> tuple[float, Any]:
            value, *slopes = log_posterior(*_split(start + solved(step, 1), like).values())
            return -float(value), -solved(np.concatenate([np.ravel(x) for x in slopes]), 0)

        options = {"maxiter": steps, "maxcor": 25, "ftol": 0, "gtol": 1e-3}
        found = minimize(depth, np.zeros(flat.size), jac=True, method="L-BFGS-B", options=options)
        point, iterations = _split(flat + solved(found.x, 1), point), iterations + found.nit
        rise, height = -found.fun - height, -found.fun
        if rise < _LEVEL:
            break
    # Shapes and loadings can change a lot together and leave the surfaces be. The information
    # describes that trade only at the very point where it is taken.
    return Mode(*curvature(point), Optimum(iterations, float(height), float(rise)))


def _balance(point: Point, surfaces: Surfaces) -> None:
    """A shape and its loadings trade scale at no cost in likelihood: go where the priors prefer."""
    loadings = point["coefficients"][: len(priors.FADING)]
    sizes = np.linalg.norm(loadings / surfaces.prior_sd[: len(loadings)], axis=1)
    factor = np.sqrt((sizes + 1e-9) / (np.linalg.norm(point["shapes"], axis=0) + 1e-9))
    point["shapes"] *= factor
    loadings /= factor[:, None]


def _split(flat: np.ndarray, like: Point) -> Point:
    edges = np.cumsum([value.size for value in like.values()])[:-1]
    return {
        name: part.reshape(*flat.shape[:-1], *value.shape)
        for (name, value), part in zip(like.items(), np.split(flat, edges, axis=-1), strict=True)
    }


def _start(shapes: dict[str, tuple[int, ...]], data: Calibrators, surfaces: Surfaces) -> Point:
    """The shared surfaces start as the features' principal components."""
    point = {name: np.zeros(shape) for name, shape in shapes.items()}
    terms = surfaces.terms(data.labels, data.source)
    filled = np.nan_to_num(data.features) * data.measured.mean(axis=0)
    scores = np.linalg.svd(filled, full_matrices=False)[0].T * np.sqrt(len(filled))
    for surface, score in zip(
        np.argsort(np.abs(np.subtract(priors.FADING, 1))), scores, strict=False
    ):
        point["shapes"][:, surface] = ridge(terms.smooth * terms.fading[:, [surface]], score, 0.3)
    design = np.hstack([terms.shared(point["shapes"]), terms.linear])
    for j, (has, prior_sd) in enumerate(zip(data.measured.T, surfaces.prior_sd.T, strict=True)):
        solution = ridge(
            design[has] * prior_sd, data.features[has, j], surfaces.residual_sd[j] ** 2
        )
        point["coefficients"][:, j] = prior_sd * solution
    return point


def _curvature_roots(
    state: Point,
    data: Calibrators,
    surfaces: Surfaces,
    likelihood: Likelihood,
    prior: priors.Priors,
) -> list[np.ndarray]:
    """Cholesky factors of the information, for each block of variables in the model's order."""
    found = likelihood.at(state["matrices"], state["slopes"], state["residuals"], curvature=True)
    blocks = [_surface_information(state, found.precision, data, surfaces, prior)]
    size = data.features.shape[1]
    rows, columns = np.tril_indices(size)
    # How many stars each floor has, and the growth.
    counts = likelihood.shares[: len(likelihood.mix)] @ np.minimum(likelihood.mix, 1).sum(axis=1)
    counts[-1] = len(data.labels)
    for root, summed, count in zip(state["roots"], found.scatter_precision, counts, strict=True):
        information = np.kron(summed, root.T @ summed @ root) / count
        information += 2 * prior.lkj * np.kron(np.linalg.inv(root @ root.T), np.eye(size))
        packed, by_log = rows * size + columns, np.where(rows == columns, root[rows, rows], 1)
        blocks.append(information[np.ix_(packed, packed)] * np.outer(by_log, by_log))
    blocks.append(
        (1 / priors.ERROR_SCALE_SD**2 + len(data.labels) / 4) * np.eye(state["label_scale"].size)
    )
    return [np.linalg.cholesky(block) for block in blocks]


def _surface_information(
    state: Point, precision: np.ndarray, data: Calibrators, surfaces: Surfaces, prior: priors.Priors
) -> np.ndarray:
    """Gauss-Newton, with the priors: of the shapes, the coefficients and the clusters' offsets."""

    def summed(left: np.ndarray, right: np.ndarray, inner: np.ndarray) -> np.ndarray:
        """The sum over stars of (left right') kron inner."""
        pairs = (left[:, :, None] * right[:, None, :]).reshape(len(left), -1)
        blocks = np.tensordot(pairs, inner, (0, 0)).reshape(*left.shape[1:], -1, *inner.shape[1:])
        return np.asarray(blocks.transpose(0, 2, 1, 3).reshape(left.shape[1] * inner.shape[1], -1))

    terms, clusters = surfaces.terms(data.labels, data.source), len(state["cluster_offsets"])
    design = np.hstack([terms.shared(state["shapes"]), terms.linear, data.cluster])
    loadings = terms.fading[:, :, None] * state["coefficients"][: len(priors.FADING)]
    across = summed(terms.smooth, design, loadings @ precision)
    information = np.block(
        [
            [summed(terms.smooth, terms.smooth, loadings @ precision @ loadings.mT), across],
            [across.T, summed(design, design, precision)],
        ]
    )
    first = state["shapes"].size + state["coefficients"].size
    to_offsets = np.kron(np.eye(clusters), np.sqrt(prior.cluster_share) * state["roots"][0])
    information[:, first:] = information[:, first:] @ to_offsets
    information[first:] = to_offsets.T @ information[first:]
    sd = np.ones(len(information))
    sd[state["shapes"].size : first] = surfaces.prior_sd.ravel()
    return np.asarray(information + np.diag(sd**-2))
