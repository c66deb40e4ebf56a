import csv

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qa_data import Answer
from qa_data.io import limits
from qa_data.io.csv_text import read_table
from qa_data.readers import read_dataset
from tests.qa_data.builders import CAFE_EXAMPLES, CAFE_HEADER, CAFE_ROWS, format_csv

TEXTS = st.text(st.sampled_from("ab 1,;|\t\n\r\"'\\[{é中😀"), min_size=1, max_size=12).filter(str.strip)


@pytest.mark.parametrize(
    "text",
    [
        'id,tags,by\n007,"a, b",me\n8,,\n',
        "\ufeffsep=;\r\nLabels, May;;\r\n;;\r\n ID ;Labels;by;\r\n007;a, b;me;\r\n;;\r\n8\r\n",
        'id, tags, by\n007, "a, b", me\n8, ,\n',
        "\tby\tTAGS\tid\r0\tme\ta, b\t007\r\tby\tTAGS\tid\r1\t\t\t8",
    ],
)
def test_read_table_detects_separator_and_header(write_file, text):
    rows = read_table(write_file(text, "labels.csv"), {"id": [], "tags": ["labels"], "note": []}, ["id"])
    assert rows == [{"id": "007", "tags": "a, b", "by": "me"}, {"id": "8", "tags": "", "by": ""}]


def test_read_table_keeps_quotes_in_unquoted_tsv(write_file):
    rows = read_table(write_file('id\tnote\n1\t"open\n2\tshut"\n', "a.tsv"), {"id": []}, ["id"])
    assert [row["note"] for row in rows] == ['"open', 'shut"']


@given(st.lists(st.tuples(TEXTS, TEXTS), min_size=1, max_size=4), st.sampled_from(",;\t|"))
def test_read_dataset_round_trips_any_cell_text(write_file, pairs, separator):
    rows = [["question", "context", "answer"], *([question, context, context] for question, context in pairs)]
    dataset = read_dataset(write_file(format_csv(rows, separator), "data.csv"))
    assert [example[1:4] for example in dataset] == [(question, text, (Answer(text, 0),)) for question, text in pairs]


@pytest.mark.parametrize("total", [["Total", "", "", ""], ["", "Grand total:", 2, "50%"], ["TOTAL", 2, 2, 1]])
def test_read_dataset_skips_total_row(write_file, total):
    dataset = read_dataset(
        write_file(pd.DataFrame([CAFE_ROWS[0], total, CAFE_ROWS[1]], columns=CAFE_HEADER).to_csv(), "data.csv")
    )
    assert ([example[:4] for example in dataset], dataset.notices[0]) == (CAFE_EXAMPLES, "Skipped 1 Total row.")


def test_read_dataset_keeps_question_with_total_as_id(write_file):
    assert read_dataset(write_file("id,question,context\nTotal,What?,Some tea.", "data.csv"))[0].id == "Total"


def test_read_dataset_reads_longest_passage_under_any_global_field_size_limit(write_file):
    context = "a\n" * (limits.MAX_PASSAGE_CHARACTERS // 2)
    path = write_file(format_csv([["question", "context"], ["Q?", context]]), "data.csv")
    original_limit = csv.field_size_limit(5)
    try:
        assert read_dataset(path)[0].context == context
        assert csv.field_size_limit() == 5
    finally:
        csv.field_size_limit(original_limit)
