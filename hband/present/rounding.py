"""Numbers written to the precision that their uncertainty allows."""

import math
from typing import Any


def _decimals(error: float) -> int:
    """Two significant digits of the error."""
    return min(1 - math.floor(math.log10(error)), 9) if 0 < error < math.inf else 2


def rounded(value: float, error: float) -> str:
    if not math.isfinite(value):
        return "nan"
    decimals = _decimals(error)
    return f"{round(value, decimals) + 0.0:.{max(decimals, 0)}f}"


def with_error(value: float, error: float) -> str:
    return f"{rounded(value, error)} ± {rounded(error, error)}"


def interval(lo: float, hi: float, error: float) -> str:
    return f"{rounded(lo, error)} to {rounded(hi, error)}" if math.isfinite(lo + hi) else ""


def parameter(target: str, value: float, *, unit: bool = True) -> str:
    """A star's Teff to 10 K, or its [Fe/H] or log g to 0.01 dex."""
    if not math.isfinite(value):
        return "unknown"
    if target == "teff":
        return f"{round(value, -1):.0f}" + (" K" if unit else "")
    sign = "+" if target == "feh" else ""
    return f"{round(value, 2) + 0.0:{sign}.2f}".replace("-", "−") + (" dex" if unit else "")


def parameter_interval(target: str, lo: float, hi: float) -> str:
    if lo == -math.inf:
        return f"< {parameter(target, hi)}"
    return f"{parameter(target, lo, unit=False)} to {parameter(target, hi)}" if lo <= hi else ""


def parameter_span(target: str, lo: float, hi: float) -> str:
    """As in "from 3900 to 4650 K", or "near 4650 K" where the ends round to one value."""
    if parameter(target, lo) == parameter(target, hi):
        return f"near {parameter(target, lo)}"
    return f"from {parameter_interval(target, lo, hi)}"


def best_value(target: str, result: Any, *, unit: bool = True) -> str:
    """From a row of results: the value, or the upper limit where there is only that."""
    if result[f"{target}_lo"] == -math.inf:
        return f"< {parameter(target, result[f'{target}_hi'], unit=unit)}"
    return parameter(target, result[target], unit=unit)


def probability(share: float) -> str:
    """Never 0% or 100%, which no finite set of calibrators can show."""
    return "> 99%" if share > 0.99 else "< 1%" if share < 0.01 else f"{share:.0%}"


def scatter(target: str, value: float) -> str:
    return f"{value:.0f} K" if target == "teff" else f"{value:.2f} dex"
