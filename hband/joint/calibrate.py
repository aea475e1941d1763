"""Fit the joint model, and boil it down to what a look-up needs.

The scatter, the shared shapes and the missing labels are set at the posterior's peak. Given
those, the surfaces are linear in their coefficients, whose posterior is then normal and is
drawn from directly.
"""

import warnings
from typing import Any

import numpy as np
from scipy.optimize import minimize
from threadpoolctl import threadpool_limits

from hband import samples
from hband.catalog.read import read_catalog
from hband.fitted import Problem
from hband.joint.direct import Direct
from hband.joint.fit import JointFit, Optimum
from hband.joint.grid import Grid
from hband.joint.impostors import Impostors
from hband.joint.inputs import Inputs
from hband.joint.invert import Stars, invert
from hband.joint.settings import Joint
from hband.progress import Progress, silent
from hband.sampling.compiled import prepare_pytensor

_ITERATIONS = 1000
_LAST = 30  # iterations over which the climb must have levelled off
_DRAWS = 300
_NODES = (46, 28)
_MARGIN = np.array([350.0, 0.3])  # K and dex beyond the calibrators
_BANDWIDTH = np.array([100.0, 0.15])  # of the prior about each calibrator
# This share of the prior is spread three times wider, so that thin regions stay possible.
_WIDE_SHARE = 0.08
# K and dex. Labels without errors are of mixed origin, and a fit absorbs much of their scatter.
_ROUGH_LABELS = np.array([130.0, 0.2])
# Of stated label errors; in full they make intervals too wide on held-out stars.
_STATED_SHARE = 0.8


def calibrate(problem: Problem[Joint], progress: Progress = silent) -> JointFit:
    progress(0.0)
    data, random = Inputs.of(problem), np.random.default_rng(problem.settings.seed)
    axes = map(np.linspace, data.labels.min(0) - _MARGIN, data.labels.max(0) + _MARGIN, _NODES)
    nodes = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, 2)
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        peak, optimum = _climb(data, nodes, random, progress)
        kept = peak["node_terms"].shape[-1]  # a new star is in none of the calibrators' clusters
        draws = _coefficient_draws(peak, random)[:, :kept]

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
    label_error = np.where(data.error_stated, _STATED_SHARE * label_error, np.maximum(label_error, _ROUGH_LABELS))
    groups = [data.source == index for index in range(of_source.shape[1])] + [slice(None)]
    calibration = {
        "nodes": nodes[used],
        "prior": priors[:, used] / priors[:, used].sum(),
        "nearest": np.sqrt(-2 * np.log(np.maximum(narrow.max(axis=1), 1e-300)))[used],
        "terms": peak["node_terms"][:, used].astype(np.float32),
        "strength": peak["node_strength"][used],
        "floor": peak["floor"],
        "growth": peak["growth"],
        "nu": peak["nu"].reshape(1),
        "label_error": np.array([np.median(label_error[group], axis=0) for group in groups]),
        "labels": peak["labels"],
    }
    draws = draws.astype(np.float32).astype(float)
    calibration |= vars(_direct(Grid.of(calibration, draws), data))
    calibration |= vars(Impostors.of(read_catalog(samples.OTHERS), problem.recipe))
    return JointFit(problem, {"coefficients": draws[None]}, {}, optimum, calibration=calibration)


def _direct(grid: Grid, data: Inputs) -> Direct:
    rows = data.label_spread[:, 0] == 0
    ews, unknown = np.where(data.measured, data.ews, np.nan)[rows], np.full((rows.sum(), 2), np.nan)
    result = invert(grid, Stars(ews, data.ew_covariance[rows], unknown, unknown), None)
    return Direct.fitted(result.best.restored, data.measured, data.labels[rows, 0])


def _kernels(nodes: np.ndarray, labels: np.ndarray, width: np.ndarray) -> np.ndarray:
    return np.asarray(np.exp(-0.5 * (((nodes[:, None] - labels) / width) ** 2).sum(axis=-1)))


def _climb(
    data: Inputs, nodes: np.ndarray, random: np.random.Generator, progress: Progress
) -> tuple[dict[str, np.ndarray], Optimum]:
    """The model's deterministic variables at its peak."""
    prepare_pytensor()
    import pytensor

    from hband.joint.model import joint_model

    model = joint_model(data, nodes)
    variables, logp = model.value_vars, model.logp()
    # Plain NumPy: compiling would take longer than the climb, and canonical forms run slowly in it.
    mode = pytensor.compile.mode.Mode("vm", "fast_compile").excluding("canonicalize")
    options: dict[str, Any] = {"mode": mode, "on_unused_input": "ignore"}
    slope = pytensor.function(variables, [logp, *pytensor.grad(logp, variables)], **options)
    reports = model.replace_rvs_by_values(model.deterministics)
    report = pytensor.function(variables, reports, **options)

    shapes = {variable.name: variable.type.shape for variable in variables}
    # Products of two zeros have no slope, so their factors start a little away from zero.
    start = {
        name: random.normal(
            0, 0.3 if "loadings" in name else 0.1 * (name in ("mix", "shapes")), shape
        )
        for name, shape in shapes.items()
    }
    edges = np.cumsum([value.size for value in start.values()])[:-1]

    def evaluate(point: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        names = (variable.name for variable in model.deterministics)
        return dict(zip(names, report(*point.values()), strict=True))

    heights: list[float] = []
    for steps in (40, 80, 180, _ITERATIONS - 300):
        # Steps are scaled by the likelihood's curvature, which is renewed as the fit improves.
        root = np.linalg.inv(np.linalg.cholesky(_precision(evaluate(start)))).T
        smooth = evaluate(start)["design"][0, :, : shapes["shapes"][0]]
        shape_root = np.linalg.inv(
            np.linalg.cholesky(100 * smooth.T @ smooth + 10 * np.eye(smooth.shape[1]))
        ).T
        maps = {"mix": root, "shapes": np.kron(shape_root, np.eye(shapes["shapes"][1]))}
        scales = [maps.get(name, np.array(0.15)) for name in start]

        def moved(
            step: np.ndarray, start: Any = start, scales: Any = scales
        ) -> dict[str, np.ndarray]:
            parts = zip(start.items(), scales, np.split(step, edges), strict=True)
            return {name: at + np.dot(m, part).reshape(at.shape) for (name, at), m, part in parts}

        def depth(step: np.ndarray, scales: Any = scales) -> tuple[float, np.ndarray]:
            height, *slopes = slope(*moved(step).values())
            pulled = [np.dot(m.T, np.ravel(s)) for m, s in zip(scales, slopes, strict=True)]
            return -float(height), -np.concatenate(pulled)

        def record(intermediate_result: Any) -> None:
            heights.append(-intermediate_result.fun)
            progress(1 - np.exp(-len(heights) / 250))  # most climbs end well before the limit
            if len(heights) > 300 + _LAST and heights[-1] - heights[-_LAST] < 0.1:
                raise StopIteration

        size = sum(value.size for value in start.values())
        found = minimize(
            depth,
            np.zeros(size),
            jac=True,
            method="L-BFGS-B",
            callback=record,
            options={"maxiter": steps, "maxcor": 30},
        )
        start = moved(found.x)
    rise = heights[-1] - heights[-min(_LAST, len(heights))]
    return evaluate(start), Optimum(len(heights), heights[-1], rise)


def _precision(peak: dict[str, np.ndarray]) -> np.ndarray:
    """Of the coefficients in units of their prior sd, term by term and then line by line."""
    terms, lines = peak["coefficients"].shape
    design = peak["design"].reshape(-1, terms)
    products = (design[:, :, None] * design[:, None, :]).reshape(len(design), -1)
    blocks = (products.T @ peak["information"].reshape(len(design), -1)).reshape(
        terms, terms, lines, lines
    )
    sd = peak["prior_sd"].ravel()
    return np.asarray(
        blocks.transpose(0, 2, 1, 3).reshape(sd.size, -1) * np.outer(sd, sd) + np.eye(sd.size)
    )


def _coefficient_draws(peak: dict[str, np.ndarray], random: np.random.Generator) -> np.ndarray:
    """In mirrored pairs, so that their mean is the peak exactly."""
    root = np.linalg.cholesky(_precision(peak))
    steps = np.linalg.solve(root.T, random.standard_normal((len(root), _DRAWS // 2))).T
    steps = steps.reshape(-1, *peak["prior_sd"].shape) * peak["prior_sd"]
    return np.asarray(peak["coefficients"] + np.concatenate([steps, -steps]))
