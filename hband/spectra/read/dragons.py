"""What Gemini's DRAGONS adds to an image: its quality bits and its exact wavelength solution."""

import numpy as np
import yaml
from numpy.polynomial import Chebyshev

from hband.errors import HbandError
from hband.spectra.read import masks
from hband.spectra.read.hdus import HDU, Fits, is_table

# Every bit of DQ but the one for counts in the detector's non-linear range, which are corrected.
BAD = masks.bits(~2)


def exact_wavelengths(file: Fits, hdu: HDU) -> np.ndarray:
    """For FITS-WCS = APPROXIMATE: the Chebyshev series that the WCS extension holds as ASDF.

    It is read as plain YAML, because the asdf library would follow links that a file contains.
    """
    try:
        table = next(x for x in file.hdus if (x.name, x.ver) == ("WCS", hdu.ver) and is_table(x))
        text = "\n".join(line.rstrip() for line in file.data(table).field(0)[:2000])
        pixels, _ = yaml.load(text, yaml.BaseLoader)["wcs"]["steps"]
        model = pixels["transform"]
        if model["polynomial_type"] == "chebyshev":
            series = Chebyshev(
                [float(x) for x in model["coefficients"]["data"]],
                domain=[float(x) for x in model["domain"]],
                window=[float(x) for x in model.get("window", (-1, 1))],
            )
            return np.asarray(series(np.arange(hdu.shape[-1])))
    except StopIteration, KeyError, TypeError, ValueError, yaml.YAMLError:
        pass
    raise HbandError(
        f"{file.name} has only approximate wavelengths in its header (FITS-WCS = APPROXIMATE), and "
        "no plain Chebyshev solution beside them; run DRAGONS's linearizeSpectra on it."
    )
