"""HDIs whose ends can be followed along a curve."""

import numpy as np

from hband.inference.posterior import HDI_PROBABILITY, near_ties


def steady_hdi(
    draws: np.ndarray, probability: float = HDI_PROBABILITY
) -> tuple[np.ndarray, np.ndarray]:
    """The HDI along the last axis, with less Monte Carlo error in its ends.

    Many intervals are nearly the narrowest, and which one wins is chance: it jumps from one EW to
    the next. So they are averaged, with weights that fall by e² for each width / sqrt(draws) of
    excess, which is about the Monte Carlo error of a width. A slower fall would bias skewed draws.
    """
    ordered, count = np.sort(draws, axis=-1), draws.shape[-1]
    inside = int(probability * count)
    lo, hi = ordered[..., : count - inside], ordered[..., inside:]
    weights = near_ties(hi - lo, 0.5 / np.sqrt(count))
    return np.average(lo, -1, weights), np.average(hi, -1, weights)
