"""A night's faults in words: a note for what was corrected, a flag for what was too much."""

from dataclasses import dataclass

from hband.wording import counted

_SEEN = 3.0  # sd


@dataclass(frozen=True)
class Faults:
    """What the fit of a spectrum's pixels found. A pair is (value, error)."""

    velocity: tuple[float, float]  # km/s
    stated_velocity: float | None
    stretch: tuple[float, float]  # km/s, at the red end
    resolving_power: tuple[float, float]
    stated_power: float  # after any smoothing to R = 1200
    brackett: tuple[float, float]  # share of an A0V's lines
    telluric: tuple[float, float]  # share of the atmosphere's lines
    oh: float  # the brightest line's residual, over the continuum
    unexplained: float  # rms residual beyond the noise, over the continuum
    outliers: int  # pixels
    pixels: int
    error_flag: str  # why the stated errors are suspect
    earlier: tuple[str, ...]  # notes from reading and masking the spectrum

    def remarks(self) -> tuple[list[str], list[str]]:
        """Flags and notes."""
        flags, notes = [self.error_flag] * bool(self.error_flag), [*self.earlier, self._velocity()]
        power, power_error = self.resolving_power
        brackett, telluric, stretch = (
            abs(self.brackett[0]),
            abs(self.telluric[0]),
            abs(self.stretch[0]),
        )
        # Its size and error, the least worth a note, the most that is corrected, and what it is.
        found = [
            (
                brackett,
                self.brackett[1],
                0.04,
                0.6,
                f"Brackett lines of the standard star ({brackett:.0%})",
            ),
            (telluric, self.telluric[1], 0.05, 0.35, f"telluric lines ({telluric:.0%})"),
            (self.oh, 0, 0.02, 0.4, f"OH sky residuals ({self.oh:.0%} of the continuum)"),
            (
                stretch,
                self.stretch[1],
                25,
                300,
                f"wavelength drift ({stretch:.0f} km/s at the ends)",
            ),
            (
                abs(power / self.stated_power - 1),
                power_error / self.stated_power,
                0.1,
                0.45,
                f"resolving power near {power:.0f}, not {self.stated_power:.0f}",
            ),
            (
                self.outliers,
                0,
                0.5,
                0.15 * self.pixels,
                f"{counted(self.outliers, 'spike')} rejected",
            ),
            (
                self.unexplained,
                0,
                0.01,
                0.04,
                f"residuals of {self.unexplained:.1%} beyond the noise",
            ),
        ]
        for size, error, least, most, what in found:
            if size > max(most, _SEEN * error):
                flags.append(f"too much to correct: {what}")
            elif size > max(least, _SEEN * error):
                notes.append(f"corrected: {what}")
        return flags, notes

    def _velocity(self) -> str:
        value, error = self.velocity
        if error > 30:
            return f"velocity summed over ({value:+.0f} ± {error:.0f} km/s)"
        if self.stated_velocity is not None and abs(value - self.stated_velocity) > 40:
            return f"corrected: velocity {value:+.0f} km/s, not {self.stated_velocity:+.0f}"
        return f"velocity {round(value):+d} km/s"


@dataclass(frozen=True)
class Remarks:
    """In place of one spectrum's faults: what there is to say of several exposures."""

    flags: list[str]
    notes: list[str]

    def remarks(self) -> tuple[list[str], list[str]]:
        return self.flags, self.notes
