"""One spectrum's EWs, with their covariance and everything needed to draw them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import compress
from typing import Literal

import numpy as np

from hband.bands import H_BAND, Recipe
from hband.errors import Question
from hband.spectra.pixels import Pixels, good_pixels, restoring, smoothing
from hband.spectra.regions import Regions, as_regions, masked
from hband.spectra.sky import spoiled_lines
from hband.spectra.spectrum import Spectrum
from hband.spectra.velocity import (
    LinePattern,
    Velocity,
    is_weak_lined,
    line_pattern,
    measure_velocity,
    probable_velocity,
)
from hband.spectra.widths import Widths, equivalent_widths, white_noise_covariance
from hband.wording import counted

_MARGIN = 100.0  # angstrom kept beyond the bands, for the kernel and a shift of 1000 km/s
# Where no velocity can be measured: about the spread of halo giants.
_UNKNOWN_RV_ERROR = 150.0  # km/s
LEAST_RESTORED = 700.0  # the lowest resolving power that is sharpened to the recipe's
# What sharpening misses, as a share of its change to the line and to a typical line.
_RESTORING_MISS = 0.25


@dataclass(frozen=True)
class MeasureSettings:
    """Overrides of what files declare. `rv` is km/s, or "auto" to measure it even at rest."""

    resolving_power: float | None = None
    medium: str | None = None
    rv: float | Literal["auto"] | None = None
    unit: str | None = None
    recipe: Recipe = Recipe()
    mask_regions: Regions = ()

    @classmethod
    def from_answers(cls, answers: Mapping[str, str], recipe: Recipe) -> MeasureSettings:
        """From options or a page's answers, which are named as `Question` names them."""
        power, rv = answers.get("resolving_power"), answers.get("rv")
        return cls(
            None if power is None else float(power),
            answers.get("medium"),
            None if rv is None else "auto" if rv == "auto" else float(rv),
            answers.get("wavelength_unit"),
            recipe,
            as_regions(answers.get("mask_regions", "")),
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
    spectrum = masked(spectrum, settings.mask_regions)
    own, recipe = spectrum.resolving_power, settings.recipe
    if own is None:
        raise Question(
            f"{spectrum.label} does not give its resolving power.", "resolving_power", []
        )
    notes, flags = list(spectrum.notes), []
    restored = LEAST_RESTORED <= own < recipe.resolving_power
    if restored:
        notes.append(f"EWs restored from R = {own:.0f} to R = {recipe.resolving_power:.0f}")
    elif own < recipe.resolving_power:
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
    if pixels.spikes:
        notes.append(f"{counted(pixels.spikes, 'spike')} rejected")
    kernel = smoothing(pixels, own, recipe.resolving_power)
    smoothed = kernel @ pixels.flux
    observed = line_pattern(pixels, smoothed)

    velocity = Velocity(spectrum.rv or 0.0, 0.0)
    if settings.rv == "auto" or spectrum.rv is None:
        noise = np.sqrt(np.median(kernel.power(2) @ pixels.variance))
        velocity = _found_velocity(observed, noise, notes, flags)
        if spectrum.medium is None:
            notes.append("air or vacuum not stated: the velocity absorbs the difference")
    elif settings.rv is not None or spectrum.medium is None:
        shifted = line_pattern(pixels.at_rest(velocity.value), smoothed)
        _check_velocity(shifted, spectrum.medium, notes, flags)
    pixels = pixels.at_rest(velocity.value)

    widths = equivalent_widths(pixels, smoothed, recipe.bands)
    missed = np.zeros(widths.ew.size)
    if restored:
        kernel = restoring(pixels, own, recipe.resolving_power)
        smoothed = kernel @ pixels.flux
        blurred, widths = widths, equivalent_widths(pixels, smoothed, recipe.bands)
        change = np.nan_to_num(widths.ew - blurred.ew)
        missed = _RESTORING_MISS * np.sqrt(change**2 + np.mean(change**2))
    covariance = np.diag(missed**2)
    if velocity.error:
        widths, spread = _over_velocities(widths, pixels, smoothed, recipe, velocity)
        covariance += spread
    # Back through the kernel to the pixels, whose noise is independent.
    gradient = kernel.T @ widths.gradient.T
    covariance += (gradient.T * pixels.variance) @ gradient
    as_observed = replace(recipe, resolving_power=min(own, recipe.resolving_power))
    spoiled = spoiled_lines(observed, velocity.value, as_observed) & np.isfinite(widths.ew)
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


def _over_velocities(
    widths: Widths, pixels: Pixels, smoothed: np.ndarray, recipe: Recipe, velocity: Velocity
) -> tuple[Widths, np.ndarray]:
    """The EWs, averaged over any probable velocities, and the covariance that velocity adds."""
    offsets = [x - velocity.value for x in velocity.probable]
    moved = [
        equivalent_widths(pixels.at_rest(offset), smoothed, recipe.bands)
        for offset in offsets or (-velocity.error, velocity.error)
    ]
    changes = np.nan_to_num([x.ew - widths.ew for x in moved])
    if offsets:
        gradient = np.mean([x.gradient for x in moved], axis=0)
        widths = replace(widths, ew=widths.ew + changes.mean(axis=0), gradient=gradient)
        changes -= changes.mean(axis=0)
    return widths, changes.T @ changes / len(changes)


def _found_velocity(
    lines: LinePattern, noise: float, notes: list[str], flags: list[str]
) -> Velocity:
    velocity = measure_velocity(lines)
    if velocity.doubt and is_weak_lined(lines, noise):
        velocity = probable_velocity(lines)
        notes.append(
            f"weak lines: EWs averaged over velocities of {velocity.value:+.0f} ± "
            f"{velocity.error:.0f} km/s"
        )
        return velocity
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
