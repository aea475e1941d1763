"""Find the peak of the joint model's posterior, and draw the surfaces' coefficients about it."""

from typing import Any

import numpy as np
from scipy.optimize import minimize

from hband.inference.progress import Progress
from hband.joint.fit import Optimum
from hband.joint.inputs import Inputs

_ITERATIONS = 1000
_LAST = 30  # iterations over which the climb must have levelled off
_DRAWS = 300


def find_mode(
    data: Inputs, nodes: np.ndarray, random: np.random.Generator, progress: Progress
) -> tuple[dict[str, np.ndarray], Optimum]:
    """The model's deterministic variables at its peak."""
    import pytensor

    from hband.joint.model import joint_model

    model = joint_model(data, nodes)
    variables, logp = model.value_vars, model.logp()
    # Plain NumPy: compiling would take longer than the climb, and canonical forms run slowly in it.
    mode = pytensor.compile.mode.Mode("vm", "fast_compile").excluding("canonicalize")
    options: dict[str, Any] = {"mode": mode, "on_unused_input": "ignore"}
    gradients: Any = pytensor.grad(logp, variables)
    slope = pytensor.function(variables, [logp, *gradients], **options)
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


def coefficient_draws(peak: dict[str, np.ndarray], random: np.random.Generator) -> np.ndarray:
    """In mirrored pairs, so that their mean is the peak exactly."""
    root = np.linalg.cholesky(_precision(peak))
    steps = np.linalg.solve(root.T, random.standard_normal((len(root), _DRAWS // 2))).T
    steps = steps.reshape(-1, *peak["prior_sd"].shape) * peak["prior_sd"]
    return np.asarray(peak["coefficients"] + np.concatenate([steps, -steps]))
