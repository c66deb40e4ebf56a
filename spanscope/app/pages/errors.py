"""The Errors page: the cost of each error kind, the weakest slices, and samples to export or label."""

import pandas as pd
import streamlit as st

import analysis
from analysis.export.sample_sheet import SampleSettings
from analysis.results.error_kinds import RULES
from spanscope.app import state
from spanscope.app.context import PageContext
from spanscope.app.widgets import auditing, causes, choices, corrections, coverage, example, figures, labeling, slices
from spanscope.app.widgets.feedback import render_message
from spanscope.presentation import display, markup
from spanscope.presentation.charts import bars
from spanscope.presentation.charts.base import Chart
from spanscope.presentation.downloads import Download, build_sample_downloads, build_table_downloads

MAX_PREVIEW_ROWS = 1_000
EMPTY_SAMPLE = "The sample is empty. Ask for more questions, or remove a filter."


def render_page(context: PageContext) -> None:
    choices.require_scores(context)
    renderers = {
        "Kinds and sample": _render_kinds_tab,
        "Causes": causes.render_causes_tab,
        "Weakest slices": _render_slices_tab,
        "Label": _render_label_tab,
        "Import labels": labeling.render_label_import,
        corrections.AUDIT_TAB: auditing.render_audit_tab,
    }
    figures.render_tabs("view_of_errors", renderers, context)


def _render_kinds_tab(context: PageContext) -> None:
    _render_points_lost_card(context)
    _render_sample_card(context)


def _render_slices_tab(context: PageContext) -> None:
    slices.render_slice_search(context)
    coverage.render_caveats(context)


def _render_points_lost_card(context: PageContext) -> None:
    def build_figure() -> tuple[pd.DataFrame, Chart]:
        points_lost = analysis.points_lost(context.results)
        return points_lost, bars.build_points_lost_bars(points_lost, context.colors)

    points_lost, chart = context.memoize("points lost", build_figure)
    scoreboard = context.memoize("scoreboard", lambda: analysis.scoreboard(context.results)).dropna(subset="f1")
    rows = zip(scoreboard["model"], scoreboard["f1"], display.format_counts(scoreboard), strict=True)
    totals = ", ".join(f"{100 - f1:.1f} for {name} (n={count})" for name, f1, count in rows)
    with figures.render_card("What each kind of error costs", key="kinds") as toolbar:
        with toolbar:
            with st.popover("Rules", type="tertiary", icon=":material/rule:"):
                st.html(
                    markup.render_note("An error gets the first kind that fits its answer.")
                    + markup.render_facts((kind, RULES[kind]) for kind in points_lost["kind"].unique())
                )
            figures.render_downloads(
                "error-kinds",
                lambda: build_table_downloads(
                    "error-kinds", display.format_points_lost_table(points_lost), points_lost
                ),
                chart,
            )
        figures.render_chart("points lost", chart, figures.build_drilldown_callback(points_lost))
        render_message(f"The bars sum to 100 minus F1: {totals}. Click one to read its questions.")
        coverage.render_caveats(context)


def _select_sample(context: PageContext) -> tuple[SampleSettings, pd.DataFrame]:
    with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall"):
        is_errors_only = state.get_view().errors_only
        wrong_count = st.number_input("Wrong, per model", 0, width=125, **state.bind_parameter("wrong"))
        correct_count = st.number_input(
            "Right, per model", 0, width=125, disabled=is_errors_only, **state.bind_parameter("correct")
        )
        seed = st.number_input("Seed", 0, width=125, **state.bind_parameter("seed"))
        stratify = choices.select_attribute(context, "Spread evenly over", "stratify", None)
        st.toggle("Errors only", **state.bind_parameter("errors_only"))
    settings = SampleSettings(0 if is_errors_only else correct_count, wrong_count, seed, stratify, tuple(context.where))
    return settings, context.memoize(("sample", settings), lambda: settings.draw(context.results))


def _render_sample_card(context: PageContext) -> None:
    with figures.render_card("A sample of the filtered questions", key="sample-card") as toolbar:
        settings, sample = _select_sample(context)
        if sample.empty:
            render_message(EMPTY_SAMPLE, "info")
            return

        def build_files() -> list[Download]:
            return build_sample_downloads(sample, context.study.data, settings, context.unfiltered_results)

        with toolbar:
            label = f"Download CSV ({len(sample):,} rows)"
            figures.render_download_button(
                label, "sample-csv", lambda: build_files()[0], type="primary", size="medium", icon=":material/download:"
            )
            extra_files = [file for file in build_files() if file.label not in figures.TABLE_FORMATS]
            figures.render_downloads("sample", build_files, extra_files=extra_files)
        render_message(
            "The CSV has the passages and attributes too. Fill in its tags and note columns, and import it again."
        )
        preview = sample.head(MAX_PREVIEW_ROWS)
        figures.render_table(
            "sample preview",
            display.format_example_table(preview, "model"),
            lambda key: state.show_examples((), preview["model"][key], question_id=preview["id"][key]),
            widths={"Question": 290, "Gold answers": 150, "Prediction": 150},
        )


def _render_label_tab(context: PageContext) -> None:
    settings, sampled_rows = _select_sample(context)
    sample = sampled_rows.drop_duplicates("row")
    if sample.empty and not example.has_labeled_question_open(context):
        render_message(EMPTY_SAMPLE, "info")
        return
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        example_index, _ = example.render_pager(context, sample)
        st.caption(f"· {int(((sample['tags'] != '') | (sample['note'] != '')).sum()):,} labelled")
    question_column, label_column = st.columns([2.3, 1])
    with question_column.container(border=True, gap="xsmall", height="stretch"):
        example.render_heading(context, example_index, context.models)
        example.render_passage(context, example_index, context.models)
    with label_column.container(border=True, gap="xsmall", height="stretch"):
        labeling.render_label_editor(context, context.study.data[example_index].id)
    with figures.render_card("Questions per tag"):
        labeling.render_tag_counts(context)
    labeling.render_tag_rates(context, settings, sampled_rows)
