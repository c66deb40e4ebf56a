"""The Compare page: the paired difference between two models, by slice, by question and by error kind."""

import pandas as pd
import streamlit as st

import analysis
from analysis.export.cells import SPREAD_NOTE
from analysis.results import attributes
from analysis.results.metrics import get_p_value_column, get_text_metrics
from analysis.results.run_groups import count_runs
from analysis.selection import filters, groups
from analysis.statistics import comparison
from qa_data.text.messages import format_count
from spanscope.app import state
from spanscope.app.context import PageContext
from spanscope.app.widgets import attention, buckets, choices, coverage, example, figures, slices
from spanscope.app.widgets.feedback import catch_input_errors, render_message
from spanscope.presentation import display, example_markup, markup
from spanscope.presentation.charts import bars, grid
from spanscope.presentation.charts.base import Chart
from spanscope.presentation.downloads import build_table_downloads

QUESTIONS_TAB = "Questions"
QUESTION_LIST_LABELS = {
    "differ": "Their answers differ",
    "only_a": "Only A is right",
    "only_b": "Only B is right",
    "both_exact": "Both are right",
    "neither": "Neither is right",
}
MAX_CHART_ROWS, HEATMAP_TOKEN_COUNT = 40, 18


def render_page(context: PageContext) -> None:
    if len(context.models) < 2:
        render_message(
            "Comparing takes two models. Choose a second one in the sidebar, or add a predictions file.", "info"
        )
        return
    a, b = _select_pair(context)
    choices.require_questions(context)
    with st.container(key="optional-filter-notice"):
        _render_per_model_filter_notice(context, a, b)
    if not context.study.data.has_gold:
        render_message("This data set has no gold answers, so only the models' disagreements can be shown.", "info")
        _render_questions_tab(context, a, b)
        return
    overall = context.memoize(("compare", a, b), lambda: analysis.compare(context.results, a, b))
    left, right = st.columns(2)
    with left:
        _render_difference_card(overall, a, b)
    with right:
        _render_contingency_card(overall, a, b)
    if context.missing == "skip" and overall["missing"].item():
        render_message(
            f"A paired comparison uses the {overall['total'].item():,} questions that both models have.", "info"
        )
    seed_notices = context.memoize(("seed notices", a, b), lambda: _list_seed_notices(context, a, b))
    coverage.render_caveats(context, models=[a, b], footnotes=seed_notices)
    renderers = {
        "By slice": _render_slices_tab,
        QUESTIONS_TAB: _render_questions_tab,
        "Largest gaps": slices.render_slice_search,
        "Error kinds": _render_kinds_tab,
    }
    figures.render_tabs("view_of_pair", renderers, context, a, b)


def _list_seed_notices(context: PageContext, a: str, b: str) -> list[str]:
    """Say which variation between runs the comparison includes, and which it cannot."""
    notices = analysis.list_comparison_notices(context.results, [a, b])
    counts = count_runs(context.results)
    if group_names := [f"{name} ({counts[name]} runs)" for name in (a, b) if counts[name] > 1]:
        notices.insert(
            0,
            f"The intervals and p-values include the variation between the runs of {' and '.join(group_names)}. "
            f"{SPREAD_NOTE} Answers, error kinds and the counts of who is right are those of a group's first run.",
        )
    return notices


def _select_pair(context: PageContext) -> tuple[str, str]:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown("**A**", width="content")
        a = choices.select_model(context.models, "a", "Model A", label_visibility="collapsed")
        st.markdown("**B**", width="content")
        others = [name for name in context.models if name != a]  # The last is the one that the user added last.
        b = choices.select_model(others, "b", "Model B", default=others[-1], label_visibility="collapsed")
    return a, b


def _render_per_model_filter_notice(context: PageContext, a: str, b: str) -> None:
    """Explain the counts under a filter such as `right=no`, which selects different questions for each model."""
    if _bind_unbound_filters(context.where, a) == _bind_unbound_filters(context.where, b):
        return
    keys_a, keys_b = (context.get_rows(name)["question_key"] for name in (a, b))
    render_message(
        f"The filters test each model's own answers. {len(keys_a):,} questions pass for {a}, {len(keys_b):,} for {b}, "
        f"and {context.results['question_key'].nunique():,} for at least one selected model. "
        f"This page compares the {keys_a.isin(keys_b).sum():,} that pass for both.",
        "info",
    )
    with st.container(horizontal=True):
        for name, keys in ((a, keys_a), (b, keys_b)):
            st.button(
                markup.escape_label(f"Compare on the {len(keys):,} of {name}"),
                size="medium",
                disabled=keys.empty,
                on_click=state.set_filters,
                args=(_bind_unbound_filters(context.where, name),),
            )


def _bind_unbound_filters(where: list[str], model: str) -> list[str]:
    """Return `where` with `model` added to each model-dependent filter that names no model."""
    return [
        text if filters.Filter.parse(text).model else groups.bind_filters_to_model([text], model)[0] for text in where
    ]


def _render_difference_card(overall: pd.DataFrame, a: str, b: str) -> None:
    [record] = overall.to_dict("records")
    metrics = get_text_metrics()
    with figures.render_card("A minus B, paired", key="difference", fill=True) as toolbar:
        with toolbar:
            figures.render_downloads(
                "difference",
                lambda: build_table_downloads("difference", overall),
            )
        with st.grid(len(metrics), min_column_width=120):
            for name, metric in metrics.items():
                column = f"{name}_difference"
                interval = display.format_interval(record[f"{column}_low"], record[f"{column}_high"], signed=True)
                scores = [
                    f"{side.upper()}: {display.format_with_interval(overall, f'{name}_{side}')[0]}" for side in "ab"
                ]
                value = markup.render_element(
                    "strong",
                    display.format_number(record[column], signed=True),
                    css="ss-difference",
                )
                st.html(
                    markup.render_element("div", metric.label)
                    + value
                    + markup.render_note(
                        f"{interval}, {display.format_p_phrase(record[get_p_value_column(name)])}", *scores
                    )
                )
        st.html(markup.render_element("span", display.format_comparison(overall, a, b)))


def _render_contingency_card(overall: pd.DataFrame, a: str, b: str) -> None:
    [record], view = overall.to_dict("records"), state.get_view()
    with figures.render_card("Who is right, by EM", key="two-by-two", fill=True) as toolbar:
        with toolbar:
            figures.render_downloads(
                "who-is-right",
                lambda: build_table_downloads("who-is-right", display.format_contingency_table(overall, a, b)),
            )
        with st.grid(2, min_column_width=100, wrap=False, gap="xsmall"):
            for cell in ("both_exact", "only_a", "only_b", "neither"):
                st.button(
                    f"**{record[cell]:,}** :small[({record[cell] / record['total']:.0%})]  \n"
                    f":small[{QUESTION_LIST_LABELS[cell]}]",
                    key=f"quadrant-{cell}",
                    type="primary" if (view.view_of_pair, view.cell) == (QUESTIONS_TAB, cell) else "secondary",
                    width="stretch",
                    wrap=True,
                    on_click=state.update_view,
                    kwargs={"cell": cell, "view_of_pair": QUESTIONS_TAB, "id": None},
                )
        render_message("Click a count to read those questions.")


def _render_slices_tab(context: PageContext, a: str, b: str) -> None:
    names = list(attributes.DEFAULT_ATTRIBUTES)
    with st.container(horizontal=True, vertical_alignment="bottom", horizontal_alignment="distribute"):
        if custom_name := choices.select_attribute(context, "Also by", "gap_by", None):
            names = list(dict.fromkeys([custom_name, *names]))
        buckets.render_edges_menu(context, names)
    buckets.render_edge_errors(context, names)
    edges = buckets.get_edges(context, names)

    def build_figures() -> dict[str, tuple[pd.DataFrame, Chart]]:
        frames = {name: analysis.compare(context.results, a, b, name, edges) for name in names}
        shared_scale = [frames[name] for name in attributes.DEFAULT_ATTRIBUTES]
        chart_rows = {name: frame.nlargest(MAX_CHART_ROWS, "total").sort_index() for name, frame in frames.items()}
        return {
            name: (frame, bars.build_difference_bars(chart_rows[name], name, a, b, context.colors, shared_scale))
            for name, frame in frames.items()
        }

    for name, (frame, chart) in context.memoize(("differences", a, b, *names, repr(edges)), build_figures).items():
        _render_slice_card(a, b, name, frame, chart)


def _render_slice_card(a: str, b: str, name: str, frame: pd.DataFrame, chart: Chart) -> None:
    with figures.render_card(f"By {attributes.get_attribute(name).label.lower()}") as toolbar:
        with toolbar:
            figures.render_downloads(
                name,
                lambda: build_table_downloads(name, frame),
                chart,
            )
        figures.render_chart(f"{name} differences", chart, figures.build_filter_callback(frame))
        if len(frame) > MAX_CHART_ROWS:
            render_message(
                f"The chart shows the {MAX_CHART_ROWS} largest of {len(frame):,} groups. The downloaded table has all."
            )


def _render_questions_tab(context: PageContext, a: str, b: str) -> None:
    list_names = list(QUESTION_LIST_LABELS) if context.study.data.has_gold else ["differ"]
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        list_name = st.selectbox(
            "Questions",
            list_names,
            format_func=QUESTION_LIST_LABELS.__getitem__,
            width=210,
            label_visibility="collapsed",
            **state.bind_parameter("cell", list_names, resets=["id"]),
        )
        rows = _select_questions(analysis.pair(context.results, a, b), list_name)
        if rows.empty:
            render_message("There are no such questions here.", "info")
            return
        example_index, list_index = example.render_pager(context, rows)
    with st.container(border=True, gap="xsmall"):
        example.render_heading(context, example_index, (a, b))
        example.render_passage(context, example_index, (a, b))
    open_example, answers = context.study.data[example_index], context.get_answers(example_index)
    for column, name, key_prefix in zip(st.columns(2), (a, b), ("a_", "b_"), strict=True):
        with column.container(border=True, height="stretch", gap="xsmall"), catch_input_errors():
            st.html(markup.render_model_name(name, context.colors[name]))
            span = example_markup.get_best_span(open_example, answers[name])
            attention.render_heatmap(context, name, open_example, span, key_prefix, HEATMAP_TOKEN_COUNT)
    _render_question_table(context, rows, list_index, QUESTION_LIST_LABELS[list_name], a, b)


def _select_questions(paired: pd.DataFrame, list_name: str) -> pd.DataFrame:
    if list_name == "differ":
        return analysis.disagreements(paired)
    return paired[comparison.compute_cell_mask(paired, list_name)]


def _render_question_table(
    context: PageContext, rows: pd.DataFrame, list_index: int | None, title: str, a: str, b: str
) -> None:
    with figures.render_card(f"{title}: {format_count(len(rows), 'question')}") as toolbar:
        with toolbar:
            figures.render_downloads(
                "questions",
                lambda: build_table_downloads("questions", _format_questions(rows, a, b).assign(id=rows["id"])),
                extra_files=example.list_side_by_side_downloads(context, rows),
            )
        example.render_question_list(rows, list_index, lambda page_rows: _format_questions(page_rows, a, b))


def _format_questions(paired: pd.DataFrame, a: str, b: str) -> pd.DataFrame:
    display_table = display.format_example_table(paired).filter(["Question", "Gold answers", "Tags", "Note"])
    predictions = {f"A: {a}": paired["prediction"], f"B: {b}": paired["prediction_b"]}
    return display_table.assign(**{label: column.map(display.format_answer) for label, column in predictions.items()})


def _render_kinds_tab(context: PageContext, a: str, b: str) -> None:
    transitions = context.memoize(("kind moves", a, b), lambda: analysis.kind_moves(context.results, a, b))
    chart = grid.build_kind_transition_grid(transitions, a, b)
    with figures.render_card("How questions move between kinds, from A to B") as toolbar:
        with toolbar:
            figures.render_downloads(
                "kind-moves", lambda: build_table_downloads("kind-moves", transitions.drop(columns="where")), chart
            )
        figures.render_chart("kind moves", chart, figures.build_drilldown_callback(transitions, b))
        render_message("Click a cell to read its questions.")
