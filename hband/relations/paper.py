"""What Ghosh, Ojha & Ninan chose and found. We hold none of their coefficients."""

import pandas as pd

from hband.catalog.select import Cuts
from hband.relations.settings import PAPER_EDGES, PAPER_TEFF_LIMIT, Relation

CREDITS = {
    "Method": "Ghosh, Ojha & Ninan, arXiv:2201.05837. All coefficients are hband's own fits.",
    "Bands": "Morelli et al. 2020; Gasparri et al. 2021.",
    "Sample stars": "IRTF Spectral Library (Rayner, Cushing & Vacca 2009), with parameters from "
    "the literature, mostly model-transcribed from the MILES project's files; SDSS-III APOGEE "
    "DR10, with ASPCAP parameters as tabulated by Ness et al. 2015.",
    "Model spectra": "M giants computed with Synspec and MARCS, from the SDSS DR17 library.",
    "Sky": "ATRAN transmission (Lord 1992), as distributed with Spextool; OH lines of Rousselot "
    "et al. 2000; an A0V spectrum, as distributed with PypeIt.",
}
LINES = {"teff": ("CO156", "CO162", "COMg171"), "feh": ("FeH162", "CO164", "Fe166")}
ORDER = {"teff": 1, "feh": 3}
METAL_POOR_LIMIT = -0.3
ADVICE = (
    "The paper advises CO156 when [Fe/H] is unknown; when it is known, CO162 for solar stars and "
    "CO156 for subsolar ones. Its linear forms hold up to 4700 K."
)

# The paper's stars are giants below 5000 K. Below [Fe/H] = -1 the CO bands all but vanish, and
# the sample is mostly such stars, so its Teff relations start there: that cut is ours.
COOL_GIANTS = Cuts(teff_range=(2500, 5000))
USUAL_CUTS = {"teff": Cuts(teff_range=(2500, 5000), feh_range=(-1, 0.6)), "feh": COOL_GIANTS}
METAL_POOR = Cuts(feh_range=(-8, METAL_POOR_LIMIT))


def up_to(teff: float) -> Cuts:
    return Cuts(teff_range=(1000, teff))


def where_it_holds(cuts: Cuts, target: str, catalog: pd.DataFrame) -> Cuts:
    """Narrowed to the usual cuts, on each parameter that most of the stars have."""
    usual = {
        f"{name}_range": span
        for name, span in USUAL_CUTS[target].ranges.items()
        if name in catalog and catalog[name].count() > len(catalog) / 2
    }
    return cuts.within(Cuts(**usual))  # type: ignore[arg-type]


def single_line(target: str, line: str) -> Relation:
    """The paper's form for this target, on the selection where it holds."""
    return Relation(target, (line,), ORDER[target], USUAL_CUTS[target])


def by_metallicity(line: str) -> Relation:
    return Relation(
        "teff", (line,), 1, USUAL_CUTS["teff"].within(up_to(PAPER_TEFF_LIMIT)), PAPER_EDGES
    )


# Clipped SEE, then residual mean and sd: for all stars, the solar group and the subsolar group. K.
TEFF_RESULTS = {
    "CO156": (153, (24, 151), (-14, 116), (-15, 92)),
    "CO162": (123, (-9, 123), (-1, 56), (-12, 116)),
    "COMg171": (107, (-11, 106), (-22, 84), (-15, 94)),
}
ALSO_UNDER_200_K = ("CO160", "Fe161", "FeH162", "CO166", "Al167", "H168")
SOLAR_AGAINST_SUBSOLAR = {
    "CO156": "up to 130 K, from 3500 K up",
    "CO162": "up to 150 K, from 3700 K up",
    "COMg171": "up to 260 K, from 3900 K up; 120 K the other way below 3500 K",
}
# Cubic: clipped SEE, BIC of linear and of quadratic minus cubic's, residual mean and sd. dex.
FEH_RESULTS = {
    "FeH162": (0.22, 40, 10, (-0.09, 0.20)),
    "CO164": (0.28, 141, 48, (-0.03, 0.28)),
    "Fe166": (0.24, 59, 22, (0.07, 0.23)),
}
CO164_METAL_POOR_SEE = 0.19
