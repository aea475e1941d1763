"""IRAF's equispec and multispec images, as its specwcs help page and wfmspec.x define them.

Each line is an aperture. Each band is a product of the extraction, and the first is the spectrum.
"""

import re
from itertools import count, takewhile

import numpy as np
from astropy.io import fits
from numpy.polynomial import chebyshev, legendre

from hband.errors import HbandError
from hband.spectra.read.axes import iraf_unit, wavelengths
from hband.spectra.read.facts import declared
from hband.spectra.read.hdus import HDU, Fits, shape
from hband.spectra.read.pieces import Piece, told_apart

_CARD_TEXT = 68  # characters of an attribute in each WAT card


def read(file: Fits) -> list[Piece]:
    images = [(i, hdu) for i, hdu in enumerate(file.hdus) if _is_iraf(hdu)]
    if images and "sheet" in file.request.answers:
        images = [(i, hdu) for i, hdu in file.chosen() if _is_iraf(hdu)]
    return told_apart([piece for i, hdu in images for piece in _apertures(file, hdu, i)])


def _is_iraf(hdu: HDU) -> bool:
    """A lone spectrum on a linear axis is an ordinary image, whoever wrote it."""
    if not (size := shape(hdu)) or hdu.name in ("VAR", "DQ"):
        return False
    header = hdu.header
    equispec = "equispec" in str(header.get("WAT0_001")) or "APNUM1" in header
    several = np.prod(size[:-1]) > 1
    return header.get("CTYPE1") == "MULTISPE" or bool(several and (equispec or "BANDID1" in header))


def _apertures(file: Fits, hdu: HDU, extension: int) -> list[Piece]:
    header = hdu.header
    bands = file.data(hdu).reshape(-1, header.get("NAXIS2", 1), header["NAXIS1"])
    names = [str(header.get(f"BANDID{i + 1}", "")) for i in range(len(bands))]
    sigma = next(
        (x for x, name in zip(bands, names, strict=True) if name.startswith("sigma")), None
    )
    if header.get("CTYPE1") == "MULTISPE":
        axes = _multispec(file.name, header)
    else:
        axis, _ = wavelengths(file, hdu)
        numbers = (str(header.get(f"APNUM{i + 1}", i + 1)) for i in range(bands.shape[1]))
        axes = [(number.split()[0], axis) for number in numbers]
    facts, pieces = declared(file.primary, header), []
    titles = [str(header.get(f"APID{i + 1}", "")).strip() for i in range(len(axes))]
    # The orders of an echelle spectrum may have titles too, but these name no star.
    named = len(set(titles)) > 1 and not any(re.match(r"(?i)order|ap\w* *\d", x) for x in titles)
    for line, (aperture, axis) in enumerate(axes):
        pieces.append(
            Piece(
                axis,
                bands[0, line],
                None if sigma is None else sigma[line],
                unit=iraf_unit(header),
                facts=facts,
                target=f"extension {extension} " * (extension > 0) + f"aperture {aperture}",
                star=titles[line] if named else "",
            )
        )
    return pieces


def _multispec(name: str, header: fits.Header) -> list[tuple[str, np.ndarray]]:
    """Each line's aperture number and wavelengths, which are NaN beyond its last pixel."""
    keys = takewhile(
        header.__contains__, (f"WAT2_{i:03d}" if i < 1000 else f"WAT2{i}" for i in count(1))
    )
    # A card that ends in a space has lost it, which would join two numbers.
    text = "".join(str(header[key]).ljust(_CARD_TEXT) for key in keys)
    attributes = dict(re.findall(r'spec(\d+) *= *"([^"]*)"', text))

    def physical(axis: int) -> np.ndarray:
        """The solutions count the pixels of the image from which this one may have been cut."""
        logical = np.arange(header.get(f"NAXIS{axis}", 1)) + 1
        shift, scale = header.get(f"LTV{axis}", 0), header.get(f"LTM{axis}_{axis}", 1)
        return np.asarray((logical - shift) / scale)

    pixel, axes = physical(1), []
    for line in physical(2):
        words = attributes.get(str(round(line)), "").upper().replace("D", "E").split()
        if len(words) < 9 or float(words[2]) < 0:
            raise HbandError(f"{name} has no wavelength solution for its line {line:.0f}.")
        kind, start, step, length, redshift = map(float, words[2:7])
        if kind == 2:
            axis = _nonlinear(name, np.array(words[9:], dtype=float), pixel)
        else:
            axis = start + step * (pixel - 1)
            axis = 10**axis if kind == 1 else axis
        axes.append((words[0], np.where(pixel <= length + 0.5, axis / (1 + redshift), np.nan)))
    return axes


def _nonlinear(name: str, terms: np.ndarray, pixel: np.ndarray) -> np.ndarray:
    """The weighted mean of dispersion functions, each with its own zero point."""
    functions, weights = [], []
    while terms.size:
        weight, offset, kind, order = terms[0], terms[1], int(terms[2]), int(terms[3])
        length = {1: order + 2, 2: order + 2, 3: order + 5, 4: order + 3, 5: order, 6: order + 1}
        if kind not in length or order < 1 or terms.size < 4 + length[kind]:
            raise HbandError(f"{name} has a damaged or unknown dispersion function.")
        values, terms = terms[4 : 4 + length[kind]], terms[4 + length[kind] :]
        functions.append(offset + _dispersion(kind, order, values, pixel))
        weights.append(weight)
    if not functions:
        raise HbandError(f"{name} lacks the coefficients of its dispersion function.")
    return np.asarray(np.average(functions, axis=0, weights=weights))


def _dispersion(kind: int, order: int, values: np.ndarray, pixel: np.ndarray) -> np.ndarray:
    if kind == 5:  # a wavelength for each pixel
        return np.asarray(np.interp(pixel, np.arange(order) + 1, values))
    if kind == 6:  # pairs of pixel and wavelength
        return np.asarray(np.interp(pixel, values[1::2], values[2::2]))
    along, coefficients = (pixel - values[0]) / (values[1] - values[0]), values[2:]
    if kind in (1, 2):
        series = chebyshev.chebval if kind == 1 else legendre.legval
        return np.asarray(series(2 * along - 1, coefficients))
    # Cubic (3) or linear (4) splines of `order` equal pieces.
    piece = np.clip((along * order).astype(int), 0, order - 1)
    b = along * order - piece
    a = 1 - b
    basis = [a**3, 1 + 3 * a * (1 + a * b), 1 + 3 * b * (1 + a * b), b**3] if kind == 3 else [a, b]
    return np.asarray(sum(coefficients[piece + i] * term for i, term in enumerate(basis)))
