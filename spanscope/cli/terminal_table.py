"""Lays out a table for a terminal. No number is wrapped and no text is truncated."""

from collections.abc import Sequence
from typing import NamedTuple

from rich import box
from rich.cells import cell_len
from rich.console import Group, RenderableType
from rich.table import Table as RichTable
from rich.text import Text

from analysis.export.cells import Score, Table
from analysis.export.tables import format_cell, get_numeric_flags, move_constant_count_to_notes
from spanscope.cli.console import sanitize_terminal_text

MIN_WRAPPED_WIDTH, MAX_WORD_WIDTH = 20, 36
"""Text wraps to no less than the first, and a word is broken only if it is longer than the second."""
_COLUMN_GAP = 2


class _Column(NamedTuple):
    header: Text
    cells: list[Text]
    is_numeric: bool
    min_width: int


def layout_table(table: Table, width: int) -> Group:
    """Return `table` with its title and notes.

    Scores beyond `width` continue below, beside the key columns. Questions beyond `width` become a block for each row.
    """
    if _compute_min_width(columns := _list_columns(table)) > width:
        table = move_constant_count_to_notes(table)
        columns = _list_columns(table)
    if _compute_min_width(columns) > width and "Question" in table.frame:
        grids = [_build_record(columns, index) for index in range(len(table.frame))]
    else:
        grids = [_build_rich_table(group, width) for group in _group_columns(columns, table.key_column_count, width)]
    blocks: list[RenderableType] = [_to_text(table.title, "bold")] if table.title else []
    for index, grid in enumerate(grids):
        blocks += [Text(), grid] if index else [grid]
    if table.notes:
        notes = _to_text(" ".join(table.notes), "dim")
        blocks += [Text(), notes] if len(grids) > 1 else [notes]
    return Group(*blocks)


def _group_columns(columns: Sequence[_Column], key_column_count: int, width: int) -> list[list[_Column]]:
    key_columns = columns[:key_column_count]
    groups = [list(key_columns)]
    for column in columns[len(key_columns) :]:
        if _compute_min_width([*groups[-1], column]) > width and len(groups[-1]) > len(key_columns):
            groups.append(list(key_columns))
        groups[-1].append(column)
    return groups


def _build_record(columns: Sequence[_Column], row_index: int) -> RichTable:
    """Return one row with a line for each column."""
    grid = RichTable.grid(padding=(0, _COLUMN_GAP, 0, 0))
    grid.add_column(style="bold", no_wrap=True)
    grid.add_column(overflow="fold")
    for column in columns:
        grid.add_row(column.header, column.cells[row_index])
    return grid


def _list_columns(table: Table) -> list[_Column]:
    return [
        _build_column(_to_text(name), list(map(_to_text, column)), is_numeric)
        for (name, column), is_numeric in zip(table.frame.items(), get_numeric_flags(table.frame), strict=True)
    ]


def _build_column(header: Text, cells: list[Text], is_numeric: bool) -> _Column:
    word_width = max((cell_len(word) for text in (header, *cells) for word in text.plain.split()), default=1)
    cell_width = max((cell.cell_len for cell in cells), default=0)
    wrapped_width = cell_width if is_numeric else min(cell_width, MIN_WRAPPED_WIDTH)
    return _Column(header, cells, is_numeric, max(min(word_width, MAX_WORD_WIDTH), wrapped_width))


def _compute_min_width(columns: Sequence[_Column]) -> int:
    return sum(column.min_width for column in columns) + _COLUMN_GAP * (len(columns) - 1)


def _build_rich_table(columns: Sequence[_Column], width: int) -> RichTable:
    """Give each column its minimum width, then the spare width to the cells that wrap, then to the headers."""
    widths = [column.min_width for column in columns]
    spare_width = max(0, width - _compute_min_width(columns))
    for with_header in (False, True):
        deficits = [
            max((text.cell_len for text in [*column.cells, *[column.header] * with_header]), default=0) - column_width
            for column, column_width in zip(columns, widths, strict=True)
        ]
        indices = sorted((index for index, deficit in enumerate(deficits) if deficit > 0), key=deficits.__getitem__)
        for rank, index in enumerate(indices):
            increase = min(deficits[index], spare_width // (len(indices) - rank))
            widths[index] += increase
            spare_width -= increase
    table = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, _COLUMN_GAP - 1, 0, 0))
    for column, column_width in zip(columns, widths, strict=True):
        table.add_column(
            column.header, overflow="fold", width=column_width, justify="right" if column.is_numeric else "left"
        )
    for row in zip(*(column.cells for column in columns), strict=True):
        table.add_row(*row)
    return table


def _to_text(cell: object, style: str = "") -> Text:
    if isinstance(cell, Score):
        value, mark, details = cell.format_parts()
        return Text.assemble((value, "bold" if cell.is_best else ""), mark, details)
    return Text(sanitize_terminal_text(format_cell(cell)), style)
