"""Metallicity groups: how they differ, their residuals, and a diagram of the model."""

from typing import Any

import numpy as np

from hband.inference.posterior import hdi
from hband.present.figures import theme
from hband.present.figures.names import file_name, of_fit
from hband.present.figures.posterior import density
from hband.present.figures.theme import Plot
from hband.relations.fit import Fit
from hband.relations.groups import Difference, group_sizes
from hband.relations.settings import Relation


def difference(gap: Difference, fit: Fit) -> Plot:
    data = [
        theme.band(gap.teff, gap.lo, gap.hi, theme.BLUE, 0.2, "95% HDI"),
        theme.curve(gap.teff, gap.mean, theme.BLUE, "Mean", width=1.5),
        theme.curve(
            gap.teff,
            np.where(gap.credible, gap.mean, np.nan),
            theme.RED,
            "Credibly not zero",
            width=4,
        ),
    ]
    layout = theme.frame(
        f"Teff on the {gap.first} relation (K)",
        f"{gap.first.capitalize()} minus {gap.second} (K)",
        height=440,
        shapes=[theme.rule(y=0)],
    )
    return Plot(
        data,
        layout,
        "The Teff difference at the same EW; it is credible where the band clears zero.",
        of_fit(fit, gap.first, "minus", gap.second),
    )


def offsets(fit: Fit) -> Plot:
    layout = theme.panels([("dm (K)", ""), ("da (K/Å)", "")], 2, row_height=320)
    data = []
    for panel, name in enumerate(("dm", "da")):
        for group, label in enumerate(fit.settings.group_names):
            draws, colour, axes = fit.draws(name)[:, group], theme.PALETTE[group], theme.on(panel)
            data.append(density(draws, colour, "" if panel else label, **axes))
            data.append(
                theme.curve(
                    np.array(hdi(draws)), [-0.06 * (group + 1)] * 2, colour, width=5, **axes
                )
            )
    layout["yaxis"]["visible"] = layout["yaxis2"]["visible"] = False
    layout["shapes"] = [theme.rule(x=0, panel=panel) for panel in (0, 1)]
    caption = (
        "Each group's offset in intercept and slope, with 95% HDI bars; the offsets move together, "
        "so groups can differ credibly even where these overlap."
    )
    return Plot(data, layout, caption, of_fit(fit, "offsets"))


def group_residuals(fit: Fit) -> Plot:
    rows, note = theme.thin(len(fit.stars))
    present = np.flatnonzero(group_sizes(fit))
    titles = [(theme.title_of("teff"), "Catalog minus relation (K)")] * len(present)
    names, data = [fit.settings.group_names[group] for group in present], []
    layout = theme.panels(titles, 3, row_height=320, share_y=True, headings=names, row_gap=100)
    for panel, group in enumerate(present):
        own = rows[fit.groups[rows] == group]
        stars, marker = fit.stars.iloc[own], {"color": theme.PALETTE[group]}
        data.append(
            theme.points(
                stars["teff"], fit.residuals[own], stars["star"], marker, **theme.on(panel)
            )
        )
    layout["shapes"] = [theme.rule(y=0, panel=panel) for panel in range(len(present))]
    return Plot(
        data,
        layout,
        "Each group's stars about that group's own relation." + note,
        of_fit(fit, "group-residuals"),
    )


def diagram(relation: Relation) -> Plot:
    """In the manner of Kruschke's Doing Bayesian Data Analysis: each prior drawn as its shape."""
    p, x = relation.priors, np.linspace(-1, 1, 61)
    half = (x + 1) * 2.5
    shapes = {
        "normal": np.exp(-5 * x**2),
        "half-Cauchy": 1 / (1 + half**2),
        "gamma": 1.5 * half * np.exp(1 - 1.5 * half),
        "Student-t": (1 + 8 * x**2) ** -1.5,
    }
    robust = relation.likelihood == "student"
    # shape, parameters, position, the point that its arrow reaches, the arrow's label
    nodes = [
        ("half-Cauchy", f"{p.group_scale:g}", (3, 8.6), (3, 7.1), "τm"),
        ("half-Cauchy", f"{p.group_scale:g}", (7, 8.6), (7, 7.1), "τa"),
        ("normal", f"{p.intercept_mean:g}, {p.intercept_sd:g}", (1, 6.2), (3.9, 4.15), "m0"),
        ("normal", "0, τm", (3, 6.2), (4.6, 4.15), "dm"),
        ("normal", f"{p.slope_mean:g}, {p.slope_sd:g}", (5, 6.2), (5.4, 4.15), "a"),
        ("normal", "0, τa", (7, 6.2), (6.1, 4.15), "da"),
        ("half-Cauchy", f"{p.sigma_scale:g}", (9, 3.4), (5.8, 2.0), "σ"),
        (
            "Student-t" if robust else "normal",
            "ν, μ, σ" if robust else "μ, σ",
            (5, 1.7),
            (5, 0.3),
            "",
        ),
        *(
            [("gamma", f"{p.nu_shape:g}, {p.nu_rate:g}", (1, 3.4), (4.2, 2.0), "ν")]
            if robust
            else []
        ),
    ]

    def text(words: str, at: tuple[float, float], **more: Any) -> dict[str, Any]:
        return {"text": words, "x": at[0], "y": at[1], "showarrow": False} | more

    def arrow(start: tuple[float, float], end: tuple[float, float]) -> dict[str, Any]:
        tail = {"ax": start[0], "ay": start[1], "axref": "x", "ayref": "y"}
        return text(
            "", end, showarrow=True, arrowhead=2, arrowcolor=theme.GREY, arrowwidth=1.3, **tail
        )

    data = []
    notes = [
        text("μ = (m0 + dm[g]) + (a + da[g]) x", (5, 3.85)),
        text("<b>Teff of each star</b>", (5, 0.05)),
    ]
    notes.append(arrow((5, 3.55), (5, 2.65)))
    for shape, numbers, (cx, cy), end, label in nodes:
        data.append(
            theme.band(cx + 0.7 * x, cy + 0 * x, cy + 0.8 * shapes[shape], theme.BLUE, 0.55)
        )
        start = (cx, cy - 0.8)
        notes += [
            text(f"{shape}<br>({numbers})", (cx, cy), yanchor="top", font={"size": 11}),
            arrow(start, end),
        ]
        notes.append(
            text(f"<i>{label}</i>", ((start[0] + end[0]) / 2 + 0.3, (start[1] + end[1]) / 2 + 0.15))
        )
    hidden = {"visible": False, "fixedrange": True}
    layout = theme.frame(height=560, annotations=notes)
    layout |= {"xaxis": hidden | {"range": [0, 10]}, "yaxis": hidden | {"range": [-0.3, 9.6]}}
    return Plot(
        data,
        layout,
        "Read upward from the data: each arrow says which distribution a quantity is drawn from.",
        file_name(relation.target, *relation.lines, "by-metallicity-diagram"),
        wide=True,
    )
