"""Loads the selected data set and runs the selected models, with progress bars and status messages."""

from collections.abc import Mapping
from functools import partial

import streamlit as st

from analysis import Study
from analysis.results.model_results import ModelResults
from analysis.results.question_table import QuestionTable
from qa_data import InputError
from qa_data.squad import DOWNLOAD_PROGRESS_LABEL
from spanscope.app import cache, catalog, state
from spanscope.app.cache import Keyed
from spanscope.app.selection import SQUAD_ERROR, Selection
from spanscope.app.source_store import Source
from spanscope.app.view_state import ViewState
from spanscope.app.widgets.feedback import open_progress_bar, render_message
from spanscope.app.widgets.metering import render_retry_button, render_sample_buttons, run_on_click

SUGGESTED_SAMPLE_SIZE = 500


def load_study(view: ViewState, selection: Selection) -> Keyed[Study]:
    """Return the study of `selection`, with its results frame cached."""
    render_message(
        [
            f"The link names {name}, which is not on this machine's list. Add it in the sidebar."
            for name in selection.unknown_names
        ],
        "warning",
    )
    questions = _load_questions(selection.data_source, view, selection.scorer)
    runs = run_models(questions, {name: selection.model_sources[name] for name in selection.model_names}, view.longest)
    if selection.model_names and not runs:
        raise InputError("No selected model has predictions yet. Choose another model in the sidebar, or see above.")
    if not runs:
        raise InputError("Choose a model in the sidebar, or add a predictions file of your own.")
    study = cache.build_study(questions, runs)
    with st.spinner("Computing the questions' attributes…"):
        cache.load_results(study)
    return study


def run_models(
    questions: Keyed[QuestionTable],
    sources: Mapping[str, Source],
    max_answer_tokens: int | None = None,
    offer_sample: bool = True,
) -> dict[str, Keyed[ModelResults]]:
    """Return the results of each of `sources`. A model that raises an `InputError` is omitted, with a warning."""
    question_count, runs = len(questions.value.data), {}
    for name, source in sources.items():
        can_sample = offer_sample and question_count > SUGGESTED_SAMPLE_SIZE
        render_footer = partial(_render_sample_button, name) if can_sample else None
        try:
            with open_progress_bar(f"Running {name} on {question_count:,} questions", render_footer) as progress:
                load_run = partial(cache.load_model_results, questions, source, max_answer_tokens, progress)
                if run := run_on_click(load_run, name, partial(render_sample_buttons, name, questions.value.data)):
                    runs[name] = run
                    render_retry_button(name, run.value)
        except InputError as error:
            render_message(f"{name} is left out. {error}", "warning")
    return runs


def _load_questions(source: Source, view: ViewState, scorer: str | None) -> Keyed[QuestionTable]:
    try:
        with open_progress_bar(DOWNLOAD_PROGRESS_LABEL) as progress:
            questions = cache.load_question_table(
                source, view.sample, scorer, progress, seed=view.sample_seed, one_per_passage=view.one_per_passage
            )
    except InputError as error:
        if source.spec not in catalog.SQUAD_NAMES:
            raise
        SQUAD_ERROR.set(str(error))
        st.rerun()
    question_count, total_count = len(questions.value.data), len(cache.load_dataset(source))
    if source.spec == "demo":
        _render_demo_notice(total_count)
    if question_count < total_count:
        with st.container(horizontal=True, vertical_alignment="center"):
            render_message(f"This is a sample: {question_count:,} of {total_count:,} questions.", "info")
            st.button("Use all", on_click=partial(state.update_view, sample=None, one_per_passage=None))
    return questions


def _render_demo_notice(question_count: int) -> None:
    description = f"{question_count} model-written, model-labelled questions, and not a benchmark."
    if squad_error := SQUAD_ERROR.get():
        render_message([f"SQuAD is not available, so this is the demo set: {description}", squad_error], "warning")
        st.button("Try SQuAD again", icon=":material/refresh:", on_click=_retry_squad)
    else:
        render_message(f"The demo set is {description}")


def _retry_squad() -> None:
    SQUAD_ERROR.pop()
    state.update_view(data="dev")


def _render_sample_button(model: str) -> None:
    st.button(
        f"Look at a sample of {SUGGESTED_SAMPLE_SIZE} first",
        key=f"sample for {model}",
        help="The full run keeps its progress, and resumes when you return to it.",
        on_click=partial(state.update_view, sample=SUGGESTED_SAMPLE_SIZE),
    )
