"""A list of numbers as someone types it, with decimal points or decimal commas."""

import re
from collections.abc import Iterable

from hband.errors import HbandError

_NUMBER = r"[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?"
_THOUSANDS = r"[-+]?[1-9]\d{0,2},\d{3}"


def parse_numbers(text: str, name: str) -> tuple[float, ...]:
    """Between semicolons a comma is decimal. Elsewhere it separates, unless it could be either."""
    text = text.replace("−", "-")
    semicolons = ";" in text
    if not semicolons:
        text = re.sub(r"(\.\d+),", r"\1 ", text)  # no number has a second decimal mark
        text = re.sub(r",(?![\d])", " ", text)
    words = text.replace(";", " ").split()
    for word in words:
        if "," in word and (not semicolons or re.fullmatch(_THOUSANDS, word)):
            raise HbandError(
                f"{name}: the comma in {word[:30]} can be read in two ways. Write decimal points, "
                "as in -0.5, 0.2, or semicolons after decimal commas, as in -0,5; 0,2."
            )
        if not re.fullmatch(_NUMBER, word):
            raise HbandError(f"{name}: {word[:30]!r} is not a number.")
    if not words:
        raise HbandError(f"{name}: give at least one number.")
    return tuple(float(word.replace(",", ".")) for word in words)


def listed(numbers: Iterable[float]) -> str:
    return ", ".join(f"{number:.12g}" for number in numbers)
