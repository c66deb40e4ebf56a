"""Line charts with a series per model or metric."""

from collections.abc import Collection
from functools import lru_cache
from typing import Any, Literal, NamedTuple

import pandas as pd

from spanscope.presentation.charts.base import (
    GRAY,
    TEXT_COLOR,
    Chart,
    Colors,
    assign_shapes,
    build_legend,
    to_vega_spec,
)

Style = Literal["lines", "intervals", "calibration"]
"""`intervals` adds a point with an interval to each vertex. `calibration` also adds the diagonal from 0 to 100."""
CHART_HEIGHT = 260
DIMMED_OPACITY = 0.15
MAX_TOOLTIPS_PER_LINE = 50
_DASH_PATTERNS = ([1, 0], [6, 3], [2, 2], [8, 3, 2, 3], [12, 4])


class Field(NamedTuple):
    """A column to plot, and the title of its axis."""

    column: str
    title: str


def build_line_chart(
    frame: pd.DataFrame,
    x: Field,
    y: Field,
    colors: Colors,
    series_column: str = "model",
    style: Style = "lines",
    *,
    rule_x: float | None = None,
    segment_column: str | None = None,
    highlighted: Collection[str] = (),
) -> Chart:
    """Plot a line for each value in `series_column`, with a gap wherever the value in `segment_column` changes.

    `rule_x` is the position of a vertical rule. If `highlighted` names any series, the others are dimmed.
    """
    frame = frame.dropna(subset=[x.column, y.column])
    series = frame[series_column].astype(str)
    is_highlighted = series.isin(highlighted)
    columns = {
        "key": frame.index,
        "series": series,
        "x": frame[x.column],
        "y": frame[y.column],
        "rule_x": rule_x,
        "segment": frame[segment_column] if segment_column else 0,
        "opacity": is_highlighted.map({True: 1.0, False: DIMMED_OPACITY}) if is_highlighted.any() else 1.0,
    }
    if style == "lines":
        vertices = series.groupby(series)
        strides = -(-vertices.transform("size") // MAX_TOOLTIPS_PER_LINE)
        columns["has_tooltip"] = vertices.cumcount(ascending=False) % strides == 0
    else:
        columns |= {"y_low": frame[f"{y.column}_low"], "y_high": frame[f"{y.column}_high"], "total": frame["total"]}
    series_names = set(series)
    series_colors = tuple((name, color) for name, color in colors.items() if name in series_names)
    spec = _build_spec(x.title, y.title, series_colors, style, rule_x is not None)
    return Chart(pd.DataFrame(columns).reset_index(drop=True), spec)


@lru_cache(maxsize=256)
def _build_spec(
    x_title: str, y_title: str, colors: tuple[tuple[str, str], ...], style: Style, has_rule: bool
) -> dict[str, Any]:
    import altair as alt

    names, color_range = [name for name, _ in colors], [color for _, color in colors]
    scale = {
        "lines": alt.Scale(zero=False),
        "intervals": alt.Scale(zero=False, padding=16),
        "calibration": alt.Scale(domain=[0, 100]),
    }[style]
    legend = build_legend(names, symbol_width=18 if style == "lines" else 9)
    series = alt.Chart().encode(
        alt.X("x:Q", title=x_title, scale=scale, axis=alt.Axis(tickCount=7)),
        alt.Y("y:Q", title=y_title, scale=scale, axis=alt.Axis(format=",.2~f")),
        alt.Color("series:N", scale=alt.Scale(domain=names, range=color_range), legend=legend),
        alt.Opacity("opacity:Q", scale=None),
    )
    tooltip = [
        alt.Tooltip("series:N", title="Series"),
        alt.Tooltip("x:Q", title=x_title, format=",.2~f"),
        alt.Tooltip("y:Q", title=y_title, format=".2f"),
    ]
    single_row = alt.Chart().transform_aggregate(rule_x="min(rule_x)")
    if style == "lines":
        dash_range = [_DASH_PATTERNS[index % len(_DASH_PATTERNS)] for index in range(len(names))]
        dash = alt.StrokeDash("series:N", scale=alt.Scale(domain=names, range=dash_range), legend=legend)
        # Invisible points carry the tooltips. A tooltip or an ARIA label on a line is formatted for every vertex.
        points = series.transform_filter("datum.has_tooltip").mark_circle(size=250)
        layers = [
            series.mark_line(strokeWidth=2, aria=False).encode(strokeDash=dash, detail="segment:N"),
            points.encode(color=alt.value(GRAY), opacity=alt.value(0), tooltip=tooltip, description="series:N"),
        ]
    else:
        shape = alt.Shape("series:N", scale=alt.Scale(domain=names, range=assign_shapes(color_range)), legend=legend)
        layers = [
            series.mark_line(strokeWidth=1.2),
            series.mark_rule(aria=False).encode(y=alt.Y("y_low:Q", title=y_title, scale=scale), y2="y_high:Q"),
            series.mark_point(filled=True, size=80, cursor="pointer" if style == "calibration" else "default").encode(
                shape=shape, tooltip=[*tooltip, alt.Tooltip("total:Q", title="Count", format=",")]
            ),
        ]
    if style == "calibration":
        diagonal = single_row.mark_rule(color=GRAY, strokeDash=[4, 3])
        layers.append(diagonal.encode(x=alt.datum(0), y=alt.datum(0), x2=alt.datum(100), y2=alt.datum(100)))
    if has_rule:
        layers.append(single_row.mark_rule(color=TEXT_COLOR).encode(alt.X("rule_x:Q", title=x_title, scale=scale)))
    return to_vega_spec(alt.layer(*layers).properties(height=CHART_HEIGHT))
