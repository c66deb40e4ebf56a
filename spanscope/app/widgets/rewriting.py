"""Applies one rewrite to every question that passes the filters, and shows which answers changed."""

from collections.abc import Callable
from typing import NamedTuple

import pandas as pd
import streamlit as st

import analysis
from analysis import rewrites
from analysis.robustness.pairs import OUTCOMES
from qa_data import Example
from qa_models.metering import confirm_requests
from spanscope.app import state
from spanscope.app.context import PageContext
from spanscope.app.widgets import choices, figures
from spanscope.app.widgets.feedback import open_progress_bar, render_message
from spanscope.app.widgets.pairs import render_pair_viewer
from spanscope.presentation import display
from spanscope.presentation.downloads import build_table_downloads


class _RewriteOption(NamedTuple):
    description: str
    build: Callable[..., rewrites.Rewrite]
    render_settings: Callable[[PageContext], tuple[object, ...]] = lambda _context: ()
    """Returns the arguments of `build`."""


class _RewriteResult(NamedTuple):
    arguments: tuple[object, ...]
    """The arguments that built `rewrite`."""
    scope: tuple[object, ...]
    """Identifies the model's run, its threshold and the questions."""
    rewrite: rewrites.Rewrite
    rows: pd.DataFrame
    """From `analysis.try_rewrite`."""
    question_count: int
    """Includes the questions that `rewrite` skipped."""


def _render_distractor_settings(context: PageContext) -> tuple[object, ...]:
    placeholder = "Default: a false answer to a similar question"
    return (st.text_input("Sentence", placeholder=placeholder, **context.get_draft("distractor", "").bind()),)


def _render_typo_settings(context: PageContext) -> tuple[object, ...]:
    return (st.number_input("Words changed (%)", 1, 100, width=150, **context.get_draft("typo rate", 25).bind()) / 100,)


def _render_replace_settings(context: PageContext) -> tuple[object, ...]:
    return (
        st.text_input("Find", **context.get_draft("find", "").bind()),
        st.text_input("Replace with", **context.get_draft("replacement", "").bind()),
        st.selectbox("In", ["both", "question", "passage"], width=120, **context.get_draft("find in", "both").bind()),
    )


REWRITES = {
    "Keep only the answer's sentence": _RewriteOption(
        "If scores rise, the rest of the passage was distracting the model.", lambda: rewrites.keep_answer_sentence
    ),
    "Remove the answer's sentence": _RewriteOption(
        "The question becomes unanswerable, so the model is right only if it abstains.",
        lambda: rewrites.remove_answer_sentence,
    ),
    "Add a distracting sentence": _RewriteOption(
        "The sentence goes at the end of each passage.", rewrites.add_distractor, _render_distractor_settings
    ),
    "Add typos to the question": _RewriteOption(
        "Two adjacent letters are swapped, with a fixed seed.", rewrites.add_typos, _render_typo_settings
    ),
    "Negate the question": _RewriteOption(
        "The question becomes unanswerable, so the model is right only if it abstains.",
        lambda: rewrites.negate_question,
    ),
    "Add a harmless negation": _RewriteOption(
        "A phrase such as “Not to pry, but” should leave the answer alone.", rewrites.add_harmless_phrase
    ),
    "Find and replace": _RewriteOption(
        "Whole words, with their letter case. Gold answers follow the passage.",
        rewrites.find_and_replace,
        _render_replace_settings,
    ),
}


def render_rewrite_panel(
    context: PageContext, live_models: list[str], open_in_editor: Callable[[Example], None]
) -> None:
    """Render the rewrite controls for one of `live_models`. `open_in_editor` receives a rewritten example."""
    choices.require_scores(context)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        model = choices.select_model(live_models)
        name = st.selectbox("Rewrite", REWRITES, width=270, **state.bind_parameter("rewrite", REWRITES))
        arguments = REWRITES[name].render_settings(context)
    rows = context.get_rows(model)
    with st.container(horizontal=True, vertical_alignment="center"):
        is_metered = context.study.runs[model].model.info.is_metered
        label = f"Send up to {len(rows):,} paid requests" if is_metered else f"Run on {len(rows):,} questions"
        is_clicked = st.button(label, type="primary", icon=":material/play_arrow:", disabled=rows.empty)
        render_message(REWRITES[name].description)

    scope = (context.run_keys[model], context.threshold_overrides.get(model), rows["row"].to_numpy().tobytes())
    result_draft: state.Draft[_RewriteResult | None] = context.get_draft(("rewrite result", name), None, model)
    progress_container = st.container(key="optional-rewrite")  # Keeps the later elements at fixed positions.
    if is_clicked:
        rewrite = REWRITES[name].build(*arguments)
        label = f"Running {model} on the rewritten questions"
        with progress_container, open_progress_bar(label) as progress, confirm_requests():
            rewritten_rows = analysis.try_rewrite(context.study, context.results, model, rewrite, progress)
        result_draft.set(_RewriteResult(arguments, scope, rewrite, rewritten_rows, len(rows)))
        state.update_view(id=None, rewrite_outcome=None)
    if (result := result_draft.get()) is None:
        return
    if (result.arguments, result.scope) != (arguments, scope):
        render_message("The last result is for other settings, questions or threshold. Run again.", "info")
        return
    _render_summary(result)

    def get_examples(record: pd.Series) -> tuple[Example, Example]:
        original = context.study.data[record["row"]]
        return original, result.rewrite(original) or original

    render_pair_viewer(context, model, result.rows, get_examples, open_in_editor)


def _render_summary(result: _RewriteResult) -> None:
    summary = analysis.rewrite_summary(result.rows)
    before, after = (display.format_with_interval(summary, name)[0] for name in ("f1_b", "f1_a"))
    [change] = display.format_with_interval(summary, "f1_difference", signed=True)
    sentences = [
        f"F1 on {len(result.rows):,} questions goes from {before} to {after}.",
        f"The paired change is {change}, with {display.format_p_phrase(summary['p_value'].item())}.",
    ]
    if skipped_count := result.question_count - len(result.rows):
        sentences.append(f"It does not apply to the other {skipped_count:,}.")
    with figures.render_card("What the rewrite did", key="rewrite-outcome") as toolbar:
        with toolbar:
            figures.render_downloads(
                "rewrite",
                lambda: build_table_downloads(
                    "rewrite", display.format_difference_table(summary, "after", "before"), summary
                ),
            )
        with st.container(horizontal=True):
            for outcome in OUTCOMES:
                st.metric(outcome.capitalize(), f"{summary[outcome].item():,}")
            st.metric("F1 change", display.format_number(summary["f1_difference"].item(), signed=True))
        render_message(" ".join(sentences))
