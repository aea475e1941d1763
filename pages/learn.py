import streamlit as st

from hband.dashboard import frame
from hband.dashboard.lessons.views import LESSONS
from hband.dashboard.widgets import IN_URL

frame.heading(
    "Learn",
    "Six short lessons. The address holds your settings, so you can hand it out as a link.",
)
name = st.segmented_control(
    "Lesson",
    list(LESSONS),
    default="EW",
    required=True,
    key="lesson",
    label_visibility="collapsed",
    wrap=True,
    **IN_URL,
)
LESSONS[name]()
