"""A whole spectrum as features and their covariance, with a real night's faults fitted out.

The pixels are fitted by the basis, a continuum, and a pattern for each fault. A fault's prior is
narrow unless the data show it, so a clean spectrum pays little for the allowance.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import linalg

from hband.bands import RESOLVING_POWER
from hband.joint.basis import (
    CONTINUUM_ORDER,
    WINDOWS,
    Basis,
    polynomials,
    relative_depth,
    window_of,
)
from hband.joint.faults import Faults, Remarks
from hband.spectra import sky
from hband.spectra.measurement import Measurement
from hband.spectra.pixels import FWHM_PER_SIGMA, LIGHT_SPEED, Pixels
from hband.spectra.velocity import GRID, STEP, line_pattern

_LEAST_COVERAGE = 0.25  # of the windows
_LEAST_RESOLVING_POWER = 700.0
_BIN = 5.0  # angstrom; narrower pixels are averaged
# What the components miss, in a 6.7 A pixel: of the continuum, and of the lines' rms depth.
_MODEL_ERROR, _MODEL_ERROR_GROWTH = 0.002, 0.15
_SHOWN = 3.0  # sd, beyond which the data show a fault
_OUTLIER = 3.5  # sd
_CHI_SQUARE_MEDIAN = 0.455  # with one degree of freedom
_LAGS = np.arange(-35, 36)  # steps of GRID
_VELOCITY_SCALE = 150.0  # km/s, of a Student-t prior with 3 degrees of freedom
_STATED_VELOCITY_ERROR, _STATED_VELOCITY_WRONG = 15.0, 0.01
_VELOCITIES = 7  # that are summed over, if it is not known to within a step of GRID
_ROUNDS = 4
# The variances that are tried for the sky lines' own scatter, at the brightest's peak.
_OH_VARIANCES = np.append(0, np.geomspace(0.01, 1, 14) ** 2)[:, None]
_WIDEST = 300  # a fault's prior, over its usual one
# The prior sd of each fault while the data do not show it.
_USUAL = {
    "velocity": 10.0,  # km/s
    "stretch": 4.0,  # km/s, at either end of the windows
    "blur": 450.0,  # (km/s)**2 added to the line profile; R = 1200 has 11,256
    "brackett": 0.004,  # share of an A0V's lines
    "brackett_slope": 0.002,
    "brackett_width": 0.002,
    "telluric": 0.004,  # share of the atmosphere's lines
    "telluric_shift": 0.002,
    "oh": 0.001,  # the brightest line's peak, over the continuum
    **{f"ripple{i}": 0.0002 for i in range(9)},  # of the continuum, beyond CONTINUUM_ORDER
}


@dataclass(frozen=True)
class FittedPixels:
    """For drawing. All but the wavelengths are relative to the continuum."""

    wavelength: np.ndarray  # rest frame, vacuum, angstrom
    window: np.ndarray
    flux: np.ndarray
    error: np.ndarray
    correction: np.ndarray  # what the faults and the continuum's ripples add
    rejected: np.ndarray
    components: np.ndarray  # (pixels, features), at the spectrum's resolution


@dataclass(frozen=True)
class Features:
    """At each velocity that is summed over, the likeliest first."""

    values: np.ndarray  # (velocities, features)
    covariance: np.ndarray  # (features, features)
    log_weight: np.ndarray  # (velocities,)
    faults: Faults | Remarks
    pixels: FittedPixels | None


def is_usable(spectrum: Measurement) -> bool:
    """Whether enough of the windows holds data, at enough resolution, to use it whole."""
    covered = np.average(spectrum.pixels.coverage(*WINDOWS.T), weights=np.diff(WINDOWS)[:, 0])
    power = spectrum.spectrum.resolving_power or 0
    return bool(covered >= _LEAST_COVERAGE and power >= _LEAST_RESOLVING_POWER)


def fit_pixels(
    spectrum: Measurement, basis: Basis
) -> tuple[PixelFit, np.ndarray, np.ndarray, np.ndarray]:
    """The fit at the likeliest velocity; then all velocities, their log prior and their chances."""
    assert spectrum.spectrum.resolving_power
    power = min(spectrum.spectrum.resolving_power, RESOLVING_POWER)
    observed = spectrum.pixels.at_rest(
        LIGHT_SPEED / (1 + spectrum.velocity.value / LIGHT_SPEED) - LIGHT_SPEED
    )
    flux = observed.flux if power < RESOLVING_POWER else spectrum.smoothed
    stated = None if spectrum.velocity.error else spectrum.velocity.value
    velocities, log_prior, chance = _velocity_chances(observed, flux, basis, stated, power)
    fit = PixelFit(observed, flux, basis, power, velocities[chance.argmax()])
    for _ in range(_ROUNDS):
        if fit.improve():
            break
    return fit, velocities, log_prior, chance


def extract(spectrum: Measurement, basis: Basis) -> Features:
    fit, velocities, log_prior, chance = fit_pixels(spectrum, basis)
    stated = None if spectrum.velocity.error else spectrum.velocity.value
    spread = float(np.sqrt(chance @ (velocities - velocities[chance.argmax()]) ** 2))
    solutions, log_weight = [fit.features(fit.velocity)], np.zeros(1)
    if spread > STEP:
        # Stratified draws from the templates' answer, reweighted by the model's own likelihood.
        picks = np.searchsorted(chance.cumsum(), (np.arange(_VELOCITIES) + 0.5) / _VELOCITIES)
        picks, times = np.unique(picks, return_counts=True)
        order = np.argsort(-chance[picks])
        picks, times = picks[order], times[order]
        solutions = [fit.features(velocities[pick]) for pick in picks]
        log_weight = (
            np.array([x[2] for x in solutions]) + log_prior[picks] + np.log(times / chance[picks])
        )
        log_weight -= log_weight.max()
    values = np.array([x[0] for x in solutions])
    faults = fit.faults(spread if spread > STEP else 0.0, stated, spectrum)
    return Features(values, solutions[0][1], log_weight, faults, fit.fitted_pixels())


def velocity_prior(velocities: np.ndarray) -> np.ndarray:
    prior = (1 + (velocities / _VELOCITY_SCALE) ** 2 / 3) ** -2
    return np.asarray(prior / prior.sum())


def _velocity_chances(
    pixels: Pixels, flux: np.ndarray, basis: Basis, stated: float | None, power: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Velocities in km/s, their log prior, and their probabilities by the basis's templates."""
    centre = stated or 0.0
    moved = pixels.at_rest(centre)
    lines = line_pattern(moved, flux)
    has = lines.weight > 0
    variance = np.interp(GRID, moved.centre, moved.variance * moved.covered) / (
        GRID * STEP / LIGHT_SPEED
    )
    # No template is this star, and the sky's lines may be left in: neither must outvote the rest.
    oh = np.interp(GRID * (1 + centre / LIGHT_SPEED), sky.templates().wavelength, _sky(power)[-1])
    variance += 8 * (0.15 * np.mean(lines.depth[has] ** 2) + (0.05 * oh) ** 2)
    weight = has / variance
    padded = np.pad([weight * lines.depth, weight], ((0, 0), (_LAGS[-1],) * 2))
    signal, weights = np.lib.stride_tricks.sliding_window_view(padded, GRID.size, axis=1)
    templates = basis.template_lines.T
    log_like = (
        np.ascontiguousarray(signal) @ templates - np.ascontiguousarray(weights) @ templates**2 / 2
    )
    offsets = LIGHT_SPEED * np.expm1(_LAGS * STEP / LIGHT_SPEED)
    prior = velocity_prior(offsets)
    if stated is not None:
        prior = _STATED_VELOCITY_WRONG * prior + np.exp(
            -0.5 * (offsets / _STATED_VELOCITY_ERROR) ** 2
        )
    chance = prior * np.exp(log_like - log_like.max()).sum(axis=1)
    velocities = centre + offsets * (1 + centre / LIGHT_SPEED)
    return velocities, np.log(prior), chance / chance.sum()


@lru_cache(maxsize=16)
def _sky(power: float) -> np.ndarray:
    """(patterns, the sky templates' wavelengths), in the order of _USUAL."""
    from scipy.ndimage import gaussian_filter1d

    given = sky.templates()
    sigma = 16000 / FWHM_PER_SIGMA * np.sqrt(power**-2 - sky.RESOLVING_POWER**-2)
    vega, telluric, oh = gaussian_filter1d([given.vega, given.telluric, given.oh], sigma)
    brackett, absorption = np.log(vega), np.log(telluric)
    return np.array(
        [
            brackett,
            brackett * (given.wavelength - WINDOWS.mean()) / 800,
            4 * (brackett - gaussian_filter1d(brackett, 15)),
            absorption,
            10 * np.gradient(absorption),
            oh / oh.max(),
        ]
    )


def _profile_variance(power: float) -> float:
    return (LIGHT_SPEED / power / FWHM_PER_SIGMA) ** 2


class PixelFit:
    """Gauss-Newton on the binned pixels. Columns: features, continuum, then the faults."""

    def __init__(
        self, pixels: Pixels, flux: np.ndarray, basis: Basis, power: float, velocity: float
    ) -> None:
        starts = np.flatnonzero(np.diff(pixels.centre // _BIN, prepend=-1))
        width = np.add.reduceat(pixels.covered, starts)
        wavelength, flux = (
            np.add.reduceat(pixels.covered * x, starts) / width for x in (pixels.centre, flux)
        )
        variance = np.add.reduceat(pixels.covered**2 * pixels.variance, starts) / width**2
        rest = wavelength / (1 + velocity / LIGHT_SPEED)
        inside = window_of(rest) >= 0
        self.wavelength, rest = wavelength[inside], rest[inside]
        self.depth, continuum = relative_depth(rest, flux[inside])
        self.noise = variance[inside] / continuum**2
        strength = max(np.median(self.depth**2) / _CHI_SQUARE_MEDIAN - np.median(self.noise), 0)
        model_error = _MODEL_ERROR**2 + _MODEL_ERROR_GROWTH**2 * strength
        self.stated_variance = self.noise + model_error * 6.7 / width[inside]
        self.variance = self.stated_variance
        self.along = 2 * (rest - WINDOWS.min()) / np.ptp(WINDOWS) - 1

        self.window = window_of(rest)
        smooth = polynomials(rest, self.window, CONTINUUM_ORDER + 3).reshape(rest.size, -1)
        free = len(WINDOWS) * (CONTINUUM_ORDER + 1)
        self.continuum, self.ripples = smooth[:, :free], smooth[:, free:]
        patterns = _sky(round(power, -1))
        self.sky = np.array(
            [np.interp(self.wavelength, sky.templates().wavelength, x) for x in patterns]
        ).T
        self.basis, self.size, self.power = basis, basis.mean.size, power
        self.dark = self.sky[:, -1] ** 2 <= np.quantile(self.sky[:, -1] ** 2, 0.6)  # of OH lines
        self.usual = np.array(list(_USUAL.values()))
        self.prior_variance = (4 * self.usual) ** 2
        # Velocity, stretch and blur: as first assumed, and as the model now has them.
        self.assumed = np.array(
            [velocity, 0, _profile_variance(power) - _profile_variance(RESOLVING_POWER)]
        )
        self.warp = self.assumed.copy()
        self.vectors = basis.blurred(self.warp[2])
        self.star, self.oh_variance, self.excess = np.zeros(self.size), 0.0, 0.0
        self.residual = np.zeros(rest.size)
        self._solve()

    @property
    def velocity(self) -> float:
        return float(self.warp[0])

    def _design(self, velocity: float) -> np.ndarray:
        shift = np.log1p((velocity + self.warp[1] * self.along) / LIGHT_SPEED)
        place = (np.log(self.wavelength / GRID[0]) - shift) * LIGHT_SPEED / STEP
        place = np.clip(place, 0, GRID.size - 1.001)
        index, part = place.astype(int), place % 1
        components = self.vectors[:, index] * (1 - part) + self.vectors[:, index + 1] * part
        slope = np.gradient(self.star @ self.vectors, STEP)
        bend = np.gradient(slope, STEP)
        slope, bend = (x[index] * (1 - part) + x[index + 1] * part for x in (slope, bend))
        moves = [-slope, -slope * self.along, bend / 2]
        return np.column_stack([components.T, self.continuum, *moves, self.sky, self.ripples])

    def _normal(self, design: np.ndarray, star_weight: float) -> tuple[np.ndarray, np.ndarray]:
        """The normal equations, with this share of the giants' broad prior on the features."""
        weighted = design.T / self.variance
        normal, right = weighted @ design, weighted @ self.depth
        precision = star_weight * self.basis.precision
        normal[: self.size, : self.size] += precision
        right[: self.size] += precision @ self.basis.mean
        rest = np.arange(self.size, len(normal))
        normal[rest, rest] += np.append(np.ones(self.continuum.shape[1]), 1 / self.prior_variance)
        return normal, right

    def _solve(self) -> None:
        self.design = self._design(self.velocity)
        normal, right = self._normal(self.design, 1.0)
        first = len(normal) - self.usual.size
        right[first : first + 3] += (self.assumed - self.warp) / self.prior_variance[:3]
        covariance = np.linalg.inv(normal)
        self.solution = covariance @ right
        self.star, self.residual = (
            self.solution[: self.size],
            self.depth - self.design @ self.solution,
        )
        self.leverage = ((self.design @ covariance) * self.design).sum(axis=1) / self.variance
        # Each fault as the data alone give it, without its own prior.
        self.amounts = self.solution[first:].copy()
        self.amounts[:3] += self.warp - self.assumed
        from_data = np.maximum(1 - covariance.diagonal()[first:] / self.prior_variance, 1e-6)
        self.shown = self.amounts / from_data
        self.shown_variance = covariance.diagonal()[first:] / from_data

    def improve(self) -> bool:
        """Renew the priors, the noise and the warp. True once none of them has changed much."""
        before = self.prior_variance, self.variance
        self.prior_variance = self.fault_prior(self.shown, self.shown_variance)
        self._renew_noise()
        limits = np.array([250, 400, 20_000])
        step = self.assumed + np.clip(self.amounts[:3], -limits, limits) - self.warp
        self.warp += step
        if step[2]:
            self.vectors = self.basis.blurred(self.warp[2])
        fresh = not self.design[:, -self.usual.size].any()
        self._solve()
        changes = (
            np.abs(np.log(x / y)).max()
            for x, y in zip(before, (self.prior_variance, self.variance), strict=True)
        )
        return not fresh and max(changes) < 0.5 and bool(np.all(np.abs(step) < self.usual[:3]))

    def _renew_noise(self) -> None:
        """The stated noise, plus any white excess, the sky lines' own scatter, and outliers."""
        squares, oh = self.residual**2 / np.maximum(1 - self.leverage, 0.05), self.sky[:, -1] ** 2
        ratio = np.median((squares / self.stated_variance)[self.dark]) / _CHI_SQUARE_MEDIAN
        self.excess = max(ratio - 1.3, 0) * float(np.median(self.stated_variance))
        trials = self.stated_variance + self.excess + _OH_VARIANCES * oh
        # Student-t, so that a cosmic ray does not pass for sky.
        cost = (np.log(trials) + 9 * np.log1p(squares / trials / 8)).sum(axis=1)
        cost[1:] += 6
        self.oh_variance = float(_OH_VARIANCES[cost.argmin(), 0])
        ordinary = trials[cost.argmin()]
        self.rejected = squares > _OUTLIER**2 * ordinary
        self.variance = np.where(self.rejected, 4 * squares, ordinary)

    def adopt(self, star: np.ndarray, warp: np.ndarray) -> None:
        """Take the features, and the stretch and blur beyond those assumed, from a better fit."""
        self.star, self.warp[1:] = star, self.assumed[1:] + warp
        self.vectors = self.basis.blurred(self.warp[2])
        self.design = self._design(self.velocity)

    def fault_prior(self, shown: np.ndarray, shown_variance: np.ndarray) -> np.ndarray:
        """Each fault's prior variance, which widens once the data show that fault."""
        beyond = np.maximum(shown**2 - _SHOWN**2 * shown_variance, 0)
        return np.asarray(self.usual**2 + 4 * np.minimum(beyond, (_WIDEST * self.usual) ** 2))

    def features(self, velocity: float) -> tuple[np.ndarray, np.ndarray, float]:
        """By least squares alone: values, covariance, and the log likelihood of what is left."""
        normal, right = self._normal(self._design(velocity), 1e-4)
        root = linalg.cho_factor(normal, check_finite=False)
        solved = linalg.cho_solve(
            root, np.column_stack([right, np.eye(len(normal), self.size)]), check_finite=False
        )
        log_like = right @ solved[:, 0] / 2 - np.log(root[0].diagonal()).sum()
        return solved[: self.size, 0], solved[: self.size, 1:], float(log_like)

    def faults(self, velocity_spread: float, stated: float | None, spectrum: Measurement) -> Faults:
        found = dict(
            zip(_USUAL, zip(self.shown, np.sqrt(self.shown_variance), strict=True), strict=True)
        )
        width = _profile_variance(RESOLVING_POWER) + self.assumed[2] + self.amounts[2]
        power = RESOLVING_POWER * np.sqrt(_profile_variance(RESOLVING_POWER) / max(width, 1000))
        velocity_error = velocity_spread or min(found["velocity"][1], STEP)
        return Faults(
            velocity=(float(self.assumed[0] + self.amounts[0]), float(velocity_error)),
            stated_velocity=stated,
            stated_power=self.power,
            pixels=self.depth.size,
            error_flag=spectrum.pixels.error_flag,
            earlier=spectrum.spectrum.notes,
            stretch=found["stretch"],
            resolving_power=(float(power), float(power * found["blur"][1] / max(width, 1000) / 2)),
            brackett=found["brackett"],
            telluric=found["telluric"],
            oh=float(np.hypot(self.amounts[list(_USUAL).index("oh")], np.sqrt(self.oh_variance))),
            unexplained=float(np.sqrt(self.excess)),
            outliers=int(self.rejected.sum()) + spectrum.pixels.spikes,
        )

    def fitted_pixels(self) -> FittedPixels:
        return FittedPixels(
            wavelength=self.wavelength
            / (1 + (self.warp[0] + self.warp[1] * self.along) / LIGHT_SPEED),
            window=self.window,
            flux=1 + self.depth,
            error=np.sqrt(self.noise),
            correction=self.design[:, self.size :] @ self.solution[self.size :],
            rejected=self.rejected,
            components=self.design[:, : self.size].astype(np.float32),
        )
