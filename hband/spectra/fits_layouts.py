"""Where FITS files keep their pixels: tables, Spextool arrays and images with a wavelength axis."""

import re
from dataclasses import replace

import numpy as np
from astropy.io import fits
from astropy.wcs import WCS

from hband.errors import HbandError
from hband.spectra.columns import RawSpectrum, find, from_columns, medium_in
from hband.spectra.spectrum import check_pixels

_ERROR_EXTENSIONS = {"ERR": 1.0, "ERRS": 1.0, "ERROR": 1.0, "SIGMA": 1.0, "UNCERT": 1.0}
_ERROR_EXTENSIONS |= {"VAR": 0.5, "VARIANCE": 0.5, "IVAR": -0.5}  # the power that gives an sd
_ASTROPY_UNCERTAINTIES = {"VarianceUncertainty": "VAR", "InverseVariance": "IVAR"}


def read_pixels(name: str, hdus: fits.HDUList) -> RawSpectrum:
    for index, hdu in enumerate(hdus):
        header = hdu.header
        if "TFIELDS" in header:
            if find("wavelength", hdu.columns.names) or len(hdu.columns) in (2, 3):
                return _table(name, hdus, hdu)
        elif header.get("NAXIS"):
            check_pixels(name, header["NAXIS1"])
            if "CRVAL1" in header or "W0" in header or header.get("CTYPE1") == "MULTISPE":
                return _image(name, hdus, index)
            if header["NAXIS"] in (2, 3) and 2 <= header["NAXIS2"] <= 5:
                return _spextool(name, hdu)
    raise HbandError(f"{name} holds no spectrum: no wavelength axis, column or Spextool array.")


def is_apogee(hdus: fits.HDUList, index: int) -> bool:
    """apStar and aspcapStar files: flux then error, on the survey's one wavelength grid."""
    header = hdus[index].header
    grid = (header.get("CRVAL1", 0), header.get("CDELT1", 0) * 1e6)
    return index == 1 and all(abs(a - b) < 1e-6 for a, b in zip(grid, (4.179, 6), strict=True))


def _table(name: str, hdus: fits.HDUList, hdu: fits.BinTableHDU) -> RawSpectrum:
    """One pixel a row (JWST x1d, XSL), or whole arrays in a row (ESO Phase 3, echelle orders)."""
    if hdu.name == "EXTRACT1D" and sum(other.name == hdu.name for other in hdus) > 1:
        raise HbandError(f"{name} holds several extracted spectra; save one to a file.")
    columns = hdu.columns
    longest = max(
        getattr(column.format, "repeat", 1) for column in columns if "A" not in column.format
    )
    check_pixels(name, hdu.header["NAXIS2"] * longest)
    pixels = from_columns(
        name,
        columns.names,
        lambda column: np.asarray(hdu.data[column], dtype=float).ravel(),
        lambda column: columns[column].unit or "",
    )
    position = columns.names.index(find("wavelength", columns.names) or columns.names[0]) + 1
    return replace(pixels, medium=pixels.medium or medium_in(hdu.header.get(f"TUCD{position}", "")))


def _spextool(name: str, hdu: fits.PrimaryHDU) -> RawSpectrum:
    """Rows of wavelength, flux, error and flags, for each order and aperture."""
    if hdu.header.get("NAPS", 1) > 1:
        raise HbandError(f"{name} holds {hdu.header['NAPS']} apertures; combine them first.")
    check_pixels(name, hdu.header["NAXIS1"] * hdu.header.get("NAXIS3", 1))
    rows = [np.ravel(row) for row in np.moveaxis(hdu.data, -2, 0)]
    error = rows[2] if len(rows) > 2 else None
    return RawSpectrum(rows[0], rows[1], error, str(hdu.header.get("XUNITS", "")))


def _image(name: str, hdus: fits.HDUList, index: int) -> RawSpectrum:
    hdu = hdus[index]
    header = hdu.header
    iraf_unit = re.search(r"units=(\w+)", str(header.get("WAT1_001", "")))
    unit = str(header.get("CUNIT1") or (iraf_unit[1] if iraf_unit else ""))
    if header.get("CTYPE1") == "MULTISPE":
        return _multispec(name, hdu, unit)
    wavelength = _axis(name, header)
    if is_apogee(hdus, index):
        # The first row of an apStar file is the combined spectrum; later rows are visits.
        flux, sd = (np.atleast_2d(hdus[i].data)[0] for i in (1, 2))
        return _apogee(wavelength, flux, sd)
    if header.get("NAXIS2", 1) > 1:
        raise HbandError(f"{name} is an image of {header['NAXIS2']} rows; extract one spectrum.")
    bands = hdu.data.reshape(-1, header["NAXIS1"])
    error = _iraf_sigma(header, bands)
    for other in hdus[index + 1 :]:
        if other.name in _ERROR_EXTENSIONS and other.header.get("NAXIS1") == header["NAXIS1"]:
            kind = _ASTROPY_UNCERTAINTIES.get(other.header.get("UTYPE"), other.name)
            error = np.ravel(other.data).astype(float) ** _ERROR_EXTENSIONS[kind]
    return RawSpectrum(wavelength, bands[0], error, unit, medium_in(str(header.get("CTYPE1", ""))))


def _apogee(wavelength: np.ndarray, flux: np.ndarray, sd: np.ndarray) -> RawSpectrum:
    """APOGEE multiplies the errors of suspect pixels by up to thousands, to mute them in its fits.

    In the 413 sample giants those pixels scatter about the survey's own models by only 2 to 6
    times the ordinary error, so that is the noise that they add to an EW.
    """
    data = (flux != 0) & (sd > 0)
    cap = 5 * np.percentile(sd[data], 25) if data.any() else np.inf
    notes = ("inflated errors of flagged pixels capped",) if (sd[data] > cap).any() else ()
    return RawSpectrum(wavelength, flux, np.minimum(sd, cap), "A", "vacuum", notes)


def _iraf_sigma(header: fits.Header, bands: np.ndarray) -> np.ndarray | None:
    """The band that IRAF's BANDIDn keywords call sigma."""
    names = (str(header.get(f"BANDID{i + 1}", "")) for i in range(len(bands)))
    return next((b for b, name in zip(bands, names, strict=True) if name.startswith("sigma")), None)


def _axis(name: str, header: fits.Header) -> np.ndarray:
    """Wavelengths from the FITS keywords (Greisen et al. 2006, A&A 446, 747) or IRAF's."""
    kind = str(header.get("CTYPE1", "")).upper()
    start = header.get("CRVAL1", header.get("W0"))
    step = header.get("CD1_1") or header.get("CDELT1", header.get("WPC", 1)) * header.get(
        "PC1_1", 1
    )
    if re.match("FREQ|WAVN|ENER|V[RO]|VELO|....-(TAB|GR|.2.)", kind):
        raise HbandError(f"{name} has a {kind} axis; save it with wavelengths in a column.")
    # The standard keeps CRVAL1 linear on a -LOG axis; IRAF and surveys store its logarithm.
    standard_log = kind.endswith("-LOG") and not 3 < start < 12
    axis = WCS(naxis=1)
    axis.wcs.ctype = ["WAVE-LOG" if standard_log else "WAVE"]
    axis.wcs.crval, axis.wcs.cdelt, axis.wcs.crpix = [start], [step], [header.get("CRPIX1", 1)]
    values = np.asarray(axis.wcs_pix2world(np.arange(header["NAXIS1"]), 0)[0])
    stored_log = header.get("DC-FLAG") == 1 or "LOG" in kind
    if not standard_log and (stored_log or (3.4 < start < 4.3 and abs(step) < 1e-3)):
        return np.asarray((np.e if start > 7 else 10.0) ** values)
    return values


def _multispec(name: str, hdu: fits.PrimaryHDU, unit: str) -> RawSpectrum:
    """IRAF's echelle format, whose dispersion functions specutils evaluates."""
    from specutils.io.default_loaders.wcs_fits import non_linear_multispec_fits

    header = hdu.header
    check_pixels(name, header["NAXIS1"] * header.get("NAXIS2", 1))
    header.setdefault("WAT2_002", "")  # specutils misreads a solution that fits on one card
    bands = hdu.data.reshape(header.get("NAXIS3", 1), -1, header["NAXIS1"])
    orders = non_linear_multispec_fits(fits.HDUList([fits.PrimaryHDU(bands[0], header)]))
    error = _iraf_sigma(header, bands.reshape(len(bands), -1))
    return RawSpectrum(orders.spectral_axis.value.ravel(), orders.flux.value.ravel(), error, unit)
