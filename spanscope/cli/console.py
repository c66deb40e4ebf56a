"""Terminal output: results on stdout, and progress and notices on stderr. Rich's markup is disabled."""

import json
import math
import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from enum import StrEnum
from typing import TYPE_CHECKING

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from spanscope.presentation.time_left import TimeLeftEstimator

if TYPE_CHECKING:
    from analysis.export.cells import Table

_HAS_WIDTH = sys.stdout.isatty() or "COLUMNS" in os.environ
stdout_console = Console(markup=False, emoji=False, highlight=False, width=None if _HAS_WIDTH else 250)
stderr_console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)


class TableFormat(StrEnum):
    TEXT = "text"
    MARKDOWN = "markdown"
    LATEX = "latex"
    CSV = "csv"


def print_notices(notices: Iterable[str]) -> None:
    for notice in notices:
        stderr_console.print(sanitize_terminal_text(notice), style="dim")


def print_json(value: object) -> None:
    print(json.dumps(_replace_non_finite(value), indent=2))


def print_table(table: Table, table_format: TableFormat = TableFormat.TEXT, empty_notice: str = "") -> None:
    """A `table` without rows prints `empty_notice` instead. In CSV it keeps its header, which readers need."""
    if len(table.frame) or table_format is TableFormat.CSV:
        print_tables([table], table_format)
    if empty_notice and not len(table.frame):
        print_notices([empty_notice])


def print_tables(tables: Sequence[Table], table_format: TableFormat = TableFormat.TEXT) -> None:
    """Print `tables` as one document in `table_format`."""
    from analysis.export.tables import format_tables
    from spanscope.cli.terminal_table import layout_table

    if table_format is not TableFormat.TEXT:
        print(sanitize_terminal_text(format_tables(tables, table_format.value)), end="")
        return
    for index, table in enumerate(tables):
        if index:
            stdout_console.print()
        stdout_console.print(layout_table(table, stdout_console.width))


def sanitize_terminal_text(text: str) -> str:
    """Replace the control characters in `text`, which a terminal would interpret."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\ufffd", text)


def _replace_non_finite(value: object) -> object:
    """Replace NaN and infinity, which JSON lacks, with None throughout `value`."""
    if isinstance(value, dict):
        return {key: _replace_non_finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_replace_non_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


class ProgressBar:
    """A progress bar that appears only once there is progress to report."""

    def __init__(self, label: str) -> None:
        columns = (
            TextColumn("{task.description}", markup=False),
            BarColumn(bar_width=20),
            TaskProgressColumn(),
            TextColumn("{task.fields[detail]}", markup=False),
        )
        self.display = Progress(
            *columns, console=stderr_console, transient=True, disable=not stderr_console.is_terminal
        )
        self._task_id = self.display.add_task(label, total=1, detail="")
        self._estimate_time_left = TimeLeftEstimator()

    def __call__(self, progress: float, detail: str = "") -> None:
        """Show `progress`, a fraction from 0 to 1, and `detail`, which defaults to the estimated remaining time."""
        self.display.start()
        self.display.update(self._task_id, completed=progress, detail=detail or self._estimate_time_left(progress))


@contextmanager
def open_progress_bar(label: str) -> Iterator[ProgressBar]:
    bar = ProgressBar(label)
    try:
        yield bar
    finally:
        if bar.display.live.is_started:
            bar.display.stop()
