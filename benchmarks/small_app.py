"""The baseline for the app: one button and one small Altair chart."""

import altair as alt
import pandas as pd
import streamlit as st

click_count = st.session_state["click_count"] = st.session_state.get("click_count", 0) + st.button("Again")
frame = pd.DataFrame({"name": [*"abcd", f"clicked {click_count}"], "value": range(5)})
st.altair_chart(alt.Chart(frame).mark_bar().encode(x="value", y="name"))
