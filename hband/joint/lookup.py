"""A block of stars looked up in a joint calibration."""

import numpy as np

from hband.catalog.stars import Rows
from hband.inference.results import Block
from hband.joint.fit import JointFit
from hband.joint.flags import flags_of, uninformed
from hband.joint.invert import invert


def look_up(fit: JointFit, rows: Rows, block: slice) -> Block:
    stars, flags, notes = rows.stars(block)
    count = np.isfinite(stars.ews).sum(axis=1)
    refused = np.any([mask for mask, _ in flags], axis=0)
    result = invert(fit.grid, stars, fit.direct)
    silent = uninformed(fit.grid, stars, result)
    values = np.where((silent | (count == 0)[:, None])[..., None], np.nan, result.summary)
    flags.append(((count == 0) & ~refused, "no EWs"))
    flags += [(mask & (count > 0), text) for mask, text in flags_of(fit, stars, result, silent)]
    counts = [(count == n, f"{n} line{'s' * int(n > 1)}") for n in np.unique(count[count > 0])]
    return values.reshape(len(values), -1), flags, counts + notes + rows.assumed_errors(block)
