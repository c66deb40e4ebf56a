"""The viewer of changed questions, and the table of buttons that opens it."""

from collections.abc import Callable, Iterable, Sequence

import pandas as pd
import streamlit as st
from markupsafe import Markup

from analysis.robustness.pairs import OUTCOMES, get_scores_by_run, tabulate_pairs
from qa_data import Example
from spanscope.app import state
from spanscope.app.context import PageContext
from spanscope.app.widgets import example, figures
from spanscope.app.widgets.feedback import render_message
from spanscope.presentation import display, example_markup, markup
from spanscope.presentation.downloads import build_table_downloads
from spanscope.presentation.markup import render_element


def render_score_button(value: str, details: Iterable[str], action: str, argument: str, title: str) -> Markup:
    """Return a cell that shows `value` above `details`, and sends `argument` to the handler of `action`."""
    lines = (render_element("small", detail) for detail in details)
    return render_element(
        "button", render_element("strong", value), *lines, title=title, data_action=action, data_value=argument
    )


def render_button_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> Markup:
    header = render_element("tr", *(render_element("th", heading) for heading in headings))
    body = (render_element("tr", *(render_element("td", cell) for cell in row)) for row in rows)
    return render_element("div", render_element("table", header, *body), css="ss-scoreboard ss-button-table")


def render_pair_viewer(
    context: PageContext,
    model: str,
    pairs: pd.DataFrame,
    get_examples: Callable[[pd.Series], tuple[Example, Example]],
    open_in_editor: Callable[[Example], None] | None = None,
) -> None:
    """Render a pager over the rows of `pairs` with one outcome, the open question's changes, and their list.

    `get_examples` returns the original and the changed example of a row.
    """
    outcomes = pairs["outcome"]
    default_outcome = next((outcome for outcome in OUTCOMES if (outcomes == outcome).any()), None)
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        outcome = st.segmented_control(
            "Outcome",
            OUTCOMES,
            required=True,
            format_func=str.capitalize,
            label_visibility="collapsed",
            **state.bind_parameter("rewrite_outcome", OUTCOMES, default_outcome, resets=["id"]),
        )
        rows = pairs[outcomes == outcome]
        if rows.empty:
            render_message(f"No question was {outcome}.")
            return
        _, list_index = example.render_pager(context, rows)
        open_rows = rows.iloc[[list_index or 0]]
        record = open_rows.iloc[0]
        original, changed = get_examples(record)
        st.space("stretch")
        if open_in_editor:
            st.button(
                "Edit this one", type="tertiary", icon=":material/edit:", on_click=open_in_editor, args=(changed,)
            )
        figures.render_downloads(
            "rewritten", lambda: build_table_downloads("rewritten", tabulate_pairs(rows, context.study.data))
        )
    with st.container(border=True, gap="xsmall", key="rewritten-question"):
        facts: list[list[str]] = [["Gold", example_markup.render_gold(original)]]
        if changed.gold_texts != original.gold_texts:
            facts.append(["Gold after", example_markup.render_gold(changed)])
        facts += [
            [
                f"{model} {label}",
                display.format_answer(record[f"prediction{suffix}"]),
                example_markup.render_verdict(
                    *(get_scores_by_run(open_rows, name, suffix)[0, 0] for name in ("exact", "f1"))
                ),
            ]
            for label, suffix in (("before", "_b"), ("after", ""))
        ]
        st.html(example_markup.render_changes(original, changed, markup.render_facts(facts)))
    with st.container(border=True):
        example.render_question_list(rows, list_index, _format_questions)


def _format_questions(rows: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Question": rows["question"],
            "Before": rows["prediction_b"].map(display.format_answer),
            "After": rows["prediction"].map(display.format_answer),
        }
    )
