"""Images with a wavelength axis or extension, each followed by those of its error and mask.

X-shooter, DRAGONS, FIRE, specutils and astropy's CCDData write these.
"""

import re
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

import numpy as np

from hband.errors import HbandError
from hband.spectra.read import dragons, masks
from hband.spectra.read.axes import has_axis, is_frequency, wavelengths
from hband.spectra.read.facts import declared, medium_in
from hband.spectra.read.hdus import HDU, Fits, is_table, shape
from hband.spectra.read.names import UNCERTAINTIES, role_of
from hband.spectra.read.pieces import (
    Companion,
    Piece,
    Request,
    from_frequencies,
    from_magnitudes,
    repeats,
    standard_deviation,
    told_apart,
)

# How astropy (UTYPE) and ESO (HDUCLAS3) say what an error extension holds.
_KINDS = {"VarianceUncertainty": "variance", "InverseVariance": "ivar"}
_KINDS |= {"MSE": "variance", "INVMSE": "ivar"}


@dataclass(frozen=True)
class _Image:
    """A flux extension, and those that go with it by their roles."""

    number: int
    flux: HDU
    others: dict[str, HDU] = field(default_factory=dict)


def read(file: Fits) -> list[Piece]:
    images = [x for x in _images(file) if "wavelength" in x.others or has_axis(x.flux.header)]
    if images and "sheet" in file.request.answers:
        numbers = [number for number, _ in file.chosen()]
        images = [image for image in images if image.number in numbers]
    elif any(_role(image.flux) == "flux" for image in images):
        images = [image for image in images if _role(image.flux) in ("flux", "unnamed")]
    else:
        images = [image for image in images if _role(image.flux) != "other"]
    pieces = [piece for image in images for piece in _pieces(file, image)]
    if all("APERTURE" in image.flux.header and image.flux.name == "SCI" for image in images):
        return pieces  # DRAGONS numbers the star of each order
    if len({piece.facts.star for piece in pieces}) > 1:
        pieces = [replace(piece, star=piece.star or piece.facts.star) for piece in pieces]
    return told_apart(pieces)


def _role(hdu: HDU) -> str:
    if hdu.name in ("", "PRIMARY"):
        return "unnamed"
    # X-shooter names the extensions of an unmerged order ORD16_FLUX, ORD16_ERRS and ORD16_QUAL.
    role = role_of(re.sub(r"^ORD(ER)?\d+_|_?\d+$", "", hdu.name))
    if role in UNCERTAINTIES:
        return _KINDS.get(hdu.header.get("UTYPE", hdu.header.get("HDUCLAS3")), role)
    return role if role in ("wavelength", "flux", "mask", "other") else ""


def _images(file: Fits) -> list[_Image]:
    images: list[_Image] = []
    extras = []
    for number, hdu in enumerate(file.hdus):
        if not shape(hdu):
            continue
        role = _role(hdu)
        if role == "unnamed" and images and _is_error_of(file, hdu, images[-1]):
            role = "error"
        if role in ("flux", "unnamed", "other", ""):
            images.append(_Image(number, hdu))
        else:
            extras.append((number, role, hdu))
    for number, role, hdu in extras:
        fitting = [x for x in images if shape(x.flux)[-len(shape(hdu)) :] == shape(hdu)]
        fitting = [x for x in fitting if _role(x.flux) != "other"]
        # The last flux before it, of its EXTVER if several have one.
        fitting = [x for x in fitting if x.flux.ver == hdu.ver] or fitting
        for image in [x for x in fitting if x.number < number][-1:] or fitting[:1]:
            image.others.setdefault(role, hdu)
    return images


def _is_error_of(file: Fits, hdu: HDU, image: _Image) -> bool:
    """An unnamed extension on the flux's axis that is never negative, and far below the flux."""
    header = hdu.header
    if shape(hdu) != shape(image.flux) or _role(image.flux) == "other":
        return False
    if "CRVAL1" not in header:
        return True
    if any(header.get(x) != image.flux.header.get(x) for x in ("CRVAL1", "OBJECT") if x in header):
        return False
    values = file.data(hdu)
    return bool(
        0 <= np.nanmin(values) <= np.nanmedian(values) < 0.2 * np.nanmedian(file.data(image.flux))
    )


def _pieces(file: Fits, image: _Image) -> list[Piece]:
    hdu, others, header = image.flux, image.others, image.flux.header
    flux = file.rows(hdu)
    if "wavelength" in others:
        axis, unit = file.rows(others["wavelength"]), others["wavelength"].header.get("BUNIT", "")
    else:
        axis, unit = wavelengths(file, hdu)
        if header.get("FITS-WCS") == "APPROXIMATE":
            axis = dragons.exact_wavelengths(file, hdu)
    kind = next((kind for kind in UNCERTAINTIES if kind in others), None)
    error = standard_deviation(kind, file.rows(others[kind]), flux) if kind else None
    error = _error_file(file, flux) if error is None else error
    bad = _bad(file, image) if "mask" in others else None

    facts = declared(header, file.primary).in_medium(medium_in(str(header.get("CTYPE1", ""))))
    if file.primary.get("INSTRUME") == "XSHOOTER":
        facts = facts.in_medium(facts.medium or "air")
    target = hdu.name if not _role(hdu) else f"extension {image.number}"
    if hdu.name == "SCI":
        target = f"aperture {header.get('APERTURE', hdu.ver)}"
    error, bad = (None if x is None else np.broadcast_to(x, flux.shape) for x in (error, bad))
    whole = Piece(np.broadcast_to(axis, flux.shape), flux, error, bad, str(unit), facts, target)
    if is_frequency(header):
        whole = from_frequencies(file.name, whole)
    if re.search(r"(?i)^(ab|st)? ?mag", str(header.get("BUNIT", ""))):
        whole = from_magnitudes(whole)
    return whole.rows() if len(flux) == 1 else _rows(file, whole)


def _rows(file: Fits, whole: Piece) -> list[Piece]:
    """Orders, each with its own wavelengths, or stars, which a table lists."""
    rows = whole.rows()
    if not any(repeats(rows[:50])):
        return rows
    table = next((x for x in file.hdus if is_table(x) and x.header["NAXIS2"] == len(rows)), None)
    if table is None:
        raise HbandError(
            f"{file.name} is an image of {len(rows)} rows, with no table that lists them as stars; "
            "extract one spectrum."
        )
    column = next((name for name in table.columns.names if role_of(name) == "star"), None)
    names = file.data(table)[column] if column else [""] * len(rows)
    return [
        replace(row, target=f"row {i}", star=str(name).strip())
        for i, (row, name) in enumerate(zip(rows, names, strict=True), 1)
    ]


def _bad(file: Fits, image: _Image) -> np.ndarray:
    hdu = image.others["mask"]
    values = file.rows(hdu)
    if (image.flux.name, hdu.name) == ("SCI", "DQ"):
        return dragons.BAD(values)
    if "BFORM" in hdu.header or any(x.name in ("UNCERT", "STD") for x in image.others.values()):
        return masks.non_zero(values)  # specutils and CCDData follow NumPy
    return masks.by_name(file.request, hdu.name, values)


def _error_file(file: Fits, flux: np.ndarray) -> np.ndarray | None:
    """FIREHOSE writes NAME_F.fits and NAME_E.fits with one header, whose SIGFILE is the latter."""
    own = PurePosixPath(file.name).name
    stated = PurePosixPath(str(file.primary.get("SIGFILE", ""))).name
    if not stated and file.primary.get("INSTRUME") != "FIRE":
        return None
    if own.removesuffix(".gz") == stated or re.search(r"_E\.fits(\.gz)?$", own):
        raise Companion(f"{file.name} holds the errors of a spectrum, and no star.")
    name, paired = re.subn(r"_F(\.fits(\.gz)?)$", r"_E\1", own)
    sibling = file.request.file.sibling(name if paired else stated) if paired or stated else None
    if sibling is None:
        return None
    errors = Fits(Request(sibling, {}), sibling.read())
    if shape(errors.hdus[0])[-1:] != flux.shape[-1:]:
        raise HbandError(f"{file.name} and its errors, {sibling.name}, differ in length.")
    return errors.rows(errors.hdus[0])
