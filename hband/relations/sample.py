"""Feed a problem to its compiled model and sample it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import polygamma

from hband.inference.compiled import compiled_model
from hband.inference.fitted import Problem
from hband.inference.nuts import Sampler, run_nuts
from hband.inference.posterior import Diagnostics
from hband.inference.progress import Progress, silent, stage
from hband.io.threads import one_blas_thread
from hband.relations.calibrators import Calibrators, Parameters
from hband.relations.coreset import Coreset, is_worthwhile, probes
from hband.relations.fit import Fit, coefficients_of, population_arrays
from hband.relations.mode import GAUSSIAN_NU, Mode
from hband.relations.models.inputs import GroupPriors, Noise
from hband.relations.nodes import Nodes
from hband.relations.scores import normal_prior
from hband.relations.settings import LETTERS, Relation
from hband.relations.widen import widened

_MODELS = "hband.relations.models.forms"
_USUAL_GROUPS = 3
_PILOTS = 2
# An rms error of this much in the log likelihood moves a mean by at most as many sds.
_MOST_ERROR = 0.02
Variables = dict[str, np.ndarray]


@dataclass(frozen=True)
class _Prepared:
    """A compiled model that has all its data but the stars."""

    model: Any
    observed: Variables  # stars run along the last axis
    variables: Callable[[np.ndarray], Variables]  # from the model's `parameters`
    target_accept: float

    def run(
        self, kept: Coreset, sampler: Sampler, progress: Progress
    ) -> tuple[Variables, Variables]:
        """The posterior, and the sampler's statistics."""
        observed = {name: values[..., kept.rows] for name, values in self.observed.items()}
        model = self.model.with_data(**observed, counts=kept.counts, count=kept.counts.sum())
        draws, statistics = run_nuts(model, sampler, progress, target_accept=self.target_accept)
        return self.variables(draws), statistics


def model_key(groups: bool, size: int = _USUAL_GROUPS) -> tuple[str, str, int]:
    """The arguments of `compiled_model`. One model serves all polynomials."""
    return (_MODELS, "by_metallicity", size) if groups else (_MODELS, "polynomial", len(LETTERS))


@one_blas_thread()
def sample_relation(problem: Problem[Relation], progress: Progress = silent) -> Fit:
    relation, stars = problem.settings, Calibrators(problem)
    posterior, statistics = _sample(relation, stars, progress)
    if relation.likelihood == "normal":
        del posterior["nu"]
    everything = np.concatenate([np.atleast_3d(draws) for draws in posterior.values()], axis=2)
    diagnostics = Diagnostics.of(everything, statistics["diverging"])
    kept = population_arrays(stars.populations)
    fit = _widen(Fit(problem, posterior, statistics, diagnostics, calibration=kept), stars)
    vars(fit)["calibrators"] = stars  # which its scores would otherwise work out again
    return fit


def _sample(
    relation: Relation, stars: Calibrators, progress: Progress
) -> tuple[Variables, Variables]:
    """A large catalog is sampled through a coreset, unless that proves a poor likeness."""
    prepared = (_groups if relation.group_edges else _polynomial)(relation, stars)

    def parameters(posterior: Variables) -> Parameters:
        coefficients = np.hstack(list(coefficients_of(relation, posterior)))
        return Parameters(coefficients, posterior["sigma"].ravel(), posterior["nu"].ravel())

    if is_worthwhile(stars):
        kept, short = Coreset.drawn(stars), Sampler(chains=2, tune=60, draws=probes(stars))
        for _ in range(_PILOTS):
            pilot = prepared.run(kept, short, stage(progress, 0, 0))[0]
            kept = Coreset.about(stars, parameters(pilot))
        posterior, statistics = prepared.run(kept, relation.sampler, progress)
        if kept.error(stars, parameters(posterior)) < _MOST_ERROR:
            return posterior, statistics
    return prepared.run(Coreset.whole(stars), relation.sampler, progress)


def _widen(fit: Fit, stars: Calibrators) -> Fit:
    result = widened(stars, np.hstack(list(fit.coefficients)), fit.group_scales)
    if result is None:
        return fit
    posterior, letters = dict(fit.posterior), fit.settings.letters
    change = result[0].reshape(*posterior["m0"].shape, -1, len(letters))
    shared = change[:, :, np.unique(stars.groups)].mean(axis=2)
    for index, letter in enumerate(letters):
        posterior[letter] = posterior[letter] + shared[..., index]
    for index, name in enumerate(("dm", "da") if fit.settings.group_edges else ()):
        posterior[name] = posterior[name] + change[..., index] - shared[..., index, None]
    return replace(fit, posterior=posterior, calibration=fit.calibration | {"narrowing": result[1]})


def _information(mode: Mode) -> np.ndarray:
    """Each star's weight in the likelihood's curvature with respect to the mean."""
    return mode.weights * (mode.nu + 1) / (mode.nu + 3) / mode.sigma**2


def _noise(relation: Relation, stars: Calibrators) -> Noise:
    """Centre and scale the noise's coordinates by their Fisher information (Lange et al. 1989)."""
    mode = stars.mode
    priors, robust, nu = relation.priors, relation.likelihood == "student", mode.nu
    count = max(mode.weights.size - len(relation.powers), 2)
    on_width = 2 * nu / (nu + 3)
    on_nu = nu * nu * (polygamma(1, nu / 2) - polygamma(1, (nu + 1) / 2)) / 4
    on_nu -= nu * (nu + 3) / (2 * (nu + 1) ** 2)
    width = mode.sigma * (1 + 1 / nu)
    if not robust:  # nu is then drawn from its prior and not used
        on_nu, nu = 0.0, priors.nu_shape / priors.nu_rate
    information = np.array([count * on_width + 0.5, count * on_nu + priors.nu_rate * nu])
    # Sigma is what the errors leave, and is the less certain the more they take.
    sd, left = information**-0.5, stars.share_left if stars.nodes else 1.0
    return Noise(
        sigma_scale=priors.sigma_scale,
        nu_shape=priors.nu_shape,
        nu_rate=priors.nu_rate,
        fixed_nu=0 if robust else GAUSSIAN_NU,
        log_width=np.log(width * np.sqrt(left)),
        log_width_sd=sd[0] / left,
        log_nu=np.log(nu),
        log_nu_sd=sd[1],
        error_share=1 - left,
    )


def _padded(values: np.ndarray, size: int) -> np.ndarray:
    result = np.zeros((size, *values.shape[1:]))
    result[: len(values)] = values
    return result


def _observed(stars: Calibrators, mean: np.ndarray, to_coefficients: np.ndarray) -> Variables:
    """For coefficients of `mean + to_coefficients @ u`. Stars run along the last axis."""
    nodes = stars.nodes or Nodes.exact(stars.terms, np.zeros(stars.y.size))
    offset = nodes.terms @ mean
    offset[..., 0] -= stars.y[:, None]
    return {
        "terms": (nodes.terms @ to_coefficients).T,
        "offset": offset.T,
        "log_weight": np.log(nodes.weight).T,
        "label_variance": nodes.label_variance,
    }


def _polynomial(relation: Relation, stars: Calibrators) -> _Prepared:
    terms, y, mode = stars.terms, stars.y, stars.mode
    prior, weight, size = normal_prior(relation), _information(mode), len(LETTERS)
    _, scales, axes = np.linalg.svd(
        np.sqrt(weight)[:, None] * terms @ prior.root, full_matrices=False
    )
    to_coefficients = prior.root @ axes.T
    score = (terms @ to_coefficients).T @ (weight * (y - terms @ prior.mean))
    observed = _observed(stars, prior.mean, to_coefficients)
    model = compiled_model(*model_key(groups=False)).with_data(
        curvature_and_score=np.append(_padded(scales**2, size), _padded(score, size)),
        noise=_noise(relation, stars),
    )

    def variables(draws: np.ndarray) -> Variables:
        coefficients = prior.mean + draws[..., : scales.size] @ to_coefficients.T
        posterior = dict(zip(relation.letters, np.moveaxis(coefficients, -1, 0), strict=True))
        return posterior | {"sigma": draws[..., -2], "nu": draws[..., -1]}

    return _Prepared(model, observed, variables, target_accept=0.8)


def _groups(relation: Relation, stars: Calibrators) -> _Prepared:
    terms, y, mode = stars.terms, stars.y, stars.mode
    count = len(relation.group_names)
    size = max(count, _USUAL_GROUPS)  # a spare, empty group changes nothing and saves a compile
    ones, x = _padded(terms[:, 0::2].T, size), _padded(terms[:, 1::2].T, size)
    weight = _information(mode)
    columns = np.eye(2 * count)
    intercepts_first = np.vstack([_padded(columns[i::2], size) for i in (0, 1)]).T
    observed = _observed(stars, np.zeros(2 * count), intercepts_first)
    model = compiled_model(*model_key(groups=True, size=size)).with_data(
        curvature_and_score=np.array([ones, x, x**2, ones * y, x * y]) @ weight,
        priors=[getattr(relation.priors, name) for name in GroupPriors._fields],
        noise=_noise(relation, stars),
    )

    def variables(draws: np.ndarray) -> Variables:
        m0, a, tau_m, tau_a, sigma, nu = np.moveaxis(draws[..., 2 * size :], -1, 0)
        offsets = {"dm": draws[..., :count], "da": draws[..., size : size + count]}
        return {
            "m0": m0,
            "a": a,
            **offsets,
            "tau_m": tau_m,
            "tau_a": tau_a,
            "sigma": sigma,
            "nu": nu,
        }

    return _Prepared(model, observed, variables, target_accept=0.9)
