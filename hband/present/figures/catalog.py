"""EWs against stellar parameters."""

from collections.abc import Sequence

import pandas as pd

from hband.catalog.select import LABELS
from hband.present.figures import theme
from hband.present.figures.theme import Plot


def ew_trends(catalog: pd.DataFrame, line: str, colour: str) -> Plot:
    """One line against each parameter that the catalog has."""
    parameters = [name for name in ("teff", "logg", "feh") if name in catalog]
    return _grid(catalog[catalog[line].notna()], [(x, line) for x in parameters], colour, True)


def all_lines(catalog: pd.DataFrame, lines: Sequence[str], against: str, colour: str) -> Plot:
    return _grid(catalog, [(against, line) for line in lines], colour, False)


def _grid(catalog: pd.DataFrame, pairs: list[tuple[str, str]], colour: str, one_line: bool) -> Plot:
    rows, note = theme.thin(len(catalog), 3 * theme.MOST_POINTS // max(len(pairs), 3) + 200)
    stars = catalog.iloc[rows]
    titles = [(theme.title_of(x), theme.title_of(y)) for x, y in pairs]
    layout = theme.panels(
        titles, min(len(pairs), 3), row_height=380 if one_line else 240, share_y=one_line
    )
    data = [
        trace
        for index, (x, y) in enumerate(pairs)
        for trace in theme.coloured_stars(stars, stars[x], stars[y], colour, **theme.on(index))
    ]
    layout |= theme.colour_axis(colour)
    layout["coloraxis"]["colorbar"] |= {"lenmode": "pixels", "len": 330, "y": 1, "yanchor": "top"}
    caption = (
        f"Each point is a star, coloured by {LABELS[colour]} (grey if unknown); a good indicator "
        "follows one tight track whatever the colour."
    )
    return Plot(data, layout, caption + note)
