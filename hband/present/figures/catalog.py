"""EWs against stellar parameters."""

from collections.abc import Sequence

import pandas as pd

from hband.catalog.select import LABELS
from hband.present.figures import theme
from hband.present.figures.names import file_name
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
    if one_line:
        titles = [(theme.title_of(x), theme.title_of(y)) for x, y in pairs]
        layout = theme.panels(titles, 3, row_height=380, share_y=True)
    else:
        titles = [(theme.title_of(x), "" if i % 3 else "EW (Å)") for i, (x, _) in enumerate(pairs)]
        lines = [theme.plain(line) for _, line in pairs]
        layout = theme.panels(titles, 3, row_height=260, headings=lines, row_gap=100)
        # Plotly would draw all the panels again for each margin that it had to widen.
        for name in (name for name in layout if "axis" in name):
            layout[name]["automargin"] = False
        layout["margin"] |= {"l": 54, "b": 130}
    data = [
        trace
        for index, (x, y) in enumerate(pairs)
        for trace in theme.coloured_stars(stars, stars[x], stars[y], colour, **theme.on(index))
    ]
    layout |= theme.colour_axis(colour)
    caption = (
        f"Each point is a star, coloured by {LABELS[colour]} (grey if unknown); a good indicator "
        "follows one tight track whatever the colour."
    )
    shown = (pairs[0][1], "trends") if one_line else ("all-lines-against", pairs[0][0])
    return Plot(data, layout, caption + note, file_name(*shown, "by", colour))
