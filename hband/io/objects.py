"""The objects of a notebook: quantities, masked arrays and tables, as plain numbers and cells."""

import sys
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from hband.errors import HbandError
from hband.io.tables.raw import RawTable, distinct
from hband.io.tables.typed import from_astropy

if TYPE_CHECKING:
    from astropy.table import Row, Table

type Tabular = pd.DataFrame | pd.Series | Table | Row


def is_a(given: object, module: str, *classes: str) -> bool:
    """`isinstance` without the import: nobody holds an object of a library that is not loaded."""
    return any(isinstance(given, getattr(sys.modules.get(module), x, ())) for x in classes)


def is_table(given: object) -> bool:
    """A Series is a table's row, unless it holds only paths or spectra."""
    if isinstance(given, pd.Series):
        return any(map(pd.api.types.is_number, given)) or any(map(unit_of, given))
    return isinstance(given, pd.DataFrame) or is_a(given, "astropy.table", "Table", "Row")


def unit_of(given: object) -> Any:
    """The astropy unit of a Quantity or a column, or None."""
    unit = None if isinstance(given, pd.Series) else getattr(given, "unit", None)
    return None if isinstance(unit, str) else unit


def floats(given: Any) -> np.ndarray:
    """The bare numbers, with NaN for what is masked or missing."""
    if isinstance(given, pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        return np.asarray(given.to_numpy(dtype=float, na_value=np.nan))
    if given is pd.NA:
        return np.array(np.nan)
    numbers = np.asarray(getattr(given, "unmasked", given), dtype=float)
    mask = getattr(given, "mask", False)
    return np.where(mask, np.nan, numbers) if np.any(mask) else numbers


def in_unit(given: Any, unit: Any, name: str, *, spectral: bool = False) -> np.ndarray:
    """Numbers in `unit`, which bare ones are taken to have. `spectral` admits frequencies too."""
    mixed = isinstance(given, list | tuple) or getattr(given, "dtype", None) == np.dtype(object)
    try:
        if mixed and not all(isinstance(x, float | int) for x in given):
            return np.array([in_unit(x, unit, name, spectral=spectral) for x in given])
        numbers, own = floats(given), unit_of(given)
    except HbandError:
        raise
    except TypeError, ValueError:
        raise HbandError(f"{name} needs numbers.") from None
    if own is None:
        return numbers
    from astropy import units

    if str(unit).startswith("dex") and str(own) in ("", "dex"):
        return numbers
    try:
        converted = own.to(unit, numbers, units.spectral() if spectral else [])
    except ValueError, TypeError:
        wanted = str(unit) or "a pure number"
        raise HbandError(
            f"{name} is in {str(own) or 'no unit'}, which cannot be converted to {wanted}."
        ) from None
    return np.asarray(converted)


def number_in(given: Any, unit: str, name: str) -> float:
    """`in_unit`, for one number."""
    number = in_unit(given, unit, name)
    if number.ndim:
        raise HbandError(f"{name} is one number, not {number.size:,}.")
    return float(number)


def raw_table(name: str, given: Any) -> RawTable:
    """A table in memory, as a file's would be read. The caller's own is left as it is."""
    if isinstance(given, pd.Series):
        units = {str(key): str(unit) for key, x in given.items() if (unit := unit_of(x))}
        cells = {key: floats(x).item() if unit_of(x) else x for key, x in given.items()}
        row = pd.DataFrame([cells], index=[0 if given.name is None else given.name])
        row.attrs = given.attrs
        table = raw_table(name, row)
        return replace(table, units=table.units | units)
    if isinstance(given, pd.DataFrame):
        named = given.set_axis(distinct(map(str, given.columns)), axis=1)
        return RawTable(name, named, given.attrs.get("units", {}))
    from astropy.table import Row, Table

    rows = given.table[given.index :][:1] if isinstance(given, Row) else given
    table = from_astropy(name, Table(rows))
    return replace(table, frame=table.frame.reset_index(drop=True))
