"""A scatter plot with a labeled point and an interval per model."""

from functools import lru_cache
from itertools import count
from typing import Any, NamedTuple

import pandas as pd

from spanscope.presentation.charts.base import (
    FONT_SIZE,
    GRAY,
    TEXT_COLOR,
    Chart,
    Colors,
    assign_shapes,
    to_vega_spec,
)
from spanscope.presentation.charts.curves import Field
from spanscope.presentation.charts.text_layout import estimate_text_width, wrap_text

# In pixels. Labels are placed for the plot width in a 1024-pixel window, and only move apart in a wider one.
MIN_PLOT_WIDTH, PLOT_HEIGHT, MAX_LABEL_WIDTH, LABEL_MARGIN, LINE_HEIGHT, POINT_RADIUS = 570, 320, 220, 12, 14, 5


class _Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    def intersects(self, other: _Box) -> bool:
        return (
            self.left < other.right and other.left < self.right and self.top < other.bottom and other.top < self.bottom
        )


def build_labeled_scatter(frame: pd.DataFrame, x: Field, y: Field, colors: Colors) -> Chart:
    """Plot a point per row of `frame`, labeled with its `model`. `x` is a cost, so its axis starts at 0."""
    data = pd.DataFrame(
        {
            "key": frame.index,
            "model": frame["model"].astype(str),
            "x": frame[x.column],
            "y": frame[y.column],
            "y_low": frame[f"{y.column}_low"],
            "y_high": frame[f"{y.column}_high"],
        }
    ).dropna()
    data["label"] = [wrap_text(name, MAX_LABEL_WIDTH, FONT_SIZE, max_lines=1) for name in data["model"]]
    label_widths = data["label"].map(lambda label: estimate_text_width(label, FONT_SIZE))
    x_max = float((data["x"] / (1 - (label_widths + LABEL_MARGIN) / MIN_PLOT_WIDTH)).max()) or 1.0
    y_min, y_max = float(data["y_low"].min()) - 0.5, float(data["y_high"].max()) + 0.5
    pixels_per_unit = PLOT_HEIGHT / (y_max - y_min)
    points = list(zip(data["x"] / x_max * MIN_PLOT_WIDTH, (y_max - data["y"]) * pixels_per_unit, strict=True))
    data["label_y"] = [y_max - top / pixels_per_unit for top in _place_labels(points, list(label_widths))]
    model_colors = tuple((name, colors[name]) for name in data["model"])
    return Chart(data.reset_index(drop=True), _build_spec(x.title, y.title, model_colors, x_max, (y_min, y_max)))


def _place_labels(points: list[tuple[float, float]], label_widths: list[float]) -> list[float]:
    """Return each label's vertical center: the nearest to its point at which it overlaps no label and no point."""
    obstacles = [_Box(x - POINT_RADIUS, y - POINT_RADIUS, x + POINT_RADIUS, y + POINT_RADIUS) for x, y in points]
    centers = [0.0] * len(points)
    for index in sorted(range(len(points)), key=lambda index: -points[index][0]):
        x, y = points[index]
        for center in (y + sign * distance for distance in count(step=2) for sign in (-1, 1)):
            left = x + LABEL_MARGIN
            box = _Box(left, center - LINE_HEIGHT / 2, left + label_widths[index], center + LINE_HEIGHT / 2)
            # The plot may grow upward, but below it is the axis.
            if box.bottom <= PLOT_HEIGHT and not any(map(box.intersects, obstacles)):
                obstacles.append(box)
                centers[index] = center
                break
    return centers


@lru_cache(maxsize=16)
def _build_spec(
    x_title: str, y_title: str, colors: tuple[tuple[str, str], ...], x_max: float, y_domain: tuple[float, float]
) -> dict[str, Any]:
    import altair as alt

    names, color_range = [name for name, _ in colors], [color for _, color in colors]
    axis = alt.Axis(tickCount=7, labelExpr="datum.value >= 1e5 ? format(datum.value, '~s') : datum.label")
    points = alt.Chart().encode(alt.X("x:Q", title=x_title, scale=alt.Scale(domain=[0, x_max], nice=False), axis=axis))

    def encode_y(field: str) -> alt.Y:
        return alt.Y(f"{field}:Q", title=y_title, scale=alt.Scale(domain=list(y_domain), nice=False))

    color = alt.Color("model:N", scale=alt.Scale(domain=names, range=color_range), legend=None)
    shape = alt.Shape("model:N", scale=alt.Scale(domain=names, range=assign_shapes(color_range)), legend=None)
    tooltip = [
        alt.Tooltip("model:N", title="Model"),
        alt.Tooltip("x:Q", title=x_title, format=",.0f"),
        alt.Tooltip("y:Q", title=y_title, format=".1f"),
    ]
    layers = alt.layer(
        points.mark_rule(opacity=0.45, aria=False).encode(encode_y("y_low"), color, y2="y_high:Q"),
        points.mark_rule(color=GRAY, x2Offset=LABEL_MARGIN - 2, aria=False).encode(
            encode_y("y"), x2="x:Q", y2="label_y:Q"
        ),
        points.mark_text(align="left", dx=LABEL_MARGIN, color=TEXT_COLOR, fontSize=FONT_SIZE, cursor="pointer").encode(
            encode_y("label_y"), text="label:N", tooltip=tooltip
        ),
        points.mark_point(filled=True, size=80, opacity=1, cursor="pointer").encode(
            encode_y("y"), color, shape, tooltip=tooltip
        ),
    )
    return to_vega_spec(layers.properties(height=PLOT_HEIGHT))
