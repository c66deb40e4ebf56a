"""The Models page: the trained networks with their scores, learning curves and cards, and hyperparameter sweeps.

No network runs unless the user clicks a button.
"""

from collections.abc import Mapping
from contextlib import suppress

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from analysis import Study
from analysis.results.metrics import METRICS, get_text_metrics
from analysis.training import architectures, throughput
from qa_data import InputError
from qa_data.squad import DOWNLOAD_PROGRESS_LABEL
from qa_models import list_shipped_names
from qa_models.interface import ModelCard, SupportsModelCard
from spanscope.app import cache, catalog, state
from spanscope.app.colors import get_model_colors
from spanscope.app.context import PageContext
from spanscope.app.source_store import Source
from spanscope.app.widgets import choices, coverage, figures, sweep
from spanscope.app.widgets.actions import Handler, listen_for_actions
from spanscope.app.widgets.feedback import catch_input_errors, open_progress_bar, render_message
from spanscope.app.widgets.running import run_models
from spanscope.presentation import display, list_markup, markup
from spanscope.presentation.charts.base import Colors
from spanscope.presentation.charts.curves import Field, build_line_chart
from spanscope.presentation.charts.scatter import build_labeled_scatter
from spanscope.presentation.downloads import build_table_downloads

REPORT_DATA = "dev-report"
"""The half of dev on which the published scores were measured."""
DEFAULT_ORDER = "F1 ↓"
RERANKER_SUFFIX = ", 2nd reader"


class _NotStoredError(Exception):
    """Raised from a progress callback, which is called only when a network is about to run."""


def render_page(context: PageContext) -> None:
    figures.render_tabs(
        "view_of_models", {"Networks": lambda: _render_networks_tab(context), "Sweep": sweep.render_sweep_panel}
    )


def _render_networks_tab(context: PageContext) -> None:
    listed_sources, shipped_names = catalog.list_entries("models"), list_shipped_names()
    sources = {
        name: source
        for name, source in listed_sources.items()
        if source.spec in shipped_names or name in context.models
    }
    cards = {name: card for name, source in sources.items() if (card := _load_card(source))}
    colors = {name: color for name, color in get_model_colors().items() if name in cards}
    with st.container(), catch_input_errors():
        _render_scores({name: sources[name] for name in cards}, cards, colors)
    _render_learning_curves(cards, colors)
    _render_model_card(context, cards)


def _load_card(source: Source) -> ModelCard | None:
    model = cache.load_model(source)
    return model.get_card() if isinstance(model, SupportsModelCard) else None


def _raise_not_stored(_fraction: float) -> None:
    raise _NotStoredError


def _load_stored_study(sources: Mapping[str, Source]) -> cache.Keyed[Study] | None:
    """Return the study of the networks whose predictions are stored, with a button that runs the others."""
    try:
        with open_progress_bar(DOWNLOAD_PROGRESS_LABEL) as progress:
            questions = cache.load_question_table(Source(REPORT_DATA), progress=progress)
    except InputError as error:
        render_message(f"Scores here are measured on {REPORT_DATA}, which is not available. {error}", "info")
        return None
    runs = {}
    for name, source in sources.items():
        with suppress(_NotStoredError):
            runs[name] = cache.load_model_results(questions, source, progress=_raise_not_stored)
    if pending_sources := {name: source for name, source in sources.items() if name not in runs}:
        placeholder = st.empty()
        label = markup.escape_label(f"Score {', '.join(pending_sources)} on {REPORT_DATA}")
        if placeholder.button(label, key="score-networks", icon=":material/play_arrow:", wrap=True):
            placeholder.empty()
            runs |= run_models(questions, pending_sources, offer_sample=False)
    return cache.build_study(questions, runs) if runs else None


def _render_scores(sources: Mapping[str, Source], cards: Mapping[str, ModelCard], colors: Colors) -> None:
    study = _load_stored_study(sources)
    if study is None:
        return

    def build_tables() -> tuple[pd.DataFrame, pd.DataFrame, list[str]]:
        results = study.value.results(attributes=False)
        table = architectures.build_architecture_table(results, cards)
        return table, architectures.build_ablation_table(results, cards), study.value.list_tuning_notices(results)

    table, ablations, tuning_notices = cache.get_or_compute(("architectures", study.key), build_tables)
    _render_score_table(study.value, table, tuning_notices)
    _render_cost_charts(study.value, table, colors)
    if not ablations.empty:
        display_table = cache.get_or_compute(("ablations", study.key), lambda: _format_ablation_table(ablations))
        _render_ablation_table(ablations, display_table)


def _open_examples(model: str) -> None:
    models = tuple(dict.fromkeys([*(state.get_view().model or catalog.list_defaults("models")), model]))
    state.update_view(data=REPORT_DATA, model=models, sample=None, one_per_passage=None, where=None)
    state.show_examples((), model)


def _render_score_table(study: Study, table: pd.DataFrame, tuning_notices: list[str]) -> None:
    # Each heading maps to the column of `table` that sorts it, and to its cells.
    columns = {"Model": ("model", table["model"]), "Parameters": ("parameters", table["parameters"].map("{:,}".format))}
    columns |= {
        metric.label: (name, pd.Series(display.format_with_interval(table, name)))
        for name, metric in get_text_metrics().items()
    }
    caveats = list(tuning_notices)
    if any(study.resolve_thresholds().values()):
        columns["F1 at 0"] = ("f1_at_0", table["f1_at_0"].map(display.format_number))
        caveats.append("Published scores used threshold 0, so compare them with the column “F1 at 0”.")
    caveats.append("A single network's interval does not include the variance between seeds. A group's does.")
    columns["Published F1"] = ("published_f1", table["published_f1"].map(display.format_number))
    orders = [f"{heading} {arrow}" for heading in columns for arrow in "↑↓"]
    heading, _, arrow = state.resolve_option(state.get_view().sort_models, orders, DEFAULT_ORDER).rpartition(" ")
    table = table.astype({"model": str}).sort_values(columns[heading][0], ascending=arrow == "↑", kind="stable")
    display_table = pd.DataFrame({name: cells for name, (_, cells) in columns.items()}).loc[table.index]
    with figures.render_card(
        f"Scores on the {table['total'].max():,} questions of {REPORT_DATA}", key="networks"
    ) as toolbar:
        with toolbar:
            figures.render_downloads("models", lambda: build_table_downloads("models", display_table, table))
        table_markup = list_markup.render_question_table(
            display_table, list(table["model"]), "", sortable_columns=columns, sort_arrows={heading: arrow}
        )
        note = markup.render_note("Click a row for its questions, or a column heading to sort.")
        st.html(markup.render_element("div", table_markup, css="ss-wide-table ss-networks") + note)
        handlers: dict[str, Handler] = {
            "open": lambda model, _subject: _open_examples(model),
            "sort": lambda name, _subject: state.toggle_sort("sort_models", name),
        }
        listen_for_actions("networks", handlers)
        coverage.render_caveat_list(caveats)


def _render_cost_charts(study: Study, table: pd.DataFrame, colors: Colors) -> None:
    models = {name: run.model for name, run in study.runs.items()}
    speeds = None
    with suppress(_NotStoredError):
        speeds = throughput.measure_throughput(models, study.data, _raise_not_stored)
    with figures.render_card("F1 against size", key="size") as toolbar:
        is_timing_requested = speeds is None and toolbar.button(
            "Time the networks", key="time-networks", type="tertiary", icon=":material/timer:"
        )
        _render_cost_chart(table, Field("parameters", "Trained parameters"), colors, toolbar)
    if is_timing_requested:
        with open_progress_bar("Timing the networks on this machine") as progress:
            throughput.measure_throughput(models, study.data, progress)
        st.rerun()
    if speeds:
        with figures.render_card("F1 against speed", key="speed") as toolbar:
            timed_table = table.assign(questions_per_second=[speeds[name] for name in table["model"]])
            _render_cost_chart(
                timed_table, Field("questions_per_second", "Questions per second on this machine"), colors, toolbar
            )


def _render_cost_chart(table: pd.DataFrame, cost: Field, colors: Colors, toolbar: DeltaGenerator) -> None:
    chart = build_labeled_scatter(table, cost, Field("f1", "F1"), colors)
    with toolbar:
        figures.render_downloads(
            cost.column, lambda: build_table_downloads(cost.column, table[["model", cost.column, "f1"]]), chart
        )
    figures.render_chart(cost.column, chart, lambda key: _open_examples(table["model"][key]))


def _format_ablation_table(ablations: pd.DataFrame) -> pd.DataFrame:
    display_table = ablations[["component", "model", "baseline"]].set_axis(
        ["Component", "With it", "Without it"], axis=1
    )
    differences = display.format_difference_table(ablations, "a", "b").drop(columns=["Questions", "F1 of a", "F1 of b"])
    return display_table.join(differences)


def _render_ablation_table(ablations: pd.DataFrame, display_table: pd.DataFrame) -> None:
    with figures.render_card("What each component gained") as toolbar:
        with toolbar:
            figures.render_downloads("ablation", lambda: build_table_downloads("ablation", display_table, ablations))
        note = "Differences are paired over questions. These are single runs, so another seed may reverse a difference."
        figures.render_static_table(display_table, note)


def _render_learning_curves(cards: Mapping[str, ModelCard], colors: Colors) -> None:
    history = architectures.build_learning_curves(cards)
    labels = {f"tune_{name}": f"Tuning {metric.label}" for name, metric in METRICS.items()}
    labels |= {"tune_nll": "Tuning loss (NLL)", "train_nll": "Training loss (NLL)"}
    labels = {column: label for column, label in labels.items() if column in history}
    if not labels:
        return
    with figures.render_card("Learning curves", key="learning-curves") as toolbar:
        with toolbar:
            column = st.selectbox(
                "Metric",
                labels,
                format_func=labels.__getitem__,
                label_visibility="collapsed",
                width=180,
                **state.bind_parameter("curve_metric", labels),
            )
            model = figures.select_highlighted_series(list(cards))
        series, series_colors, segment_column = history["model"], colors, None
        if column == "train_nll":  # The reranker has its own loss, and a further run restarts the optimizer.
            series = series.mask(history["second_reader"], series + RERANKER_SUFFIX)
            series_colors = colors | {name + RERANKER_SUFFIX: color for name, color in colors.items()}
            segment_column = "trained_further"
        chart = build_line_chart(
            history.assign(model=series),
            Field("epoch", "Epoch"),
            Field(column, labels[column]),
            series_colors,
            segment_column=segment_column,
            highlighted=[model, model + RERANKER_SUFFIX] if model else [],
        )
        with toolbar:
            figures.render_downloads("history", lambda: build_table_downloads("history", history), chart)
        figures.render_chart("learning curves", chart)


def _render_model_card(context: PageContext, cards: Mapping[str, ModelCard]) -> None:
    with figures.render_card("Model card") as toolbar:
        with toolbar:
            name = choices.select_model(
                list(dict.fromkeys([*context.models, *cards])), "card", label_visibility="collapsed"
            )
        if name in cards:
            st.html(markup.render_facts(cards[name].facts.items()))
        else:
            description = context.study.runs[name].model.info.description
            render_message([f"{name} was not trained here, so it has no card.", description], "info")
