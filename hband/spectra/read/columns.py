"""Which columns of a table hold wavelength, flux, error and mask, and which rows are one star."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from hband.errors import HbandError, Question
from hband.spectra.read.facts import Facts, medium_in
from hband.spectra.read.masks import Rule, by_name
from hband.spectra.read.names import ROLES, UNCERTAINTIES, is_unnamed, key, ranked, role_of
from hband.spectra.read.pieces import (
    Piece,
    Request,
    from_frequencies,
    from_magnitudes,
    standard_deviation,
)

_ERROR_WORDS = {"err": "error", "error": "error", "sig": "error", "var": "variance", "ivar": "ivar"}


@dataclass(frozen=True)
class Table:
    """Columns that are read only when they are needed."""

    names: Sequence[str]
    numbers: Callable[[str], np.ndarray]
    labels: Callable[[str], np.ndarray]
    unit: Callable[[str], str]


@dataclass(frozen=True)
class Convention:
    """What a pipeline fixes: the column for each role, and the rule for each mask column."""

    columns: Mapping[str, str] = field(default_factory=dict)
    masks: Mapping[str, Rule] = field(default_factory=dict)


def choose(request: Request, table: Table, convention: Convention) -> dict[str, str | None]:
    """The column for each role: the user's, the pipeline's, by name, and last by position."""
    chosen = _answered(request, table.names)
    if not chosen.keys() & {"flux"} or chosen["flux"] == convention.columns.get("flux"):
        for role, name in convention.columns.items():
            if role not in UNCERTAINTIES or not chosen.keys() & set(UNCERTAINTIES):
                chosen.setdefault(role, name)

    def free() -> list[str]:
        return [name for name in table.names if name not in chosen.values()]

    for role, other_form in (("wavelength", "frequency"), ("flux", "magnitude")):
        if role not in chosen and (found := best(request, free(), role, other_form)):
            chosen[role] = found
    if not chosen.keys() & set(UNCERTAINTIES):
        chosen |= _uncertainty(request, free(), chosen.get("flux") or "")
    if "wavelength" in chosen and "flux" in chosen and len(table.names) > 3:
        return chosen

    unknown = [x for x in free() if not role_of(x) and _holds_measurements(table, x)]
    positional = all(map(is_unnamed, unknown))
    for role in ("wavelength", "flux"):
        if role in chosen:
            continue
        first = role == "wavelength" and unknown[:1] == list(table.names[:1])
        if not (first or len(unknown) == 1 or (positional and 0 < len(unknown) <= 3 - len(chosen))):
            raise Question(
                f"{request.name} does not say which column is the {role}; it has "
                f"{', '.join(table.names[:8])}.",
                f"column:{role}",
                free()[:30],
            )
        chosen[role] = unknown.pop(0)
    if len(table.names) == 3 and unknown and not chosen.keys() & set(UNCERTAINTIES):
        chosen["error"] = unknown[0]
    return chosen


def best(request: Request, names: Sequence[str], *roles: str) -> str | None:
    """The column best named for the first of these roles that any has. A tie is a question."""
    for role in roles:
        if found := [name for name in names if role_of(name) == role]:
            found = [name for name in found if ranked(name) == min(map(ranked, found))]
            if len(found) > 1:
                cause = f"{request.name} has several {role} columns: {', '.join(found[:8])}."
                raise Question(cause, f"column:{roles[0]}", found)
            return found[0]
    return None


def column_named(names: Sequence[str], answer: str) -> str | None:
    """By its name, as written or loosely, or by its number from 1."""
    numbered = [name for i, name in enumerate(names, 1) if answer == str(i)]
    loose = [name for name in names if key(name) == key(answer)]
    return answer if answer in names else next(iter(loose + numbered), None)


def _answered(request: Request, names: Sequence[str]) -> dict[str, str | None]:
    """The answer "none" does without an error, mask or star column."""
    chosen = {}
    for role in ROLES:
        if (answer := request.answer(f"column:{role}")) is not None:
            chosen[role] = column_named(names, answer)
            if chosen[role] is None and (answer != "none" or role in ("wavelength", "flux")):
                raise HbandError(
                    f"{request.name} has no column {answer}; it has {', '.join(names[:8])}."
                )
    named = [name for name in chosen.values() if name]
    if len(set(named)) < len(named):
        raise HbandError(f"One column of {request.name} is named for two purposes.")
    if sum(bool(chosen.get(kind)) for kind in UNCERTAINTIES) > 1:
        raise HbandError("Name only one of the error, variance, ivar and snr columns.")
    return chosen


def _uncertainty(request: Request, names: Sequence[str], flux: str) -> dict[str, str | None]:
    """A column named after the flux's, such as ERR_REDUCED, or else one named as an error."""
    own, by_key = key(flux), {key(name): name for name in names}
    for word, kind in _ERROR_WORDS.items() if own not in ("", "flux") else ():
        for form in (own + word, word + own, own.replace("flux", word)):
            if form != own and form in by_key:
                return {kind: by_key[form]}
    for kind in UNCERTAINTIES:
        if found := best(request, names, kind):
            return {kind: found}
    return {}


def _holds_measurements(table: Table, name: str) -> bool:
    """Not text, and not the row numbers that pandas and R write."""
    try:
        values = table.numbers(name)
    except ValueError:
        # Text in the first row is a label; further down it is a slip, to be named when read.
        return any(character.isdigit() for character in table.labels(name)[0][:2])
    return not (values.size > 2 and values.flat[0] in (0, 1) and (np.diff(values) == 1).all())


def to_piece(
    request: Request,
    table: Table,
    chosen: Mapping[str, str | None],
    convention: Convention,
    facts: Facts,
) -> Piece:
    """All the rows of the chosen columns."""
    axis, brightness = str(chosen["wavelength"]), str(chosen["flux"])
    wavelength, flux = table.numbers(axis), table.numbers(brightness)
    if key(axis) in ("loglam", "logwave"):
        wavelength = 10**wavelength
    kind, column = next(((x, chosen[x]) for x in UNCERTAINTIES if chosen.get(x)), ("", None))
    error = standard_deviation(kind, table.numbers(column), flux) if column else None

    if "mask" in chosen:
        mask_columns = [chosen["mask"]] if chosen["mask"] else []
    else:
        mask_columns = [x for x in table.names if x in convention.masks or role_of(x) == "mask"]
        mask_columns = [x for x in mask_columns if x not in chosen.values()]
    bad = np.zeros(flux.shape, dtype=bool)
    for name in mask_columns:
        values, rule = table.numbers(name), convention.masks.get(name)
        bad |= rule(values) if rule else by_name(request, name, values)

    notes = tuple(
        f"{name} taken as the {role}"
        for role, name in chosen.items()
        if name and not (role_of(name) or is_unnamed(name) or convention.columns)
        if f"column:{role}" not in request.answers
    )
    facts = facts.in_medium(medium_in(axis))
    piece = Piece(wavelength, flux, error, bad, table.unit(axis), facts, notes=notes)
    if role_of(axis) == "frequency":
        piece = from_frequencies(request.name, piece)
    if role_of(brightness) == "magnitude" or "mag" in table.unit(brightness).lower():
        if kind == "snr":
            piece = replace(piece, error=2.5 / np.log(10) / table.numbers(str(column)))
        piece = from_magnitudes(piece)
    return piece
