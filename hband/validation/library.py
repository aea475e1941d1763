"""The spectral libraries behind the shipped calibration. sample_data/README.md lists the folder."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from hband import api
from hband.catalog.stars import SPECTRUM
from hband.errors import HbandError
from hband.io.files import PathLike
from hband.joint.basis import depths
from hband.joint.settings import MODEL_SOURCE
from hband.joint.solve import Others
from hband.spectra.read import read_spectra
from hband.spectra.spectrum import Spectrum

CALIBRATORS = ("giant", "model")
NOT_GIANTS = ("dwarf", "warm", "carbon or S", "brown dwarf", "supergiant", "Mira or late M")
_WARM = 5500.0  # K
_MODEL_NOISE = 0.01  # of the continuum, a pixel: about that of the APOGEE giants
_LABELS = ["file", "star", "cluster", "teff", "teff_err", "feh", "feh_err", "logg"]


def read_library(folder: PathLike) -> pd.DataFrame:
    """One row a spectrum: its labels, `source`, `kind`, EWs, and the measured spectrum itself."""
    folder = Path(folder)
    if not (folder / "irtf_labels.csv").is_file():
        raise HbandError(f"{folder} does not hold the libraries; see sample_data/README.md.")
    irtf, apogee, pleiades = (
        pd.read_csv(folder / f"{x}_labels.csv") for x in ("irtf", "apogee", "pleiades")
    )
    labelled = {
        "irtf": irtf.assign(source="IRTF", kind=_irtf_kinds(irtf)),
        "apogee": apogee.assign(source="APOGEE", kind="giant"),
        "pleiades": pleiades.assign(source="APOGEE", kind="dwarf", cluster="Pleiades"),
    }
    parts = [
        _measured([folder / name / file for file in labels["file"]], labels)
        for name, labels in labelled.items()
    ]
    return pd.concat([*parts, _models(folder / "model_m_giants.fits")], ignore_index=True)


def read_gravities(folder: PathLike) -> pd.DataFrame:
    """The APOGEE giants' log g by methods that need no spectrum: a column each, by star."""
    path = Path(folder) / "apogee_more_labels.csv"
    if not path.is_file():
        raise HbandError(f"{folder} lacks {path.name}; see sample_data/README.md.")
    methods = {"logg_seismic": "Asteroseismology", "logg_physical": "Cluster distances"}
    return pd.read_csv(path).groupby("star")[list(methods)].mean().rename(columns=methods)


def others_among(library: pd.DataFrame) -> Others:
    """The stars by which a calibration tells what is not a cool giant."""
    stars = library[library["kind"].isin(NOT_GIANTS)]
    return Others(stars.drop(columns=SPECTRUM), depths(list(stars[SPECTRUM])))


def _measured(spectra: Iterable[Path | Spectrum], labels: pd.DataFrame) -> pd.DataFrame:
    table = api.measured_whole(spectra).drop(columns=["file", "star", "source"])
    own = labels.filter([*_LABELS, "source", "kind", "sptype", "label_quality"])
    return pd.concat([own, table], axis=1)


def _irtf_kinds(labels: pd.DataFrame) -> np.ndarray:
    luminosity = labels["lum_class"]
    kinds = {
        "giant": labels["calibrator"],
        "dwarf": luminosity == "dwarf",
        "carbon or S": luminosity == "carbon/S",
        "brown dwarf": luminosity == "other",
        "warm": (labels["teff"] > _WARM) | labels["sptype"].str.startswith("F"),
        "supergiant": luminosity == "supergiant",
        "Mira or late M": labels["sptype"].str.startswith("M"),
    }
    return np.select(list(kinds.values()), list(kinds), "G giant")


def _models(path: Path) -> pd.DataFrame:
    from astropy.io import fits

    teff, logg, feh = np.array(fits.getdata(path, 1).tolist()).T
    names = [
        f"model {t:.0f} K, log g {g:g}, [M/H] {m:g}"
        for t, g, m in zip(teff, logg, feh, strict=True)
    ]
    spectra = [
        Spectrum(x.wavelength, x.flux, np.full(x.flux.size, _MODEL_NOISE), 22500, "vacuum", 0.0)
        for x in read_spectra(path)
    ]
    labels = pd.DataFrame({"star": names, "teff": teff, "logg": logg, "feh": feh})
    return _measured(spectra, labels.assign(source=MODEL_SOURCE, kind="model"))
