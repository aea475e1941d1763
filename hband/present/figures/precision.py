"""Precision curves."""

from collections.abc import Sequence

from hband.present.figures import theme
from hband.present.figures.names import file_name
from hband.present.figures.theme import Plot
from hband.present.rounding import parameter_span
from hband.relations.precision import PrecisionCurve, ranking
from hband.relations.settings import UNITS


def precision(curves: Sequence[PrecisionCurve], target: str, split: float, one_star: bool) -> Plot:
    ranked, by_line = ranking(curves), {curve.line: curve for curve in curves}
    names = {x: f"{rank}. {x}" for rank, x in enumerate(ranked.widths if ranked else (), 1)}
    names |= {line: line for line in by_line if line not in names}
    data = [
        theme.curve(by_line[line].predicted, by_line[line].width, theme.line_colour(line), name)
        for line, name in names.items()
    ]
    layout = theme.frame(
        f"Predicted {theme.title_of(target)}",
        f"Width of the 95% HDI ({UNITS[target]})",
        height=520,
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
    if ranked and len(curves) > 1:
        caption += f" Lines are ranked {parameter_span(target, *ranked.span)}"
        caption += "; those without a number do not cover that range." if ranked.partial else "."
    return Plot(
        data,
        layout,
        caption,
        file_name(
            target,
            *(by_line if len(curves) <= 3 else ["lines"]),
            "precision" if one_star else "mean-precision",
        ),
    )
