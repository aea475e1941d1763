"""Precision curves."""

from collections.abc import Sequence

from hband.present.figures import theme
from hband.present.figures.theme import Plot
from hband.relations.precision import PrecisionCurve, ranked
from hband.relations.settings import UNITS


def precision(curves: Sequence[PrecisionCurve], target: str, split: float, one_star: bool) -> Plot:
    data = [
        theme.curve(
            curve.predicted, curve.width, theme.line_colour(curve.line), f"{rank}. {curve.line}"
        )
        for rank, curve in enumerate(ranked(curves), 1)
    ]
    layout = theme.frame(
        f"Predicted {theme.title_of(target)}",
        f"Width of the 95% HDI ({UNITS[target]})",
        height=460,
        shapes=[theme.rule(x=split)],
        showlegend=True,
    )
    layout["yaxis"]["rangemode"] = "tozero"
    caption = (
        "Lower is better: the full width for one star, with the stars' scatter and the EW error."
        if one_star
        else "The paper's width, of the mean relation alone: it leaves out the stars' scatter, "
        "so it is not the error on any star."
    )
    return Plot(data, layout, caption)
