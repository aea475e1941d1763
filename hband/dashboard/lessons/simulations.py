"""What the lessons compute. Simulated stars follow a known truth, and are named as simulated."""

from dataclasses import replace

import numpy as np
import pandas as pd

from hband import samples
from hband.inference.fitted import Problem
from hband.inference.nuts import Sampler
from hband.present.comparison import order_table
from hband.relations.compare import compare_orders
from hband.relations.fit import Fit
from hband.relations.mode import GAUSSIAN_NU, Regression
from hband.relations.scores import normal_prior
from hband.relations.settings import DEFAULT_PRIORS, PAPER_EDGES, Relation, design, relation_problem
from hband.spectra.measurement import Measurement, MeasureSettings, measure_spectrum
from hband.spectra.pixels import LIGHT_SPEED, smoothing
from hband.spectra.read import read_spectrum
from hband.spectra.spectrum import Spectrum
from hband.spectra.widths import SNR_PIXEL

LINE = "CO162"
EW_RANGE = (1.0, 6.0)
INTERCEPT, SLOPE, SCATTER = 5100.0, -220.0, 110.0  # K, K/Å, K
BEND = 35.0  # K/Å², in the lesson on overfitting
GROUP_SHIFTS = (-170.0, 0.0, 60.0)  # K
PRIOR_SLOPE = -50.0  # K/Å: a prior that is wrong
LINES_IN_TURN = ("CO162", "Fe166", "CO156", "Al167", "Mg157", "CO160", "Fe161", "H168", "COMg171")
DEFAULTS = {"stars": 8, "prior_sd": 40, "outliers": 4, "offset": 900}
_RELATION = Relation("teff", (LINE,), sampler=Sampler(draws=800))


def truth(ew: np.ndarray, bend: float = 0.0) -> np.ndarray:
    return INTERCEPT + SLOPE * ew + bend * (ew - np.mean(EW_RANGE)) ** 2


def simulated(count: int, *, bend: float = 0.0, seed: int = 1) -> pd.DataFrame:
    """Asking for more stars keeps the earlier ones."""
    ew = np.random.default_rng([seed, 0]).uniform(*EW_RANGE, count).round(3)
    teff = truth(ew, bend) + np.random.default_rng([seed, 1]).normal(0, SCATTER, count)
    names = [f"simulated star {number + 1}" for number in range(count)]
    return pd.DataFrame({"star": names, "teff": teff.round(), LINE: ew})


def spoiled(power: float, snr: float, shift: float) -> tuple[Measurement, Measurement]:
    """A real spectrum as it is; and degraded, made noisy, and shifted without correction."""
    clean = measure_spectrum(read_spectrum(samples.SPECTRA / "M67_giant.csv"), MeasureSettings())
    pixels = clean.pixels
    flux = smoothing(pixels, clean.recipe.resolving_power, power) @ pixels.flux
    error = np.sqrt(SNR_PIXEL / pixels.covered) / snr
    flux += np.random.default_rng(0).normal(0, error)
    moved = Spectrum(pixels.centre * (1 + shift / LIGHT_SPEED), flux, error, power, "vacuum", 0.0)
    unrestored = replace(clean.recipe, resolving_power=power)
    return clean, measure_spectrum(moved, MeasureSettings(recipe=unrestored))


def prior_problem(stars: int, prior_sd: float) -> Problem[Relation]:
    priors = replace(DEFAULT_PRIORS["teff"], slope_mean=PRIOR_SLOPE, slope_sd=prior_sd)
    return relation_problem(simulated(stars), replace(_RELATION, priors=priors))


def outlier_problems(outliers: int, offset: float) -> list[Problem[Relation]]:
    """Gaussian, then Student-t. The stars that are moved are among the strongest-lined."""
    stars = simulated(40)
    stars.loc[stars[LINE].sort_values(ascending=False).index[: 2 * outliers : 2], "teff"] += offset
    return [
        relation_problem(stars, replace(_RELATION, likelihood=kind))
        for kind in ("normal", "student")
    ]


def order_problems() -> list[Problem[Relation]]:
    stars = simulated(22, bend=BEND, seed=4)
    return [relation_problem(stars, replace(_RELATION, order=order)) for order in range(1, 6)]


def order_scores(fits: list[Fit]) -> pd.DataFrame:
    fresh = simulated(2000, bend=BEND, seed=5)
    ews, table = (
        fresh[[LINE]].to_numpy(),
        order_table(compare_orders(fits)).filter(["Order", "ΔBIC", "ΔLOO"]),
    )
    misses = (fresh["teff"] - x.settings.terms(ews) @ x.coefficients[0].mean(axis=0) for x in fits)
    table["rms, fitted stars (K)"] = [round(np.sqrt(np.mean(x.residuals**2))) for x in fits]
    table["rms, new stars (K)"] = [round(np.sqrt(np.mean(miss**2))) for miss in misses]
    return table


def pooled(few: int) -> tuple[Problem[Relation], dict[str, np.ndarray]]:
    """Each group's (intercept, slope) at the posterior's mode, for three widths of dm and da."""
    stars = simulated(50 + few, seed=3)
    group = np.repeat([0, 1, 2], [20, 30, few])
    stars = stars.assign(teff=stars["teff"] + np.take(GROUP_SHIFTS, group), feh=0.5 * (group - 1))
    problem = relation_problem(stars, replace(_RELATION, group_edges=PAPER_EDGES))
    widths = {"No pooling": (1e5, 1e5), "Partial pooling": (120, 10), "Full pooling": (1e-3, 1e-3)}
    priors = {name: normal_prior(problem.settings, np.array(x)) for name, x in widths.items()}
    modes = {name: Regression(*design(problem), x).at(GAUSSIAN_NU) for name, x in priors.items()}
    return problem, {name: mode.coefficients.reshape(-1, 2) for name, mode in modes.items()}


def opening_problems() -> list[Problem[Relation]]:
    """Those that the lessons open with, which ship ready-made."""
    prior = prior_problem(DEFAULTS["stars"], DEFAULTS["prior_sd"])
    return [prior, *outlier_problems(DEFAULTS["outliers"], DEFAULTS["offset"]), *order_problems()]
