"""Which layout a FITS file has. A reader gives nothing unless it finds evidence of its own."""

from hband.errors import HbandError
from hband.spectra.read import apogee, igrins, images, iraf, spextool, tables
from hband.spectra.read.hdus import Fits
from hband.spectra.read.pieces import Piece, Request

# IGRINS and Spextool keep the axis keywords of earlier steps, so they come before IRAF and images.
_READERS = (
    spextool.read,
    apogee.read,
    igrins.read,
    iraf.read,
    images.read,
    tables.read,
    spextool.read_bare,
)


def read_fits(request: Request, data: bytes) -> list[Piece]:
    file = Fits(request, data)
    for read in _READERS:
        if pieces := read(file):
            if "sheet" in request.answers.keys() - request.used:
                raise HbandError(f"{request.name} has a fixed layout, with no extension to choose.")
            return pieces
    raise HbandError(f"{request.name} holds no spectrum: no wavelength axis, column or array.")
