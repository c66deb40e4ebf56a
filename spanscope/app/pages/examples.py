"""The Examples page: one question with its answers, passage and heatmap, above the list of questions."""

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

import analysis
from analysis.results.metrics import get_text_metrics
from spanscope.app import state
from spanscope.app.context import PageContext
from spanscope.app.widgets import attention, choices, example, figures, labeling
from spanscope.app.widgets.actions import listen_for_actions
from spanscope.app.widgets.feedback import catch_input_errors, render_message
from spanscope.presentation import display, example_markup, list_markup, markup
from spanscope.presentation.downloads import build_table_downloads

MAX_SIBLINGS = 30
OUTCOME_FILTERS = {"All": [], "Wrong": ["right=no"], "Right": ["right=yes"]}
SIDE_TABS = ("Spans", "Same passage", "Label")
_FILE_ORDER = "File order ↑"


def render_page(context: PageContext) -> None:
    toolbar = st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key="examples-toolbar")
    with toolbar:
        model, outcome, search, order = _render_controls(context)
        pager_container = st.container(horizontal=True, vertical_alignment="center", gap="xsmall", width="content")
    listen_for_actions("sort", {"sort": lambda heading, _subject: state.toggle_sort("sort", heading, id=None)})
    rows = _list_questions(context, model, outcome, search, order)
    if rows.empty and state.get_view().id not in context.study.data.positions:
        render_message(example.describe_unknown_id(context), "warning")
        render_message("No question matches. Clear the search, choose All, or remove a filter in the sidebar.", "info")
        return
    _render_viewer(context, model, rows, search, order, pager_container)


def _list_sort_columns(context: PageContext) -> dict[str, str]:
    """Return the results column for each label of the sort menu."""
    columns = {
        "File order": "row",
        **{metric.label: name for name, metric in get_text_metrics().items()},
        "Confidence": "confidence",
        "Outcome": "kind",
        "Stability": "stability",
        "Passage length": "context_length",
        "Question length": "question_length",
        "Question": "question",
        "Gold answers": "gold_answers",
        "Prediction": "prediction",
        "Tags": "tags",
        "Note": "note",
    }
    return {label: column for label, column in columns.items() if column in context.results}


def _render_controls(context: PageContext) -> tuple[str, str, str, str]:
    """Return the selected model, outcome, search text and sort order."""
    model = choices.select_model(context.models, label_visibility="collapsed", width=140)
    outcome = None
    if context.study.data.has_gold:
        binding = state.bind_parameter("outcome", OUTCOME_FILTERS, resets=["id"])
        outcome = st.segmented_control(
            "Outcome", OUTCOME_FILTERS, required=True, label_visibility="collapsed", **binding
        )
    search = st.text_input(
        "Search questions, passages, answers and notes, or paste an id",
        type="search",
        placeholder="Search text, notes or id",
        label_visibility="collapsed",
        **state.bind_parameter("search", resets=["id"]),
    )
    orders = [f"{label} {arrow}" for label in _list_sort_columns(context) for arrow in "↑↓"]
    binding = state.bind_parameter("sort", orders, _FILE_ORDER, resets=["id"])
    order = st.selectbox("Sort by", orders, width=150, label_visibility="collapsed", **binding)
    return model, outcome or "All", search.strip(), order


def _list_questions(context: PageContext, model: str, outcome: str, search: str, order: str) -> pd.DataFrame:
    # Wrong and Right list the questions that the scores count. All includes the unscored ones.
    where = OUTCOME_FILTERS[outcome]
    rows = context.get_rows(model) if where else context.results[context.results["model"] == model]
    rows = analysis.apply_filters(rows, [*where, f"text~{search}"] if search else where)
    label, _, arrow = order.rpartition(" ")
    return rows.sort_values(_list_sort_columns(context)[label], ascending=arrow == "↑", kind="stable", key=_fold_case)


def _fold_case(column: pd.Series) -> pd.Series:
    return column.str.lower() if isinstance(column.dtype, pd.StringDtype) else column


@st.fragment
def _render_viewer(
    context: PageContext, model: str, rows: pd.DataFrame, search: str, order: str, pager_container: DeltaGenerator
) -> None:
    """Render everything that depends on the open question. Opening another question reruns only this fragment."""
    data = context.study.data

    def shade_word(word_index: str, _subject: str) -> None:
        attention.toggle_shaded_word(context, model, open_example.id, int(word_index))

    with pager_container:
        example_index, list_index = example.render_pager(
            context, rows, keep_unlisted=True, handlers={"shade": shade_word}
        )
    open_example, answer = data[example_index], context.get_answers(example_index)[model]
    span = example_markup.get_best_span(open_example, answer)

    with st.container(gap="xsmall"):
        main_column, side_column = st.columns([2.5, 1], gap="xsmall", border=True)
        with main_column.container(gap="xsmall", key="question-panel"), catch_input_errors():
            st.button(
                "What if",
                key="what-if",
                type="tertiary",
                icon=":material/science:",
                on_click=lambda: state.switch_page("what_if", id=open_example.id, view_of_what_if=None),
            )
            example.render_heading(context, example_index, context.models, search)
            shades, shading_caption = attention.compute_word_shading(context, model, open_example, span)
            example.render_passage(context, example_index, context.models, shades, search)
            render_message(shading_caption)
        with side_column.container(key="side-panel"), catch_input_errors():
            _render_side_panel(context, model, example_index, answer["threshold"])
        with st.container(border=True):
            attention.render_heatmap(context, model, open_example, span, show_words=True)
        if not rows.empty:
            _render_table(context, rows, list_index, search, order)

    if list_index is not None and list_index + 1 < len(rows):
        next_answer = rows.iloc[list_index + 1].to_dict()
        next_example = data[next_answer["row"]]
        attention.prefetch_heatmap(
            context, model, next_example, example_markup.get_best_span(next_example, next_answer)
        )


def _render_side_panel(context: PageContext, model: str, example_index: int, threshold: float) -> None:
    open_example = context.study.data[example_index]
    spans_tab, siblings_tab, label_tab = st.tabs(SIDE_TABS, **state.bind_parameter("side", SIDE_TABS))
    if spans_tab.open:
        prediction = context.study.runs[model].get_prediction(example_index)
        source = markup.render_note(open_example.title.replace("_", " "), f"id {open_example.id}")
        spans_tab.html(example_markup.render_stack(example_markup.render_candidates(prediction, threshold), source))
    elif siblings_tab.open:
        with siblings_tab:
            _render_siblings(context, model, example_index)
    else:
        with label_tab.container(gap="xsmall"):
            labeling.render_label_editor(context, open_example.id)


def _render_siblings(context: PageContext, model: str, example_index: int) -> None:
    """Render the other questions on the passage of `example_index`, with the outcomes of `model`."""
    results = context.unfiltered_results
    is_sibling = (results["passage"] == results["passage"].iloc[example_index]) & (results["row"] != example_index)
    siblings = results[is_sibling & (results["model"] == model)]
    nearest = siblings.iloc[(siblings["row"] - example_index).abs().argsort()[:MAX_SIBLINGS]].sort_index()
    st.html(list_markup.render_question_links(nearest))
    if siblings.empty:
        render_message("This passage has no other question.")
    elif len(siblings) > MAX_SIBLINGS:
        render_message(f"The nearest {MAX_SIBLINGS} of {len(siblings):,}.")


def _render_table(context: PageContext, rows: pd.DataFrame, list_index: int | None, search: str, order: str) -> None:
    page = list_markup.get_page_slice(list_index)
    title = f"Questions {page.start + 1:,}–{min(page.stop, len(rows)):,} of {len(rows):,}"
    sort_label, _, sort_arrow = order.rpartition(" ")
    with figures.render_card(title) as toolbar:
        with toolbar:
            figures.render_downloads(
                "examples",
                lambda: build_table_downloads(
                    "examples", display.format_example_table(rows), analysis.export_frame(rows, context.study.data)
                ),
                extra_files=example.list_side_by_side_downloads(context, rows),
            )
        example.render_question_list(
            rows,
            list_index,
            display.format_example_table,
            search=search,
            sortable_columns=_list_sort_columns(context),
            sort_arrows={sort_label: sort_arrow},
        )
