from dataclasses import replace

import streamlit as st

from hband.dashboard import frame, state
from hband.dashboard.views import compare as compare_views
from hband.dashboard.views import fit_controls, fit_settings, selection
from hband.dashboard.widgets import tabs
from hband.relations import paper

frame.heading(
    "Compare", "Which line, which order and which pair of lines does best on this catalog."
)
with st.container(horizontal=True, vertical_alignment="bottom"):
    target = selection.target_control("target_compared")
    cuts = selection.star_controls(target)
    relation = fit_settings.advanced(replace(paper.single_line(target, "CO162"), cuts=cuts))
    run = fit_controls.run_button("compare", "Run fits")
with st.container(gap="xxsmall"):
    selection.in_use(cuts)
    fit_settings.in_use(relation)

view = tabs(["Lines", "Precision", "Orders", "Pairs", "Report"], "compare_view")
if not state.working().lines:
    st.error("This catalog has no EW columns; check them on the Catalog page.")
elif view == "Lines":
    compare_views.lines(relation, run)
elif view == "Precision":
    compare_views.precision_curves(relation, run)
elif view == "Orders":
    compare_views.orders(relation, run)
elif view == "Pairs":
    compare_views.pairs(relation, run)
else:
    compare_views.report(relation)
