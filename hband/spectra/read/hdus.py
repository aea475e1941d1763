"""A FITS file's extensions. Parsing headers is most of the cost, so each is opened on demand."""

import io
import math
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
from astropy.io import fits

from hband.errors import HbandError
from hband.spectra.read.pieces import Request
from hband.spectra.spectrum import check_pixels

HDU = Any  # astropy has no public class for all kinds


class Fits:
    def __init__(self, request: Request, data: bytes) -> None:
        self.request, self.name = request, request.name
        self.hdus = fits.open(io.BytesIO(data))
        self.primary = self.hdus[0].header

    def first(self, count: int) -> list[HDU]:
        """Up to this many HDUs."""
        return list(islice(self.hdus, count))

    def chosen(self) -> Iterator[tuple[int, HDU]]:
        """Each HDU with its number, or only those that the user named."""
        sheet = self.request.answer("sheet")
        if sheet is None:
            return enumerate(self.hdus)
        found = [
            (i, x) for i, x in enumerate(self.hdus) if sheet.upper() in (str(i), x.name.upper())
        ]
        if not found:
            names = ", ".join(hdu.name or str(i) for i, hdu in enumerate(self.first(12)))
            raise HbandError(f"{self.name} has no extension {sheet}; it has {names}.")
        return iter(found)

    def data(self, hdu: HDU) -> Any:
        """An image or table, once its size is known to be within the limit."""
        if is_table(hdu):
            lengths = (getattr(x.format, "repeat", 1) for x in hdu.columns if "A" not in x.format)
            check_pixels(self.name, hdu.header["NAXIS2"] * max(lengths, default=1))
        else:
            check_pixels(self.name, math.prod(hdu.shape))
        try:
            return hdu.data
        except TypeError, ValueError:
            raise HbandError(f"{self.name} is cut short or damaged.") from None

    def rows(self, hdu: HDU) -> np.ndarray:
        """An image as rows of pixels."""
        return np.asarray(self.data(hdu)).reshape(-1, hdu.shape[-1])


def is_table(hdu: HDU) -> bool:
    return isinstance(hdu, fits.BinTableHDU | fits.TableHDU) and not hdu.is_image


def shape(hdu: HDU) -> tuple[int, ...]:
    """An image's shape, without reading it; empty for anything else."""
    return tuple(hdu.shape) if hdu.is_image and all(hdu.shape) else ()
