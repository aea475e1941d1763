"""`Nodes.log_density` summed over the stars, with its gradient, as the sampler calls it.

It is one operation, compiled by numba. Built from PyTensor's own, it takes three times as long,
and stars with errors need a model to themselves.

For a residual r and a scale s = floor + stretch * (the variance that errors add), a node has
the log density -(nu + 1)/2 ln(1 + r^2/s) - ln(s)/2, apart from a function of nu alone.
"""

import math
from typing import Any

import numba
import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import disconnected_type
from pytensor.graph.basic import Apply
from pytensor.graph.op import Op
from pytensor.link.numba.dispatch import numba_funcify

# Sums may be taken in any order, which lets the processor take several stars at once.
_compiled = numba.njit(fastmath={"reassoc", "contract", "arcp"}, error_model="numpy")
_BITS_OF_ROOT_HALF = np.float64(math.sqrt(0.5)).view(np.int64)
_ATANH_SERIES = tuple(1 / power for power in range(17, 0, -2))


@_compiled
def log(x: float) -> float:
    """In plain arithmetic, for several stars at once: numba's own is a call to C for each."""
    bits = np.float64(x).view(np.int64)
    exponent = (bits - _BITS_OF_ROOT_HALF) >> 52
    mantissa = np.int64(bits - (exponent << 52)).view(np.float64)
    ratio, series = (mantissa - 1) / (mantissa + 1), 0.0
    for coefficient in _ATANH_SERIES:
        series = series * ratio**2 + coefficient
    return np.int32(exponent) * math.log(2) + 2 * ratio * series


@_compiled
def with_gradient(
    point: np.ndarray,
    terms: np.ndarray,
    offset: np.ndarray,
    log_weight: np.ndarray,
    label_variance: np.ndarray,
    counts: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """`point` is the coefficients, then floor, stretch and nu.

    `offset` is shaped (1 + lines, nodes, stars): the residual, then the node's spread in each
    direction. `terms` has their changes with each coefficient that is in use, on a first axis.
    """
    floor, stretch, nu = point[-3], point[-2], point[-1]
    rows, nodes, stars = offset.shape
    values, gradient = offset.copy(), np.zeros(point.size)
    flat, changes = values.reshape(-1), terms.reshape(len(terms), -1)
    for k in range(len(changes)):
        for i in range(flat.size):
            flat[i] += point[k] * changes[k, i]

    work = np.empty((4, nodes, stars))
    added, tails, density, share = work[0], work[1], work[2], work[3]
    for node in range(nodes):
        for i in range(stars):
            added[node, i] = label_variance[i]
        for row in range(1, rows):
            for i in range(stars):
                added[node, i] += values[row, node, i] ** 2
        for i in range(stars):
            scale = floor + stretch * added[node, i]
            tails[node, i] = log(1 + values[0, node, i] ** 2 / scale)
            density[node, i] = log_weight[node, i] - ((nu + 1) * tails[node, i] + log(scale)) / 2
    total = _sum_over_nodes(density, counts, share)

    by_floor = by_stretch = by_nu = 0.0
    by_added = density  # which is no longer needed
    for node in range(nodes):
        for i in range(stars):
            residual, scale = values[0, node, i], floor + stretch * added[node, i]
            weight = (nu + 1) / (scale + residual**2)
            by_scale = share[node, i] * (weight * residual**2 - 1) / (2 * scale)
            by_floor += by_scale
            by_stretch += by_scale * added[node, i]
            by_nu -= share[node, i] * tails[node, i] / 2
            by_added[node, i] = by_scale * stretch
            values[0, node, i] *= -share[node, i] * weight  # each value becomes its derivative
        for row in range(1, rows):
            for i in range(stars):
                values[row, node, i] *= 2 * by_added[node, i]
    for k in range(len(changes)):
        by_coefficient = 0.0
        for i in range(flat.size):
            by_coefficient += flat[i] * changes[k, i]
        gradient[k] = by_coefficient
    gradient[-3], gradient[-2], gradient[-1] = by_floor, by_stretch, by_nu
    return np.array(total), gradient


@_compiled
def _sum_over_nodes(density: np.ndarray, counts: np.ndarray, share: np.ndarray) -> float:
    """The log likelihood of all stars. It fills `share` with each node's part of `counts`."""
    (nodes, stars), total = density.shape, 0.0
    if nodes == 1:
        for i in range(stars):
            share[0, i] = counts[i]
            total += counts[i] * density[0, i]
        return total
    for i in range(stars):
        highest, summed = -math.inf, 0.0
        for node in range(nodes):
            highest = max(highest, density[node, i])
        for node in range(nodes):
            share[node, i] = math.exp(density[node, i] - highest)
            summed += share[node, i]
        for node in range(nodes):
            share[node, i] *= counts[i] / summed
        total += counts[i] * (highest + math.log(summed))
    return total


class LogLikelihood(Op):
    """`with_gradient`, for PyTensor."""

    __props__ = ()

    def make_node(self, *inputs: Any) -> Apply:
        return Apply(self, inputs, [pt.dscalar(), inputs[0].type()])

    def perform(self, node: Apply, inputs: Any, outputs: Any) -> None:
        outputs[0][0], outputs[1][0] = with_gradient(*inputs)

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        return [[given is node.inputs[0], False] for given in node.inputs]

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Any]:
        return [cotangents[0] * outputs[1], *(disconnected_type() for _ in inputs[1:])]


numba_funcify.register(LogLikelihood, lambda op, **_: with_gradient)
