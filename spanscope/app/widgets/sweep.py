"""The Sweep tab of the Models page: a sweep's trials as a table, parallel coordinates and learning curves."""

import os
from functools import partial
from pathlib import Path

import pandas as pd
import streamlit as st

from analysis.training import sweeps
from qa_models.sweeps.record import SweepRecord
from spanscope.app import state
from spanscope.app.selection import resolve_selection
from spanscope.app.widgets import figures
from spanscope.app.widgets.feedback import render_callback_error, render_message, run_callback
from spanscope.app.widgets.sources import add_sources
from spanscope.presentation import display
from spanscope.presentation.charts.base import PALETTE, assign_colors
from spanscope.presentation.charts.curves import Field, build_line_chart
from spanscope.presentation.charts.parallel import build_parallel_coordinates
from spanscope.presentation.downloads import build_table_downloads

SWEEP_DIRECTORY = state.Draft("sweep directory", "")
"""A draft and not a URL parameter, so that a link cannot make the app read a path."""


def render_sweep_panel() -> None:
    user_input = st.text_input("Sweep directory", placeholder="runs/sweep", **SWEEP_DIRECTORY.bind()).strip()
    if not user_input:
        render_message("Enter the --out directory of a finished or running `spanscope sweep`.", "info")
        return
    # Path.expanduser raises for an unknown user name, which a mistyped path can have.
    record = SweepRecord.open(Path(os.path.expanduser(user_input)))  # noqa: PTH111
    table = sweeps.build_sweep_table(record)
    display_table = display.format_sweep_table(table)
    with figures.render_card("Trials, lowest tuning loss first") as toolbar:
        with toolbar:
            figures.render_downloads("trials", lambda: build_table_downloads("trials", display_table, table))
        figures.render_table("trials", display_table, partial(_open_configuration, record, table))
        render_callback_error("sweep")
        render_message(
            "Runs that differ only in seed show their mean ± standard deviation. "
            "Click a row to add its finished runs to the sidebar's models, as one group."
        )
    scored_rows = table.dropna(subset="tune_nll")
    if len(scored_rows) > len(PALETTE):
        render_message(f"The charts show the best {len(PALETTE)} settings.")
    if not scored_rows.empty:
        _render_charts(record, scored_rows.head(len(PALETTE)))


def _open_configuration(record: SweepRecord, table: pd.DataFrame, row_index: int) -> None:
    def add_group() -> None:
        trial_directory = record.directory.resolve() / sweeps.find_first_trial(record, table["trials"][row_index]).name
        add_sources([[f"seeds:{trial_directory}"]], ("models",), resolve_selection(state.get_view()), {})
        state.switch_page("overview")

    run_callback("sweep", add_group)


def _render_charts(record: SweepRecord, table: pd.DataFrame) -> None:
    colors = assign_colors(table["trials"])
    axes = display.format_sweep_settings(table).assign(
        trials=table["trials"], NLL=table["tune_nll"], F1=table["tune_f1"]
    )
    figures.render_chart_card(
        "Settings against scores", "coordinates", build_parallel_coordinates(axes, "trials", colors)
    )
    highlighted = figures.select_highlighted_series(list(colors))
    for container, (column, title) in zip(st.columns(2), (("tune_nll", "NLL"), ("tune_f1", "F1")), strict=True):
        curves = sweeps.build_sweep_curves(record, column)
        chart = build_line_chart(
            curves[curves["trials"].isin(colors)],
            Field("epoch", "Epoch"),
            Field("value", f"{title}, with the range over seeds"),
            colors,
            "trials",
            "intervals",
            highlighted=[highlighted],
        )
        with container:
            figures.render_chart_card(f"Tuning {title}", column, chart)
