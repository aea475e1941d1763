"""Rebuild the sample data: `python sample_data/rebuild.py [FOLDER]`.

FOLDER holds the libraries (see README.md here). Without it, only the relations are remade.
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import hband
from hband import cli, samples
from hband.api import ready_made_name, solve
from hband.bands import BANDS
from hband.catalog.lines import lines_in
from hband.dashboard import ready_pairs
from hband.dashboard.lessons import simulations as lessons
from hband.inference.fitted import Problem
from hband.inference.progress import silent
from hband.joint.settings import Joint, joint_problem
from hband.joint.solve import solve_joint
from hband.relations import paper
from hband.relations.compare import at_best_orders
from hband.relations.settings import Relation, relation_problem
from hband.spectra import sky, velocity
from hband.spectra.measurement import MeasureSettings, measure_spectrum
from hband.spectra.pixels import FWHM_PER_SIGMA
from hband.validation.library import CALIBRATORS, others_among, read_library

CREDITS = {
    "IRTF": "Rayner, Cushing & Vacca 2009",
    "APOGEE": "SDSS-III APOGEE DR10; Ness et al. 2015",
}
# Teff and [Fe/H] ranges of the stars averaged into each velocity template.
TEMPLATES = {
    "coolest": ((3000, 4020), (-0.4, 0.6)),
    "cool": ((4020, 4305), (-0.4, 0.6)),
    "middling": ((4305, 4560), (-0.4, 0.6)),
    "warm": ((4560, 5000), (-0.4, 0.6)),
    "metal_poor": ((3000, 4700), (-1.7, -0.6)),
    "very_metal_poor": ((3000, 5000), (-3, -1.7)),
}
# Each example is the spectrum of highest S/N in its cluster, between these temperatures.
EXAMPLES = {"M67": (4000, 4500), "N6791": (3500, 4100), "M5": (3900, 4400)}
MEASURED = [name for line in BANDS for name in (line, f"{line}_err")] + ["ew_snr", "ew_recipe"]


def measured(folder: Path, library: str) -> pd.DataFrame:
    with tempfile.TemporaryDirectory() as scratch:
        labels, output = folder / f"{library}_labels.csv", f"{scratch}/ews.csv"
        if cli.main(["measure", str(folder / library), "--labels", str(labels), "-o", output]):
            sys.exit(2)
        return hband.read_catalog(output)


def write_templates(folder: Path, apogee: pd.DataFrame) -> None:
    columns = {"wavelength": velocity.GRID.round(2)}
    for name, (teff, feh) in TEMPLATES.items():
        files = apogee["file"][apogee["teff"].between(*teff) & apogee["feh"].between(*feh)]
        spectra = (hband.read_spectrum(folder / "apogee" / file) for file in files)
        results = (measure_spectrum(spectrum, MeasureSettings()) for spectrum in spectra)
        fluxes = pd.DataFrame([velocity.on_grid(r.pixels, r.smoothed) for r in results])
        columns[name] = fluxes.median().where(fluxes.count() > 0.8 * len(files)).round(4)
    pd.DataFrame(columns).to_csv(velocity.TEMPLATE_FILE, index=False)


def write_sky(folder: Path) -> None:
    """The three sky templates, on one grid and at one resolving power."""
    telluric, oh, vega = (
        np.loadtxt(folder / "sky" / f"{name}.csv", delimiter=",", skiprows=1, unpack=True)
        for name in ("telluric", "oh_lines", "vega")
    )
    grid = np.arange(14800.0, 17301.0)

    def profiles(centres: np.ndarray) -> np.ndarray:
        sigma = centres / sky.RESOLVING_POWER / FWHM_PER_SIGMA
        return np.exp(-0.5 * ((grid[:, None] - centres) / sigma) ** 2) / sigma

    emission = profiles(oh[0]) @ oh[1]
    # Vega's continuum: a parabola in log flux, refitted to the points above it until it rests on
    # the peaks between the Brackett lines.
    wavelength, flux = vega[:, (vega[0] > 14700) & (vega[0] < 17900)]
    above = np.ones(flux.size, bool)
    for _ in range(30):
        continuum = np.polynomial.Polynomial.fit(wavelength[above], np.log(flux[above]), 2)
        normalised = flux / np.exp(continuum(wavelength))
        above = normalised > 0.997
    kernel = profiles(wavelength) * np.gradient(wavelength)
    table = {
        "wavelength": grid.astype(int),
        "telluric": np.interp(grid, *telluric),  # at R = 2000 already
        "oh": emission / emission.max(),
        "vega": kernel @ normalised / kernel.sum(axis=1),
    }
    head = (
        "# Derived by hband; vacuum angstrom, R = 2000.\n"
        "# telluric: ATRAN transmission (Lord 1992), as distributed with Spextool.\n"
        "# oh: airglow lines of Rousselot et al. 2000; the highest peak is 1.\n"
        "# vega: the A0V spectrum distributed with PypeIt, divided by its continuum.\n"
    )
    sky.TEMPLATE_FILE.write_text(head + pd.DataFrame(table).round(4).to_csv(index=False))


def write_examples(folder: Path, apogee: pd.DataFrame) -> None:
    samples.SPECTRA.mkdir(exist_ok=True)
    for cluster, teff in EXAMPLES.items():
        members = apogee[(apogee["cluster"] == cluster) & apogee["teff"].between(*teff)]
        star = members.loc[members["ew_snr"].idxmax()]
        spectrum = hband.read_spectrum(folder / "apogee" / star["file"])
        result = measure_spectrum(spectrum, MeasureSettings())
        pixels = result.pixels
        # An error that, taken as independent from pixel to pixel, gives the EWs their true errors.
        error = np.sqrt(pixels.variance)
        table = {"wavelength_A": pixels.centre.round(2), "flux": result.smoothed.round(5)}
        head = (
            f"# A giant of the cluster {cluster}, smoothed by hband from {CREDITS['APOGEE']}\n"
            f"# OBJECT = {star['star']}\n# R = 1200\n# MEDIUM = vacuum\n# FRAME = rest\n"
        )
        body = pd.DataFrame(table | {"error": error.round(5)}).to_csv(index=False)
        (samples.SPECTRA / f"{cluster}_giant.csv").write_text(head + body)


def write_catalogs(irtf: pd.DataFrame, apogee: pd.DataFrame) -> None:
    calibrator = irtf["calibrator"].astype("str") == "True"
    apogee = apogee.assign(label_quality="ASPCAP", label_source="APOGEE DR10 ASPCAP, calibrated")
    giants = pd.concat([irtf[calibrator], apogee]).assign(credit=lambda t: t["source"].map(CREDITS))
    labels = ["teff", "teff_err", "feh", "feh_err", "logg", "label_quality", "label_source"]
    columns = ["star", "source", "cluster", *labels, *MEASURED, "credit"]
    giants[columns].to_csv(samples.CATALOG, index=False)


def ready_made_relations(catalog: pd.DataFrame) -> list[Relation]:
    """What the pages show before a user changes anything, and a click or two beyond."""
    singles = [paper.single_line(t, line) for t in paper.LINES for line in lines_in(catalog)]
    chosen = [paper.single_line("teff", "CO162"), paper.single_line("feh", "Fe166")]
    orders = [replace(relation, order=order) for relation in chosen for order in (1, 2, 3)]
    groups = [paper.by_metallicity(line) for line in paper.LINES["teff"]]
    best = at_best_orders(catalog, [x for x in singles if x.target == "feh"])
    return list(dict.fromkeys([*singles, *best, *orders, *groups]))


def ready_made_problems(catalog: pd.DataFrame) -> list[Problem[Relation]]:
    problems = [relation_problem(catalog, relation) for relation in ready_made_relations(catalog)]
    return [*problems, *lessons.opening_problems()]


def write_fits(catalog: pd.DataFrame) -> None:
    samples.FITS.mkdir(exist_ok=True)
    stale = set(samples.FITS.glob("*.nc"))
    for problem in ready_made_problems(catalog):
        fit = solve(problem)
        print(fit)
        # Single precision halves the files and is far finer than the sampling error.
        for draws in (*fit.posterior.values(), fit.sample_stats["energy"]):
            draws.setflags(write=True)
            draws[:] = draws.astype(np.float32)
        fit.save(path := samples.FITS / ready_made_name(problem))
        stale.discard(path)
    for path in stale:
        path.unlink()


def write_joint(folder: Path) -> None:
    """The default look-up, and the EWs of the stars that are no giants."""
    library = read_library(folder)
    others = others_among(library)
    stars = others.ews.assign(credit=others.ews["source"].map(CREDITS))
    stars[["star", "sptype", "kind", "teff", *MEASURED, "credit"]].to_csv(
        samples.OTHERS, index=False
    )
    problem = joint_problem(library[library["kind"].isin(CALIBRATORS)], Joint())
    solve_joint(problem, others, silent).save(samples.JOINT)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        spectra = Path(sys.argv[1])
        write_sky(spectra)
        cluster_giants = measured(spectra, "apogee")
        write_templates(spectra, cluster_giants)
        write_examples(spectra, cluster_giants)
        write_catalogs(measured(spectra, "irtf"), cluster_giants)
        write_joint(spectra)
    write_fits(hband.read_catalog(samples.CATALOG))
    ready_pairs.write()
