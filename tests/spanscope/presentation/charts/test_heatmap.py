import numpy as np
import pytest
from plotly.graph_objects import Figure

from qa_models.interface import NULL_TOKEN, AttentionMap, Axis, Explanation, Token
from spanscope.presentation.charts.heatmap import DEFAULT_COLUMN_COUNT, build_heatmap, format_drag_hint, select_scale

PASSAGE = (NULL_TOKEN, *(Token("<b>", 4 * index, 4 * index + 3) for index in range(700)))
QUESTION = (Token("the", 0, 3), Token("the", 4, 7))
UNIFORM = np.full(len(PASSAGE), 1 / len(PASSAGE))


def build_figure(attention, span=None, probabilities=UNIFORM):
    figure = build_heatmap(Explanation(PASSAGE, QUESTION, probabilities, probabilities, (attention,)), attention, span)
    Figure(figure)  # Raises on an invalid property.
    return figure


def test_heatmap_keeps_repeated_words_distinct_and_centers_on_span():
    attention = AttentionMap("", "", Axis("passage", PASSAGE), Axis("question", QUESTION), np.full((701, 2), 0.5))
    figure = build_figure(attention, (2000, 2003))
    trace, axis = figure["data"][0], figure["layout"]["xaxis"]
    assert (len(set(trace["x"])), len(set(trace["y"])), trace["z"].shape) == (701, 2, (2, 701))
    assert axis["range"][0] < 501 < axis["range"][1] == axis["range"][0] + DEFAULT_COLUMN_COUNT
    assert axis["labelalias"]["501"] == "&lt;b&gt;"


def test_heatmap_shows_weak_weights_on_labeled_log_scale():
    weights = np.zeros((2, 701))
    weights[:, :4] = [0.93, 0.02, 0.01, 0.001]
    attention = AttentionMap("", "", Axis("question", QUESTION), Axis("passage", PASSAGE), weights)
    trace = build_figure(attention)["data"][0]
    assert trace["z"][0, 2:5] == pytest.approx([0.5, 0.25, 0])
    assert trace["customdata"] == pytest.approx(weights)
    color_bar = trace["colorbar"]
    assert color_bar["title"]["text"] == "weight, log scale"
    assert color_bar["tickvals"][color_bar["ticktext"].index("0.01")] == pytest.approx(0.5)
    strong, weak = select_scale(attention).compute_opacities([0.93, 0.02])
    assert 0.2 < weak < strong / 2


def test_heatmap_uses_linear_scale_for_gate_values():
    steps = Axis("step", (Token("forward"), Token("backward")))
    trace = build_figure(AttentionMap("", "", steps, Axis("passage", PASSAGE), np.full((2, 701), 0.4)))["data"][0]
    assert trace["z"] == pytest.approx(0.4)
    assert trace["colorbar"]["ticktext"] == ["0", "0.5", "1"]


def test_heatmap_aligns_visible_bars_after_sentinel():
    columns, probabilities = Axis("passage", (Token("[sentinel]"), *PASSAGE)), np.full(701, 1e-4)
    probabilities[[0, 9]] = 0.3, 0.6
    attention = AttentionMap("", "", Axis("question", QUESTION), columns, np.zeros((2, 702)))
    bars = build_figure(attention, probabilities=probabilities)["data"][1]
    assert dict(zip(bars["x"], bars["y"], strict=True)) == pytest.approx({"1": 0.3, "10": 0.6})


def test_heatmap_omits_bars_without_span_probabilities():
    attention = AttentionMap("", "", Axis("step", (Token("mill"),)), Axis("passage", PASSAGE), UNIFORM[None])
    assert [trace["type"] for trace in build_figure(attention, probabilities=np.ones(0))["data"]] == ["heatmap"]


def test_drag_hint_appears_only_for_clipped_map():
    attention = AttentionMap("", "", Axis("step", (Token("state"),)), Axis("question", QUESTION), np.full((1, 2), 0.5))
    assert format_drag_hint(attention, column_count=2) == ""
    assert format_drag_hint(attention, column_count=1) == "Drag the map to see the rest."
