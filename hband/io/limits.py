"""Sizes beyond which hband refuses, checked before the memory is spent."""

from hband.errors import HbandError

UPLOAD_MB = 200
FIT_ROWS = 200_000
TABLE_ROWS = 5_000_000
SPECTRUM_PIXELS = 5_000_000
UNPACKED_BYTES = 1_000_000_000


def refuse_beyond(limit: int, count: int, subject: str, unit: str) -> None:
    if count > limit:
        raise HbandError(f"{subject} has more than {limit:,} {unit}, which is the limit.")
