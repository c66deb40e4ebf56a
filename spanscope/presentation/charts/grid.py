"""Grids of shaded cells: the scores for two crossed attributes, and the error kinds under two models."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from analysis.results.error_kinds import KINDS
from spanscope.presentation import display
from spanscope.presentation.charts.base import FONT_SIZE, TEXT_COLOR, Chart, list_levels, to_vega_spec
from spanscope.presentation.charts.text_layout import estimate_text_width, wrap_text

# In pixels. `MIN_PLOT_WIDTH` is the width of the cells in a 1024-pixel window.
ROW_HEIGHT, LINE_HEIGHT, MIN_PLOT_WIDTH, MAX_ROW_LABEL_WIDTH, MAX_ROTATED_LABEL_WIDTH = 38, 12, 450, 130, 160
MAX_UPRIGHT_COLUMNS = 5
"""The labels of more columns than this are rotated."""
_TRANSITION_COLOR = "#7c5ce6"


def build_score_grid(breakdown: pd.DataFrame, by: Sequence[str], titles: Sequence[str], color: str) -> Chart:
    """Plot one model's F1 for each combination of the two attributes in `by`."""
    f1, counts = breakdown["f1"], display.format_counts(breakdown)
    scores = display.format_with_interval(breakdown, "f1")
    return _build_grid(
        breakdown[list(by)],
        [list_levels(breakdown[name]) for name in by],
        intensities=(f1 - f1.min()) / max(f1.max() - f1.min(), 1),
        texts=[f"{display.format_number(value)}\nn={count}" for value, count in zip(f1, counts, strict=True)],
        tooltips=[f"F1 {score} on {count}" for score, count in zip(scores, counts, strict=True)],
        titles=(titles[0], titles[1]),
        color=color,
    )


def build_kind_transition_grid(transitions: pd.DataFrame, a: str, b: str) -> Chart:
    """Plot a `kind_moves` frame. Only the cells off the diagonal are shaded."""
    changed_counts = transitions["total"].where(transitions["kind_a"] != transitions["kind_b"], 0)
    counts = display.format_counts(transitions)
    return _build_grid(
        transitions[["kind_a", "kind_b"]],
        [KINDS, KINDS],
        intensities=(changed_counts / max(1, changed_counts.max())) ** 0.5,
        texts=counts,
        tooltips=[f"{count} questions" for count in counts],
        titles=(f"Under {a}", f"Under {b}"),
        color=_TRANSITION_COLOR,
    )


def _build_grid(
    cells: pd.DataFrame,
    levels: Sequence[Sequence[str]],
    intensities: pd.Series,
    texts: Sequence[str],
    tooltips: Sequence[str],
    titles: tuple[str, str],
    color: str,
) -> Chart:
    """`cells` has a row label and a column label per cell, ordered by `levels`. `intensities` run from 0 to 1."""
    data = cells.astype(str).set_axis(["row", "column"], axis=1)
    data = data.assign(key=cells.index, intensity=np.nan_to_num(intensities), text=texts, tooltip=tooltips)
    column_count = data["column"].nunique()
    is_rotated = column_count > MAX_UPRIGHT_COLUMNS
    column_label_size = (MAX_ROTATED_LABEL_WIDTH, 1) if is_rotated else (MIN_PLOT_WIDTH / column_count, 3)
    label_sizes = ((MAX_ROW_LABEL_WIDTH, 3), column_label_size)
    for side, side_levels, (max_width, max_lines) in zip(("row", "column"), levels, label_sizes, strict=True):
        # The index prefix sorts the axis, and keeps truncated labels distinct. `labelExpr` removes it.
        labels = {
            level: f"{index:04d}{wrap_text(level, max_width, FONT_SIZE, max_lines)}"
            for index, level in enumerate(side_levels)
        }
        data[f"{side}_label"] = data[side].map(labels)
    spec = _build_spec(titles, color, is_rotated, int(data["column_label"].str.count("\n").max()) + 1)
    # Vega measures the overhang of rotated labels before it narrows the columns, which increases the overhang.
    padding = spec["padding"] | {"right": 30 if is_rotated else 4}
    height = max(ROW_HEIGHT * data["row"].nunique(), round(estimate_text_width(titles[0], FONT_SIZE + 1)))
    return Chart(data.reset_index(drop=True), spec | {"height": height, "padding": padding})


@lru_cache(maxsize=64)
def _build_spec(titles: tuple[str, str], color: str, is_rotated: bool, column_line_count: int) -> dict[str, Any]:
    import altair as alt

    axis_style: dict[str, Any] = {
        "ticks": False,
        "domain": False,
        "grid": False,
        "labelColor": TEXT_COLOR,
        "labelFontSize": FONT_SIZE,
        "labelLimit": 0,
        "labelLineHeight": LINE_HEIGHT,
        "labelOverlap": False,
        "labelExpr": "split(slice(datum.value, 4), '\\n')",
    }
    center_lines = alt.ExprRef(f"-{LINE_HEIGHT / 2} * (length(split(datum.value, '\\n')) - 1)")
    column_padding = 6 + LINE_HEIGHT * (column_line_count - 1)  # Further lines extend toward the cells.
    cells = alt.Chart().encode(
        alt.Y(
            "row_label:N",
            title=titles[0],
            scale=alt.Scale(padding=0.05),
            axis=alt.Axis(labelOffset=center_lines, labelPadding=6, **axis_style),
        ),
        alt.X(
            "column_label:N",
            title=titles[1],
            scale=alt.Scale(padding=0.03),
            axis=alt.Axis(orient="top", labelAngle=-30 if is_rotated else 0, labelPadding=column_padding, **axis_style),
        ),
    )
    tooltip = [
        alt.Tooltip("row:N", title=titles[0]),
        alt.Tooltip("column:N", title=titles[1]),
        alt.Tooltip("tooltip:N", title="Value"),
    ]
    return to_vega_spec(
        alt.layer(
            cells.mark_rect(color=color, cornerRadius=3, aria=False).encode(
                opacity=alt.Opacity("intensity:Q", scale=alt.Scale(domain=[0, 1], range=[0.07, 0.65]), legend=None)
            ),
            cells.transform_calculate(lines="split(datum.text, '\\n')")
            .mark_text(
                color=TEXT_COLOR, fontSize=FONT_SIZE, dy=alt.ExprRef("-7 * (length(datum.lines) - 1)"), aria=False
            )
            .encode(text="lines:N"),
            cells.transform_calculate(description="datum.row + ', ' + datum.column + ': ' + datum.tooltip")
            .mark_rect(opacity=0, cursor="pointer")
            .encode(tooltip=tooltip, description="description:N"),
        )
    )
