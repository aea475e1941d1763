"""The least that a Streamlit app with a text box and a plot can be."""

import numpy as np
import plotly.graph_objects as go
import streamlit as st

typed = st.text_input("CO162", "1", live="150ms")
st.metric("Teff", typed)
y = np.random.default_rng(0).normal(float(typed), 1, 458)
st.plotly_chart(go.Figure(go.Scatter(y=y, mode="markers")))
