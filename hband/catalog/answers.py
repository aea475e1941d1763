"""What the user says to settle how a file is read."""

import warnings
from collections.abc import Mapping, Sequence

from hband.errors import HbandWarning
from hband.spectra.regions import as_regions, regions_text

ON_TABLES = (
    *("column", "ew_unit", "ew_sign", "teff_unit"),
    *("sheet", "decimal_mark", "unnamed_column"),
)
ON_SPECTRA = ("resolving_power", "medium", "rv", "wavelength_unit", "mask_sense", "mask_regions")


def as_answers(keywords: Mapping[str, object]) -> dict[str, str]:
    """Keyword arguments under the keys that a `Question` has. Any other name is a column's role."""
    settings = (*ON_TABLES, *ON_SPECTRA)
    if (regions := keywords.get("mask_regions")) is not None:
        keywords = {**keywords, "mask_regions": regions_text(as_regions(regions)) or None}
    return {
        key if key in settings or key.startswith("column:") else f"column:{key}": str(value)
        for key, value in keywords.items()
        if value is not None
    }


def warn_unused(answers: Mapping[str, str], kinds: Sequence[str], subject: str) -> None:
    """Name the answers of these kinds, which `subject` has no use for."""
    if unused := [key for key in answers if key.partition(":")[0] in kinds]:
        names = ", ".join(key.replace("_", " ").replace(":", " ") for key in unused)
        warnings.warn(f"Not used for {subject}: {names}.", HbandWarning, stacklevel=2)
