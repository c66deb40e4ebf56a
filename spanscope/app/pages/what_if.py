"""The What if page: runs a model on an edited, occluded or rewritten input."""

from collections.abc import Callable
from functools import partial

import pandas as pd
import streamlit as st

import analysis
from analysis.explanation.counterfactuals import list_live_models
from analysis.explanation.occlusion import Dependence
from analysis.results.error_kinds import find_answer_span
from qa_data import Example
from qa_models import Prediction
from spanscope.app import state
from spanscope.app.context import PageContext
from spanscope.app.widgets import attention, choices, datasets, example, figures, rewriting, robustness
from spanscope.app.widgets.feedback import catch_input_errors, render_message
from spanscope.app.widgets.metering import run_on_click
from spanscope.presentation import display, example_markup, markup, passage_markup
from spanscope.presentation.downloads import build_table_downloads

EDIT_TAB = "Edit one question"
HEATMAP_COLUMN_COUNT = 20
MIN_SHADED_DROP = 0.005
OCCLUSION_LEVELS = ("sentence", "passage word")


def render_page(context: PageContext) -> None:
    open_in_editor = partial(_open_in_editor, context)
    live_tabs: dict[str, Callable[..., None]] = {
        EDIT_TAB: _render_edit_tab,
        "Leave parts out": _render_occlusion_tab,
        "Rewrite the slice": partial(rewriting.render_rewrite_panel, open_in_editor=open_in_editor),
        "Robustness": partial(robustness.render_suite_panel, open_in_editor=open_in_editor),
    }
    tabs: dict[str, Callable[..., None]] = {
        label: partial(_render_live_tab, render_tab) for label, render_tab in live_tabs.items()
    }
    figures.render_tabs("view_of_what_if", tabs | {"Other data sets": datasets.render_dataset_panel}, context)


def _render_live_tab(render_tab: Callable[[PageContext, list[str]], None], context: PageContext) -> None:
    if live_models := list_live_models(context.study):
        render_tab(context, live_models)
    else:
        advice = "Choose a network or a transformer in the sidebar."
        render_message(f"A predictions file cannot answer a changed question. {advice}", "info")


def _get_edit_draft(context: PageContext, question_id: str) -> state.Draft[Example]:
    """Return the draft of `question_id`. Its `answers` are those that an edited question is scored against."""
    data = context.study.data
    return context.get_draft(("edited example", question_id), data[data.positions[question_id]])


def _open_in_editor(context: PageContext, edited: Example) -> None:
    _get_edit_draft(context, edited.id).set(edited)
    state.update_view(id=edited.id, view_of_what_if=EDIT_TAB)


def _render_pager(context: PageContext) -> int:
    """Return the open question's index in the data set."""
    choices.require_questions(context)
    return example.render_pager(context, context.results.drop_duplicates("row"), keep_unlisted=True)[0]


def _is_edited(original: Example, edited: Example) -> bool:
    return (original.question, original.context) != (edited.question, edited.context)


def _get_prediction(context: PageContext, model: str, example_index: int, variant: Example) -> Prediction | None:
    """Return the prediction of `model` on `variant`, which is the question `example_index` or an edit of it.

    For an edit, None means that a paid request awaits confirmation.
    """
    run, data = context.study.runs[model], context.study.data
    if not _is_edited(data[example_index], variant):
        return run.get_prediction(example_index)
    arguments = (variant.question, variant.context, data.passage_marker)
    ask = partial(analysis.ask, run.model, *arguments, settings=run.settings)
    return run_on_click(partial(context.memoize_for_model, model, ("ask", arguments), ask), f"ask {model}")


def _format_answer_facts(
    context: PageContext, model: str, example_index: int, variant: Example, answer: str | None
) -> str:
    """Return markup for the gold answers of `variant`, and for `answer` with its verdict."""
    data = context.study.data
    facts: list[list[str]] = [[markup.render_model_name(model, context.colors[model]), display.format_answer(answer)]]
    if variant.answers is not None:
        original = data[example_index]
        is_inherited = _is_edited(original, variant) and variant.gold_texts == original.gold_texts
        facts.insert(0, ["Original gold" if is_inherited else "Gold", example_markup.render_gold(variant)])
        if answer is not None:
            facts[1].append(
                example_markup.render_verdict(*data.metrics[example_index].score(answer, variant.gold_texts))
            )
    return markup.render_facts(facts)


def _render_edit_tab(context: PageContext, live_models: list[str]) -> None:
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        example_index = _render_pager(context)
    original = context.study.data[example_index]
    edited = _render_editor(context, original)
    is_edited = _is_edited(original, edited)
    if is_edited and edited.answers is not None:
        with figures.render_card("What changed", key="changes"):
            st.html(example_markup.render_changes(original, edited, show_passage=original.context != edited.context))
    for model_index, model in enumerate(live_models):
        before_column, after_column = st.columns(2)
        with before_column, figures.render_card("Before", f"before-{model_index}", fill=True), catch_input_errors():
            _render_answer_panel(context, model, example_index, original, f"before{model_index}_")
        with after_column, figures.render_card("After", f"after-{model_index}", fill=True), catch_input_errors():
            if not is_edited:
                render_message("Edit the question or the passage above, or start blank, and press Ask.", "info")
            elif not (edited.question.strip() and edited.context.strip()):
                render_message("Give both a question and a passage, and press Ask.", "info")
            else:
                _render_answer_panel(context, model, example_index, edited, f"after{model_index}_")


def _render_editor(context: PageContext, original: Example) -> Example:
    """Render the text fields for the draft of `original`, and return the draft."""
    draft = _get_edit_draft(context, original.id)

    def bind_field(field: str) -> state.WidgetBinding:
        key = f"edited {field} {draft.key!r}"
        return state.bind_widget(
            key, getattr(draft.get(), field), lambda text: draft.set(draft.get()._replace(**{field: text}))
        )

    with st.container(border=True, gap="xsmall"):
        st.text_input("Question", **bind_field("question"))
        st.text_area("Passage", height=150, **bind_field("context"))
        with st.container(horizontal=True):
            # A click commits the focused field, which is all that Ask needs to do.
            st.button("Ask", type="primary", icon=":material/play_arrow:")
            st.button("Undo my edits", on_click=draft.set, args=(draft.default,))
            st.button("Start blank", on_click=draft.set, args=(Example(original.id, "", ""),))
    return draft.get()


def _render_answer_panel(context: PageContext, model: str, example_index: int, variant: Example, prefix: str) -> None:
    prediction = _get_prediction(context, model, example_index, variant)
    threshold = context.get_threshold(model, example_index)
    if prediction is None and _is_edited(context.study.data[example_index], variant):
        return
    answer = prediction.answer(threshold) if prediction else None
    facts = _format_answer_facts(context, model, example_index, variant, answer)
    st.html(example_markup.render_stack(facts, example_markup.render_candidates(prediction, threshold)))
    span = find_answer_span(variant, prediction.text, prediction.start) if prediction else None
    attention.render_heatmap(context, model, variant, span, prefix, HEATMAP_COLUMN_COUNT)


def _render_occlusion_tab(context: PageContext, live_models: list[str]) -> None:
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        model = choices.select_model(live_models, label_visibility="collapsed")
        example_index = _render_pager(context)
    data, threshold = context.study.data, context.get_threshold(model, example_index)
    draft = _get_edit_draft(context, data[example_index].id)
    variant = draft.get()
    if is_edited := _is_edited(data[example_index], variant):
        with st.container(horizontal=True, vertical_alignment="center"):
            render_message("This explains your edited question.", "info")
            st.button("Undo my edits", on_click=draft.set, args=(draft.default,))
    prediction = _get_prediction(context, model, example_index, variant)
    if prediction is None and is_edited:
        return
    prediction, run = prediction or Prediction(""), context.study.runs[model]
    compute_dependence = partial(
        analysis.dependence, run.model, variant, prediction, threshold, data.passage_marker, settings=run.settings
    )
    cache_key = ("dependence", variant.question, variant.context, threshold)
    with st.spinner("Leaving out each part in turn…"):
        dependence = run_on_click(partial(context.memoize_for_model, model, cache_key, compute_dependence), "occlusion")
    if dependence is None:
        return

    with st.container(border=True, gap="xsmall", key="occlusion"):
        question = passage_markup.render_passage(variant.question, shades=_list_shades(dependence, "question word"))
        st.html(
            example_markup.render_stack(
                markup.render_element("div", question, css="ss-question"),
                _format_answer_facts(context, model, example_index, variant, dependence.answer),
            )
        )
        level = st.segmented_control(
            "Leave out",
            OCCLUSION_LEVELS,
            required=True,
            format_func="Leave out each {}".format,
            label_visibility="collapsed",
            **state.bind_parameter("leave_out", OCCLUSION_LEVELS),
        )
        span = find_answer_span(variant, prediction.text, prediction.start) if dependence.answer else None
        st.html(
            passage_markup.render_passage(
                variant.context,
                marks=[passage_markup.Mark(span, model, context.colors[model])],
                shades=_list_shades(dependence, level or OCCLUSION_LEVELS[0]),
                visible_ranges=[dependence.probed],
            )
        )
        sentences = [
            "This model gives no probabilities. Violet: its answer changes without this part."
            if prediction.probability is None
            else f"This answer has probability {dependence.support:.0%}. "
            "Violet: it is less likely without this part. Orange and dotted: it is more likely."
        ]
        if dependence.probed != (0, len(variant.context)):
            sentences.append("The passage is long, so the model was given only this excerpt.")
        render_message(" ".join(sentences))
    _render_dependence_table(dependence)


def _list_shades(dependence: Dependence, level: str) -> list[passage_markup.Shade]:
    """Return a shade per segment of `level`. The largest change at any level gets full opacity."""
    segments, magnitudes = dependence.parts, dependence.parts["drop"].abs()
    segments = segments.assign(opacity=magnitudes / magnitudes.max())
    segments = segments[(segments["level"] == level) & (magnitudes >= MIN_SHADED_DROP)]
    return [passage_markup.Shade(*row) for row in segments[["start", "end", "drop", "opacity"]].itertuples(index=False)]


def _render_dependence_table(dependence: Dependence) -> None:
    segments = dependence.parts.sort_values("drop", ascending=False)
    table = pd.DataFrame(
        {
            "Left out": segments["text"],
            "Part": segments["level"],
            "Probability lost (points)": (100 * segments["drop"]).round(1),
            "The answer then": segments["answer"].map(display.format_answer),
        }
    )
    with figures.render_card("What the answer depends on") as toolbar:
        with toolbar:
            figures.render_downloads("dependence", lambda: build_table_downloads("dependence", table))
        truncated_texts = [display.truncate_text(text, 60) for text in table["Left out"]]
        figures.render_table("dependence", table.assign(**{"Left out": truncated_texts}), widths={"Left out": 400})
