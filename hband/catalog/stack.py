"""Put tables together without changing what passes through them."""

from collections.abc import Sequence

import pandas as pd


def with_room_for_blanks(table: pd.DataFrame) -> pd.DataFrame:
    """A blank among NumPy's integers would make floats of them, and round long identifiers."""
    whole = [name for name in table if table[name].dtype.kind in "iub"]
    return table.assign(**{name: table[name].convert_dtypes() for name in whole})


def stacked(parts: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """One under another. A column keeps its unit only if the tables that have it agree."""
    if len(parts) == 1:
        return parts[0]
    parts = [with_room_for_blanks(part) for part in parts]
    units = {}
    for name in dict.fromkeys(name for part in parts for name in part):
        having = [part for part in parts if name in part and part[name].notna().any()]
        stated = {part.attrs.get("units", {}).get(name) for part in having}
        if len(stated) == 1 and (unit := stated.pop()):
            units[name] = unit
        if not _fit_together([part[name] for part in parts if name in part]):
            for part in (part for part in parts if name in part):
                part[name] = part[name].astype("str")
    table = pd.concat(parts, ignore_index=True)
    table.attrs = {"units": units} if units else {}
    return table


def _fit_together(columns: list[pd.Series]) -> bool:
    kinds = {column.dtype.kind for column in columns}
    if len(kinds) == 1:
        return True
    whole = (column for column in columns if column.dtype.kind in "iu")
    return kinds <= set("iuf") and not any((column.abs() > 2**53).any() for column in whole)
