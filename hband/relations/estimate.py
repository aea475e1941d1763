"""A block of stars through a relation, with flags for those that it does not hold for."""

from dataclasses import replace

import numpy as np

from hband.catalog.select import LABELS
from hband.catalog.stars import Rows
from hband.errors import HbandError
from hband.inference.findings import Check
from hband.inference.results import Block
from hband.relations import validity
from hband.relations.fit import Fit
from hband.relations.groups import WEAK_GROUP, group_sizes
from hband.relations.predict import predict
from hband.wording import counted

_NORMAL_HALF_WIDTH = 1.96  # sd, for 95%


def apply_relation(fit: Fit, rows: Rows, block: slice, check: Check) -> Block:
    if rows.absent:
        raise HbandError(f"The fit needs {', '.join(rows.absent)}, which the input lacks.")
    stars, flags, notes = rows.stars(block)
    relation, ews = fit.settings, stars.ews
    refused = np.any([mask for mask, _ in flags], axis=0)
    flags += [
        (np.isnan(x) & ~refused, f"no {line}") for line, x in zip(rows.lines, ews.T, strict=True)
    ]
    usable, group = np.isfinite(ews).all(axis=1), np.zeros(len(ews), dtype=int)
    stated = validity.stated_values(stars.known, rows.take(block, list(LABELS)))
    if relation.group_edges:
        feh = stated[:, 1]
        group = np.where(np.isnan(feh), -1, relation.group_of(feh))
        flags.append((usable & (group < 0), "[Fe/H] unknown, so all groups are mixed"))
        for index, (name, size) in enumerate(
            zip(relation.group_names, group_sizes(fit), strict=True)
        ):
            weak = f"the {name} group has only {counted(size, 'calibrator')}"
            remarks, text = (flags, weak) if size < WEAK_GROUP else (notes, f"{name} group")
            remarks.append((usable & (group == index), text))
    found = check(block, usable & np.isnan(stated).any(axis=1))
    for remarks, more in zip(
        (flags, notes), validity.parameter_remarks(fit, stated, found), strict=True
    ):
        remarks += [(usable & mask, text) for mask, text in more]
    ends = np.array([fit.ew_range(index) for index in (*range(len(fit.coefficients)), None)])[group]
    outside = (ews < ends[:, 0]) | (ews > ends[:, 1])
    flags += [
        (x, f"{line} outside the calibrated range")
        for line, x in zip(rows.lines, outside.T, strict=True)
    ]
    vague = stars.covariance.diagonal(0, 1, 2) > fit.calibrators.ews.var(axis=0)
    flags += [
        (usable & x, f"{line} is too uncertain to say much")
        for line, x in zip(rows.lines, vague.T, strict=True)
    ]
    turned = usable & validity.past_turning_point(fit, ews)
    flags.append((turned, f"{' and '.join(rows.lines)} past the relation's turning point"))
    result = replace(Block.blank(len(ews)), flags=flags, notes=notes)
    errors = np.linalg.cholesky(stars.covariance[usable] + 1e-14 * np.eye(ews.shape[1]))
    mean, lo, hi = predict(fit, ews[usable], errors, group[usable])
    # A Student-t may have no sd, so the error is that of the normal with this interval.
    numbers = {"": mean, "_lo": lo, "_hi": hi, "_err": (hi - lo) / (2 * _NORMAL_HALF_WIDTH)}
    for ending, values in numbers.items():
        result.values[relation.target + ending][usable] = values
    value, *interval = (result.values[relation.target + x] for x in ("", "_lo", "_hi"))
    absurd = validity.impossible_result(relation.target, value, *interval)
    flags.append((absurd, f"impossible {LABELS[relation.target]}, or an interval that holds one"))
    # Two EWs may each be in range, and yet be a pair that no calibrator has.
    far = validity.beyond(fit, relation.target, value) & ~absurd & ~outside.any(axis=1)
    flags.append((far, "the result is outside the calibrated range"))
    result.method[usable] = "relation"
    return result
