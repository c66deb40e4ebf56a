import io
import zipfile
from datetime import date

import openpyxl
import pytest

from qa_data import InputError
from qa_data.io import limits
from qa_data.io.csv_text import read_table
from qa_data.readers import read_dataset
from tests.qa_data.builders import CAFE_EXAMPLES, CAFE_HEADER, CAFE_ROWS, read_examples


def build_workbook(*sheets, cell_formats=None):
    workbook = openpyxl.Workbook()
    for index, rows in enumerate(sheets):
        sheet = workbook.create_sheet(f"Table {index}")
        for row in rows:
            sheet.append(row)
        for coordinate, number_format in (cell_formats or {}).items():
            sheet[coordinate].number_format = number_format
    workbook.save(buffer := io.BytesIO())
    return buffer.getvalue()


def test_read_dataset_finds_table_in_workbook(write_file):
    path = write_file(build_workbook([["Notes"]], [["Survey"], [], CAFE_HEADER, *CAFE_ROWS, ["Total", 2]]), "data.xlsx")
    assert read_examples(path) == CAFE_EXAMPLES
    assert read_table(path, {"key": ["id"]}, ["key"])[0]["key"] == "a"


@pytest.mark.parametrize(
    ("value", "number_format", "expected"),
    [(0.12, "0%", "12%"), (4.5, '"€"#,##0.00', "€4.50"), (1200, "#,##0", "1,200"), (7, "000", "007"),
     ("= -2", "General", "= -2"), (0.123, "0.0", "0.123"),
     (20240112, "General", "20240112"), (date(2024, 1, 12), "d-mmm", "2024-01-12")],
)  # fmt: skip
def test_read_table_formats_workbook_values(write_file, value, number_format, expected):
    path = write_file(build_workbook([["id"], [value]], cell_formats={"A2": number_format}), "data.xlsx")
    assert read_table(path, {"id": []}, ["id"]) == [{"id": expected}]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (build_workbook([CAFE_HEADER, *CAFE_ROWS], [CAFE_HEADER, *CAFE_ROWS]), "sheets 'Table 0', 'Table 1'"),
        (build_workbook([CAFE_HEADER, ["a", "When?", "On 4 July.", date(2024, 7, 4)]]), "as the date or time"),
        (build_workbook([CAFE_HEADER, *CAFE_ROWS])[:-100], "corrupt workbook"),
        (build_workbook(), "empty"),
        (b"\xd0\xcf\x11\xe0" + bytes(100), "Excel 97-2003"),
    ],
    ids=["two-sheets", "date", "truncated", "empty", "xls"],
)
def test_read_dataset_names_workbook_error(write_file, content, cause):
    with pytest.raises(InputError, match=cause):
        read_dataset(write_file(content, "data.xlsx"))


def test_read_dataset_refuses_workbook_that_expands_past_limit(write_file, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 100_000)
    buffer = io.BytesIO(build_workbook([CAFE_HEADER, *CAFE_ROWS]))
    with zipfile.ZipFile(buffer, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", " " * 200_000)
    sparse = build_workbook([CAFE_HEADER, {"XFD": "x"}])
    for content in (buffer.getvalue(), sparse):
        assert len(content) < 10_000
        with pytest.raises(InputError, match="over the limit"):
            read_dataset(write_file(content, "data.xlsx"))
