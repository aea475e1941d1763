"""What all of a star's lines say of it, by which a relation of one or two is checked."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Findings:
    """`mean`, `lo` and `hi` are (stars, 2): Teff and [Fe/H], NaN where nothing is found."""

    mean: np.ndarray
    lo: np.ndarray  # of the 95% HDI
    hi: np.ndarray
    giant: np.ndarray  # surely one
    no_giant: np.ndarray

    @classmethod
    def none(cls, count: int) -> Findings:
        mean, lo, hi = np.full((3, count, 2), np.nan)
        return cls(mean, lo, hi, np.zeros(count, bool), np.zeros(count, bool))

    def put(self, rows: np.ndarray, found: Findings) -> None:
        for name, values in vars(found).items():
            getattr(self, name)[rows] = values


# Given a block of a table's rows, and a mask of those that need checking.
Check = Callable[[slice, np.ndarray], Findings]
