"""The sheets of an Excel workbook (.xlsx) as rows of text."""

import io
import re
import zipfile
from collections.abc import Iterator, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

import openpyxl
from openpyxl.cell.read_only import EMPTY_CELL

from qa_data.errors import InputError
from qa_data.io.columns import DateCell
from qa_data.io.limits import check_file_size, check_row_count

_BYTES_PER_CELL = 8
_MAX_SHEET_ROWS = 1 << 20
"""Excel's own limit. Formatted empty rows may reach it."""
# A currency symbol, digit grouping and decimal places, as in `"€"#,##0.00` or `[$€-407]#,##0.00`.
_NUMBER_FORMAT = re.compile(r'(?:\[\$|"|\\)?([$€£¥]?)(?:-\w+\]|\]|")?(#,##)?(0+)(?:\.(0+))?(%?)(?:_.)?(?:;.*)?')


def parse_workbook(content: bytes) -> dict[str, list[list[str]]]:
    """Return the rows of each visible sheet, by sheet name."""
    try:
        # zipfile never reads past a member's declared size, so their sum bounds the decompression.
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            check_file_size(sum(member.file_size for member in archive.infolist()))
        return _read_sheets(content)
    except InputError:
        raise
    except Exception as error:  # openpyxl raises whatever its ZIP, XML and value parsers raise.
        raise InputError("The file is a corrupt workbook or another ZIP archive. Save it as .xlsx or CSV.") from error


def _read_sheets(content: bytes) -> dict[str, list[list[str]]]:
    sheets: dict[str, list[list[str]]] = {}
    expanded_size = 0
    unsaved_cells: set[tuple[str, int, int]] = set()
    for name, row_index, cells in _iterate_rows(content, data_only=True):
        row = [_format_cell(cell) for cell in cells]
        expanded_size += _BYTES_PER_CELL * (len(row) + 1) + sum(map(len, row))
        check_file_size(expanded_size)
        unsaved_cells.update(
            (name, row_index, index) for index, cell in enumerate(cells) if _is_missing_saved_value(cell)
        )
        if cells:
            rows = sheets.setdefault(name, [])
            rows += [[]] * (row_index - len(rows))
            rows.append(row)
    if unsaved_cells:  # pandas writes a text that starts with `=` as a formula without a value.
        for name, row_index, cells in _iterate_rows(content, data_only=False):
            for index, cell in enumerate(cells):
                if isinstance(cell.value, str) and (name, row_index, index) in unsaved_cells:
                    sheets[name][row_index][index] = cell.value
    return sheets


def _iterate_rows(content: bytes, *, data_only: bool) -> Iterator[tuple[str, int, Sequence[Any]]]:
    workbook: Any = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=data_only)
    for sheet in workbook.worksheets:
        if sheet.sheet_state == "visible":
            sheet.reset_dimensions()  # The declared dimensions may be wrong or huge.
            for row_index, cells in enumerate(sheet.iter_rows()):
                if row_index >= _MAX_SHEET_ROWS:
                    check_row_count(row_index)
                yield sheet.title, row_index, cells


def _is_missing_saved_value(cell: Any) -> bool:
    return cell.value is None and cell is not EMPTY_CELL and cell.data_type == "n" and not cell.has_style


def _format_cell(cell: Any) -> str:
    value = cell.value
    if value is None or isinstance(value, str | bool):
        return "" if value is None else str(value)
    if isinstance(value, datetime | date | time | timedelta):
        return DateCell(str(value).removesuffix(" 00:00:00"))
    return _format_number(value, cell.number_format)


def _format_number(value: float, number_format: str) -> str:
    """Format `value` as Excel displays it under `number_format`, but without rounding."""
    match = _NUMBER_FORMAT.fullmatch(number_format)
    if not match:
        return str(value).removesuffix(".0")
    currency, grouping, zeros, decimals, percent = match.groups("")
    number = Decimal(str(value)).scaleb(2 if percent else 0).normalize()
    precision = max(len(decimals), -int(number.as_tuple().exponent))
    digits = f"{number:{',' if grouping else ''}.{precision}f}"
    return f"{currency}{digits.zfill(len(zeros))}{percent}"
