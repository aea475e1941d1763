"""Feed a problem to its compiled model and sample it."""

from typing import Any

import numpy as np
from scipy.special import polygamma

from hband.inference.compiled import compiled_model
from hband.inference.fitted import Problem
from hband.inference.nuts import run_nuts
from hband.inference.posterior import Diagnostics
from hband.inference.progress import Progress, silent
from hband.relations.fit import Fit
from hband.relations.mode import GAUSSIAN_NU, Mode
from hband.relations.scores import normal_prior, posterior_mode
from hband.relations.settings import LETTERS, Relation, design

_MODELS = "hband.relations.model"
_USUAL_GROUPS = 3
Draws = tuple[dict[str, np.ndarray], dict[str, np.ndarray]]


def polynomial_model() -> Any:
    return compiled_model(_MODELS, "polynomial", len(LETTERS))


def groups_model(size: int = _USUAL_GROUPS) -> Any:
    return compiled_model(_MODELS, "by_metallicity", size)


def sample_relation(problem: Problem[Relation], progress: Progress = silent) -> Fit:
    relation = problem.settings
    terms, y = design(problem)
    mode = posterior_mode(relation, terms, y)
    sample = _sample_groups if relation.group_edges else _sample_polynomial
    posterior, statistics = sample(relation, terms, y, mode, progress)
    if relation.likelihood == "normal":
        del posterior["nu"]
    everything = np.concatenate([np.atleast_3d(draws) for draws in posterior.values()], axis=2)
    return Fit(problem, posterior, statistics, Diagnostics.of(everything, statistics["diverging"]))


def _information(mode: Mode) -> np.ndarray:
    """Each star's weight in the likelihood's curvature with respect to the mean."""
    return mode.weights * (mode.nu + 1) / (mode.nu + 3) / mode.sigma**2


def _noise_data(relation: Relation, mode: Mode) -> dict[str, Any]:
    """Centre and scale the noise's coordinates by their Fisher information (Lange et al. 1989)."""
    priors, robust, nu = relation.priors, relation.likelihood == "student", mode.nu
    count = max(mode.weights.size - len(relation.powers), 2)
    on_width = 2 * nu / (nu + 3)
    on_nu = nu * nu * (polygamma(1, nu / 2) - polygamma(1, (nu + 1) / 2)) / 4
    on_nu -= nu * (nu + 3) / (2 * (nu + 1) ** 2)
    width = mode.sigma * (1 + 1 / nu)
    if not robust:  # nu is then drawn from its prior and not used
        on_nu, nu = 0.0, priors.nu_shape / priors.nu_rate
    information = np.array([count * on_width + 0.5, count * on_nu + priors.nu_rate * nu])
    return {
        "noise_mode": np.log([width, nu]),
        "noise_sd": information**-0.5,
        "noise_prior": [priors.sigma_scale, priors.nu_shape, priors.nu_rate, robust, GAUSSIAN_NU],
    }


def _padded(values: np.ndarray, size: int) -> np.ndarray:
    result = np.zeros((size, *values.shape[1:]))
    result[: len(values)] = values
    return result


def _sample_polynomial(
    relation: Relation, terms: np.ndarray, y: np.ndarray, mode: Mode, progress: Progress
) -> Draws:
    prior, weight, size = normal_prior(relation), _information(mode), len(LETTERS)
    _, scales, axes = np.linalg.svd(
        np.sqrt(weight)[:, None] * terms @ prior.root, full_matrices=False
    )
    to_coefficients = prior.root @ axes.T
    rotated, centred = (terms @ to_coefficients).T, y - terms @ prior.mean
    model = polynomial_model().with_data(
        terms=_padded(rotated, size),
        y=centred,
        curvature=_padded(scales**2, size),
        score=_padded(rotated @ (weight * centred), size),
        **_noise_data(relation, mode),
    )
    draws, statistics = run_nuts(model, relation.sampler, progress, target_accept=0.75)
    coefficients = prior.mean + draws[..., : scales.size] @ to_coefficients.T
    posterior = dict(zip(relation.letters, np.moveaxis(coefficients, -1, 0), strict=True))
    return posterior | {"sigma": draws[..., -2], "nu": draws[..., -1]}, statistics


def _sample_groups(
    relation: Relation, terms: np.ndarray, y: np.ndarray, mode: Mode, progress: Progress
) -> Draws:
    count = len(relation.group_names)
    size = max(count, _USUAL_GROUPS)  # a spare, empty group changes nothing and saves a compile
    ones, x = _padded(terms[:, 0::2].T, size), _padded(terms[:, 1::2].T, size)
    weight = _information(mode)
    model = groups_model(size).with_data(
        terms=np.concatenate([ones, x]),
        y=y,
        h11=ones @ weight,
        h12=x @ weight,
        h22=x**2 @ weight,
        g1=ones @ (weight * y),
        g2=x @ (weight * y),
        group_prior=[*np.concatenate(relation.coefficient_prior()), relation.priors.group_scale],
        **_noise_data(relation, mode),
    )
    draws, statistics = run_nuts(model, relation.sampler, progress, target_accept=0.9)
    m0, a, tau_m, tau_a, sigma, nu = np.moveaxis(draws[..., 2 * size :], -1, 0)
    offsets = {"dm": draws[..., :count], "da": draws[..., size : size + count]}
    scales = {"tau_m": tau_m, "tau_a": tau_a, "sigma": sigma, "nu": nu}
    return {"m0": m0, "a": a, **offsets, **scales}, statistics
