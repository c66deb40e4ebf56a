"""Parallel coordinates: a line per row, across an axis per column."""

from functools import lru_cache
from typing import Any

import pandas as pd

from spanscope.presentation.charts.base import GRAY, TEXT_COLOR, Chart, Colors, build_legend, to_vega_spec


def build_parallel_coordinates(frame: pd.DataFrame, series_column: str, colors: Colors) -> Chart:
    """Plot each column of `frame` except `series_column` as an axis, scaled from its minimum to its maximum."""
    axis_names = tuple(name for name in frame.columns if name != series_column)
    axis_frames = [_build_axis_frame(frame[name]).assign(series=frame[series_column]) for name in axis_names]
    return Chart(pd.concat(axis_frames, ignore_index=True), _build_spec(axis_names, tuple(colors.items())))


def _build_axis_frame(values: pd.Series) -> pd.DataFrame:
    """Return the height from 0 to 1 and the label of each of `values`. A float axis labels only its extremes."""
    numbers = pd.to_numeric(values, errors="coerce")
    positions = numbers if numbers.notna().all() else values.rank(method="dense")
    extent = positions.max() - positions.min()
    is_score = values.dtype == float
    texts = values.map("{:.2f}".format) if is_score else values
    has_label = (positions.isin([positions.min(), positions.max()]) | (not is_score)) & ~texts.duplicated()
    heights = (positions - positions.min()) / extent if extent else 0.5
    return pd.DataFrame({"axis": values.name, "height": heights, "value": texts, "label": texts.where(has_label, "")})


@lru_cache(maxsize=16)
def _build_spec(axis_names: tuple[str, ...], colors: tuple[tuple[str, str], ...]) -> dict[str, Any]:
    import altair as alt

    names, color_range = [name for name, _ in colors], [color for _, color in colors]
    axis = alt.Axis(
        orient="top",
        labelAngle=0 if len(axis_names) <= 5 else -30,
        labelColor=TEXT_COLOR,
        labelLimit=0,
        domain=False,
        ticks=False,
    )
    x = alt.X("axis:N", sort=list(axis_names), title=None, axis=axis)
    points = alt.Chart().encode(x, alt.Y("height:Q", axis=None, scale=alt.Scale(domain=[-0.05, 1.08])))
    color = alt.Color("series:N", scale=alt.Scale(domain=names, range=color_range), legend=build_legend(names))
    layers = alt.layer(
        alt.Chart().mark_rule(color=GRAY, opacity=0.3).encode(x),
        points.mark_line(strokeWidth=2, opacity=0.8, point=True).encode(color=color, tooltip=["series:N", "value:N"]),
        points.mark_text(align="left", dx=6, dy=-7, color=TEXT_COLOR, fontSize=11).encode(text="label:N"),
    )
    return to_vega_spec(layers.properties(height=280))
