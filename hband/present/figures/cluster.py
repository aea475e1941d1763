"""A group's [Fe/H] beside that of each of its stars."""

from typing import Any

import pandas as pd

from hband.joint.cluster import FEH, STEP, Group
from hband.present.figures import theme
from hband.present.figures.names import file_name
from hband.present.figures.theme import Plot

_MOST_CURVES = 120
_VISIBLE = 0.01  # of a curve's peak


def posteriors(group: Group, stars: pd.DataFrame, group_name: str) -> Plot:
    """`stars` are those of the group, in its order."""
    rows, note = theme.thin(len(stars), _MOST_CURVES)
    data, named = [], set()
    for row in rows:
        density, p_member = group.stars.posterior[row] / STEP, group.p_member[row]
        name, colour = ("Members", theme.GREY) if p_member > 0.5 else ("Not members", theme.ORANGE)
        seen = density > _VISIBLE * density.max()
        span = slice(seen.argmax(), seen.size - seen[::-1].argmax(), 2)
        hover = f"{theme.plain(stars['star'].iloc[row])}<br>Membership {p_member:.0%}"
        more: dict[str, Any] = {
            "showlegend": name not in named,
            "legendgroup": name,
            "opacity": 0.6,
        }
        more |= {"text": hover, "hoverinfo": "text", "hovertemplate": ""}
        data.append(theme.curve(FEH[span], density[span].round(3), colour, name, width=1, **more))
        named.add(name)
    density = group.total.density[0] / STEP
    seen = density > 0.1 * _VISIBLE * density.max()
    filled = {"fill": "tozeroy", "fillcolor": theme.tint(theme.BLUE, 0.2)}
    data.append(
        theme.curve(
            group.total.values[0][seen], density[seen], theme.BLUE, "The group", width=3, **filled
        )
    )
    layout = theme.frame(theme.title_of("feh"), "Probability per dex", height=380, showlegend=True)
    caption = (
        "Each star's own posterior leans toward the calibrators; the group's, with both of its "
        "errors, comes from their likelihoods and does not."
    )
    return Plot(data, layout, caption + note, file_name(group_name, "cluster-feh"))
