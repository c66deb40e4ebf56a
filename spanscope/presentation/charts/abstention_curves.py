"""The charts of abstention: scores by threshold, reliability, and risk against coverage."""

from itertools import cycle

import pandas as pd

from analysis.results.metrics import get_text_metrics
from spanscope.presentation import display
from spanscope.presentation.charts.base import Chart, Colors
from spanscope.presentation.charts.curves import Field, build_line_chart

CURVE_POINT_COUNT = 200
METRIC_COLORS = ("#7c5ce6", "#8a8f99", "#44aa99", "#999933", "#cc6677", "#8c6d4f", "#aa4499")
"""These differ from the colors of the first models."""


def build_threshold_curves(sweep: pd.DataFrame, threshold: float | None) -> Chart:
    """Plot each metric of one model's `threshold_sweep`, and F1 by answerability, with a rule at `threshold`."""
    subset_columns = ["HasAns_f1", "NoAns_f1"]
    has_both_subsets = sweep[subset_columns].notna().all(axis=None)  # A single subset repeats the total.
    columns = [*get_text_metrics(), *(subset_columns if has_both_subsets else ())]
    labels = {name: label for name, label in display.get_score_labels().items() if name in columns}
    return build_line_chart(
        sweep.melt("threshold", list(labels), "metric").replace({"metric": labels}),
        Field("threshold", "Threshold: the model abstains above this score"),
        Field("value", "Score"),
        dict(zip(labels.values(), cycle(METRIC_COLORS))),
        "metric",
        rule_x=threshold,
    )


def build_reliability_curves(bins: pd.DataFrame, colors: Colors) -> Chart:
    """Plot the concatenated `reliability` frames of one or more models."""
    x, y = Field("stated", "No-answer probability given (%)"), Field("observed", "Truly unanswerable (%)")
    return build_line_chart(bins, x, y, colors, style="calibration")


def build_risk_curves(sweeps: pd.DataFrame, colors: Colors) -> Chart:
    """Plot the concatenated `threshold_sweep` frames of one or more models."""
    x, y = Field("coverage", "Coverage: questions answered (%)"), Field("risk", "Risk: 100 − F1 on those")
    return build_line_chart(sweeps, x, y, colors)
