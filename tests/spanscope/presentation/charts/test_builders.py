"""Properties of the chart builders, on results with long model names and long group labels."""

from concurrent.futures import ThreadPoolExecutor

import altair as alt
import pandas as pd
import pytest

import analysis
from analysis.results.metrics import METRICS, QuestionMetric, get_text_metrics
from benchmarks.browser import CHROMIUM, launch_chromium
from spanscope.presentation.charts import bars, grid
from spanscope.presentation.charts.base import assign_colors
from spanscope.presentation.charts.curves import DIMMED_OPACITY, MAX_TOOLTIPS_PER_LINE, Field, build_line_chart
from spanscope.presentation.charts.parallel import build_parallel_coordinates
from spanscope.presentation.charts.scatter import build_labeled_scatter
from tests.spanscope.presentation.charts.svg_layout import list_layout_errors

MODEL_NAMES = [f"deberta-v3-large-squad2-seed-{index}" for index in range(7)]


@pytest.fixture
def charts(demo_study):
    results = demo_study.results()
    names = dict(zip("ab", MODEL_NAMES, strict=False))
    results["model"] = results["model"].cat.rename_categories(names)
    results["article"] = results["article"].cat.rename_categories(lambda title: f"WWW, {title}, and its many suburbs")
    a, b = names.values()
    colors, edges = assign_colors(MODEL_NAMES), {"context_length": [60, 260_000]}
    split = analysis.breakdown(results, ["context_length", "answerable"], edges)
    crossed = analysis.breakdown(results[results["model"] == a], ["article", "context_length"])
    points = pd.DataFrame({"model": MODEL_NAMES, "x": range(93, 100), "y": 60.0, "y_low": 55, "y_high": 65, "total": 9})
    x, y = Field("x", "X"), Field("y", "Y")
    return {
        "scores": bars.build_score_bars(analysis.breakdown(results, "article"), "article", colors),
        "split": bars.build_score_bars(split, "context_length", {a: colors[a], b: colors[b]}, split=True),
        "differences": bars.build_difference_bars(analysis.compare(results, a, b, "article"), "article", a, b, colors),
        "points lost": bars.build_points_lost_bars(analysis.points_lost(results), colors),
        "crossed": grid.build_score_grid(crossed, ["article", "context_length"], ["Article", "Length"], colors[a]),
        "transitions": grid.build_kind_transition_grid(analysis.kind_moves(results, a, b), a, b),
        "lines": build_line_chart(points, x, y, colors, rule_x=95),
        "calibration": build_line_chart(points, x, y, colors, style="calibration"),
        "scatter": build_labeled_scatter(points, x, y, colors),
        "parallel": build_parallel_coordinates(points[["model", "x", "y"]], "model", colors),
    }


def test_builders_return_valid_vega_lite(charts):
    for chart in charts.values():
        spec = chart.spec | {"data": {"name": "rows"}}
        assert len(alt.LayerChart.from_dict(spec, validate=True).layer) == len(spec["layer"])


@pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH")
def test_exported_text_is_not_clipped_or_overlapping(charts):
    html = "".join(chart.to_svg().decode() for chart in charts.values())
    assert html.count('class="marks"') == len(charts)
    # Playwright allows one synchronous instance per thread, and the app's tests hold one for the whole session.
    with ThreadPoolExecutor(1) as executor:
        assert executor.submit(render_and_list_errors, html).result() == []


def render_and_list_errors(html):
    with launch_chromium() as browser:
        page = browser.new_page()
        page.set_content(html)
        return list_layout_errors(page)


def test_score_grid_orders_buckets_that_first_row_lacks(demo_study):
    by = ["answerable", "context_length"]
    breakdown = analysis.breakdown(demo_study.results(), by).query("model == 'a'")
    expected = list(breakdown["context_length"].unique())
    data = grid.build_score_grid(breakdown.iloc[2:], by, by, "red").data
    assert list(data["column"].unique()) != expected
    assert list(data.sort_values("column_label")["column"].unique()) == expected


def test_score_bars_have_panel_per_text_metric(demo, fake_model, monkeypatch):
    labels = [metric.label for metric in get_text_metrics().values()]
    monkeypatch.setitem(METRICS, "short", QuestionMetric("Short", "", lambda answer: len(answer.text) < 5))
    results = analysis.Study.open(demo.sample(20), [fake_model(lambda _: "", "a")]).results()
    chart = bars.build_score_bars(analysis.breakdown(results, "answerable"), "answerable", assign_colors("a"))
    assert list(chart.data["metric"].unique()) == [*labels, "Short"]


def test_line_chart_dims_series_that_are_not_highlighted():
    frame = pd.DataFrame({"model": ["a", "b"], "x": 1, "y": 2})
    arguments = (frame, Field("x", "X"), Field("y", "Y"), assign_colors("ab"))
    assert build_line_chart(*arguments).data["opacity"].tolist() == [1, 1]
    assert build_line_chart(*arguments, highlighted=["b"]).data["opacity"].tolist() == [DIMMED_OPACITY, 1]


def test_line_chart_limits_tooltips_of_long_lines_only():
    frame = pd.DataFrame({"model": ["a"] * 201 + ["b"] * 9, "x": range(210), "y": 1})
    data = build_line_chart(frame, Field("x", "X"), Field("y", "Y"), assign_colors("ab")).data
    counts = data.groupby("series")["has_tooltip"].sum()
    assert MAX_TOOLTIPS_PER_LINE / 2 < counts["a"] <= MAX_TOOLTIPS_PER_LINE
    assert counts["b"] == 9
