"""One spectrum's EWs, with their covariance and everything needed to draw them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import compress
from typing import Literal

import numpy as np

from hband.bands import H_BAND, Recipe
from hband.errors import Question
from hband.spectra.pixels import Pixels, good_pixels, smoothing
from hband.spectra.sky import spoiled_lines
from hband.spectra.spectrum import Spectrum
from hband.spectra.velocity import LinePattern, Velocity, line_pattern, measure_velocity
from hband.spectra.widths import Widths, equivalent_widths, white_noise_covariance

_MARGIN = 100.0  # angstrom kept beyond the bands, for the kernel and a shift of 1000 km/s
# Where no velocity can be measured: about the spread of halo giants.
_UNKNOWN_RV_ERROR = 150.0  # km/s


@dataclass(frozen=True)
class MeasureSettings:
    """Overrides of what files declare. `rv` is km/s, or "auto" to measure it even at rest."""

    resolving_power: float | None = None
    medium: str | None = None
    rv: float | Literal["auto"] | None = None
    unit: str | None = None
    recipe: Recipe = Recipe()

    @classmethod
    def from_answers(cls, answers: Mapping[str, str], recipe: Recipe) -> "MeasureSettings":
        """From options or a page's answers, which are named as `Question` names them."""
        power, rv = answers.get("resolving_power"), answers.get("rv")
        return cls(
            None if power is None else float(power),
            answers.get("medium"),
            None if rv is None else "auto" if rv == "auto" else float(rv),
            answers.get("wavelength_unit"),
            recipe,
        )


@dataclass(frozen=True)
class Measurement:
    spectrum: Spectrum
    recipe: Recipe
    pixels: Pixels  # rest frame, before smoothing
    smoothed: np.ndarray
    widths: Widths
    covariance: np.ndarray  # angstrom squared
    velocity: Velocity
    notes: tuple[str, ...]
    flags: tuple[str, ...]

    @property
    def errors(self) -> np.ndarray:
        return np.where(np.isnan(self.widths.ew), np.nan, np.sqrt(np.diag(self.covariance)))

    @property
    def snr(self) -> float:
        """The white noise that would give the best-measured lines their errors."""
        ratios = np.sqrt(np.diag(white_noise_covariance(self.recipe))) / np.maximum(
            self.errors, 1e-9
        )
        ratios = np.sort(ratios[np.isfinite(ratios)])
        return float(min(ratios[len(ratios) * 2 // 3], 1e5)) if ratios.size else np.nan


def measure_spectrum(spectrum: Spectrum, settings: MeasureSettings) -> Measurement:
    stated = {"resolving_power": settings.resolving_power, "medium": settings.medium}
    stated["rv"] = None if settings.rv == "auto" else settings.rv
    spectrum = replace(spectrum, **{k: v for k, v in stated.items() if v is not None})  # type: ignore[arg-type]
    own, recipe = spectrum.resolving_power, settings.recipe
    if own is None:
        raise Question(
            f"{spectrum.label} does not give its resolving power.", "resolving_power", []
        )
    notes, flags = list(spectrum.notes), []
    if own < recipe.resolving_power:
        flags.append(
            f"resolving power {own:.0f} is below {recipe.resolving_power:.0f}, so EWs run low"
        )
        recipe = replace(recipe, resolving_power=own)

    limits = [*H_BAND, *(limit for band in recipe.bands for limit in band.limits)]
    stretch = 1 + (spectrum.rv or 0) / 3e5
    pixels = good_pixels(spectrum, min(limits) * stretch - _MARGIN, max(limits) * stretch + _MARGIN)
    if pixels.error_flag:
        flags.append(pixels.error_flag)
    elif pixels.noise_estimated:
        notes.append("no error column: noise estimated from the flux")
    kernel = smoothing(pixels, own, recipe.resolving_power)
    smoothed = kernel @ pixels.flux
    observed = line_pattern(pixels, smoothed)

    velocity = Velocity(spectrum.rv or 0.0, 0.0)
    if settings.rv == "auto" or spectrum.rv is None:
        velocity = _found_velocity(observed, notes, flags)
        if spectrum.medium is None:
            notes.append("air or vacuum not stated: the velocity absorbs the difference")
    elif settings.rv is not None or spectrum.medium is None:
        shifted = line_pattern(pixels.at_rest(velocity.value), smoothed)
        _check_velocity(shifted, spectrum.medium, notes, flags)
    pixels = pixels.at_rest(velocity.value)

    widths = equivalent_widths(pixels, smoothed, recipe.bands)
    # Back through the kernel to the pixels, whose noise is independent.
    gradient = kernel.T @ widths.gradient.T
    covariance = (gradient.T * pixels.variance) @ gradient
    if velocity.error:
        for sign in (-1, 1):
            moved = equivalent_widths(pixels.at_rest(sign * velocity.error), smoothed, recipe.bands)
            change = np.nan_to_num(moved.ew - widths.ew)
            covariance += np.outer(change, change) / 2
    spoiled = spoiled_lines(observed, velocity.value, recipe) & np.isfinite(widths.ew)
    if spoiled.any():
        flags.append(
            f"uncorrected telluric lines spoil {', '.join(compress(recipe.lines, spoiled))}"
        )
    notes += [
        f"{line}: {why}" for line, why in zip(recipe.lines, widths.reasons, strict=True) if why
    ]
    return Measurement(
        spectrum, recipe, pixels, smoothed, widths, covariance, velocity, tuple(notes), tuple(flags)
    )


def _found_velocity(lines: LinePattern, notes: list[str], flags: list[str]) -> Velocity:
    velocity = measure_velocity(lines)
    if velocity.doubt:
        flags.append(f"velocity doubtful, {velocity.doubt}: measured unshifted")
        return Velocity(0.0, _UNKNOWN_RV_ERROR, velocity.doubt)
    notes.append(f"velocity {velocity.value:+.0f} ± {velocity.error:.0f} km/s removed")
    return velocity


def _check_velocity(
    lines: LinePattern, medium: str | None, notes: list[str], flags: list[str]
) -> None:
    """A stated velocity is obeyed, but flagged if the lines are plainly elsewhere."""
    if medium is None:
        notes.append("air or vacuum not stated: taken as vacuum")
    left = measure_velocity(lines)
    if not left.doubt and abs(left.value) > max(35, 3 * left.error):
        flags.append(
            f"lines lie {left.value:+.0f} km/s from the stated velocity "
            "(air read as vacuum gives -82)"
        )
