from dataclasses import replace

import streamlit as st

from hband.dashboard import frame
from hband.dashboard.text import escaped
from hband.dashboard.views import fit as fit_views
from hband.dashboard.views import fit_controls, fit_settings, selection
from hband.dashboard.widgets import KEEP, download_table, show, table, tabs
from hband.io.number_lists import listed
from hband.present.figures import groups as plots
from hband.present.figures import posterior, relation
from hband.present.groups import difference_text, group_table
from hband.relations import groups, paper
from hband.relations.settings import Relation

frame.heading(
    "Metallicity",
    "One Teff relation for each metallicity group, with the groups sharing what they know.",
)
with st.container(horizontal=True, vertical_alignment="bottom"):
    line = selection.line_control("teff", "group_line")
    typed, limit = selection.group_controls()
    cuts = selection.star_controls("teff").within(paper.up_to(limit))
    settings = fit_settings.advanced(Relation("teff", (line,), 1, cuts))
    fit_controls.open_control("groups")
    run = fit_controls.run_button("groups")
edges = selection.group_edges(typed)
settings = replace(settings, group_edges=edges)
st.caption(escaped(f"{len(edges) + 1} groups, split at [Fe/H] = {listed(edges)}."))

with st.container():
    fit, is_current = fit_controls.current_fit("groups", settings, run)
if fit and not getattr(fit.settings, "group_edges", ()):
    st.info("This fit has no metallicity groups; open it on the Calibrate page.")
elif fit:
    fit_controls.fit_heading(fit, str(fit))
    view = tabs(["Relations", "Posteriors", "Residuals", "Diagnostics", "Model"], "groups_view")
    if view == "Relations":
        names, left, right = fit.settings.group_names, *st.columns(2, gap="medium")
        with left:
            fit_views.pickable(
                relation.relation(fit),
                [(fit.ews[:, 0], fit.stars["teff"])],
                "groups",
                fit,
                is_current,
            )
        with right:
            pairs = {f"{names[a]} minus {names[b]}": (a, b) for a, b in groups.group_pairs(fit)}
            chosen = st.selectbox(
                "Difference", pairs, key="group_pair", label_visibility="collapsed", **KEEP
            )
            gap = groups.group_difference(fit, *pairs[chosen])
            st.markdown(escaped(difference_text(gap)))
            if gap.ew.size:
                show(plots.difference(gap, fit), "difference")
        table(group_table(fit))
        download_table(group_table(fit), f"{fit.settings.lines[0]}-groups", ("CSV", "LaTeX"))
    elif view == "Posteriors":
        show(plots.offsets(fit), "offsets")
        fit_views.parameters(fit)
    elif view == "Residuals":
        panels = [
            (fit.stars["teff"].where(fit.groups == group), fit.residuals)
            for group in sorted(set(fit.groups))
        ]
        fit_views.pickable(plots.group_residuals(fit), panels, "group-residuals", fit, is_current)
        table(group_table(fit))
    elif view == "Diagnostics":
        fit_views.metrics(fit, ("R-hat", "ESS", "Divergences", "CV rms", "BIC"))
        show(posterior.traces(fit), "group-traces")
    else:
        fit_views.model(fit, is_current)
    fit_views.fit_method(fit)
