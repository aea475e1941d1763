"""From a joint problem to its fit: the model on EWs, and on whole spectra if it has them."""

from dataclasses import astuple, dataclass, replace

import numpy as np
import pandas as pd

from hband.bands import BANDS, RESOLVING_POWER, Recipe
from hband.catalog.ew_errors import EwErrors
from hband.inference.fitted import Problem
from hband.inference.progress import Progress, stage
from hband.io.threads import one_blas_thread
from hband.joint import priors
from hband.joint.basis import Basis, depths, window_of
from hband.joint.calibrate import Calibrated, calibrate
from hband.joint.calibrators import Calibrators
from hband.joint.features import extract
from hband.joint.fit import JointFit, Optimum
from hband.joint.settings import Joint
from hband.spectra.measurement import MeasureSettings, measure_spectrum
from hband.spectra.spectrum import Spectrum
from hband.spectra.velocity import GRID

_OTHERS_NOISE = 0.01  # of the continuum, for each point of GRID


@dataclass(frozen=True)
class Others:
    """Real stars that are not cool giants."""

    ews: pd.DataFrame  # over the standard bands
    depths: np.ndarray | None = None  # as `basis.depths` gives them; needed for whole spectra


def solve_joint(problem: Problem[Joint], others: Others, progress: Progress) -> JointFit:
    share = 0.35 if problem.spectra else 1.0
    parts = {"": on_ews(problem, others.ews, stage(progress, 0, share))}
    arrays = {}
    if problem.spectra:
        assert others.depths is not None
        basis, parts["spectrum_"] = on_spectra(problem, others.depths, stage(progress, share, 1))
        arrays = {f"basis_{name}": getattr(basis, name) for name in Basis.__annotations__}
    draws: dict[str, np.ndarray] = {}
    for prefix, part in parts.items():
        arrays |= {prefix + name: x for name, x in part.calibration.arrays().items()}
        draws |= {prefix + name: x[None].astype(float) for name, x in part.draws.items()}
    iterations, heights, rises = zip(*(astuple(x.optimum) for x in parts.values()), strict=True)
    optimum = Optimum(sum(iterations), sum(heights), max(rises))
    return JointFit(replace(problem, spectra=()), draws, {}, optimum, calibration=arrays)


def ew_calibrators(problem: Problem[Joint]) -> Calibrators:
    stars, lines = problem.stars, list(problem.settings.lines)
    covariance = EwErrors(stars, lines, problem.recipe).covariance(slice(None))
    return Calibrators.of(stars, problem.settings.labels, stars[lines].to_numpy(), covariance)


def on_ews(problem: Problem[Joint], others: pd.DataFrame, progress: Progress) -> Calibrated:
    lines = list(problem.settings.lines)
    standard = [x for x in lines if x in BANDS and not problem.recipe.difference(Recipe(), [x])]
    ews = others.filter(standard).reindex(columns=lines).to_numpy(float)
    return calibrate(ew_calibrators(problem), ews, priors.FOR_EWS, problem.settings.seed, progress)


@one_blas_thread()
def on_spectra(
    problem: Problem[Joint], others: np.ndarray, progress: Progress
) -> tuple[Basis, Calibrated]:
    basis, found = Basis.of(depths(problem.spectra), others), []
    for spectrum in problem.spectra:
        found.append(extract(spectrum, basis))
        progress(0.3 * len(found) / len(problem.spectra))
    values, covariance = (
        np.array([x.values[0] for x in found]),
        np.array([x.covariance for x in found]),
    )
    data = Calibrators.of(problem.stars, problem.settings.labels, values, covariance)
    fitting = stage(progress, 0.3, 1)
    seed = problem.settings.seed
    return basis, calibrate(data, _as_measured(others, basis), priors.FOR_SPECTRA, seed, fitting)


def _as_measured(others: np.ndarray, basis: Basis) -> np.ndarray:
    """Other stars' features as a look-up finds them: it may take stellar lines for faults."""
    wavelength, power = GRID[window_of(GRID) >= 0], RESOLVING_POWER
    error = np.full(wavelength.size, _OTHERS_NOISE)
    spectra = (Spectrum(wavelength, 1 + x, error, power, "vacuum", 0.0) for x in others)
    return np.array(
        [extract(measure_spectrum(x, MeasureSettings()), basis).values[0] for x in spectra]
    )
