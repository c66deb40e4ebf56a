"""Bar charts with intervals: a row per group, a bar per model, and a panel per metric."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from analysis.export.cells import Score
from analysis.results.metrics import get_p_value_column, get_text_metrics
from spanscope.presentation import display
from spanscope.presentation.charts.base import (
    FONT_SIZE,
    GRAY,
    TEXT_COLOR,
    Chart,
    Colors,
    assign_shapes,
    build_legend,
    list_levels,
    to_vega_spec,
)
from spanscope.presentation.charts.text_layout import estimate_max_width, estimate_text_width, wrap_text

# In pixels.
BAR_STEP, ROW_GAP, MIN_LABEL_WIDTH, MAX_LABEL_WIDTH, CAPTION_FONT_SIZE, CAPTION_MARGIN = 17, 10, 124, 170, 11, 20
MAX_UNLABELED_MODELS = 4
"""With more models a legend is hard to follow, so each bar of the first panel has its model's name."""
_AXIS_LIMITS = (2, 4, 8, 12, 16, 20, 30, 40, 60, 80, 100)


class Panel(NamedTuple):
    title: str
    frame: pd.DataFrame
    column: str
    """The column of `frame` to plot. Its interval is in `{column}_low` and `{column}_high`."""
    p_value_column: str | None = None


def build_score_bars(breakdown: pd.DataFrame, by: str, colors: Colors, split: bool = False) -> Chart:
    """Plot each text metric of `breakdown`. With `split`, `breakdown` must also be grouped by `answerable`."""
    metrics = get_text_metrics()
    if split:
        is_answerable = breakdown["answerable"] == "answerable"
        answerable_rows = breakdown[is_answerable]
        panels = [Panel(f"Answerable {metric.label}", answerable_rows, name) for name, metric in metrics.items()]
        panels.append(Panel("Unanswerable", breakdown[~is_answerable], "f1"))
    else:
        panels = [Panel(metric.label, breakdown, name) for name, metric in metrics.items()]
    return _build_bar_chart(panels, by, list_levels(breakdown[by]), colors, (0, 100))


def build_difference_bars(
    frame: pd.DataFrame, by: str, a: str, b: str, colors: Colors, shared_scale: Sequence[pd.DataFrame] = ()
) -> Chart:
    """Plot `a` minus `b`, in the color of the better model. The axis also covers the frames in `shared_scale`."""
    a_label, b_label = f"A: {a}", f"B: {b}"
    panels = [
        Panel(
            f"{metric.label}, A minus B",
            frame.assign(model=np.where(frame[f"{name}_difference"] >= 0, a_label, b_label)),
            f"{name}_difference",
            get_p_value_column(name),
        )
        for name, metric in get_text_metrics().items()
    ]
    bounds = [f"{panel.column}_{side}" for panel in panels for side in ("low", "high")]
    limit = _round_up_limit(max(np.abs(table[bounds].to_numpy()).max(initial=0) for table in (frame, *shared_scale)))
    pair_colors = {a_label: colors[a], b_label: colors[b]}
    return _build_bar_chart(panels, by, list_levels(frame[by]), pair_colors, (-limit, limit), is_grouped=False)


def build_points_lost_bars(frame: pd.DataFrame, colors: Colors) -> Chart:
    """Plot a `points_lost` frame, with the most costly error kind first."""
    kinds = list(frame.groupby("kind")["points"].sum().sort_values(ascending=False).index)
    domain = (0, _round_up_limit(frame["points_high"].max()))
    panels = [Panel("F1 points lost", frame, "points")]
    return _build_bar_chart(panels, "kind", kinds, colors, domain, has_clickable_labels=False)


def build_cause_bars(frame: pd.DataFrame, by: str, column: str, colors: Colors) -> Chart:
    """Plot `column` of a `split_abstention_errors` frame, with a panel per error kind."""
    panels = [Panel(str(kind).capitalize(), rows, column) for kind, rows in frame.groupby("kind", sort=False)]
    domain = (0, _round_up_limit(frame[f"{column}_high"].max()))
    return _build_bar_chart(panels, by, list_levels(frame[by]), colors, domain, has_clickable_labels=False)


def _round_up_limit(value: float) -> float:
    return next((limit for limit in _AXIS_LIMITS if value <= limit), _AXIS_LIMITS[-1])


def _build_bar_chart(
    panels: Sequence[Panel],
    by: str,
    groups: Sequence[str],
    colors: Colors,
    domain: tuple[float, float],
    is_grouped: bool = True,
    has_clickable_labels: bool = True,
) -> Chart:
    """Plot `panels` side by side, with a row for each of `groups`. With `is_grouped`, a row has a bar per model.

    The layout is stored in the data: labels and captions have fixed widths, and the panels divide the remaining width.
    Vega-Lite's facets cannot fill a container, and a spec that is independent of the data is compiled only once.
    """
    low, high = domain
    is_signed = low < 0
    labels = {group: wrap_text(group, MAX_LABEL_WIDTH, FONT_SIZE) for group in groups}
    group_indices = {group: index for index, group in enumerate(groups)}
    # Adjacent panels with the same rows have the same counts, which only the last of them displays.
    has_counts = [
        index == len(panels) - 1 or not panel.frame.index.equals(panels[index + 1].frame.index)
        for index, panel in enumerate(panels)
    ]
    captions = [
        _format_captions(panel, is_signed, has_count) for panel, has_count in zip(panels, has_counts, strict=True)
    ]
    label_width = max(MIN_LABEL_WIDTH, estimate_max_width(labels.values(), FONT_SIZE) + 10)
    caption_widths = [estimate_max_width(texts, CAPTION_FONT_SIZE) + CAPTION_MARGIN for texts in captions]
    *panel_offsets, fixed_width = accumulate(caption_widths, initial=label_width)

    records: list[dict[str, Any]] = []
    for panel_index, (title, frame, column, _) in enumerate(panels):
        row_groups = list(map(str, frame[by]))
        columns = {
            "key": frame.index,
            "group": row_groups,
            "group_index": [group_indices[group] for group in row_groups],
            "label": [labels[group] for group in row_groups],
            "model": frame["model"],
            "value": frame[column],
            "value_low": frame[f"{column}_low"],
            "value_high": frame[f"{column}_high"],
            "caption": captions[panel_index],
            "score": display.format_with_interval(frame, column, is_signed),
            "count": display.format_counts(frame),
        }
        constants = {"metric": title, "panel_index": panel_index, "panel_offset": panel_offsets[panel_index]}
        records += [constants | dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    layout = {
        "panel_count": len(panels),
        "label_width": label_width,
        "fixed_width": fixed_width,
        "domain_low": low,
        "domain_high": high,
    }
    spec = _build_spec(tuple(colors.items()), is_grouped, has_clickable_labels)
    return Chart(pd.DataFrame([record | layout for record in records]), spec)


def _format_captions(panel: Panel, is_signed: bool, has_count: bool) -> list[str]:
    """Return the text to the right of each bar of `panel`."""
    numbers = panel.frame.reindex(columns=[panel.column, f"{panel.column}_spread"]).to_numpy(float)
    fields = [[str(Score(value, signed=is_signed, spread=spread)) for value, spread in numbers.tolist()]]
    if panel.p_value_column:
        fields.append(list(map(display.format_p_phrase, panel.frame[panel.p_value_column])))
    if has_count:
        fields.append([f"n={count}" for count in display.format_counts(panel.frame)])
    return [" · ".join(row) for row in zip(*fields, strict=True)]


def _format_x_expression(value: str) -> str:
    """Return the Vega expression for the pixel position of the expression `value` within its row's panel."""
    return f"datum.left + datum.panel_width * ({value} - datum.domain_low) / (datum.domain_high - datum.domain_low)"


@lru_cache(maxsize=64)
def _build_spec(colors: tuple[tuple[str, str], ...], is_grouped: bool, has_clickable_labels: bool) -> dict[str, Any]:
    import altair as alt

    names, color_range = [name for name, _ in colors], [color for _, color in colors]

    def encode_x(field: str) -> alt.X:
        return alt.X(f"{field}:Q", scale=None)

    row_height = BAR_STEP * (len(names) if is_grouped else 1) + ROW_GAP
    padding = ROW_GAP / row_height
    y = alt.Y(
        "group:N",
        sort=alt.EncodingSortField("group_index", op="min"),
        scale=alt.Scale(paddingInner=padding, paddingOuter=padding / 2),
        axis=None,
    )
    bars = alt.Chart().encode(y=y)
    if is_grouped:
        bars = bars.encode(yOffset=alt.YOffset("model:N", scale=alt.Scale(domain=names, paddingInner=0)))
    legend = build_legend(names)
    legend.symbolStrokeWidth = 0
    color = alt.Color("model:N", scale=alt.Scale(domain=names, range=color_range), legend=legend)
    shape = alt.Shape("model:N", scale=alt.Scale(domain=names, range=assign_shapes(color_range)), legend=legend)
    tooltip = [
        alt.Tooltip("group:N", title="Slice"),
        alt.Tooltip("model:N", title="Model" if is_grouped else "Better model"),
        alt.Tooltip("metric:N", title="Metric"),
        alt.Tooltip("score:N", title="Value (95% interval)"),
        alt.Tooltip("count:N", title="Questions"),
    ]
    text_style: dict[str, Any] = {"color": TEXT_COLOR, "fontSize": FONT_SIZE, "aria": False}
    caption_style: dict[str, Any] = {**text_style, "fontSize": CAPTION_FONT_SIZE}
    label_style: dict[str, Any] = {"cursor": "pointer", "tooltip": "Click to filter"} if has_clickable_labels else {}
    labels = (
        alt.Chart()
        .transform_window(position="row_number()", groupby=["group"])
        .transform_filter("datum.position == 1")
        .transform_calculate(
            lines="split(datum.label, '\\n')",
            label_right="datum.label_width - 8",
            is_label="true",
        )
        .mark_text(
            align="right",
            lineHeight=13,
            dy=alt.ExprRef("-6.5 * (length(datum.lines) - 1)"),
            **text_style,
            **label_style,
        )
        .encode(encode_x("label_right"), y, text="lines:N")
    )
    panels = alt.Chart().transform_aggregate(
        groupby=["metric", "left", "panel_width", "domain_low", "domain_high"], row_count="count()"
    )
    headings = panels.mark_text(align="left", baseline="bottom", dy=-1, fontWeight=600, **text_style).encode(
        encode_x("left"), y=alt.value(0), text="metric:N"
    )
    ticks = (
        panels.transform_calculate(fraction="datum.panel_width < 150 ? [0, 0.5, 1] : [0, 0.25, 0.5, 0.75, 1]")
        .transform_flatten(["fraction"])
        .transform_calculate(
            tick="datum.domain_low + datum.fraction * (datum.domain_high - datum.domain_low)",
            tick_x="datum.left + datum.fraction * datum.panel_width",
        )
        .mark_text(baseline="top", opacity=0.65, **caption_style)
        .encode(encode_x("tick_x"), y=alt.value("height"), text=alt.Text("tick:Q", format="~g"))
    )
    # Long names often differ only at their end, so the middle is removed.
    max_name_length = f"floor((datum.panel_width - 8) / {estimate_text_width('n', CAPTION_FONT_SIZE):.2f})"
    model_labels = (
        bars.transform_filter("datum.panel_index == 0")
        .transform_calculate(name=f"truncate(datum.model, {max_name_length}, 'center', '…')")
        .mark_text(align="left", dx=4, limit=alt.ExprRef("datum.panel_width - 8"), **caption_style)
        .encode(encode_x("left"), text="name:N")
    )
    fields = {
        "panel_width": "max(20, (width - datum.fixed_width) / datum.panel_count)",
        "left": "datum.panel_offset + datum.panel_index * datum.panel_width",
        "right": "datum.left + datum.panel_width",
        "x": _format_x_expression("datum.value"),
        "x_zero": _format_x_expression("0"),
        "x_low": _format_x_expression("datum.value_low"),
        "x_high": _format_x_expression("datum.value_high"),
        "description": "datum.group + ', ' + datum.model + ', ' + datum.metric + ': ' + datum.score",
    }
    layers = alt.layer(
        bars.mark_bar(height=BAR_STEP - 3, cornerRadius=2, opacity=0.62, orient="horizontal", aria=False).encode(
            encode_x("x_zero"), x2="x:Q", color=color
        ),
        bars.mark_rule(color=TEXT_COLOR, strokeWidth=1.3, aria=False).encode(encode_x("x_low"), x2="x_high:Q"),
        bars.mark_point(filled=True, size=42, opacity=1, stroke=TEXT_COLOR, strokeWidth=0.8, aria=False).encode(
            encode_x("x"), color=color, shape=shape
        ),
        bars.mark_text(align="left", dx=7, **caption_style).encode(encode_x("right"), text="caption:N"),
        *([model_labels] if is_grouped and len(names) > MAX_UNLABELED_MODELS else []),
        labels,
        headings,
        ticks,
        # A translucent bar of full width is the click target, so that a short bar is as easy to click as a long one.
        bars.mark_bar(
            height=BAR_STEP - 3, color=GRAY, opacity=0.1, cornerRadius=2, orient="horizontal", cursor="pointer"
        ).encode(encode_x("left"), x2="right:Q", tooltip=tooltip, description="description:N"),
        # Passed here, because each method call on a layered chart deep-copies it.
        height={"step": row_height, "for": "position"},
        transform=[{"as": name, "calculate": expression} for name, expression in fields.items()],
    )
    return to_vega_spec(layers)
