"""The model × data set table."""

from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

import pandas as pd
import streamlit as st
from markupsafe import Markup

import analysis
from analysis.results.study import describe_missing_gold
from analysis.robustness.datasets import compute_scoring_results
from qa_data import InputError
from qa_data.copies import find_original_ids
from qa_models.interface import NoOverlapError
from spanscope.app import cache, state
from spanscope.app.context import PageContext
from spanscope.app.selection import Selection, resolve_selection
from spanscope.app.widgets import figures
from spanscope.app.widgets.actions import listen_for_actions
from spanscope.app.widgets.feedback import open_progress_bar, render_message
from spanscope.app.widgets.metering import run_on_click
from spanscope.app.widgets.pairs import render_button_table, render_score_button
from spanscope.presentation import display, markup
from spanscope.presentation.downloads import build_table_downloads


class _DatasetScores(NamedTuple):
    scoreboard: pd.DataFrame
    notices: list[str]


def render_dataset_panel(context: PageContext) -> None:
    """Score the selected models on the open data set and on those that the user adds."""
    view = state.get_view()
    selection = resolve_selection(view)
    options = [name for name in selection.data_sources if name != selection.data_name]
    other_names = [name for name in view.other_data if name in options]
    st.multiselect(
        markup.escape_label(f"Compare {selection.data_name} with"),
        options,
        select_all=False,
        placeholder="Choose data sets",
        width=500,
        **state.bind_widget("other_data", other_names, lambda names: state.update_view(other_data=names)),
    )
    scores = {}
    with st.container(key="optional-datasets"):  # Keeps the later elements at fixed positions.
        for name in (selection.data_name, *other_names):
            try:
                if dataset_scores := _score_dataset(context, selection, name):
                    scores[name] = dataset_scores
            except InputError as error:
                render_message(f"{name} is left out. {error}", "warning")
    if scores:
        _render_table(context, scores)


def _score_dataset(context: PageContext, selection: Selection, data_name: str) -> _DatasetScores | None:
    """Return None if no model has predictions, as when paid requests await confirmation."""
    view, runs = state.get_view(), {}
    with open_progress_bar(f"Loading {data_name}") as progress:
        questions = cache.load_question_table(
            selection.data_sources[data_name],
            view.sample,
            selection.scorer,
            progress,
            seed=view.sample_seed,
            one_per_passage=view.one_per_passage,
        )
    data = questions.value.data
    if not data.has_gold:
        raise InputError(describe_missing_gold(data))
    for model in context.models:
        try:
            with open_progress_bar(f"Running {model} on {len(data):,} questions of {data_name}") as progress:
                source = selection.model_sources[model]
                load_run = partial(cache.load_model_results, questions, source, view.longest, progress)
                if run := run_on_click(load_run, f"{model} on {data_name}"):
                    runs[model] = run
        except NoOverlapError:
            render_message(f"{model} has no prediction for {data_name}.")
    if not runs:
        return None
    study, thresholds = cache.build_study(questions, runs), context.threshold_overrides

    def compute_scores() -> _DatasetScores:
        results = compute_scoring_results(study.value, thresholds, selection.missing)
        notices = study.value.coverage_notices(selection.missing) + study.value.list_tuning_notices(results)
        if find_original_ids(data.root):
            notices.append("Its scores blend originals and adversarial copies. Open it, and Overview shows both.")
        return _DatasetScores(analysis.scoreboard(results), notices)

    key = ("data set scores", study.key, tuple(thresholds.items()), selection.missing)
    return cache.get_or_compute(key, compute_scores)


def _render_table(context: PageContext, scores: Mapping[str, _DatasetScores]) -> None:
    frame = pd.concat([entry.scoreboard.assign(data=name) for name, entry in scores.items()], ignore_index=True)
    cells = {(row["model"], row["data"]): index for index, row in enumerate(frame.to_dict("records"))}
    counts = display.format_counts(frame)

    def render_cell(model: str, data_name: str) -> Markup | str:
        if (index := cells.get((model, data_name))) is None:
            return display.NO_VALUE
        row = frame.iloc[index]
        details = [display.format_interval(row["f1_low"], row["f1_high"]), f"n={counts[index]}"]
        title = f"F1 of {model} on {data_name}: open its questions"
        argument = f"{model}\t{data_name}"
        return render_score_button(display.format_number(row["f1"]), details, "dataset-cell", argument, title)

    with figures.render_card("F1 by data set", key="datasets") as toolbar:
        with toolbar:
            figures.render_downloads(
                "datasets", lambda: build_table_downloads("datasets", analysis.tabulate_datasets(frame), frame)
            )
        rows = (
            [markup.render_model_name(model, context.colors[model]), *(render_cell(model, name) for name in scores)]
            for model in context.models
        )
        st.html(render_button_table(["", *scores], rows))
        listen_for_actions("datasets", {"dataset-cell": _open_questions})
        render_message(
            [
                "With 95% intervals. The filters do not apply here. Click a score for its questions.",
                *(f"{name}: {notice}" for name, entry in scores.items() for notice in entry.notices),
            ]
        )


def _open_questions(value: str, _subject: str) -> None:
    """`value` is a model name and a data set name, separated by a tab."""
    model, _, data_name = value.partition("\t")
    view = state.get_view()
    table_names = dict.fromkeys([resolve_selection(view).data_name, *view.other_data])
    state.update_view(data=data_name, other_data=tuple(name for name in table_names if name != data_name), where=None)
    state.show_examples((), model)
