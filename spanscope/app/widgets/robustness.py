"""Runs the robustness suite, and shows its model × test table and the questions of one cell."""

from collections.abc import Callable
from functools import partial

import pandas as pd
import streamlit as st
from markupsafe import Markup

import analysis
from analysis.export.cells import build_score_cells
from analysis.robustness.suite import TESTS, list_suite_notices
from analysis.robustness.summary import MEASURES, describe_negation_effect, format_broken_counts
from qa_data import Example
from qa_data.storage import hash_values
from spanscope.app import state
from spanscope.app.context import PageContext
from spanscope.app.widgets import choices, figures
from spanscope.app.widgets.actions import listen_for_actions
from spanscope.app.widgets.feedback import open_progress_bar, render_message
from spanscope.app.widgets.metering import run_on_click
from spanscope.app.widgets.pairs import render_button_table, render_pair_viewer, render_score_button
from spanscope.presentation import display, markup
from spanscope.presentation.downloads import build_table_downloads
from spanscope.presentation.markup import render_element

_HEADINGS = {
    "invariance": "The answer should stay: change in F1",
    "abstention": "The model should abstain: change in abstention rate",
}


def render_suite_panel(context: PageContext, live_models: list[str], open_in_editor: Callable[[Example], None]) -> None:
    """Render the suite for `live_models`. The URL records the run, so a reload reads it from the cache."""
    choices.require_scores(context)
    view = state.get_view()
    suite_id = _compute_suite_id(context, live_models)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.number_input("Questions per test", 10, 100_000, step=100, width=150, **state.bind_parameter("suite_size"))
        st.number_input("Seed", 0, width=120, **state.bind_parameter("suite_seed"))
        st.button(
            "Run the suite",
            type="primary",
            icon=":material/play_arrow:",
            on_click=lambda: state.update_view(suite=_compute_suite_id(context, live_models), suite_test=None),
        )
    with st.container(key="optional-suite"):  # Keeps the later elements at fixed positions.
        if view.suite != suite_id:
            render_message(
                f"{len(TESTS)} tests rewrite the answerable questions that pass the filters. Typos, a distractor, a "
                "renaming and a harmless negation should leave the answer alone. A negated question and a swapped "
                "name or number should make a model abstain."
            )
            return
        frames = [run_on_click(partial(_run_suite, context, model), f"suite {model}") for model in live_models]
    if all(frame is None for frame in frames):
        return
    tried = pd.concat([frame for frame in frames if frame is not None], ignore_index=True)
    if view.suite_test in set(tried["test"]):
        _render_cell(context, tried, open_in_editor)
    else:
        _render_table(context, tried)


def _compute_suite_id(context: PageContext, models: list[str]) -> str:
    """Hash the inputs that make a model run. A threshold is not one of them."""
    view = state.get_view()
    run_keys = [repr(context.run_keys[model]) for model in models]
    return hash_values(run_keys, context.where, view.suite_size, view.suite_seed)[:8]


def _run_suite(context: PageContext, model: str) -> pd.DataFrame:
    size, seed = state.get_view().suite_size, state.get_view().suite_seed

    def run() -> pd.DataFrame:
        with st.spinner("Rewriting the questions…"):
            return analysis.run_robustness_suite(
                context.study, context.results, [model], size=size, seed=seed, progress=open_progress_bar
            )

    return context.memoize(("suite", model, size, seed), run)


def _render_table(context: PageContext, tried: pd.DataFrame) -> None:
    summary, models = analysis.summarize_robustness(tried), list(tried["model"].unique())
    cells = dict(zip(zip(summary["test"], summary["model"], strict=True), _render_cells(summary), strict=True))
    headings = [markup.render_model_name(model, context.colors[model]) for model in models]
    with figures.render_card("Robustness", key="robustness") as toolbar:
        with toolbar:
            figures.render_downloads(
                "robustness", lambda: build_table_downloads("robustness", analysis.tabulate_robustness(tried), summary)
            )
        tables = (
            render_button_table(
                [_HEADINGS[str(expectation)], *headings],
                (
                    [_render_test_name(test), *(cells.get((test, model), display.NO_VALUE) for model in models)]
                    for test in rows["test"].unique()
                ),
            )
            for expectation, rows in summary.groupby("expectation", sort=False)
        )
        st.html(Markup().join(tables))
        listen_for_actions("robustness", {"suite-cell": _open_cell})
        render_message(describe_negation_effect(tried), "info")
        render_message(
            [
                "Changes are paired, with 95% intervals. A broken answer was an exact match before the rewrite, and "
                "is wrong after it. Click a cell for its broken examples.",
                *list_suite_notices(context.study, tried),
            ]
        )


def _render_test_name(test: str) -> Markup:
    return render_element("b", test) + markup.render_note(TESTS[test].description)


def _render_cells(summary: pd.DataFrame) -> list[Markup]:
    cells = []
    for row, broken_count in zip(summary.to_dict("records"), format_broken_counts(summary), strict=True):
        measure, label = MEASURES[row["expectation"]]
        interval = display.format_interval(row["change_low"], row["change_high"], signed=True)
        cells.append(
            render_score_button(
                display.format_number(row["change"], signed=True),
                [interval, f"n={row['total']:,}", f"{broken_count} broken"],
                "suite-cell",
                f"{row['test']} {row['model']}",
                f"{label} goes from {row[f'{measure}_b']:.1f} to {row[f'{measure}_a']:.1f}. Open the broken examples.",
            )
        )
    return cells


def _open_cell(value: str, _subject: str) -> None:
    """`value` is a test and a model name, separated by a space."""
    test, _, model = value.partition(" ")
    state.update_view(suite_test=test, show=model, rewrite_outcome=None, id=None)


def _render_cell(context: PageContext, tried: pd.DataFrame, open_in_editor: Callable[[Example], None]) -> None:
    tests = list(tried["test"].unique())
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.button("All tests", icon=":material/arrow_back:", on_click=partial(state.update_view, suite_test=None))
        test = st.selectbox("Test", tests, width=200, **state.bind_parameter("suite_test", tests, resets=["id"]))
        test_pairs = tried[tried["test"] == test]
        model = choices.select_model(list(test_pairs["model"].unique()))
    pairs = test_pairs[test_pairs["model"] == model]
    summary, (measure, label) = analysis.summarize_robustness(pairs), MEASURES[TESTS[test].expectation]
    [before], [after] = (build_score_cells(summary, f"{measure}_{side}") for side in "ba")
    [change] = build_score_cells(summary, "change", signed=True)
    render_message(
        f"{TESTS[test].description}. {label} on {len(pairs):,} questions goes from {before} to {after}: {change}."
    )
    rewrite = TESTS[test].build_rewrite(seed=state.get_view().suite_seed)

    def get_examples(record: pd.Series) -> tuple[Example, Example]:
        original = context.study.data[record["row"]]
        return original, rewrite(original) or original

    render_pair_viewer(context, model, pairs, get_examples, open_in_editor)
