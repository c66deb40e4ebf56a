"""The Causes tab of the Errors page: abstention errors by mismatch, and by whether the withheld span was right."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from analysis.mismatch.alignment import MISMATCHES
from analysis.statistics.causes import MEASURES, build_cause_table, split_abstention_errors
from spanscope.app import state
from spanscope.app.context import PageContext
from spanscope.app.widgets import coverage, figures
from spanscope.app.widgets.feedback import render_message
from spanscope.presentation import markup
from spanscope.presentation.charts import bars
from spanscope.presentation.downloads import build_table_downloads

_CAPTIONS = {
    "points": "A model's bars in a panel sum to the F1 points that its kind costs.",
    "share": "A model's bars in a panel sum to 100% of its kind's errors.",
    "error_rate": "The percentage of the unanswerable, or answerable, questions with this mismatch that get the error.",
}


def render_causes_tab(context: PageContext) -> None:
    with figures.render_card("Abstention errors by mismatch", key="causes") as toolbar:
        with toolbar:
            binding = state.bind_parameter("cause_measure", MEASURES)
            measure = st.segmented_control(
                "Measure",
                MEASURES,
                format_func=MEASURES.__getitem__,
                required=True,
                label_visibility="collapsed",
                **binding,
            )
            with st.popover("Rules", type="tertiary", icon=":material/rule:"):
                note = "A question gets the first mismatch with its best-matching sentence that fits."
                st.html(markup.render_note(note) + markup.render_facts(MISMATCHES.items()))
        measure = measure or "points"
        caption = f"A mismatch is what differs between the question and the passage. {_CAPTIONS[measure]}"
        if not _render_split(context, toolbar, "mismatch", measure, caption):
            render_message("No model answers an unanswerable question or abstains on an answerable one here.", "info")
            return
    with figures.render_card("Was the withheld span right?", key="withheld") as toolbar:
        caption = (
            "Percent of the abstentions on answerable questions. A right span is an exact match that only the "
            "threshold held back. No span means that the model does not report one."
        )
        if not _render_split(context, toolbar, "withheld", "share", caption):
            render_message("No model abstains on an answerable question here.", "info")
        coverage.render_caveats(context)


def _render_split(context: PageContext, toolbar: DeltaGenerator, by: str, measure: str, caption: str) -> bool:
    """Render the chart of `measure` by the attribute `by`, and its downloads. Return False if there is no error."""
    frame = context.memoize(("causes", by), lambda: split_abstention_errors(context.results, by))
    if frame.empty:
        return False
    chart = context.memoize(
        ("cause chart", by, measure),
        lambda: bars.build_cause_bars(frame.dropna(subset=measure), by, measure, context.colors),
    )
    name = f"errors-by-{by}"
    with toolbar:
        figures.render_downloads(name, lambda: build_table_downloads(name, build_cause_table(frame), frame), chart)
    figures.render_chart(name, chart, figures.build_drilldown_callback(frame))
    render_message(f"{caption} n counts the errors. Click a bar to read them.")
    return True
