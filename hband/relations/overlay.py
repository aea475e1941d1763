"""Someone else's relation, given by its coefficients."""

import re
from dataclasses import dataclass

import numpy as np

from hband.errors import HbandError
from hband.io.number_lists import parse_numbers
from hband.relations.fit import Fit
from hband.relations.settings import Relation


@dataclass(frozen=True)
class Published:
    """`coefficients` are m0, a, b and so on, as in our own forms."""

    target: str
    lines: tuple[str, ...]
    coefficients: tuple[float, ...]

    @classmethod
    def typed(cls, target: str, lines: tuple[str, ...], text: str) -> Published:
        coefficients = parse_numbers(text, "Coefficients")
        counts = (2, 3, 4) if len(lines) == 1 else (3, 6)
        if len(coefficients) not in counts or not np.all(np.abs(coefficients) < 1e12):
            listed = " or ".join(map(str, counts))
            raise HbandError(f"Give {listed} coefficients, m0 first, as in 5200, -220.5.")
        return cls(target, lines, coefficients)

    @classmethod
    def parse(cls, text: str) -> Published:
        """From `teff:CO162=5200,-220`."""
        if not (match := re.fullmatch(r"(teff|feh):(\w+)=(.*)", text)):
            raise HbandError(f"An overlay is written like teff:CO162=5200,-220, not {text}.")
        # This form is defined with commas between its numbers.
        numbers = match[3] if ";" in match[3] else match[3].replace(",", ", ")
        return cls.typed(match[1], (match[2],), numbers)

    def __str__(self) -> str:
        return f"{self.target}:{self.lines[0]}={','.join(map(repr, self.coefficients))}"

    def at(self, ews: np.ndarray) -> np.ndarray:
        count = len(self.coefficients)
        order = count - 1 if len(self.lines) == 1 else count // 3
        return np.asarray(Relation(self.target, self.lines, order).terms(ews) @ self.coefficients)


def unlike(fit: Fit, other: Fit) -> str:
    """Why one fit's curve cannot be drawn over another's, if it cannot."""
    first, second = fit.settings, other.settings
    if (first.target, first.lines) != (second.target, second.lines):
        return "it is of another target or line"
    if first.group_edges or second.group_edges:
        return "a fit by metallicity has a curve for each group"
    reason = other.problem.recipe.difference(fit.problem.recipe, first.lines)
    return f"its EWs were measured otherwise ({reason})" if reason else ""
