"""Writes a data frame or a `Table` as CSV, Markdown or LaTeX. Cell text is escaped for each format."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import pandas as pd

from analysis.export.cells import NO_VALUE, Count, NumericCell, Score, Table, Verbatim
from analysis.export.excerpts import ELLIPSIS
from analysis.export.frame_tables import tabulate_frame
from analysis.export.latex_layout import format_latex_table
from analysis.results.attributes import USER_COLUMN_PREFIX
from qa_data import InputError

MAX_CELL_LENGTH = 32_000
"""In UTF-16 code units. A spreadsheet cell holds 32,767."""
FILTER_SEPARATOR = " and "
_SIGNED_NUMBER = re.compile(r"[+-]([0-9]+([.,][0-9]+)*|\.[0-9]+)([eE][+-]?[0-9]+)?%?")
_FORMULA_PREFIX = re.compile(r"'*(\s*[=+\-@＝＋－＠]|[\t\r])")
_MARKDOWN_PUNCTUATION = re.compile(r"[\\`*_{}\[\]<>()#+!|~$&:@.-]")
_BLOCK_LEVEL_ESCAPE = re.compile(r"(?<!www)\\([.()+-])", re.IGNORECASE)  # An unescaped `www.` would become a link.


def escape_formula(text: str) -> str:
    """Prefix `text` with an apostrophe if a spreadsheet would evaluate it as a formula."""
    return "'" + text if _FORMULA_PREFIX.match(text) else text


def unescape_formula(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA_PREFIX.match(text) else text


def fits_cell(text: str) -> bool:
    return 2 * len(text) <= MAX_CELL_LENGTH or len(text.encode("utf-16-le")) <= 2 * MAX_CELL_LENGTH


def truncate_cell(text: str) -> str:
    """Limit `text` to `MAX_CELL_LENGTH`. A truncated text ends in `ELLIPSIS`."""
    if fits_cell(text):
        return text
    byte_count = 2 * (MAX_CELL_LENGTH - len(ELLIPSIS) - 1)
    return f"{text.encode('utf-16-le')[:byte_count].decode('utf-16-le', 'ignore')} {ELLIPSIS}"


def format_exact(value: object) -> str:
    """Return the shortest text that parses back to `value`."""
    return str(value).removesuffix(".0")


def format_cell(value: object) -> str:
    """Return `value` for display. A float has two decimals, or two significant digits if it is under 0.1."""
    if not isinstance(value, float):
        return "" if value is None else str(value)
    if pd.isna(value):
        return ""
    return f"{value:.2f}" if abs(value) >= 0.1 or not value else f"{value:.2g}"


def escape_markdown(text: str) -> str:
    return _MARKDOWN_PUNCTUATION.sub(r"\\\g<0>", " ".join(text.split()))


def escape_inline_markdown(text: str) -> str:
    """Escape `text` that does not begin a line, where list markers and parentheses have no meaning."""
    return _BLOCK_LEVEL_ESCAPE.sub(r"\1", escape_markdown(text))


def format_code_span(text: str) -> str:
    """Return `text` as a Markdown code span on one line. Inside it, nothing is a link, a mention or an emoji."""
    text = " ".join(text.split())
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " if "`" in text else ""
    return f"{fence}{padding}{text}{padding}{fence}" if text else ""


def to_csv(table: pd.DataFrame | Table) -> bytes:
    """Return `table` as UTF-8 CSV with a byte-order mark, which Excel needs to detect the encoding."""
    _check_table_type(table)
    frame = _expand_cells(table.frame) if isinstance(table, Table) else table
    escaped = _join_filters(frame).apply(_escape_csv_column).rename(columns=_escape_csv_cell)
    return escaped.to_csv(index=False, lineterminator="\r\n", float_format=format_exact).encode("utf-8-sig")


def to_markdown(table: pd.DataFrame | Table) -> bytes:
    """Return `table` in GitHub-flavored Markdown, with its title and notes. See `tabulate_frame` for a frame."""
    table = _to_table(table)
    header, *rows = (list(map(_format_markdown_cell, row)) for row in _list_rows(table.frame))
    delimiter_row = ["---:" if is_numeric else "---" for is_numeric in get_numeric_flags(table.frame)]
    blocks = [
        table.title and f"### {escape_inline_markdown(table.title)}",
        "\n".join(f"| {' | '.join(row)} |" for row in (header, delimiter_row, *rows)),
        escape_inline_markdown(" ".join(table.notes)),
    ]
    return ("\n\n".join(filter(None, blocks)) + "\n").encode()


def to_latex(table: pd.DataFrame | Table) -> bytes:
    """Return `table` as one or more `tabular` environments that fit a page. They need the booktabs package."""
    table = move_constant_count_to_notes(_to_table(table))
    rows, numeric_flags = _list_rows(table.frame), get_numeric_flags(table.frame)
    source = format_latex_table(rows, numeric_flags, table.key_column_count, table.notes)
    return (f"% {' '.join(table.title.split())}\n{source}" if table.title else source).encode()


def format_tables(tables: Sequence[Table], table_format: str) -> str:
    """Return `tables` as one document in `markdown`, `latex` or `csv`. In CSV they share one header."""
    if table_format == "markdown":
        return "\n".join(to_markdown(table).decode() for table in tables)
    if table_format == "latex":
        return "\n\\bigskip\n".join(to_latex(table).decode() for table in tables)
    if table_format != "csv":
        raise InputError(f"The table format must be markdown, latex or csv, not {table_format!r}.")
    frame = tables[0].frame if len(tables) == 1 else _stack_tables(tables)
    return to_csv(Table(frame)).decode("utf-8-sig").replace("\r\n", "\n")


def get_numeric_flags(frame: pd.DataFrame) -> list[bool]:
    """Return which columns of `frame` hold numbers, and are therefore right-aligned."""
    return [pd.api.types.is_numeric_dtype(column) or _has_numeric_cells(column) for _, column in frame.items()]


def _has_numeric_cells(column: pd.Series) -> bool:
    return column.dtype == object and any(isinstance(cell, NumericCell) for cell in column)


def _check_table_type(table: object) -> None:
    if not isinstance(table, pd.DataFrame | Table):
        raise InputError(
            f"Expected a data frame or a Table, not {type(table).__name__}. "
            "For the scores of a study, call analysis.format_scores(study, 'latex')."
        )


def _to_table(table: pd.DataFrame | Table) -> Table:
    _check_table_type(table)
    return table if isinstance(table, Table) else tabulate_frame(table)


def move_constant_count_to_notes(table: Table) -> Table:
    """Drop a column that repeats one `Count`, to leave the width of the page to the scores."""
    for index, (name, column) in enumerate(table.frame.items()):
        if len(column) > 1 and isinstance(count := column.iloc[0], Count) and (column == count).all():
            frame = table.frame.loc[:, [other != index for other in range(table.frame.shape[1])]]
            return replace(table, frame=frame, notes=(f"{name}: {count}.", *table.notes))
    return table


def _stack_tables(tables: Sequence[Table]) -> pd.DataFrame:
    """Return the rows of all `tables` under the union of their columns: `Table`, the key columns, and the others."""
    frames = [table.frame.astype(object).assign(Table=table.title) for table in tables]
    frame = pd.concat(frames, ignore_index=True)
    key_names = [name for table in tables for name in table.frame.columns[: table.key_column_count]]
    return frame[list(dict.fromkeys(["Table", *key_names, *frame.columns]))]


def _expand_cells(frame: pd.DataFrame) -> pd.DataFrame:
    """Replace each column of `NumericCell`s with a column for each of their fields. Placeholders become empty."""
    columns = []
    for name, column in frame.reset_index(drop=True).items():
        if _has_numeric_cells(column):
            records = [
                cell.to_fields() if isinstance(cell, NumericCell) else {"": None if cell == NO_VALUE else cell}
                for cell in column
            ]
            suffixes = list(dict.fromkeys(["", *chain.from_iterable(records)]))
            columns.append(pd.DataFrame(records, columns=suffixes).add_prefix(str(name)))
        else:
            columns.append(column.to_frame())
    return pd.concat(columns, axis=1)


def _escape_csv_cell(value: object) -> object:
    """Truncate and escape a text `value`. A signed number is not a formula, and is left unchanged."""
    if not isinstance(value, str | Verbatim):
        return value
    text = truncate_cell(str(value))
    return text if _SIGNED_NUMBER.fullmatch(text) else escape_formula(text)


def _escape_csv_column(column: pd.Series) -> pd.Series:
    return column if pd.api.types.is_numeric_dtype(column) else column.astype(object).map(_escape_csv_cell)


def _format_markdown_cell(cell: str | Score | Verbatim) -> str:
    if isinstance(cell, Verbatim):
        return format_code_span(cell.text).replace("|", "\\|")
    if isinstance(cell, Score):
        value, mark, details = cell.format_parts()
        return (f"**{value}**" if cell.is_best else value) + escape_markdown(mark) + details
    return escape_inline_markdown(cell)


def _join_filters(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.assign(where=frame["where"].map(FILTER_SEPARATOR.join)) if "where" in frame else frame


def _list_rows(frame: pd.DataFrame) -> list[list[str | Score | Verbatim]]:
    """Return the header and rows of `frame`, with plain values as text. The user's floats keep all their digits."""
    user_columns = {
        name: column.map(format_exact, na_action="ignore")
        for name, column in frame.items()
        if isinstance(name, str) and name.startswith(USER_COLUMN_PREFIX) and pd.api.types.is_float_dtype(column)
    }
    rows = [list(frame.columns), *_join_filters(frame).assign(**user_columns).itertuples(index=False)]
    return [[cell if isinstance(cell, Score | Verbatim) else format_cell(cell) for cell in row] for row in rows]
