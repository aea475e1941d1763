"""Which pixels a mask marks as bad. Formats disagree on whether that is zero or non-zero."""

import re
from collections.abc import Callable

import numpy as np

from hband.errors import Question
from hband.spectra.read.names import key
from hband.spectra.read.pieces import Request

Rule = Callable[[np.ndarray], np.ndarray]

# X-shooter's QUAL marks extrapolated, non-positive and interpolated flux in bits 20 to 22. These
# pixels hold usable flux, and can be a fifth of a spectrum.
_ESO_USABLE = 0b111 << 20
# A mask that leaves less than this share of a spectrum cannot have been meant that way round.
_TOO_FEW = 0.1


def bits(chosen: int) -> Rule:
    """Bad where any of these bits is set."""
    return lambda values: np.nan_to_num(values).astype(np.int64) & chosen != 0


def non_zero(values: np.ndarray) -> np.ndarray:
    return np.asarray(np.nan_to_num(values) != 0)


def zero(values: np.ndarray) -> np.ndarray:
    return ~non_zero(values)


def by_name(request: Request, name: str, values: np.ndarray) -> np.ndarray:
    """The bad pixels of a mask whose format is unknown. The user is asked if it is unclear."""
    plain = key(name)
    marked = bits(~_ESO_USABLE)(values) if plain.endswith("qual") else non_zero(values)
    if sense := request.answer("mask_sense"):
        return marked if sense == "bad" else ~marked
    if re.search("good|valid|gpm", plain):
        return ~marked
    # astropy writes the mask of a masked column as flux.mask.
    if re.search("bad|bpm|masked", plain) or name.endswith(".mask"):
        return marked
    share = marked.mean()
    if share < (0.5 if re.search("flag|dq|qual$", plain) else _TOO_FEW):
        return marked
    if plain == "mask" and share > 1 - _TOO_FEW and (values[marked] == 1).all():
        return ~marked
    raise Question(
        f"{request.name}: {name} is non-zero in {share:.0%} of the pixels, "
        "and does not say whether those are bad or good.",
        "mask_sense",
        ["bad", "good"],
    )
