"""The card that scores a data set's adversarial copies against their originals."""

import pandas as pd
import streamlit as st
from markupsafe import Markup

import analysis
from analysis.robustness.adversarial import ADVERSARIAL_NOTE, pair_adversarial_copies, tabulate_adversarial_copies
from analysis.robustness.copies import ADVERSARIAL, ORIGINAL
from analysis.robustness.summary import format_broken_counts
from analysis.selection.filters import format_equality_filter
from qa_data import Example
from spanscope.app import state
from spanscope.app.context import PageContext
from spanscope.app.widgets import figures
from spanscope.app.widgets.actions import listen_for_actions
from spanscope.app.widgets.feedback import render_message
from spanscope.app.widgets.pairs import render_button_table, render_pair_viewer, render_score_button
from spanscope.presentation import display, markup
from spanscope.presentation.downloads import build_table_downloads

_CELLS = {
    "Original F1": ("f1_b", ORIGINAL),
    "Adversarial F1": ("f1_a", ADVERSARIAL),
    "Paired difference": ("f1_difference", "pairs"),
}
"""The column of each heading, and what a click on its cell opens."""


def render_adversarial_card(context: PageContext) -> None:
    """Render nothing unless some copy passes the filters together with its original."""
    data = context.study.data
    comparison = context.memoize("adversarial", lambda: analysis.compare_adversarial_copies(context.results, data))
    if comparison.empty:
        return
    with figures.render_card("Adversarial copies and their originals", key="adversarial-copies") as toolbar:
        with toolbar:
            figures.render_downloads(
                "adversarial",
                lambda: build_table_downloads("adversarial", tabulate_adversarial_copies(comparison), comparison),
            )
        rows = (_render_row(context, comparison.iloc[[index]]) for index in range(len(comparison)))
        st.html(render_button_table(["", *_CELLS], rows))
        listen_for_actions("adversarial", {"adversarial-cell": _open_cell})
        render_message(f"{ADVERSARIAL_NOTE} Click a difference for the answers that the copies broke.")
        if (model := state.get_view().adversarial) in set(comparison["model"]):
            st.button(
                "Hide the pairs",
                icon=":material/close:",
                type="tertiary",
                on_click=lambda: state.update_view(adversarial=None, id=None),
            )

            def get_examples(record: pd.Series) -> tuple[Example, Example]:
                return data[data.positions[record["original_id"]]], data[data.positions[record["id"]]]

            render_pair_viewer(context, model, pair_adversarial_copies(context.results, data, model), get_examples)


def _render_row(context: PageContext, summary: pd.DataFrame) -> list[Markup]:
    [row] = summary.to_dict("records")
    model = row["model"]
    cells = [markup.render_model_name(model, context.colors[model]) + markup.render_note(f"{row['total']:,} pairs")]
    for heading, (name, target) in _CELLS.items():
        is_difference = name == "f1_difference"
        details = [display.format_interval(row[f"{name}_low"], row[f"{name}_high"], is_difference)]
        if is_difference:
            details.append(f"{format_broken_counts(summary)[0]} broken")
        value, title = display.format_number(row[name], is_difference), f"{heading} of {model}: open its questions"
        cells.append(render_score_button(value, details, "adversarial-cell", f"{target} {model}", title))
    return cells


def _open_cell(value: str, _subject: str) -> None:
    """`value` is a target from `_CELLS` and a model name, separated by a space."""
    target, _, model = value.partition(" ")
    if target in (ORIGINAL, ADVERSARIAL):
        state.show_examples([format_equality_filter("variant", target)], model)
    else:
        state.update_view(adversarial=model, rewrite_outcome=None, id=None)
