"""The table of slices on which a model is weakest, or on which two models differ most."""

import streamlit as st

import analysis
from analysis.results.run_groups import count_runs
from spanscope.app import state
from spanscope.app.context import PageContext
from spanscope.app.widgets import choices, figures
from spanscope.app.widgets.actions import listen_for_actions
from spanscope.app.widgets.feedback import render_message
from spanscope.presentation import display, list_markup, markup
from spanscope.presentation.downloads import build_table_downloads


def render_slice_search(context: PageContext, model: str | None = None, baseline: str | None = None) -> None:
    """Search by the F1 of `model`, or by its difference from `baseline`. Without `model`, the user selects one."""
    toolbar = st.container(horizontal=True, vertical_alignment="bottom")
    with toolbar:
        model = model or choices.select_model(context.models)
        outcome = None if baseline else _select_outcome(context, model)
        min_size = st.number_input("Smallest slice", 5, 100_000, step=10, width=150, **state.bind_parameter("min_size"))
    slices = context.memoize(
        ("slices", model, baseline, min_size, outcome),
        lambda: analysis.find_slices(context.results, model, baseline, min_size, outcome=outcome),
    )
    if slices.empty:
        render_message(display.NO_SLICES, "info")
        return
    display_table = display.format_slice_table(slices)
    with toolbar:
        st.space("stretch")
        figures.render_downloads("slices", lambda: build_table_downloads("slices", display_table, slices))
    # HTML, because the first `st.dataframe` of a session loads a large script.
    table_markup = list_markup.render_question_table(display_table, list(map(str, slices.index)), "")
    st.html(markup.render_element("div", table_markup, css="ss-wide-table ss-slices"))
    open_slice = figures.build_drilldown_callback(slices, model)
    listen_for_actions("slices", {"open": lambda index, _subject: open_slice(int(index))})
    if baseline:
        overall = analysis.compare(context.results, model, baseline)
        summary = f"the F1 difference is {display.format_with_interval(overall, 'f1_difference', signed=True)[0]}"
    elif outcome:
        rows = context.get_rows(model)
        summary = f"this holds for {len(analysis.apply_filters(rows, outcome)):,} of {len(rows):,}"
    else:
        overall = analysis.scoreboard(context.results).set_index("model").loc[[model]]
        summary = f"F1 is {display.format_with_interval(overall, 'f1')[0]}"
    render_message(
        f"Over all these questions, {summary}. "
        "Strongest evidence first, each after allowing for those above it. Click a slice to read its questions."
    )


def _select_outcome(context: PageContext, model: str) -> str | None:
    """Return the filter whose rate the search maximizes, or None for the lowest F1."""
    labels = {"": "Lowest F1"}
    if count_runs(context.results).get(model, 1) > 1:
        labels |= {"stability=sometimes": "Its runs disagree", "stability=never": "No run is right"}
    if "models_right" in context.results:
        labels["models_right=0"] = "No model is right"
    if len(labels) == 1:
        return None
    binding = state.bind_parameter("slice_outcome", labels, format_func=labels.__getitem__)
    return st.selectbox("Search for", labels, format_func=labels.__getitem__, width=190, **binding) or None
