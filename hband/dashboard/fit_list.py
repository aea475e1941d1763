"""The fits of one workspace, each known by the digest of its content."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from hband.api import AnyFit
from hband.joint.fit import JointFit
from hband.present.settings import conditions

_REFITS_KEPT = 6


@dataclass(eq=False)
class Listed:
    fit: AnyFit
    name: str
    origin: str
    lasting: bool = False

    def __str__(self) -> str:
        return f"{self.name}: {self.fit}; {conditions(self.fit.settings)}"


@dataclass
class FitList:
    """The latest comes last. Only automatic refits expire."""

    entries: dict[str, Listed] = field(default_factory=dict)
    # A number outlives its fit, so that no other takes it.
    numbers: dict[str, int] = field(default_factory=dict)

    def add(self, fit: AnyFit, origin: str, *, automatic: bool = False) -> Listed:
        number = self.numbers.setdefault(fit.digest, len(self.numbers) + 1)
        entry = self.entries.pop(fit.digest, None) or Listed(fit, f"Fit {number}", origin)
        entry.lasting |= not automatic or isinstance(fit, JointFit)
        self.entries[fit.digest] = entry
        for old in [key for key, x in self.entries.items() if not x.lasting][:-_REFITS_KEPT]:
            del self.entries[old]
        return entry

    def rename(self, entry: Listed, name: str) -> None:
        """A named fit is kept. A name that another fit has gets this one's number."""
        number = self.numbers[entry.fit.digest]
        name = " ".join(name.split()) or f"Fit {number}"
        taken = any(other.name == name for other in self if other is not entry)
        entry.name, entry.lasting = name + f" ({number})" * taken, True

    def remove(self, entry: Listed) -> None:
        self.entries.pop(entry.fit.digest, None)

    def __iter__(self) -> Iterator[Listed]:
        return iter(self.entries.values())
