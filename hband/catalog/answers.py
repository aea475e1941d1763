"""What the user says to settle how a file is read."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from hband.errors import HbandError, HbandWarning
from hband.io.objects import in_unit, is_a, number_in, unit_of
from hband.spectra.regions import as_regions, regions_text
from hband.spectra.spectrum import unit_spelled

ON_TABLES = (
    *("column", "ew_unit", "ew_sign", "teff_unit"),
    *("sheet", "decimal_mark", "unnamed_column"),
)
ON_SPECTRA = ("resolving_power", "medium", "rv", "wavelength_unit", "mask_sense", "mask_regions")


def as_answers(keywords: Mapping[str, object]) -> dict[str, str]:
    """Keyword arguments under the keys that a `Question` has. Any other name is a column's role."""
    settings = (*ON_TABLES, *ON_SPECTRA)
    return {
        key if key in settings or key.startswith("column:") else f"column:{key}": text
        for key, value in keywords.items()
        if value is not None and (text := _as_text(key, value)) is not None
    }


def _as_text(key: str, value: Any) -> str | None:
    """As it would be typed, in hband's units."""
    if key == "mask_regions":
        return regions_text(as_regions(_in_angstrom(value))) or None
    if key in ("rv", "resolving_power") and not isinstance(value, str | int):
        if in_unit(value, unit := "km/s" if key == "rv" else "", key).ndim:
            raise HbandError(f"{key} is one number; give each spectrum's in a column of labels.")
        return str(number_in(value, unit, key))
    if key in ("wavelength_unit", "ew_unit") and is_a(value, "astropy.units", "UnitBase"):
        return unit_spelled(str(value)) or str(value).replace("Angstrom", "A")
    return str(value)


def _in_angstrom(regions: Any) -> Any:
    """Regions with units as pairs from low to high; any others as they are."""
    if is_a(regions, "specutils", "SpectralRegion"):
        return [pair for limits in regions.subregions for pair in _in_angstrom([limits])]
    if not isinstance(regions, list | tuple) and not unit_of(regions):
        return regions
    pairs = []
    for pair in regions:
        if is_a(pair, "specutils", "SpectralRegion"):
            pairs += _in_angstrom(pair)
        elif unit_of(pair) or (isinstance(pair, list | tuple) and any(map(unit_of, pair))):
            ends = in_unit(pair, "Angstrom", "A region to mask", spectral=True)
            pairs.append(sorted(ends.ravel().tolist()))
        else:
            pairs.append(pair)
    return pairs


def warn_unused(answers: Mapping[str, str], kinds: Sequence[str], subject: str) -> None:
    """Name the answers of these kinds, which `subject` has no use for."""
    if unused := [key for key in answers if key.partition(":")[0] in kinds]:
        names = ", ".join(key.replace("_", " ").replace(":", " ") for key in unused)
        warnings.warn(f"Not used for {subject}: {names}.", HbandWarning, stacklevel=2)
