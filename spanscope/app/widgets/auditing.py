"""The Label errors tab: steps through suspected label errors, and stores the user's decision on each."""

from collections.abc import Mapping
from functools import partial

import pandas as pd
import streamlit as st

import analysis
from analysis.labels.decisions import DECISIONS_WITH_ANSWER, Correction, Decision
from analysis.labels.suspects import REASONS
from analysis.labels.tables import DECISION_LABELS, build_correction_table, build_suspect_table
from analysis.results.question_table import GOLD_SEPARATOR
from qa_data.text.messages import format_count
from spanscope.app import state
from spanscope.app.context import PageContext
from spanscope.app.widgets import coverage, example, figures
from spanscope.app.widgets.corrections import REVIEWED, TO_REVIEW, render_corrected_scores
from spanscope.app.widgets.feedback import render_callback_error, render_message, run_callback
from spanscope.presentation import display, markup
from spanscope.presentation.downloads import Download, build_table_downloads

_LISTS = (TO_REVIEW, REVIEWED)
_BUTTON_LABELS: dict[Decision, str] = {
    "confirm": "Confirm the gold",
    "accept": "Add to gold",
    "replace": "Replace gold",
    "unanswerable": "Unanswerable",
    "exclude": "Exclude",
}
_BUTTON_ROWS: tuple[tuple[Decision, Decision], ...] = (("accept", "replace"), ("unanswerable", "exclude"))


def render_audit_tab(context: PageContext) -> None:
    corrections = context.labels.read_corrections()
    suspects = context.memoize(
        "suspects", lambda: analysis.find_label_errors(context.unfiltered_results, context.where)
    )
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        binding = state.bind_parameter("suspects", _LISTS, resets=["id"])
        list_name = st.segmented_control("List", _LISTS, required=True, label_visibility="collapsed", **binding)
        is_queue = list_name == TO_REVIEW
        rows = _list_queue(context, suspects, corrections) if is_queue else _list_reviewed(context)
        cursor = None if rows.empty else example.render_pager(context, rows)
        st.space("stretch")
        st.caption(f"{len(corrections):,} reviewed", width="content")
        _render_export_button(context, is_disabled=not corrections)
    if cursor is None:
        render_message(
            "No model contradicts the gold of a question that is left to review."
            if is_queue
            else "No question that passes the filters has been reviewed.",
            "info",
        )
        render_corrected_scores(context)
        return

    example_index, list_index = cursor
    question_column, decision_column = st.columns([2.3, 1])
    with question_column.container(border=True, gap="xsmall", height="stretch"):
        example.render_heading(context, example_index, context.models)
        example.render_passage(context, example_index, context.models)
    later_ids = rows["id"].iloc[(list_index or 0) + 1 :] if is_queue else pd.Series(dtype="str")
    next_id = next((question_id for question_id in later_ids if question_id not in corrections), None)
    with decision_column.container(border=True, gap="xsmall", height="stretch"):
        _render_decision_panel(context, example_index, suspects, corrections, next_id)
    render_corrected_scores(context)
    _render_list_card(rows, list_index, corrections, is_queue)
    coverage.render_caveats(context)


def _list_queue(context: PageContext, suspects: pd.DataFrame, corrections: Mapping[str, Correction]) -> pd.DataFrame:
    """Return the suspects to review. Those decided in this browser tab stay listed, so that Previous reaches them."""
    hidden_ids = corrections.keys() - _get_decided_ids_draft(context).get() - {state.get_view().id}
    return suspects[~suspects["id"].isin(hidden_ids)]


def _list_reviewed(context: PageContext) -> pd.DataFrame:
    reviewed = analysis.list_corrections(context.labels)
    return reviewed[reviewed["row"].isin(context.results["row"])]


def _get_decided_ids_draft(context: PageContext) -> state.Draft[frozenset[str]]:
    return context.get_draft("decided ids", frozenset[str]())


def _render_export_button(context: PageContext, is_disabled: bool) -> None:
    def build_content() -> bytes:
        return analysis.to_squad_json(analysis.correct_dataset(context.labels))

    figures.render_download_button(
        "Corrected set",
        "corrected-set",
        lambda: Download("JSON", "corrected-squad.json", "application/json", build_content),
        icon=":material/download:",
        disabled=is_disabled,
        help=markup.escape_label(f"SQuAD JSON of {context.study.data.name} with your corrections, without filters."),
    )


def _render_decision_panel(
    context: PageContext,
    example_index: int,
    suspects: pd.DataFrame,
    corrections: Mapping[str, Correction],
    next_id: str | None,
) -> None:
    open_example, answers = context.study.data[example_index], context.get_answers(example_index).values()
    question_id, correction = open_example.id, corrections.get(open_example.id)
    records = suspects[suspects["row"] == example_index].to_dict("records")
    suggestion = records[0]["suggested_answer"] if records else ""
    typed_answer = context.get_draft(("typed answer", question_id), suggestion)

    def store_decision(decision: Decision) -> None:
        text = state.get_widget_value(typed_answer.widget_key, "") if decision in DECISIONS_WITH_ANSWER else ""
        starts = (row["start"] for row in answers if row["best_answer"] == text and pd.notna(row["start"]))
        # A model's offset tells which occurrence of its answer is meant.
        start = next((int(start) for start in starts if open_example.context.startswith(text, int(start))), None)
        context.labels.correct(question_id, decision, text, start)
        decided_ids = _get_decided_ids_draft(context)
        decided_ids.set(decided_ids.get() | {question_id})
        state.open_example(next_id or question_id)

    def render_button(decision: Decision) -> None:
        # The key has the id, so a click that arrives after the question has changed is dropped.
        st.button(
            _BUTTON_LABELS[decision],
            f"{decision} {question_id}",
            disabled=not open_example.answers and decision in ("replace", "unanswerable"),
            width="stretch",
            on_click=run_callback,
            args=("decision", partial(store_decision, decision)),
        )

    if correction:
        _render_stored_decision(context, question_id, correction)
    for record in records:  # Two lines, so that the buttons keep their position from one suspect to the next.
        heading = markup.render_element("strong", record["reason"].capitalize(), title=REASONS[record["reason"]])
        models = format_count(record["model_count"], "model")
        st.html(heading + markup.render_note(f"Suggested by {record['votes']} of {models}"))
    render_button("confirm")
    st.text_input("Another answer", placeholder="Text from the passage", **typed_answer.bind())
    for decisions in _BUTTON_ROWS:
        for column, decision in zip(st.columns(2, gap="xsmall"), decisions, strict=True):
            with column:
                render_button(decision)
    render_callback_error("decision")


def _render_stored_decision(context: PageContext, question_id: str, correction: Correction) -> None:
    texts = GOLD_SEPARATOR.join(answer.text for answer in correction.answers)
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        render_message(DECISION_LABELS[correction.decision] + (texts and f": {texts}"), "info")
        undo = partial(context.labels.delete_corrections, [question_id])
        st.button("Undo", f"undo {question_id}", type="tertiary", on_click=run_callback, args=("decision", undo))


def _render_list_card(
    rows: pd.DataFrame, list_index: int | None, corrections: Mapping[str, Correction], is_queue: bool
) -> None:
    name, build_table = ("suspects", build_suspect_table) if is_queue else ("corrections", build_correction_table)

    def format_page(page_rows: pd.DataFrame) -> pd.DataFrame:
        frame = build_table(page_rows).frame.drop(columns="Id").map(lambda cell: display.truncate_text(str(cell), 100))
        decisions = (corrections.get(question_id) for question_id in page_rows["id"])
        return frame.assign(Decision=[DECISION_LABELS[stored.decision] if stored else "" for stored in decisions])

    with figures.render_card("Suspects, likeliest first" if is_queue else "Your decisions") as toolbar:
        with toolbar:
            figures.render_downloads(name, lambda: build_table_downloads(name, build_table(rows)))
        example.render_question_list(rows, list_index, format_page)
