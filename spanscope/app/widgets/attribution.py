"""The attribution entry of the heatmap menu: the shaded question and passage, and a chart of the top words."""

from functools import partial

import pandas as pd
import streamlit as st

import analysis
from analysis.explanation.attribution import AnswerAttribution, compute_attribution
from qa_data import Example
from qa_models.interface import SupportsAttribution
from spanscope.app import state
from spanscope.app.context import PageContext
from spanscope.app.widgets.feedback import render_message
from spanscope.app.widgets.plotly_chart import render_plotly_chart, serialize_figure
from spanscope.presentation import example_markup, markup, passage_markup
from spanscope.presentation.attribution_text import TOP_WORD_COUNT, describe_attribution
from spanscope.presentation.charts.attribution import build_attribution_chart

MENU_OPTION = "Attribution (integrated gradients)"
MIN_OPACITY = 0.05  # A fainter shade is invisible, but its dotted underline is not.


def list_menu_options(context: PageContext, model: str) -> list[str]:
    return [MENU_OPTION] if isinstance(context.study.runs[model].model, SupportsAttribution) else []


def is_selected(context: PageContext, model: str, prefix: str = "") -> bool:
    return state.get_view().get_parameter(f"{prefix}map") in list_menu_options(context, model)


def render_attribution(context: PageContext, model: str, example: Example, prefix: str) -> None:
    """Render the attribution of the answer that `model` gives to `example` at the view's threshold."""
    with st.spinner("Integrating the gradients…", show_time=True):
        attribution = _get_attribution(context, model, example)
    words, outcome = attribution.words, "abstaining" if attribution.abstains else "the answer"
    max_magnitude = words["attribution"].abs().max()
    question_words, passage_words = (words[words["side"] == side] for side in ("question", "passage"))
    question = passage_markup.render_passage(example.question, shades=_list_shades(question_words, max_magnitude))
    label = f"{model}, withheld" if attribution.abstains else model
    passage = passage_markup.render_passage(
        example.context,
        marks=[passage_markup.Mark(attribution.span, label, context.colors[model])],
        shades=_list_shades(passage_words, max_magnitude),
        visible_ranges=[(passage_words["start"].min(), passage_words["end"].max())]
        if attribution.window_count > 1
        else None,
    )
    legend = markup.render_note(f"Violet words count for {outcome}. Orange, dotted words count against it.")
    st.html(example_markup.render_stack(legend, markup.render_element("div", question, css="ss-question"), passage))
    figure = build_attribution_chart(attribution.select_top_words(TOP_WORD_COUNT), outcome)
    render_plotly_chart(f"{prefix}attribution", serialize_figure(figure), has_zoom_buttons=False)
    render_message(describe_attribution(attribution, example.context))


def _get_attribution(context: PageContext, model: str, example: Example) -> AnswerAttribution:
    """`example` is a question of the data set, whose stored prediction is explained, or an edit of one."""
    run, data = context.study.runs[model], context.study.data
    texts, index = (example.question, example.context), data.positions.get(example.id)
    is_unedited = index is not None and (data[index].question, data[index].context) == texts
    prediction = run.get_prediction(data.positions[example.id]) if is_unedited else None
    if prediction is None:
        arguments = (*texts, data.passage_marker)
        ask = partial(analysis.ask, run.model, *arguments, settings=run.settings)
        prediction = context.memoize_for_model(model, ("ask", arguments), ask)
    threshold = context.get_threshold(model, index or 0)
    key = ("attribution", texts, prediction.abstains(threshold))
    return context.memoize_for_model(
        model, key, partial(compute_attribution, run.model, example, prediction, threshold)
    )


def _list_shades(words: pd.DataFrame, max_magnitude: float) -> list[passage_markup.Shade]:
    words = words.assign(opacity=words["attribution"].abs() / max_magnitude)
    rows = words.loc[words["opacity"] >= MIN_OPACITY, ["start", "end", "attribution", "opacity"]]
    return [passage_markup.Shade(*row) for row in rows.itertuples(index=False)]
