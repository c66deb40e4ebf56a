"""CSV, TSV and workbook tables, with detection of the separator and the header row."""

import csv
import importlib.util
import io
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from qa_data.errors import InputError
from qa_data.io.columns import Columns, Required, list_missing_roles, match_columns, normalize_column_name, to_number
from qa_data.io.files import decode_text, is_workbook, read_bytes
from qa_data.io.limits import MAX_FILE_BYTES, MAX_ROWS, check_row_count
from qa_data.text.messages import format_field_names, prefix_errors_with_path, quote_text

SEPARATORS = ",\t;|"
_HEADER_SEARCH_CHARACTERS = 100_000
_HEADER_SEARCH_ROWS = 50
_TOTAL_LABEL = re.compile(
    r"(?:(?:grand |sub-?)?totals?|sum|average|avg|mean|count)(?:\W*|[:\s]+[\d\W]+\w*)", re.IGNORECASE
)


def _load_private_csv_module() -> Any:
    """Return a separate instance of `_csv` that accepts cells of up to `MAX_FILE_BYTES` characters.

    The field size limit (default 131,072) is module state, so `csv.field_size_limit` would set it for every thread.
    """
    spec: Any = importlib.util.find_spec("_csv")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(MAX_FILE_BYTES)
    return module


_private_csv = _load_private_csv_module()


class _Header(NamedTuple):
    separator: str
    """Empty in a workbook."""
    line_number: int
    cells: list[str]
    matched: dict[str, str]


class Table(NamedTuple):
    rows: list[dict[str, str]]
    """The rows below the header, keyed by heading."""
    headings: dict[str, str]
    """The heading of each requested column that the table has."""


def read_table(path: Path, columns: Columns, required: Required) -> list[dict[str, str]]:
    """Return the rows below the header of the table at `path`, with every cell as unconverted text.

    `columns` maps each requested column to its aliases, ignoring case, spaces and punctuation. A requested column is
    keyed by its name in `columns`, and any other by its heading. A missing `required` column is an InputError.
    """
    with prefix_errors_with_path(path):
        content = read_bytes(path)
        if is_workbook(content):
            table = parse_sheets(content, columns, required)
        else:
            table = parse_table(decode_text(content)[0], columns, required)
    keys = {column: f"{column} (other)" for column in table.headings}
    keys |= {heading: column for column, heading in table.headings.items()}
    return [{keys.get(heading, heading): cell for heading, cell in row.items()} for row in table.rows]


def parse_table(text: str, columns: Columns, required: Required, *, allow_missing_columns: bool = False) -> Table:
    candidates: list[_Header] = []
    for separator in SEPARATORS:
        reader = _private_csv.reader(io.StringIO(text[:_HEADER_SEARCH_CHARACTERS], newline=""), delimiter=separator)
        candidates += _list_header_candidates(((reader.line_num, cells) for cells in reader), separator, columns)
    header = _select_header(candidates, required)
    is_quoted = not (header.separator == "\t" and '"' in text and _is_unquoted_tsv(text, header))
    if max(text.count("\n"), text.count("\r")) > MAX_ROWS and not _list_missing_columns(header, required):
        # Counting is cheaper than building the rows, which would take memory before the limit is reached.
        rows = _iterate_data_rows(header, _split_rows(text, header, is_quoted=is_quoted))
        check_row_count(sum(1 for _ in islice(rows, MAX_ROWS + 1)))
    return _build_table(header, _split_rows(text, header, is_quoted=is_quoted), required, allow_missing_columns)


def parse_sheets(content: bytes, columns: Columns, required: Required, *, allow_missing_columns: bool = False) -> Table:
    """Return the table in the only sheet of the workbook `content` that has the `required` columns."""
    from qa_data.io.workbook import parse_workbook

    sheets = {
        name: rows for name, rows in parse_workbook(content).items() if any("".join(row).strip() for row in rows)
    } or {"": []}
    headers = {
        name: _select_header(_list_header_candidates(enumerate(rows, 1), "", columns), required)
        for name, rows in sheets.items()
    }
    matching_sheets = [
        name for name, header in headers.items() if header.matched and not _list_missing_columns(header, required)
    ]
    if len(matching_sheets) > 1:
        raise InputError(f"The sheets {format_field_names(matching_sheets)} could each be the table. Hide all but one.")
    name = max(headers, key=lambda name: _rank_header(headers[name], required))
    body = islice(enumerate(sheets[name], 1), headers[name].line_number, None)
    return _build_table(headers[name], body, required, allow_missing_columns)


def is_total_row(row: Mapping[str, str]) -> bool:
    """Whether `row` has a label such as Total or Mean, and otherwise only numbers and blank cells."""
    texts = (cell.strip() for cell in row.values() if cell.strip() and to_number(cell) is None)
    return bool(_TOTAL_LABEL.fullmatch(next(texts, ""))) and next(texts, None) is None


def _list_header_candidates(rows: Iterable[tuple[int, list[str]]], separator: str, columns: Columns) -> list[_Header]:
    nonblank_rows = islice(
        ((line_number, cells) for line_number, cells in rows if "".join(cells).strip()), _HEADER_SEARCH_ROWS
    )
    return [
        _Header(separator, line_number, cells, match_columns(cells, columns)) for line_number, cells in nonblank_rows
    ]


def _select_header(candidates: list[_Header], required: Required) -> _Header:
    """Return the first of the `candidates` that match the most columns, with `required` columns ranked first."""
    if not candidates:
        raise InputError("The file is empty. It needs a header and at least one row.")
    return max(candidates, key=lambda header: _rank_header(header, required))


def _rank_header(header: _Header, required: Required) -> tuple[int, ...]:
    cell_count = sum(bool(cell.strip()) for cell in header.cells)
    return (
        -len(_list_missing_columns(header, required)),
        len(header.matched),
        cell_count > 1,
        -header.line_number,
        cell_count,
    )


def _list_missing_columns(header: _Header, required: Required) -> list[str]:
    return list_missing_roles(header.matched, required)


def _build_table(
    header: _Header, body: Iterable[tuple[int, list[str]]], required: Required, allow_missing_columns: bool
) -> Table:
    headings = {column: cell.strip() for column, cell in header.matched.items()}
    missing = _list_missing_columns(header, required)
    if not missing:
        return Table(_build_rows(header, body), headings)
    # If the rows do not fit this header, the missing header is the cause to report.
    with suppress(InputError):
        if allow_missing_columns and (rows := _build_rows(header, body)):
            return Table(rows, headings)
    raise InputError(
        f"No header names the column {' or '.join(missing)}; line {header.line_number} has "
        f"{format_field_names(header.cells)}. Rename a column, or add a header row."
    )


def _build_rows(header: _Header, body: Iterable[tuple[int, list[str]]]) -> list[dict[str, str]]:
    keys = _get_column_keys(header)
    rows = []
    for cells in _iterate_data_rows(header, body):
        rows.append({key: cell for key, cell in zip_longest(keys, cells, fillvalue="") if key})
        check_row_count(len(rows))
    return rows


def _iterate_data_rows(header: _Header, body: Iterable[tuple[int, list[str]]]) -> Iterator[list[str]]:
    """Yield the rows of `body`, except blank rows and the repeats of `header` in concatenated files."""
    keys = _get_column_keys(header)
    for line_number, cells in body:
        if len(cells) > len(keys):
            if header.separator and "".join(cells[len(keys) :]).strip():
                raise InputError(
                    f"Line {line_number:,} has more cells than the header's {len(keys)}. "
                    f"Put double quotes around text that contains {header.separator!r}, or name the extra column."
                )
            cells = cells[: len(keys)]
        if "".join(cells).strip() and not (keys[0] in cells[0] and [cell.strip(" \ufeff") for cell in cells] == keys):
            yield cells


def _get_column_keys(header: _Header) -> list[str]:
    """Return each column's key in `header`. An unnamed column, such as a data frame's index, has an empty key."""
    names = [normalize_column_name(cell) for cell in header.cells]
    for cell in header.matched.values():
        if names.count(normalize_column_name(cell)) > 1:
            raise InputError(f"Two columns are named {quote_text(cell.strip())}. Rename or remove one.")
    keys = [cell.strip() for cell in header.cells]
    while not keys[-1]:
        keys.pop()
    return keys


def _is_unquoted_tsv(text: str, header: _Header) -> bool:
    """Whether `text` is tab-joined without quoting: each line is a full row, but quoted parsing merges or fails."""
    line_count = 0
    for _, cells in _split_rows(text, header, is_quoted=False):
        if cells and len(cells) != len(header.cells):
            return False
        line_count += bool(cells)
    with suppress(InputError):
        return sum(bool(cells) for _, cells in _split_rows(text, header, is_quoted=True)) < line_count
    return True


def _split_rows(text: str, header: _Header, *, is_quoted: bool) -> Iterator[tuple[int, list[str]]]:
    """Yield the starting line number and the cells of each row of `text` below `header`."""
    is_padded = len(header.cells) > 1 and all(cell.startswith(" ") for cell in header.cells[1:] if cell)
    reader = _private_csv.reader(
        islice(io.StringIO(text, newline=""), header.line_number, None),
        delimiter=header.separator,
        quoting=csv.QUOTE_MINIMAL if is_quoted else csv.QUOTE_NONE,
        skipinitialspace=is_padded,
        strict=True,
    )
    line_number = header.line_number + 1
    try:
        for cells in reader:
            yield line_number, cells
            line_number = header.line_number + reader.line_num + 1
    except _private_csv.Error as error:
        raise InputError(
            f"Line {line_number:,} has a quotation mark that does not close its cell. "
            'Put the whole cell in double quotes, and write "" for each one inside it.'
        ) from error
