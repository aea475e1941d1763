"""NUTS through nutpie, with progress and cancel."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow

from hband.errors import HbandError
from hband.inference.progress import Progress

_STATISTICS = {"diverging": "diverging", "energy": "energy", "depth": "tree_depth"}


@dataclass(frozen=True)
class Sampler:
    """The defaults are the paper's."""

    chains: int = 3
    tune: int = 500
    draws: int = 2000
    seed: int = 0

    def __post_init__(self) -> None:
        bounds = {"chains": (2, 8), "tune": (20, 20_000), "draws": (20, 20_000), "seed": (0, 2**63)}
        for name, (lo, hi) in bounds.items():
            value = getattr(self, name)
            if not isinstance(value, int | np.integer) or not lo <= value <= hi:
                label = "number of tuning steps" if name == "tune" else name
                raise HbandError(
                    f"The sampler's {label} must be a whole number from {lo} to {hi}, not {value}."
                )
            object.__setattr__(self, name, int(value))


def run_nuts(
    model: Any, sampler: Sampler, progress: Progress, **tuning: float
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """The model's `parameters` vector as (chain, draw, parameter), and the sampler's statistics."""
    import nutpie

    progress(0.0)
    running = nutpie.sample(
        model,
        chains=sampler.chains,
        tune=sampler.tune,
        draws=sampler.draws,
        seed=sampler.seed,
        cores=sampler.chains,  # three chains sharing two cores end sooner than two and then one
        progress_bar=False,
        return_raw_trace=True,
        blocking=False,
        **tuning,
    )
    try:
        while True:
            try:
                draws, statistics = running.wait(timeout=0.4).get_arrow_trace()
                break
            except TimeoutError:
                done = sum(chain.num_rows for chain in running.inspect().get_arrow_trace()[0])
                progress(done / (sampler.chains * (sampler.tune + sampler.draws)))
    except RuntimeError as error:
        raise HbandError(
            "The sampler could not start: check the values for typing errors."
        ) from error
    except BaseException:
        running.cancel()
        raise
    return _column(draws, "parameters", sampler), {
        name: _column(statistics, column, sampler)[..., 0] for column, name in _STATISTICS.items()
    }


def _column(chains: list[Any], name: str, sampler: Sampler) -> np.ndarray:
    """(chain, draw, values) from nutpie's Arrow batches, without the tuning steps."""
    arrays = [pyarrow.array(chain[name]).slice(sampler.tune) for chain in chains]
    flat = [array.flatten() if pyarrow.types.is_nested(array.type) else array for array in arrays]
    values = np.stack([array.to_numpy(zero_copy_only=False) for array in flat])
    return values.reshape(sampler.chains, sampler.draws, -1)
