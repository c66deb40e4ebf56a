"""The components of the example viewer: the pager, the question, its passage and the list of questions."""

import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import streamlit as st

import analysis
from analysis.results.run_groups import RUN_RESULTS, expand_runs, get_run_counts
from spanscope.app import state
from spanscope.app.context import PageContext
from spanscope.app.widgets.actions import Handler, listen_for_actions
from spanscope.app.widgets.feedback import render_message
from spanscope.presentation import display, example_markup, list_markup, markup
from spanscope.presentation.downloads import Download, build_question_download
from spanscope.presentation.passage_markup import Shade

GROUP_NOTE = "A group is listed with the answer of its first run. Its scores are means over all its runs."


class _Cursor(NamedTuple):
    """The open question, and its neighbors' indices in a list. An index can be out of range."""

    example_index: int
    list_index: int | None
    """None if the list does not contain the question."""
    previous_index: int
    next_index: int


def get_labeled_id_draft(context: PageContext) -> state.Draft[str | None]:
    """Return the draft with the id of the last question whose label changed."""
    return context.get_draft("labeled id", None)


def has_labeled_question_open(context: PageContext) -> bool:
    """Such a question stays open even if its new label excludes it from the filters."""
    question_id = state.get_view().id
    return question_id == get_labeled_id_draft(context).get() and question_id in context.study.data.positions


def render_pager(
    context: PageContext, rows: pd.DataFrame, keep_unlisted: bool = False, handlers: Mapping[str, Handler] | None = None
) -> tuple[int, int | None]:
    """Render Previous, Next and Random over `rows`. Return the open question's index in the data set and in `rows`.

    With `keep_unlisted`, a question that the URL names stays open if `rows` lacks it; its index in `rows` is None.
    `handlers` receive further actions from the page's HTML.
    """
    data, example_indices = context.study.data, rows["row"].to_numpy()

    def open_index(list_index: int) -> None:
        if 0 <= list_index < len(example_indices):
            state.open_example(data[example_indices[list_index]].id)

    def move_cursor(step: str, _subject: str = "") -> None:
        # An earlier event in the same rerun may have moved the cursor.
        current = _locate_cursor(context, example_indices, keep_unlisted)
        open_index(current.next_index if step == "1" else current.previous_index)

    cursor, count = _locate_cursor(context, example_indices, keep_unlisted), len(example_indices)
    if cursor.list_index is not None:
        _get_last_position_draft(context).set((cursor.example_index, cursor.list_index))
    for label, icon, step, target_index in (
        ("Previous", "arrow_back", "-1", cursor.previous_index),
        ("Next", "arrow_forward", "1", cursor.next_index),
    ):
        disabled = not 0 <= target_index < count
        st.button(
            label, f"pager-{label}", icon=f":material/{icon}:", disabled=disabled, on_click=move_cursor, args=(step,)
        )
    st.button("Random", disabled=not count, on_click=lambda: open_index(random.randrange(count)))
    position = (
        f"Not among the {count:,} listed" if cursor.list_index is None else f"{cursor.list_index + 1:,} of {count:,}"
    )
    st.html(markup.render_element("div", position, css="ss-position ss-note ss-quiet"), width="content")
    pager_handlers = {"step": move_cursor, "open": lambda question_id, _subject: state.open_example(question_id)}
    listen_for_actions("pager", {**pager_handlers, **(handlers or {})})
    if message := describe_unknown_id(context):
        with st.container(key="unknown-id"):
            render_message(message, "warning")
    return cursor.example_index, cursor.list_index


def describe_unknown_id(context: PageContext) -> str:
    """Return a warning if the URL names a question that the data set lacks, or else ""."""
    view, data = state.get_view(), context.study.data
    if not view.id or view.id in data.positions:
        return ""
    source = "This sample" if view.sample else f"The data set {data.name}"
    return f"{source} has no question with the id “{display.truncate_text(view.id, 100)}”."


def render_heading(context: PageContext, example_index: int, models: Iterable[str], search: str = "") -> None:
    """Render a question with its gold answers and those of `models`."""
    example, answers = context.study.data[example_index], context.get_answers(example_index)
    question = example_markup.render_question(example, search)
    runs = _list_run_answers(context, example_index)
    facts = example_markup.render_answers(example, [answers[name] for name in models], context.colors, search, runs)
    st.html(example_markup.render_stack(question, facts))


def render_passage(
    context: PageContext, example_index: int, models: Iterable[str], shades: Sequence[Shade] = (), search: str = ""
) -> None:
    """Render a question's passage with the gold spans and the answers of `models` marked."""
    example, answers = context.study.data[example_index], context.get_answers(example_index)
    show_all = context.get_draft("show whole passage", False)
    rows = [answers[name] for name in models]
    st.html(example_markup.render_marked_passage(example, rows, context.colors, shades, show_all.get(), search))
    if len(example.context) > example_markup.MAX_PASSAGE_LENGTH:
        st.toggle(f"Show all {len(example.context):,} characters", **show_all.bind())


def render_question_list(
    rows: pd.DataFrame,
    list_index: int | None,
    format_table: Callable[[pd.DataFrame], pd.DataFrame],
    **table_options: Any,
) -> None:
    """Render `format_table` of the page of `rows` that contains `list_index`. `render_pager` receives its clicks.

    `table_options` are passed to `list_markup.render_question_table`.
    """
    page = list_markup.get_page_slice(list_index)
    page_rows = rows.iloc[page]
    open_id = "" if list_index is None else rows["id"].iloc[list_index]
    table = list_markup.render_question_table(format_table(page_rows), list(page_rows["id"]), open_id, **table_options)
    notes = [markup.render_note(GROUP_NOTE)] if (get_run_counts(page_rows) > 1).any() else []
    st.html(example_markup.render_stack(table, *notes, list_markup.render_page_links(rows["id"], page)))


def list_side_by_side_downloads(context: PageContext, rows: pd.DataFrame) -> list[Download]:
    """Return the CSV with every model's and run's answer to the questions of `rows`, if there are several."""
    results = context.unfiltered_results
    if len(context.models) == 1 and RUN_RESULTS not in results:
        return []
    return [build_question_download(lambda: analysis.export_by_question(rows, context.study.data, results))]


def _list_run_answers(context: PageContext, example_index: int) -> list[dict[Any, Any]]:
    """Return a record for each run of each group."""
    if RUN_RESULTS not in context.unfiltered_results:
        return []
    rows = context.get_question_rows(example_index).filter([*example_markup.ANSWER_COLUMNS, RUN_RESULTS])
    return expand_runs(rows).dropna(subset="run").to_dict("records")


def _get_last_position_draft(context: PageContext) -> state.Draft[tuple[int, int]]:
    """Return the draft with the last listed question's index in the data set and in its list."""
    return context.get_draft("pager position", (-1, 0))


def _locate_cursor(context: PageContext, example_indices: np.ndarray, keep_unlisted: bool) -> _Cursor:
    """Locate the URL's question in `example_indices`. The default is the first question."""
    requested_index = context.study.data.positions.get(state.get_view().id)
    if requested_index is not None:
        if len(matches := np.flatnonzero(example_indices == requested_index)):
            list_index = int(matches[0])
            return _Cursor(requested_index, list_index, list_index - 1, list_index + 1)
        is_labeled = has_labeled_question_open(context)
        if keep_unlisted or is_labeled:
            # If a label removed the question from the list, its successor now has its index.
            last_example_index, last_list_index = _get_last_position_draft(context).get()
            next_index = last_list_index if is_labeled and last_example_index == requested_index else 0
            return _Cursor(requested_index, None, min(next_index, len(example_indices)) - 1, next_index)
    return _Cursor(int(example_indices[0]), 0, -1, 1)
