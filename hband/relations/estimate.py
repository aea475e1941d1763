"""A block of stars through a relation, with flags for those that it does not hold for."""

from dataclasses import replace

import numpy as np

from hband.catalog.select import LABELS
from hband.catalog.stars import Rows
from hband.errors import HbandError
from hband.inference.results import Block
from hband.relations.fit import Fit
from hband.relations.groups import WEAK_GROUP, group_sizes
from hband.relations.predict import predict

_NORMAL_HALF_WIDTH = 1.96  # sd, for 95%
_BEYOND = {"teff": 200.0, "feh": 0.2}  # K, dex: how far past its calibrators a relation is trusted


def apply_relation(fit: Fit, rows: Rows, block: slice) -> Block:
    if rows.absent:
        raise HbandError(f"The fit needs {', '.join(rows.absent)}, which the input lacks.")
    stars, flags, notes = rows.stars(block)
    relation, ews = fit.settings, stars.ews
    refused = np.any([mask for mask, _ in flags], axis=0)
    flags += [
        (np.isnan(x) & ~refused, f"no {line}") for line, x in zip(rows.lines, ews.T, strict=True)
    ]
    usable, group = np.isfinite(ews).all(axis=1), np.zeros(len(ews), dtype=int)
    teff, feh, _ = stars.known.T
    if relation.group_edges:
        feh = np.where(np.isnan(feh), rows.take(block, ["feh"])[:, 0], feh)
        group = np.where(np.isnan(feh), -1, relation.group_of(feh))
        flags.append((usable & (group < 0), "[Fe/H] unknown, so all groups are mixed"))
        for index, (name, size) in enumerate(
            zip(relation.group_names, group_sizes(fit), strict=True)
        ):
            weak = f"the {name} group has only {size} calibrators"
            remarks, text = (flags, weak) if size < WEAK_GROUP else (notes, f"{name} group")
            remarks.append((usable & (group == index), text))
    for (name, margin), known in zip(_BEYOND.items(), (teff, feh), strict=True):
        if name in fit.stars:
            lo, hi = fit.stars[name].min() - margin, fit.stars[name].max() + margin
            text = f"{LABELS[name]} outside the calibrated range"
            flags.append((usable & ((known < lo) | (known > hi)), text))
    ends = np.array([fit.ew_range(index) for index in (*range(len(fit.coefficients)), None)])[group]
    outside = (ews < ends[:, 0]) | (ews > ends[:, 1])
    flags += [
        (x, f"{line} outside the calibrated range")
        for line, x in zip(rows.lines, outside.T, strict=True)
    ]
    result = replace(Block.blank(len(ews)), flags=flags, notes=notes)
    errors = np.linalg.cholesky(stars.covariance[usable] + 1e-14 * np.eye(ews.shape[1]))
    mean, lo, hi = predict(fit, ews[usable], errors, group[usable])
    # A Student-t may have no sd, so the error is that of the normal with this interval.
    numbers = {"": mean, "_lo": lo, "_hi": hi, "_err": (hi - lo) / (2 * _NORMAL_HALF_WIDTH)}
    for ending, values in numbers.items():
        result.values[relation.target + ending][usable] = values
    result.method[usable] = "relation"
    return result
