"""What the lessons compute. Simulated stars follow a known truth, and are named as simulated."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pandas as pd

from hband import samples
from hband.api import posterior
from hband.inference.fitted import Problem
from hband.inference.nuts import Sampler
from hband.joint.star import Posterior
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
EWS = np.linspace(*EW_RANGE, 40)
INTERCEPT, SLOPE, SCATTER = 5100.0, -220.0, 110.0  # K, K/Å, K
BEND = 35.0  # K/Å², in the lesson on overfitting
GROUP_SHIFTS = (-170.0, 0.0, 60.0)  # K
PRIOR_SLOPE = -50.0  # K/Å: a prior that is wrong
LINES_IN_TURN = ("CO162", "Fe166", "CO156", "Al167", "Mg157", "CO160", "Fe161", "H168", "COMg171")
STARS, NEW_STARS = 40, 2000  # in the lessons on outliers and on overfitting
OUTLIERS, OFFSET = 4, 900  # with which that lesson opens; K
LIKELIHOODS = {"Gaussian": "normal", "Student-t": "student"}
# With nu free, many outliers on one side give two modes, between which chains seldom cross: heavy
# tails about the true line, and a wide Gaussian about a wrong one. So the lesson holds nu, to 1%.
NU = 2
_HEAVY_TAILS = replace(DEFAULT_PRIORS["teff"], nu_shape=1e4, nu_rate=1e4 / NU)
FITTED_RMS, NEW_RMS = "Fitted rms (K)", "New rms (K)"
_RELATION = Relation("teff", (LINE,), sampler=Sampler(draws=800))


def truth(ew: np.ndarray, bend: float = 0.0) -> np.ndarray:
    return INTERCEPT + SLOPE * ew + bend * (ew - np.mean(EW_RANGE)) ** 2


def simulated(count: int, *, bend: float = 0.0, seed: int = 1) -> pd.DataFrame:
    """Asking for more stars keeps the earlier ones."""
    ew = np.random.default_rng([seed, 0]).uniform(*EW_RANGE, count).round(3)
    teff = truth(ew, bend) + np.random.default_rng([seed, 1]).normal(0, SCATTER, count)
    names = [f"simulated star {number + 1}" for number in range(count)]
    return pd.DataFrame({"star": names, "teff": teff.round(), LINE: ew})


def miss(line: np.ndarray, shift: float = 0.0) -> float:
    """The rms distance (K) of an (intercept, slope) from the truth, over the range of EWs."""
    return float(np.sqrt(np.mean((line[0] + line[1] * EWS - truth(EWS) - shift) ** 2)))


@cache
def observed() -> Measurement:
    """The real giant in M67."""
    return measure_spectrum(read_spectrum(samples.SPECTRA / "M67_giant.csv"), MeasureSettings())


def degraded(power: float, snr: float, shift: float) -> tuple[Measurement, Measurement]:
    """That giant, blurred and shifted (km/s) without correction: before noise, and after."""
    pixels, recipe = observed().pixels, observed().recipe
    wavelength = pixels.centre * (1 + shift / LIGHT_SPEED)
    flux = smoothing(pixels, recipe.resolving_power, power) @ pixels.flux
    error = np.sqrt(SNR_PIXEL / pixels.covered) / snr
    unrestored = MeasureSettings(recipe=replace(recipe, resolving_power=power))
    before, after = (
        measure_spectrum(Spectrum(wavelength, x, error, power, "vacuum", 0.0), unrestored)
        for x in (flux, flux + np.random.default_rng(0).normal(0, error))
    )
    return before, after


def width(measurement: Measurement) -> tuple[float, float]:
    """The EW of the lessons' line, and its error (Å)."""
    index = measurement.recipe.lines.index(LINE)
    return float(measurement.widths.ew[index]), float(measurement.errors[index])


@dataclass(frozen=True)
class Update:
    """A prior on the slope, and the normal posterior of (intercept, slope) that stars give it."""

    stars: pd.DataFrame
    prior_sd: float
    mean: np.ndarray
    covariance: np.ndarray

    @property
    def slope(self) -> tuple[float, float]:
        """Its mean and sd."""
        return float(self.mean[1]), float(np.sqrt(self.covariance[1, 1]))

    @property
    def prior_weight(self) -> float:
        """The prior's share of the posterior's precision, and so its weight in the mean."""
        return (self.slope[1] / self.prior_sd) ** 2


def updated(count: int, prior_sd: float) -> Update:
    """Exact, because the scatter is taken as known."""
    stars, priors = simulated(count), DEFAULT_PRIORS["teff"]
    terms = _RELATION.terms(stars[[LINE]].to_numpy())
    precision = np.diag([priors.intercept_sd**-2, prior_sd**-2.0])
    covariance = np.linalg.inv(precision + terms.T @ terms / SCATTER**2)
    score = precision @ [priors.intercept_mean, PRIOR_SLOPE]
    score += terms.T @ stars["teff"].to_numpy() / SCATTER**2
    return Update(stars, prior_sd, covariance @ score, covariance)


@dataclass(frozen=True)
class Outliers:
    """`count` stars moved by `offset` K: evenly along the line, or every second one at its end."""

    count: int = OUTLIERS
    offset: float = OFFSET
    one_end: bool = False

    @property
    def stars(self) -> pd.DataFrame:
        """`moved` marks the outliers."""
        stars = simulated(STARS, seed=6)
        strongest_first = np.argsort(-stars[LINE].to_numpy(), kind="stable")
        turn = np.arange(self.count)
        ranks = 2 * turn if self.one_end else (2 * turn + 1) * STARS // (2 * max(self.count, 1))
        moved = stars.index.isin(strongest_first[ranks]) & (self.offset != 0)
        return stars.assign(teff=stars["teff"] + self.offset * moved, moved=moved)

    def problems(self) -> list[Problem[Relation]]:
        """In the order of LIKELIHOODS."""
        stars = self.stars.drop(columns="moved")
        relation = replace(_RELATION, priors=_HEAVY_TAILS, sampler=Sampler(draws=1500))
        return [
            relation_problem(stars, replace(relation, likelihood=x)) for x in LIKELIHOODS.values()
        ]


def mean_line(fit: Fit) -> np.ndarray:
    """The posterior's mean coefficients."""
    return np.asarray(fit.coefficients[0].mean(axis=0))


def order_problems() -> list[Problem[Relation]]:
    stars = simulated(22, bend=BEND, seed=4)
    return [relation_problem(stars, replace(_RELATION, order=order)) for order in range(1, 6)]


def order_scores(fits: list[Fit]) -> pd.DataFrame:
    fresh = simulated(NEW_STARS, bend=BEND, seed=5)
    ews = fresh[[LINE]].to_numpy()
    misses = (fresh["teff"] - x.settings.terms(ews) @ mean_line(x) for x in fits)
    table = order_table(compare_orders(fits)).filter(["Order", "ΔBIC", "ΔLOO"])
    table[FITTED_RMS] = [round(np.sqrt(np.mean(x.residuals**2))) for x in fits]
    table[NEW_RMS] = [round(np.sqrt(np.mean(x**2))) for x in misses]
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


def pooling_misses(groups: list[str], fits: dict[str, np.ndarray]) -> pd.DataFrame:
    """Each group's rms distance from its truth (K), one row for each kind of pooling."""
    rows = [
        [round(x) for x in map(miss, lines, GROUP_SHIFTS, strict=True)] for lines in fits.values()
    ]
    return pd.DataFrame(rows, list(fits), groups)


def arcturus(lines: tuple[str, ...]) -> Posterior:
    """From the real EWs of these lines alone."""
    row = samples.sample_catalog().query(f"star == {samples.ARCTURUS!r}")
    return posterior(row.filter(["star", "teff", "feh", *lines, *(f"{x}_err" for x in lines)]))


def opening_problems() -> list[Problem[Relation]]:
    """Those that the lessons open with, which ship ready-made."""
    return [*Outliers().problems(), *order_problems()]
