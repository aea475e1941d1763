"""What every layout is asked, and what it gives back."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from hband.errors import HbandError
from hband.io.files import File
from hband.spectra.read.facts import Facts
from hband.spectra.spectrum import ANGSTROMS_IN

# Neighbouring echelle orders share under half of their range; two stars share most of it.
_SAME_RANGE = 0.6


class Companion(HbandError):
    """A file that holds only the errors or wavelengths of another, and so is no star."""


@dataclass(frozen=True)
class Request:
    """A file and the user's answers about it. `used` keeps an answer from being lost unseen."""

    file: File
    answers: Mapping[str, str]
    used: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        if (unit := self.answers.get("wavelength_unit", "A")) not in ANGSTROMS_IN:
            raise HbandError(f"The wavelength unit is um, nm or A, not {unit}.")
        if (sense := self.answers.get("mask_sense", "bad")) not in ("bad", "good"):
            raise HbandError(f"The mask sense is bad or good, not {sense}.")

    @property
    def name(self) -> str:
        return self.file.name

    def answer(self, key: str) -> str | None:
        self.used.add(key)
        return self.answers.get(key)

    def unused(self) -> tuple[str, ...]:
        """Refuse columns named for a file without any, and note an idle mask sense."""
        idle = self.answers.keys() - self.used
        if "column:flux" not in self.used:
            for key in sorted(idle):
                if key.startswith("column:"):
                    raise HbandError(f"{self.name} has no column {self.answers[key]} to choose.")
        return ("mask sense not used: no mask here leaves it open",) * ("mask_sense" in idle)


@dataclass(frozen=True)
class Piece:
    """One order, chip or exposure, with its wavelengths in `unit` as the file spells it.

    Pieces with one `target`, such as "aperture 2", are one star. `star` is that star's own name,
    where the file gives one apart from the name in its header.
    """

    wavelength: np.ndarray
    flux: np.ndarray
    error: np.ndarray | None = None
    bad: np.ndarray | None = None
    unit: str = ""
    facts: Facts = Facts()
    target: str = ""
    star: str = ""
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for name in ("wavelength", "flux", "error"):
            if (values := getattr(self, name)) is not None:
                object.__setattr__(self, name, np.asarray(values, dtype=float))

    def take(self, index: np.ndarray | int | tuple[slice, int]) -> Piece:
        return replace(
            self,
            wavelength=self.wavelength[index],
            flux=self.flux[index],
            error=None if self.error is None else self.error[index],
            bad=None if self.bad is None else self.bad[index],
        )

    def rows(self) -> list[Piece]:
        """A piece for each row of two-dimensional arrays."""
        return [self.take(row) for row in range(len(self.flux))]


def repeats(pieces: Sequence[Piece]) -> list[int]:
    """For each piece, how many earlier ones cover much the same wavelengths."""
    real = (x.wavelength[np.isfinite(x.wavelength) & (x.wavelength > 0)] for x in pieces)
    lo, hi = np.array([(x.min(), x.max()) if x.size else (0, 0) for x in real]).T
    counts = []
    for i in range(len(pieces)):
        shared = np.minimum(hi[:i], hi[i]) - np.maximum(lo[:i], lo[i])
        longer = np.maximum(hi[:i] - lo[:i], hi[i] - lo[i])
        counts.append(int(np.sum(shared > _SAME_RANGE * longer)))
    return counts


def told_apart(pieces: Sequence[Piece]) -> list[Piece]:
    """Targets, for a layout that does not say whether its pieces are stars or orders.

    Pieces with different names, or over the same wavelengths, are never averaged. Each comes
    with the `target` that it would be on its own.
    """
    if len(pieces) < 2:
        return list(pieces)
    by_name = defaultdict(list)
    for piece in pieces:
        by_name[piece.star].append(piece)
    result = []
    for group in by_name.values():
        counts = repeats(group)
        # Orders step evenly through the range, so each is repeated as often as the others.
        # Slits of a mask, which are shifted at random, are each a star.
        if any(counts) and len(set(Counter(counts).values())) > 1:
            result += group
            continue
        first: dict[int, str] = {}
        for piece, count in zip(group, counts, strict=True):
            result.append(replace(piece, target=first.setdefault(count, piece.target)))
    return result


def standard_deviation(kind: str, values: np.ndarray, flux: np.ndarray) -> np.ndarray:
    """From an "error", "variance", "ivar" or "snr"."""
    values = np.asarray(values, dtype=float)
    if kind == "snr":
        return np.asarray(np.abs(flux / values))
    return values if kind == "error" else values ** (0.5 if kind == "variance" else -0.5)


def from_magnitudes(piece: Piece) -> Piece:
    """Any zero point will do, since an EW is a ratio of fluxes."""
    # Tables mark a missing magnitude with 99 or -99.
    flux = np.where(np.abs(piece.flux) < 90, 10 ** (-0.4 * piece.flux), np.nan)
    error = None if piece.error is None else 0.4 * np.log(10) * flux * piece.error
    return replace(piece, flux=flux, error=error, notes=(*piece.notes, "magnitudes made flux"))


def from_frequencies(name: str, piece: Piece) -> Piece:
    """From frequencies, wavenumbers or energies."""
    from astropy import units

    unit = units.Unit(piece.unit, parse_strict="silent")
    if not unit.is_equivalent(units.AA, units.spectral()):
        raise HbandError(f"{name} does not give the unit of its frequencies or wavenumbers.")
    wavelength = unit.to(units.AA, piece.wavelength, units.spectral())
    return replace(piece, wavelength=wavelength, unit="A")
