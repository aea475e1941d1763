"""Counts in sentences."""

_IRREGULAR = {"spectrum": "spectra"}


def counted(count: int, noun: str) -> str:
    """As in "1 row", "1,200 rows" and "3 model spectra"."""
    if count != 1:
        *qualifiers, last = noun.split()
        noun = " ".join([*qualifiers, _IRREGULAR.get(last, f"{last}s")])
    return f"{count:,} {noun}"
