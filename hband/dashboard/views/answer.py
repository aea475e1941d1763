"""The Look up page's answers: one star in detail, or a table of them."""

from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from hband.api import AnyFit, default_calibration, estimate, posterior, read_input
from hband.catalog.stars import SPECTRUM
from hband.dashboard import state
from hband.dashboard.finding import found, identifiers
from hband.dashboard.jobs import background
from hband.dashboard.text import HELP, column_title, escaped
from hband.dashboard.views import cards
from hband.dashboard.views.method import method_view
from hband.dashboard.views.star import SHIPPED
from hband.dashboard.views.uploaded import COMBINE, VIEWS
from hband.dashboard.widgets import download_table, short_table, show, show_error, table
from hband.errors import HbandError
from hband.joint.fit import JointFit
from hband.joint.hints import further_steps
from hband.joint.star import Posterior
from hband.present import joint
from hband.present.figures import lookup
from hband.present.figures import star as plots
from hband.present.method import of_results
from hband.present.rounding import probability
from hband.present.single_lines import paper_forms, single_line_results
from hband.relations import paper
from hband.relations.fit import Fit
from hband.wording import counted

_QUICK_ROWS = 3000
_QUICK_SPECTRA = 200
_PANEL_HEIGHT = 500  # pixels on the page; a download keeps the figure's own shape


def one_star(
    given: Any, fit: AnyFit, options: dict[str, Any], below: Any, *, download: bool = False
) -> None:
    """`given` is one star, as `estimate` takes it with `options`."""
    stars, star = read_input(given, fit, ews_only=options["ews_only"]), None
    if isinstance(fit, JointFit):
        try:
            star = posterior(stars, fit, **options)
        except HbandError as error:
            show_error(error)
            return
    row = star.result if star else estimate(stars, fit, **options).iloc[0]
    _numbers(row, star.labels if star else ("teff", "feh"))
    _remarks(row, fit)
    if star:
        _plots(star, below)
    narrow, wide = below.columns([1, 2], gap="large")
    if star:
        with narrow:
            st.markdown("**Where the error comes from**, as shares of the variance")
            short_table(joint.budget_table(star))
            st.caption("A better spectrum removes only the share that is due to noise.")
    with wide:
        _relations(row, stars, star)
    result = pd.DataFrame([row])
    result.attrs = row.attrs
    with below:
        if download:
            download_table(result, "result")
        method_view(lambda: of_results(fit, result), "star")


def _numbers(row: pd.Series, labels: tuple[str, ...]) -> None:
    with st.container(horizontal=True):
        for name in labels:
            cards.parameter_card(name, row)
        if np.isfinite(row["p_giant"]):
            against = "Probability, against  \nother kinds of star"
            cards.card("Cool giant", probability(row["p_giant"]), against, HELP["P(giant)"])


def _remarks(row: pd.Series, fit: AnyFit) -> None:
    cards.flags(row)
    used = f"{SHIPPED} ({fit.census})" if fit is default_calibration() else str(fit)
    whole = row["method"] == "spectrum"
    # A measured spectrum's own notes are about its EWs.
    remarks = [row["notes"], None if whole else row.get("notes_input")]
    words = [f"{used}, from {'the whole spectrum' if whole else 'EWs'}", *remarks]
    st.caption(escaped("; ".join(x for x in words if isinstance(x, str) and x) + "."))


def _plots(star: Posterior, below: Any) -> None:
    panels = {"posterior": plots.posterior_map(star)}
    if not star.features:
        panels["lines"] = plots.line_by_line(star)
    elif "logg" in star.labels:
        panels["gravity"] = plots.posterior_map(star, "logg")
    for column, (key, plot) in zip(st.columns(2), panels.items(), strict=False):
        with column:
            show(plot, key, height=_PANEL_HEIGHT)
    if star.features:
        with below:
            show(plots.spectrum_fit(star), "spectrum-fit")


def _relations(row: pd.Series, stars: pd.DataFrame, star: Posterior | None) -> None:
    shipped = {fit.digest for fit in paper_forms().values()}
    own = {
        f"{x.name}: {x.fit.settings}": x.fit
        for x in state.fits()
        if isinstance(x.fit, Fit) and x.fit.digest not in shipped
    }
    beside = single_line_results(
        stars,
        paper_forms() | own,
        row["feh"] if np.isfinite(row["feh"]) else row.get("known_feh", np.nan),
        star,
    )
    if len(beside):
        st.markdown(
            "**The paper's single-line relations**, fitted to the sample"
            + ", and yours" * bool(own)
        )
        short_table(beside)
        st.caption(f"{paper.ADVICE} Here the group follows the \\[Fe/H\\] above.")


def many_stars(stars: pd.DataFrame, fit: AnyFit, options: dict[str, Any]) -> pd.DataFrame | None:
    """Shows the table of results, and returns the row of `stars` that is chosen in it."""
    results = background.computed(
        "lookup_results",
        (st.session_state["lookup_read"], fit, str(options)),
        lambda progress: estimate(stars, fit, progress=progress, **options),
        "Looking up",
        heavy=len(stars) > (_QUICK_SPECTRA if SPECTRUM in stars else _QUICK_ROWS),
    )
    if results is None:
        return None
    download_table(results, "results")
    if len(stars) > 1:
        method_view(lambda: of_results(fit, results), "stars")
    own = identifiers(results)
    chosen = 0 if len(stars) == 1 else _choose(results, own, stars)
    if chosen is not None:
        row = results.iloc[[chosen]]
        st.subheader(escaped(row["star"].fillna(f"Row {chosen + 1:,}").iloc[0]), anchor=False)
        given = row[own].astype(object).iloc[0].dropna()
        if names := [f"{column_title(x)}: {value}" for x, value in given.items() if value != ""]:
            st.caption(escaped("; ".join(names)))
        return stars.iloc[[chosen]]
    if isinstance(fit, JointFit):
        show(lookup.table_map(fit, results), "results-map")
    return None


def _choose(results: pd.DataFrame, own: list[str], stars: pd.DataFrame) -> int | None:
    """The position of the row that is ticked, or that a search has singled out."""
    count = f"{counted(len(results), 'star')}, {(results['flags'] != '').sum():,} flagged"
    st.markdown(f"**{count}.** Tick a row to see it in detail.")
    for hint in further_steps(stars, f"**{COMBINE}**", f"**{VIEWS[1]}**"):
        st.info(hint, icon=":material/lightbulb:")
    rows = found(results, "results")
    event = table(
        joint.listed_results(results, own).iloc[rows],
        find=False,
        on_select="rerun",
        selection_mode="single-row",
        key=f"results_{id(stars)}_{hash(rows.tobytes())}",  # a tick is for these rows only
    )
    picked = rows if len(rows) == 1 else rows[event.selection.rows]
    return int(picked[0]) if len(picked) else None
