import streamlit as st

from hband.dashboard import frame, state
from hband.dashboard.jobs import background
from hband.dashboard.text import HELP
from hband.dashboard.views import fit as fit_views
from hband.dashboard.views import fit_controls, selection
from hband.dashboard.widgets import KEEP
from hband.joint.fit import JointFit
from hband.joint.settings import Joint
from hband.relations import paper
from hband.relations.settings import ORDER_NAMES, Relation

frame.heading(
    "Calibrate", "Fit a relation between EWs and a parameter. Change a control and it refits."
)
settings: Relation | Joint
with st.container(horizontal=True, vertical_alignment="bottom"):
    target = selection.target_control("target", "joint")
    lines = state.working().lines
    if target == "joint":
        chosen = st.multiselect(
            "Lines", lines, key="joint_lines", placeholder="All", width=300, **KEEP
        )
        settings = Joint(tuple(chosen), selection.star_controls(None)[1])
    else:
        line = selection.line_control(target, "line")
        others = [name for name in lines if name != line]
        second = st.selectbox(
            "Second line", others, None, key="second", placeholder="None", width=140, **KEEP
        )
        orders = (1, 2) if second else (1, 2, 3)
        order = st.segmented_control(
            "Order",
            orders,
            default=1 if second else paper.ORDER[target],
            required=True,
            format_func=ORDER_NAMES.__getitem__,
            key=f"order_{target}_{bool(second)}",
            help=HELP["Order"],
            **KEEP,
        )
        pair = (line, second) if second else (line,)
        settings = fit_controls.advanced(
            Relation(target, pair, order, selection.star_controls(target)[1])
        )
    fit_controls.open_control("calibrate")
    run = fit_controls.run_button("calibrate")
selection.in_use(settings.cuts)

with st.container():
    fit, is_current = fit_controls.current_fit("calibrate", settings, run)
if isinstance(fit, JointFit):
    fit_views.joint_views(fit, is_current)
elif fit:
    fit_views.relation_views(fit, is_current)
background.warm_up()
