"""What the writers share: a table's text, and what it says of itself."""

from collections.abc import Iterator, Mapping

import pandas as pd

from hband.errors import HbandError
from hband.io import limits

# FITS and MRT pad every row to its column's longest text. Beyond this width, that is limited.
_WIDE = 1000
_MOST_PADDING = 100_000_000
BLOCK_CELLS = 4_000_000


def blocks_of(table: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """Runs of rows. An empty table is one block, for its header's sake."""
    rows = 1 + BLOCK_CELLS // (1 + table.shape[1])
    return (table.iloc[start : start + rows] for start in range(0, len(table) or 1, rows))


def text_columns(table: pd.DataFrame) -> list[str]:
    return [name for name in table if not pd.api.types.is_numeric_dtype(table[name])]


def texts_of(table: pd.DataFrame) -> dict[str, pd.Series]:
    return {name: table[name].astype("str").fillna("") for name in text_columns(table)}


def as_ascii(text: str) -> str:
    return text.replace("Å", "A").replace("±", "+-").encode("ascii", "backslashreplace").decode()


def provenance(table: pd.DataFrame) -> dict[str, str]:
    return {key: table.attrs[key] for key in ("hband_version", "calibration") if key in table.attrs}


def provenance_text(table: pd.DataFrame) -> str:
    """As in "hband version 0.3.0, calibration 5ac5e8aa70f9"."""
    return ", ".join(f"{key.replace('_', ' ')} {x}" for key, x in provenance(table).items())


def check_padding(kind: str, rows: int, widths: Mapping[str, int]) -> None:
    padded = rows * sum(widths.values())
    long = rows * sum(width for width in widths.values() if width > _WIDE)
    if long > _MOST_PADDING or padded > limits.UNPACKED_BYTES:
        name = max(widths, key=widths.__getitem__)
        raise HbandError(
            f"{kind} pads every row to the longest text, {widths[name]:,} characters in the column "
            f"{name}, which would take {padded / 1e6:,.0f} MB; write Parquet, CSV or ECSV instead."
        )
