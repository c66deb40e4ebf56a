"""The app's figures as Altair and Plotly objects, and the app itself, for use from Python."""

from spanscope.notebook.figures import (
    plot_attention,
    plot_attribution,
    plot_breakdown,
    plot_comparison,
    plot_error_kinds,
    plot_kind_moves,
    plot_reliability,
    plot_risk_coverage,
    plot_threshold_sweep,
)
from spanscope.notebook.launcher import RunningApp, open_app

__all__ = [
    "RunningApp",
    "open_app",
    "plot_attention",
    "plot_attribution",
    "plot_breakdown",
    "plot_comparison",
    "plot_error_kinds",
    "plot_kind_moves",
    "plot_reliability",
    "plot_risk_coverage",
    "plot_threshold_sweep",
]
