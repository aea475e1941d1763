"""A relation's draws and log likelihood, as ArviZ takes them."""

from typing import TYPE_CHECKING, Any

import numpy as np

from hband.errors import HbandError

if TYPE_CHECKING:
    from xarray import DataTree

    from hband.relations.fit import Fit

MOST_VALUES = 50_000_000  # draws x stars: 400 MB, of which ArviZ's loo makes several copies
_BLOCK = 200_000  # draws x stars computed at once
_FEWEST_DRAWS = 400  # for which thinning is still advised


def for_arviz(fit: Fit, thin: int, log_likelihood: bool) -> DataTree:
    chains, draws = fit.posterior["sigma"].shape
    stars, target = len(fit.stars), fit.settings.target
    if not isinstance(thin, int | np.integer) or thin < 1 or draws % thin:
        raise HbandError(f"thin must divide a chain's {draws} draws evenly; {thin!r} does not.")
    kept = chains * draws // thin
    if log_likelihood and kept * stars > MOST_VALUES:
        steps = range(1, chains * draws // _FEWEST_DRAWS + 1)
        enough = [x for x in steps if not draws % x and chains * draws // x * stars <= MOST_VALUES]
        raise HbandError(
            f"The log likelihood of {stars:,} stars at {kept:,} draws is more than "
            f"{MOST_VALUES:,} values. Pass {f'thin={enough[0]}, or ' if enough else ''}"
            "log_likelihood=False, which serves all but loo; scores.cv_rms is the held-out error."
        )
    import xarray

    saved = fit.to_datatree()
    groups: dict[str, Any] = {
        name: saved[name].to_dataset().isel(draw=slice(None, None, thin), missing_dims="ignore")
        for name in ("posterior", "sample_stats", "constant_data")
        if name in saved
    }
    rows = {"row": np.arange(stars)}
    observed = {target: ("row", fit.stars[target].to_numpy(copy=True))}
    groups["observed_data"] = xarray.Dataset(observed, rows)
    if log_likelihood:
        values, size = np.empty((kept, stars)), max(_BLOCK // kept, 1)
        for block in (slice(start, start + size) for start in range(0, stars, size)):
            values[:, block] = fit.log_likelihood(block, thin).T
        groups["log_likelihood"] = xarray.Dataset(
            {target: (("chain", "draw", "row"), values.reshape(chains, -1, stars))},
            rows | {name: groups["posterior"][name].to_numpy() for name in ("chain", "draw")},
        )
    return xarray.DataTree.from_dict(groups)
