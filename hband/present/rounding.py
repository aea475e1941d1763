"""Numbers written to the precision that their uncertainty allows."""

import math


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
    """A star's Teff to 10 K, or its [Fe/H] to 0.01 dex."""
    if not math.isfinite(value):
        return "unknown"
    if target == "teff":
        return f"{round(value, -1):.0f}" + (" K" if unit else "")
    return f"{round(value, 2) + 0.0:+.2f}".replace("-", "−") + (" dex" if unit else "")


def parameter_interval(target: str, lo: float, hi: float) -> str:
    return f"{parameter(target, lo, unit=False)} to {parameter(target, hi)}" if lo <= hi else ""


def scatter(target: str, value: float) -> str:
    return f"{value:.0f} K" if target == "teff" else f"{value:.2f} dex"
