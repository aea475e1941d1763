"""The covariance of each star's EWs, from the error columns of a table."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from hband.bands import Recipe
from hband.spectra.widths import white_noise_covariance

_LARGEST = 300.0  # angstrom; any larger error says as little


def numbers_or_blank(table: pd.DataFrame, name: str) -> np.ndarray:
    return table[name].to_numpy(float) if name in table else np.broadcast_to(np.nan, len(table))


class EwErrors:
    """Errors are independent, except in rows that `measure` wrote.

    Those carry `ew_snr`. The part of each error that such noise explains is correlated as the
    bands' shared windows dictate, and any excess is the line's own. A blank error counts as 0.
    """

    def __init__(self, table: pd.DataFrame, lines: Sequence[str], recipe: Recipe) -> None:
        *self._columns, self._snr = (
            numbers_or_blank(table, name) for name in (*(f"{x}_err" for x in lines), "ew_snr")
        )
        self._white = white_noise_covariance(recipe.only(lines))

    def sd(self, rows: slice | np.ndarray) -> np.ndarray:
        """(stars, lines), NaN where none is given."""
        return np.column_stack([column[rows] for column in self._columns])

    def covariance(self, rows: slice | np.ndarray) -> np.ndarray:
        """(stars, lines, lines)."""
        sd = np.minimum(np.nan_to_num(self.sd(rows)), _LARGEST)
        unit = np.sqrt(np.diag(self._white))
        snr = np.where(self._snr[rows] > 0, self._snr[rows], np.inf)
        shared = np.minimum(sd, 1.3 * unit / snr[:, None]) / unit
        covariance = shared[:, :, None] * shared[:, None, :] * self._white
        diagonal = np.arange(unit.size)
        covariance[:, diagonal, diagonal] = sd**2
        return np.asarray(covariance)
