"""The buttons that confirm paid requests. Without a click on one, the app sends none."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from analysis.results.model_results import ModelResults
from qa_data import Dataset
from qa_data.text.messages import format_count
from qa_models.metering import UnconfirmedRequestsError, confirm_requests
from spanscope.app import cache, state
from spanscope.app.widgets.feedback import render_message

PAID_SAMPLE_SIZE = 200


def run_on_click[Value](
    compute: Callable[[], Value], key: str, render_alternative: Callable[[], object] | None = None
) -> Value | None:
    """Return `compute()`. If it needs paid requests, render a button for them, and return None until it is clicked."""
    try:
        return compute()
    except UnconfirmedRequestsError as error:
        plan = error.plan
    placeholder = st.empty()
    with placeholder.container(horizontal=True, vertical_alignment="center"):
        render_message(f"{plan.describe()} The server may charge for each. Replies are cached.", "info")
        # The key contains the plan, so a click confirms only the requests that the user saw.
        label = f"Send {format_count(plan.request_count, 'request')}"
        is_clicked = st.button(label, key=f"send {key} {plan}", type="primary", icon=":material/send:")
        if render_alternative:
            render_alternative()
    if not is_clicked:
        return None
    placeholder.empty()

    def compute_confirmed() -> Value:
        with confirm_requests(lambda requested: requested == plan):
            return compute()

    return run_on_click(compute_confirmed, key)  # A second plan, such as a judge's, gets its own button.


def render_sample_buttons(model_name: str, data: Dataset) -> None:
    """Offer the samples that make a run of `model_name` on `data` cheaper."""
    if len(data.passages) < len(data):
        label = f"One question per passage ({len(data.passages):,})"
        st.button(label, key=f"per passage {model_name}", on_click=partial(state.update_view, one_per_passage=True))
    if len(data) > PAID_SAMPLE_SIZE:
        on_click = partial(state.update_view, sample=PAID_SAMPLE_SIZE, one_per_passage=True)
        st.button(f"A sample of {PAID_SAMPLE_SIZE}", key=f"paid sample {model_name}", on_click=on_click)


def render_retry_button(model_name: str, run: ModelResults) -> None:
    """If requests of `run` failed, offer to drop the results in memory, after which `run_on_click` offers them."""
    if run.model.info.is_metered and (failed_count := int(run.scoring_columns["missing"].sum())):
        with st.container(horizontal=True, vertical_alignment="center"):
            render_message(f"{model_name} has no reply to {format_count(failed_count, 'question')}.", "warning")
            st.button("Try those again", key=f"retry {model_name}", on_click=cache.clear_caches)
