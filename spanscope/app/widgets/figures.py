"""Cards, tabs, clickable charts and tables, and download controls."""

import json
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from analysis.results.metrics import METRICS
from qa_data import InputError
from spanscope.app import state
from spanscope.app.widgets.feedback import catch_input_errors
from spanscope.presentation import display, markup
from spanscope.presentation.charts.base import Chart
from spanscope.presentation.downloads import Download, build_chart_downloads

ROW_HEIGHT, WRAPPED_ROW_HEIGHT, HEADER_HEIGHT = 32, 61, 35  # Streamlit wraps text only in rows taller than 4 rem.
MAX_VISIBLE_ROWS = 10
CHARACTERS_PER_PIXEL = 0.34  # The capacity of a wrapped cell's three lines, per pixel of width.
TABLE_FORMATS, CHART_FORMATS = ("CSV", "Markdown", "LaTeX"), ("SVG", "PNG", "PDF")

ClickHandler = Callable[[Any], None]
"""Receives the index label of the clicked row."""
_CHART_HANDLERS = state.Draft[dict[str, tuple[ClickHandler, ClickHandler]]]("chart handlers", {})

# The button's JavaScript module loads asynchronously, so the script polls for the button.
_START_DOWNLOAD = """
<style>div:has(> .st-key-{key}) {{ display: none; }}</style>
<script>
(function clickWhenReady(attempts) {{
  const button = document.querySelector(".st-key-{key} button");
  if (button) button.click();
  else if (attempts) setTimeout(clickWhenReady, 50, attempts - 1);
}})(600);
</script>"""


def build_filter_callback(frame: pd.DataFrame) -> ClickHandler:
    """Return a handler that adds the filters in the clicked row's `where`."""
    return lambda key: state.add_filters(frame["where"][key])


def build_drilldown_callback(frame: pd.DataFrame, model: str | None = None) -> ClickHandler:
    """Return a handler that opens the clicked row's questions, for the row's model or else for `model`."""
    return lambda key: state.show_examples(frame["where"][key], frame["model"][key] if "model" in frame else model)


def render_chart(
    name: str, chart: Chart, on_click: ClickHandler | None = None, on_label_click: ClickHandler | None = None
) -> None:
    """Render `chart`. A click on a bar chart's row label calls `on_label_click`, if given, instead of `on_click`."""
    rows = chart.data
    if on_click:
        # A Vega-Lite selection would slow the chart, and could be cleared only by mounting the chart again.
        rows = rows.assign(chart_name=name)
        _CHART_HANDLERS.set(_CHART_HANDLERS.get() | {name: (on_click, on_label_click or on_click)})
    st.vega_lite_chart(chart.spec | {"data": {"name": "rows"}, "datasets": {"rows": rows}}, width="stretch")


def dispatch_chart_click(value: str, _subject: str) -> None:
    """Handle the action `chart`. `value` is a JSON list: the chart's name, the mark's key and whether it is a label."""
    name, key, is_label = json.loads(value)
    if handlers := _CHART_HANDLERS.get().get(name):
        on_click, on_label_click = handlers
        (on_label_click if is_label else on_click)(key)


def select_highlighted_series(names: Sequence[str]) -> str:
    """Return the name of the curve to highlight, or an empty string for none."""
    options = ["", *names]
    return st.selectbox(
        "Highlight",
        options,
        format_func=lambda name: name or "Highlight a curve",
        label_visibility="collapsed",
        width=180,
        **state.bind_parameter("curve", options),
    )


def render_table(
    name: str,
    display_table: pd.DataFrame,
    on_click: ClickHandler | None = None,
    widths: Mapping[str, int] | None = None,
) -> None:
    """Render a scrollable, sortable table. `widths` maps a column to its width in pixels."""
    key, widths = _get_selection_key(name), widths or {}

    def handle_selection() -> None:
        if on_click and (cells := state.get_widget_value(key)["selection"]["cells"]):
            _reset_selection(name)
            on_click(display_table.index[cells[0][0]])

    column_config: dict[str, Any] = {column: st.column_config.Column(width=width) for column, width in widths.items()}
    metric_labels = [metric.label for metric in METRICS.values()]
    for column, dtype in display_table.dtypes.items():
        if column in metric_labels and pd.api.types.is_float_dtype(dtype):
            column_config[str(column)] = st.column_config.NumberColumn(format="%.2f", width=50)
        elif pd.api.types.is_integer_dtype(dtype):
            column_config[str(column)] = st.column_config.NumberColumn(format="%,d")
    is_wrapped = "Question" in display_table
    row_height = WRAPPED_ROW_HEIGHT if is_wrapped else ROW_HEIGHT
    truncated_columns = {
        column: display_table[column].map(
            partial(display.truncate_text, length=int(width * CHARACTERS_PER_PIXEL)), na_action="ignore"
        )
        for column, width in widths.items()
        if is_wrapped and column in display_table
    }
    on_select: Any = handle_selection if on_click else "ignore"
    st.dataframe(
        display_table.assign(**truncated_columns),
        height=row_height * min(len(display_table), MAX_VISIBLE_ROWS) + HEADER_HEIGHT,
        hide_index=True,
        column_config=column_config,
        row_height=row_height,
        placeholder=display.NO_VALUE,
        key=key,
        on_select=on_select,
        selection_mode="single-cell",
    )


def render_static_table(display_table: pd.DataFrame, *notes: str) -> None:
    """Render a short table and its `notes` as one element. Its cells wrap, and it is faster than `render_table`."""
    # A cell may wrap between a value and its interval, but not inside the interval or after "<".
    display_table = display_table.replace(r"(?<=<) | (?=[^()]*\))", "\u00a0", regex=True)
    table = markup.render_element("div", markup.render_table(display_table), css="ss-wide-table")
    st.html(table + markup.render_note(*notes))


def render_downloads(
    name: str,
    build_table_files: Callable[[], Sequence[Download]] | None = None,
    chart: Chart | None = None,
    extra_files: Sequence[Download] = (),
) -> None:
    """Render a menu with the formats of a table, `extra_files` and `chart`. Nothing is built until one is selected."""
    extra_labels = [file.label for file in extra_files]
    formats = [*(TABLE_FORMATS if build_table_files else ()), *extra_labels, *(CHART_FORMATS if chart else ())]
    label = st.menu_button("Download", formats, key=f"download {name}", type="tertiary", icon=":material/download:")
    if label:
        files = [
            *extra_files,
            *(build_table_files() if build_table_files else ()),
            *(build_chart_downloads(name, chart) if chart else ()),
        ]
        _start_download(next(file for file in files if file.label == label))


def render_download_button(label: str, key: str, build_file: Callable[[], Download], **button_kwargs: Any) -> None:
    if st.button(label, key=key, **button_kwargs):
        _start_download(build_file())


@contextmanager
def render_card(title: str, key: str | None = None, fill: bool = False) -> Iterator[DeltaGenerator]:
    """Render a bordered panel, and yield the toolbar in its header. With `fill`, it takes the height of its row."""
    card = st.card(markup.escape_label(title), key=key, height="stretch" if fill else "content")
    with card:
        yield card.header_extras


def render_chart_card(title: str, name: str, chart: Chart) -> None:
    with render_card(title) as toolbar:
        with toolbar:
            render_downloads(name, chart=chart)
        render_chart(name, chart)


def render_tabs(parameter: str, renderers: Mapping[str, Callable[..., None]], *arguments: object) -> None:
    """Render a tab per key of `renderers`, and call only the open tab's renderer, with `arguments`."""
    tabs = st.tabs(list(renderers), **state.bind_parameter(parameter, renderers))
    for tab, render_tab in zip(tabs, renderers.values(), strict=True):
        if tab.open:
            with tab, catch_input_errors():
                render_tab(*arguments)


def _start_download(file: Download) -> None:
    """Send `file` to the browser, from the rerun that a click caused.

    `st.download_button` binds its data before the click, so it misses a typed value that the same click commits.
    Here it is hidden, holds the data of this rerun, and is clicked by a script.
    """
    try:
        content = file.make()
    except InputError as error:
        st.toast(markup.escape_label(str(error)), duration="infinite")
        return
    key = f"download-{time.monotonic_ns()}"  # A script runs again only if its text is new.
    with st.container(key=key):
        st.download_button("Save", content, file.name, file.mime, key=f"save-{key}", on_click="ignore")
        st.html(_START_DOWNLOAD.format(key=key), unsafe_allow_javascript=True)


def _get_selection_key(name: str) -> str:
    return f"{name} {state.Draft(('click count', name), 0).get()}"


def _reset_selection(name: str) -> None:
    """Change the widget key of the table `name`, which is the only way to clear its selection."""
    click_count = state.Draft(("click count", name), 0)
    click_count.set(click_count.get() + 1)
