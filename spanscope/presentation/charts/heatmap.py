"""An attention map below the start and end probabilities, as a Plotly figure."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from qa_models.interface import AttentionMap, Axis, Explanation, Token
from spanscope.presentation import display, markup

DEFAULT_COLUMN_COUNT, MAX_VISIBLE_ROWS = 56, 24
MAX_LABEL_LENGTH = 13
# Heights in pixels. Rows shrink from the maximum so that the matrix stays near its target height.
MIN_ROW_HEIGHT, MAX_ROW_HEIGHT, TARGET_MATRIX_HEIGHT, MIN_MATRIX_HEIGHT = 13, 20, 160, 72
BARS_HEIGHT, LEGEND_HEIGHT, LABELS_HEIGHT, SLIDER_HEIGHT = 44, 20, 76, 34
MIN_BAR_PROBABILITY = 0.005  # A lower bar is invisible, and a bar per token would triple the time to draw the figure.
_MAX_ROW_SUM = 1.01  # Allows for the rounding error of float16 weights.
# Translucent, so that one scale suits both themes. styles.css shades passage text with the same color.
_OPACITY_BY_LEVEL = {0.0: 0.03, 0.35: 0.2, 0.7: 0.58, 1.0: 1.0}
_COLOR_SCALE = [[level, f"rgba(124,92,230,{opacity})"] for level, opacity in _OPACITY_BY_LEVEL.items()]


class WeightScale(NamedTuple):
    """Maps weights to color levels from 0 to 1."""

    maximum: float
    decade_count: int
    """The powers of ten below `maximum` that a logarithmic scale covers. 0 selects a linear scale from zero."""

    def compute_levels(self, weights: ArrayLike) -> np.ndarray:
        fractions = np.asarray(weights, np.float32) / self.maximum
        if not self.decade_count:
            return fractions.clip(0, 1)
        return 1 + np.log10(fractions.clip(10.0**-self.decade_count, 1)) / self.decade_count

    def compute_opacities(self, weights: ArrayLike) -> np.ndarray:
        return np.interp(self.compute_levels(weights), list(_OPACITY_BY_LEVEL), list(_OPACITY_BY_LEVEL.values()))

    def list_ticks(self) -> list[float]:
        if not self.decade_count:
            return [0, self.maximum / 2, self.maximum]
        return [10.0**exponent for exponent in range(-self.decade_count, 1)]


def select_scale(attention: AttentionMap) -> WeightScale:
    """Return the scale of the 2-D map `attention`.

    A probability distribution gets a logarithmic scale from 1 down to a power of ten that is at most a tenth of
    its uniform weight. Other values, such as gates, get a linear scale.
    """
    weights = np.nan_to_num(attention.weights.astype(np.float32))
    if weights.sum(axis=1).max() > _MAX_ROW_SUM:
        return WeightScale(max(1.0, float(weights.max())), 0)
    return WeightScale(1.0, max(2, math.ceil(math.log10(10 * weights.shape[1]))))


def build_heatmap(
    explanation: Explanation,
    attention: AttentionMap,
    span: tuple[int, int] | None,
    column_count: int = DEFAULT_COLUMN_COUNT,
) -> dict[str, Any]:
    """Return the figure of the 2-D map `attention`, with `column_count` columns around `span` in view.

    The passage is on the x axis. Axes hold token indices labeled with their text, so repeated words stay distinct.
    """
    y_axis, x_axis, weights = _orient_map(attention)
    has_passage = x_axis.side == "passage"
    x_range = _compute_visible_range(x_axis.tokens, span if has_passage else None, column_count)
    y_range = _compute_visible_range(y_axis.tokens, span if y_axis.side == "passage" else None, MAX_VISIBLE_ROWS)
    row_count = round(y_range[1] - y_range[0])
    row_height = min(max(TARGET_MATRIX_HEIGHT // row_count, MIN_ROW_HEIGHT), MAX_ROW_HEIGHT)
    matrix_height = max(MIN_MATRIX_HEIGHT, row_height * row_count)
    has_bars = has_passage and len(explanation.start_probabilities) > 0  # A generative model has no span scores.
    plot_height = matrix_height + (BARS_HEIGHT if has_bars else 0)
    has_slider = has_passage and len(x_axis.tokens) > column_count
    bottom_margin = LABELS_HEIGHT + (SLIDER_HEIGHT if has_slider else 0)

    scale = select_scale(attention)
    x_values = [str(index) for index in range(len(x_axis.tokens))]
    traces: list[dict[str, Any]] = [
        {
            "type": "heatmap",
            "x": x_values,
            "y": [str(index) for index in range(len(y_axis.tokens))],
            "z": scale.compute_levels(weights),
            "customdata": np.asarray(weights, np.float32),
            "zmin": 0,
            "zmax": 1,
            "colorscale": _COLOR_SCALE,
            "colorbar": _build_color_bar(scale),
            "hovertemplate": "%{y} · %{x}<br>weight %{customdata:.2~r}<extra></extra>",
        }
    ]
    layout: dict[str, Any] = {
        "template": "none",
        "height": LEGEND_HEIGHT + plot_height + bottom_margin,
        "margin": {"l": 88, "r": 80, "t": LEGEND_HEIGHT, "b": bottom_margin, "pad": 2, "autoexpand": False},
        "dragmode": "pan",
        "bargap": 0.15,
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom", "font": {"size": 11}},
        "xaxis": _build_axis(x_axis.tokens) | {"range": x_range, "tickangle": -55},
        "yaxis": _build_axis(y_axis.tokens)
        | {
            "range": y_range[::-1],
            "domain": [0, matrix_height / plot_height],
            "fixedrange": len(y_axis.tokens) <= MAX_VISIBLE_ROWS,
        },
    }
    if has_bars:
        # A sentinel precedes the passage tokens, and has no probability.
        traces += _build_probability_bars(explanation, x_values[len(x_values) - len(explanation.passage) :])
        layout["yaxis2"] = {
            "domain": [(matrix_height + 8) / plot_height, 1],
            "range": [0, 1],
            "tickvals": [0, 1],
            "tickfont": {"size": 11},
            "fixedrange": True,
            "automargin": False,
        }
    if has_slider:
        layout["xaxis"]["rangeslider"] = {"visible": True, "thickness": 16 / plot_height}
    return {"data": traces, "layout": layout}


def format_drag_hint(attention: AttentionMap, column_count: int) -> str:
    """Return how to pan to the rest of `attention`, or "" if it fits in `column_count` columns."""
    y_axis, x_axis, _ = _orient_map(attention)
    if len(x_axis.tokens) > column_count and x_axis.side == "passage":
        return "Drag the map or the strip below it to see the rest."
    if len(x_axis.tokens) > column_count or len(y_axis.tokens) > MAX_VISIBLE_ROWS:
        return "Drag the map to see the rest."
    return ""


def _orient_map(attention: AttentionMap) -> tuple[Axis, Axis, np.ndarray]:
    """Return the y axis, the x axis and the weights of `attention`, transposed if that puts the passage on x."""
    if attention.rows.side == "passage" and attention.columns.side != "passage":
        return attention.columns, attention.rows, attention.weights.T
    return attention.rows, attention.columns, attention.weights


def _build_color_bar(scale: WeightScale) -> dict[str, Any]:
    ticks = scale.list_ticks()
    title = "weight, log scale" if scale.decade_count else "value"
    return {
        "thickness": 10,
        "outlinewidth": 0,
        "x": 1,
        "len": 1,
        "ypad": 4,
        "tickvals": scale.compute_levels(ticks).tolist(),
        "ticktext": [f"{tick:g}" for tick in ticks],
        "tickfont": {"size": 11},
        "title": {"text": title, "side": "right", "font": {"size": 11}},
    }


def _build_probability_bars(explanation: Explanation, x_values: list[str]) -> list[dict[str, Any]]:
    traces = []
    for name, values, color, pattern in (
        ("start", explanation.start_probabilities, "#009e73", ""),
        ("end", explanation.end_probabilities, "#d55e00", "/"),
    ):
        probabilities = np.asarray(values, np.float32)
        indices = np.flatnonzero(probabilities >= min(MIN_BAR_PROBABILITY, probabilities.max()))
        marker = {"color": color, "line": {"width": 0}, "pattern": {"shape": pattern, "size": 4, "solidity": 0.6}}
        traces.append(
            {
                "type": "bar",
                "name": f"{name} probability",
                "x": [x_values[index] for index in indices],
                "y": probabilities[indices],
                "yaxis": "y2",
                "marker": marker,
                "hovertemplate": f"%{{x}}<br>{name} %{{y:.3f}}<extra></extra>",
            }
        )
    return traces


def _build_axis(tokens: Sequence[Token]) -> dict[str, Any]:
    labels = (display.truncate_text(token.text, MAX_LABEL_LENGTH) for token in tokens)
    return {
        "type": "category",
        "labelalias": {str(index): markup.escape_chart_label(label) for index, label in enumerate(labels)},
        "tickfont": {"size": 11},
        "nticks": 100,
        "automargin": False,  # Each automatic margin costs a redraw.
        "showgrid": False,
        "ticks": "",
    }


def _compute_visible_range(tokens: Sequence[Token], span: tuple[int, int] | None, token_count: int) -> list[float]:
    """Return the axis range of `token_count` tokens around `span`, or from the first token if `span` is None."""
    span_indices = [
        index
        for index, token in enumerate(tokens)
        if span and token.start is not None and token.end is not None and token.start < span[1] and span[0] < token.end
    ]
    start = min(span_indices[0] - 2, (span_indices[0] + span_indices[-1] - token_count) // 2) if span_indices else 0
    start = max(0, min(start, len(tokens) - token_count))
    return [start - 0.5, min(len(tokens), start + token_count) - 0.5]
