import streamlit as st

from hband.dashboard import frame
from hband.dashboard.views import fit as fit_views
from hband.dashboard.views import fit_controls, fit_settings, selection
from hband.joint.fit import JointFit
from hband.joint.settings import Joint
from hband.relations.settings import Relation

frame.heading(
    "Calibrate", "Fit a relation between EWs and a parameter. Change a control and it refits."
)
settings: Relation | Joint
with st.container(horizontal=True, vertical_alignment="bottom"):
    target = selection.target_control("target", "joint")
    if target == "joint":
        settings = Joint(tuple(selection.lines_control()), selection.star_controls(None))
    else:
        settings = fit_settings.relation_controls(target)
    fit_controls.open_control("calibrate")
    run = fit_controls.run_button("calibrate")

with st.container():
    fit, is_current = fit_controls.current_fit("calibrate", settings, run)
if isinstance(fit, JointFit):
    fit_views.joint_views(fit, is_current)
elif fit:
    fit_views.relation_views(fit, is_current)
