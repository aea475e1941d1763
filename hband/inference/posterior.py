"""Highest-density intervals and convergence checks."""

from dataclasses import dataclass

import numpy as np

from hband.wording import counted

HDI_PROBABILITY = 0.95
MAX_R_HAT = 1.01
MIN_ESS = 400
MAX_DIVERGENT_SHARE = 0.001


def hdi(draws: np.ndarray, probability: float = HDI_PROBABILITY) -> tuple[np.ndarray, np.ndarray]:
    """The narrowest interval holding that share of the draws, along the last axis."""
    from arviz_stats.base import array_stats

    ends = array_stats.hdi(draws, probability, axis=-1)
    return ends[..., 0], ends[..., 1]


def near_ties(widths: np.ndarray, tolerance: float) -> np.ndarray:
    """Weights along the last axis that fall by e for each `tolerance` of excess over the least."""
    least = widths.min(axis=-1, keepdims=True)
    excess = np.divide(widths - least, least, out=np.zeros(widths.shape), where=least > 0)
    return np.exp(-excess / tolerance)


@dataclass(frozen=True)
class Diagnostics:
    r_hat_max: float
    ess_min: float  # the least of bulk and tail, over all parameters
    divergences: int
    draws: int

    @classmethod
    def of(cls, parameters: np.ndarray, diverging: np.ndarray) -> Diagnostics:
        """From draws shaped (chain, draw, parameter)."""
        from arviz_stats.base import array_stats

        axes = {"chain_axis": 0, "draw_axis": 1}
        with np.errstate(all="ignore"):
            r_hat = array_stats.rhat(parameters, **axes)
            bulk = array_stats.ess(parameters, method="bulk", **axes)
            tail = array_stats.ess(parameters, method="tail", prob=(0.05, 0.95), **axes)
        return cls(
            float(np.max(np.nan_to_num(r_hat, nan=99.0, posinf=99.0))),
            float(np.min(np.nan_to_num([bulk, tail]))),
            int(diverging.sum()),
            diverging.size,
        )

    @property
    def warning(self) -> str:
        """What to say wherever the fit is shown or used; empty if it converged."""
        faults = {
            f"R-hat {self.r_hat_max:.3f}": self.r_hat_max > MAX_R_HAT,
            f"ESS {self.ess_min:.0f}": self.ess_min < MIN_ESS,
            counted(self.divergences, "divergence"): self.divergences
            > MAX_DIVERGENT_SHARE * self.draws,
        }
        found = [text for text, failed in faults.items() if failed]
        return f"the fit did not converge ({', '.join(found)})" if found else ""
