"""The lines that a catalog holds, and how they were measured."""

import pandas as pd

from hband.bands import Recipe
from hband.catalog.columns import role_of
from hband.errors import HbandError


def recipes_in(catalog: pd.DataFrame) -> dict[str, Recipe]:
    """Each recipe that rows of the catalog declare, by its text."""
    if "ew_recipe" not in getattr(catalog, "columns", ()):
        return {}
    return {text: Recipe.parse(text) for text in catalog["ew_recipe"].dropna().unique() if text}


def lines_defined(frame: pd.DataFrame) -> list[str]:
    """The standard lines, and any that the table's own recipes add."""
    recipes = [Recipe(), *recipes_in(frame).values()]
    return list(dict.fromkeys(line for recipe in recipes for line in recipe.lines))


def lines_in(catalog: pd.DataFrame) -> list[str]:
    """The lines for which the catalog has at least one EW."""
    return [x for x in lines_defined(catalog) if x in catalog and catalog[x].notna().any()]


def line_named(name: str, catalog: pd.DataFrame) -> str:
    """The catalog's line that `name` spells."""
    defined = tuple(lines_defined(catalog))
    role = role_of(name, defined)
    if role is None or role[0] not in defined or role[0] not in catalog:
        present = ", ".join(lines_in(catalog)) or "no EW columns"
        raise HbandError(f"The catalog has no line {name}; it has {present}.")
    return role[0]
