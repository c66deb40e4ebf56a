"""The Overview page: each model's scores, overall and by attribute."""

from collections.abc import Sequence
from functools import partial

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

import analysis
from analysis.export.cells import SPREAD_NOTE
from analysis.export.score_tables import TIE_NOTE
from analysis.results import attributes
from spanscope.app import state
from spanscope.app.context import PageContext
from spanscope.app.widgets import buckets, choices, corrections, coverage, figures, ranking
from spanscope.app.widgets.adversarial import render_adversarial_card
from spanscope.app.widgets.feedback import catch_input_errors, render_message
from spanscope.app.widgets.scoreboard import render_scoreboard
from spanscope.presentation import markup
from spanscope.presentation.charts import bars, grid
from spanscope.presentation.charts.base import Chart
from spanscope.presentation.downloads import Download, build_table_downloads

MAX_CHART_ROWS, MAX_GRID_COLUMNS = 40, 9
DEFAULT_CUSTOM_ATTRIBUTE = "question_type"
CUSTOM_PREFIX = "more_"
"""The prefix of the URL parameters of the breakdown whose attribute the user selects."""


def render_page(context: PageContext) -> None:
    choices.require_questions(context)
    if not context.study.data.has_gold:
        _render_answer_counts(context)
        return
    with st.container(key="optional-shortcut"):  # It is always present, so that the elements below are not remounted.
        if context.where:
            _render_error_shortcuts(context)
    render_adversarial_card(context)
    _render_scoreboard_card(context)
    corrections.render_corrected_scores(context)
    for name in attributes.DEFAULT_ATTRIBUTES:
        with figures.render_card(f"By {attributes.get_attribute(name).label.lower()}", key=name) as toolbar:
            _render_breakdown(context, name, toolbar)
    _render_custom_breakdown(context)


def _render_scoreboard_card(context: PageContext) -> None:
    ranked = ranking.get_ranking(context)
    scoreboard = (
        ranked.scoreboard if ranked else context.memoize("scoreboard", lambda: analysis.scoreboard(context.results))
    )

    def build_files() -> list[Download]:
        if ranked:
            return build_table_downloads("ranking", analysis.tabulate_ranking(context.results, scoreboard), scoreboard)
        return build_table_downloads("scoreboard", analysis.tabulate_scores(context.results), scoreboard)

    notes = [f"Metric: {context.study.data.metric_name}, with 95% intervals."]
    if "runs" in scoreboard:
        notes.append(f"A group has the mean of its runs. {SPREAD_NOTE}")
    if ranked:
        notes.append(TIE_NOTE)
    elif len(context.models) >= ranking.MIN_RANKED_MODELS:
        notes.append("The models are scored on different questions here, so they are not ranked.")
    with figures.render_card("Ranking by F1" if ranked else "Scoreboard", key="scoreboard") as toolbar:
        with toolbar:
            figures.render_download_button(
                "Report",
                "report",
                lambda: _build_report_download(context),
                type="tertiary",
                icon=":material/description:",
            )
            figures.render_downloads("scoreboard", build_files)
        render_scoreboard(scoreboard, context.colors, ranked.oracle if ranked else None)
        if ranked:
            ranking.render_agreement_buttons(ranked)
        seed_notices = analysis.list_comparison_notices(context.results) if ranked else []
        render_message([" ".join([*notes, "Click a score or a bar for its questions."]), *seed_notices])
        coverage.render_caveats(context)
        if ranked:
            ranking.render_pair_matrix(context, ranked)


def _build_report_download(context: PageContext) -> Download:
    """Return the report with the buckets, splits and crossed attributes that the page displays."""
    from spanscope.report import DEFAULT_CROSSED_ATTRIBUTES, build_report

    view = state.get_view()
    edges = buckets.get_edges(context, attributes.DEFAULT_ATTRIBUTES)
    splits = {name: view.get_parameter(f"{name}_split") for name in attributes.DEFAULT_ATTRIBUTES}
    if view.more and (name := _get_custom_attribute(context)) not in splits:
        edges |= buckets.get_edges(context, [name], CUSTOM_PREFIX)
        splits[name] = view.get_parameter(f"{CUSTOM_PREFIX}split")
    crossed: Sequence[str] = DEFAULT_CROSSED_ATTRIBUTES
    if view.more and (crossed_name := _get_crossed_attribute(context)):
        crossed = (_get_custom_attribute(context), crossed_name)
        edges |= buckets.get_edges(context, [name for name in crossed if name not in splits], CUSTOM_PREFIX)
    arguments = (context.study, context.results, context.where, context.colors)
    build = partial(build_report, *arguments, edges=edges, split=splits, crossed=crossed)
    return Download("Report", "spanscope-report.html", "text/html", build)


def _get_custom_attribute(context: PageContext) -> str:
    names = attributes.list_attributes(context.unfiltered_results)
    return state.resolve_option(state.get_view().by, names, DEFAULT_CUSTOM_ATTRIBUTE, choices.format_attribute_label)


def _get_crossed_attribute(context: PageContext) -> str:
    """Return the attribute that is crossed with the custom one, or "" if there is none."""
    names = ["", *attributes.list_attributes(context.unfiltered_results)]
    name = state.resolve_option(state.get_view().crossed, names, None, choices.format_attribute_label)
    return "" if name == _get_custom_attribute(context) else name


def _render_error_shortcuts(context: PageContext) -> None:
    results = context.results
    error_counts = (results["scored"] & ~results["right"]).groupby(results["model"], observed=False).sum()
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption("Read this slice's failures:", width="content")
        for name, error_count in error_counts.items():
            st.button(
                markup.escape_label(f"{error_count:,} by {name}"),
                key=f"errors of {name}",
                icon=":material/arrow_forward:",
                icon_position="right",
                size="medium",
                disabled=not error_count,
                on_click=state.show_examples,
                args=((), name, "Wrong"),
            )


def _render_breakdown(context: PageContext, name: str, toolbar: DeltaGenerator, prefix: str = "") -> None:
    """Render the scores by the attribute `name`. `prefix` begins the names of its URL parameters and widget keys."""
    with toolbar:
        is_split = name != "answerable" and st.toggle(
            "Split by answerability",
            help="The share of unanswerable questions differs between groups, and can explain a trend by itself.",
            **state.bind_parameter(f"{prefix}split" if prefix else f"{name}_split"),
        )
        buckets.render_edges_menu(context, [name], prefix)
    by, edges = [name, "answerable"] if is_split else [name], buckets.get_edges(context, [name], prefix)

    def build_figure() -> tuple[pd.DataFrame, Chart, list[str]]:
        breakdown = analysis.breakdown(context.results, by, edges)
        chart_rows, notes = _select_largest_groups(breakdown, [name], [MAX_CHART_ROWS])
        return breakdown, bars.build_score_bars(chart_rows, name, ranking.sort_colors_by_rank(context), is_split), notes

    breakdown, chart, notes = context.memoize(("breakdown", *by, repr(edges)), build_figure)
    with toolbar:
        figures.render_downloads(
            prefix + name,
            lambda: build_table_downloads(name, breakdown),
            chart,
        )
    buckets.render_edge_errors(context, [name], prefix)
    figures.render_chart(
        f"{prefix}{name} chart",
        chart,
        figures.build_drilldown_callback(breakdown),
        figures.build_filter_callback(breakdown),
    )
    render_message(notes)


def _render_crossed_breakdown(context: PageContext, by: list[str], toolbar: DeltaGenerator) -> None:
    with toolbar:
        model = choices.select_model(context.models, width=170)
        buckets.render_edges_menu(context, by, CUSTOM_PREFIX)
    breakdown = analysis.breakdown(context.results, by, buckets.get_edges(context, by, CUSTOM_PREFIX))
    model_rows = breakdown[breakdown["model"] == model]
    chart_rows, notes = _select_largest_groups(model_rows, by, [MAX_CHART_ROWS, MAX_GRID_COLUMNS])
    titles = [attributes.get_attribute(name).label for name in by]
    chart = grid.build_score_grid(chart_rows, by, titles, context.colors[model])
    with toolbar:
        figures.render_downloads(
            "crossed",
            lambda: build_table_downloads("crossed", breakdown),
            chart,
        )
    buckets.render_edge_errors(context, by, CUSTOM_PREFIX)
    figures.render_chart("crossed chart", chart, figures.build_drilldown_callback(breakdown))
    render_message(
        ["Each cell shows F1 and the number of questions. Hover for the interval, or click to read them.", *notes]
    )


def _select_largest_groups(
    breakdown: pd.DataFrame, by: Sequence[str], max_counts: Sequence[int]
) -> tuple[pd.DataFrame, list[str]]:
    """Keep at most `max_counts[i]` values of the attribute `by[i]`. Return the rows, and a note on each reduction."""
    notes = []
    for name, max_count in zip(by, max_counts, strict=True):
        if breakdown[name].nunique() > max_count:
            sizes = breakdown.groupby(name, observed=True)["total"].sum()
            breakdown = breakdown[breakdown[name].isin(sizes.nlargest(max_count).index)]
            notes.append(
                f"The chart shows the {max_count} largest of {len(sizes):,} groups. The downloaded table has all."
            )
    return breakdown, notes


def _render_custom_breakdown(context: PageContext) -> None:
    expander = st.expander("By any other attribute, or two crossed", **state.bind_parameter("more"))
    if not expander.open:
        return
    with expander, catch_input_errors():
        toolbar = st.container(horizontal=True, vertical_alignment="bottom")
        with toolbar:
            name = str(choices.select_attribute(context, "Attribute", "by", DEFAULT_CUSTOM_ATTRIBUTE))
            crossed_name = choices.select_attribute(context, "Crossed with", "crossed", None)
        if crossed_name and crossed_name != name:
            _render_crossed_breakdown(context, [name, crossed_name], toolbar)
        else:
            _render_breakdown(context, name, toolbar, CUSTOM_PREFIX)


def _render_answer_counts(context: PageContext) -> None:
    render_message(
        "This data set has no gold answers, so it has no scores. Its predictions can be browsed and compared.", "info"
    )
    for name in context.models:
        rows = context.get_rows(name)
        st.button(
            markup.escape_label(f"{name} answers {int((~rows['abstained']).sum()):,} of {len(rows):,} questions"),
            icon=":material/arrow_forward:",
            icon_position="right",
            on_click=state.show_examples,
            args=((), name),
        )
    coverage.render_caveats(context)
