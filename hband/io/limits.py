"""Sizes beyond which hband refuses, checked before the memory is spent."""

from hband.errors import HbandError

UPLOAD_MB = 200
FIT_ROWS = 200_000
TABLE_ROWS = 5_000_000
TABLE_COLUMNS = 16_384
WORKBOOK_CELLS = 10_000_000
IMPLIED_CELLS = 10_000_000  # blanks that a text file does not spell out, as in an empty line
COPIES_OF_TEXT = 10  # at most, while a workbook's text is read
SPECTRUM_PIXELS = 5_000_000
UNPACKED_BYTES = 1_000_000_000


def refuse_beyond(limit: int, count: int, subject: str, unit: str) -> None:
    if count > limit:
        raise HbandError(f"{subject} has more than {limit:,} {unit}, which is the limit.")
