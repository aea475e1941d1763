import streamlit as st

from hband.api import default_calibration
from hband.dashboard import frame
from hband.dashboard.views import answer as answer_views
from hband.dashboard.views import cluster as cluster_views
from hband.dashboard.views import link, uploaded
from hband.dashboard.views import star as star_views

frame.heading(
    "Look up a star",
    "Teff, [Fe/H] and log g of a cool giant, from its H-band spectrum or any of its lines.",
)
inputs, answer = st.columns([1, 2], gap="large")
below = st.container()

link.follow()
with inputs:
    mode = star_views.mode_control()
    entry = st.container()
    with st.container(horizontal=True):
        fit = star_views.fit_control()
        pinned = st.popover("Known values", icon=":material/push_pin:")
    with entry:
        if mode == "Sample star":
            stars = star_views.sample_star(fit)
        elif mode == "Type EWs":
            stars = star_views.typed_star(fit)
        else:
            stars = uploaded.uploaded_stars(fit)
        ews_only = star_views.ews_only_control(stars)
    with pinned:
        known = star_views.known_controls()
    options = known | {"ews_only": ews_only}

with answer:
    with st.container():
        own_fit = fit is not default_calibration()
        link.write(fit.settings.lines, own_fit=own_fit, ews_only=ews_only)
        star_views.settings_in_use(known)
    if stars is None or not len(stars):
        star_views.waiting(mode, fit)
    elif mode != "Upload":
        answer_views.one_star(stars, fit, options, below, download=True)
    elif uploaded.view_control(stars) == uploaded.VIEWS[1]:
        cluster_views.groups(stars, fit, options, st.session_state["lookup_read"])
    else:
        stars = uploaded.with_exposures_combined(stars, fit)
        star = None if stars is None else answer_views.many_stars(stars, fit, options)
        if star is not None:
            answer_views.one_star(star, fit, options, below)
