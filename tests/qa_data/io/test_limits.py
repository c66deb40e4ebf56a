import gzip
import json
import tracemalloc

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qa_data import InputError
from qa_data.io import csv_text, json_size, limits
from qa_data.readers import read_dataset
from tests.qa_data.builders import (
    build_parquet,
    build_row,
)


def test_read_dataset_accepts_long_text_without_spaces(write_file):
    context = "蜜蜂在中午跳舞，" * 10_000
    assert read_dataset(write_file([{**build_row(), "context": context}]))[0].context == context


def test_read_dataset_refuses_oversized_gzip_in_bounded_memory(write_file):
    path = write_file(gzip.compress(b" " * 10**6) * 2000, "a.json.gz")
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="limit of 300 MB"):
            read_dataset(path)
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("is_nested", [False, True])
def test_read_dataset_refuses_oversized_parquet_before_materializing(write_file, is_nested, monkeypatch):
    column = pa.DictionaryArray.from_arrays([0] * 20_000, ["a" * 500_000])
    if is_nested:
        column = pa.StructArray.from_arrays([pa.ListArray.from_arrays([0, 20_000], column)], ["text"])
    path = write_file(build_parquet(pa.table({"context": column})), "a.parquet")
    monkeypatch.setattr(pq.ParquetFile, "read", lambda *_: pytest.fail("The whole table was materialized."))
    with pytest.raises(InputError, match="limit of 300 MB"):
        read_dataset(path)


def test_read_dataset_refuses_long_json_list_before_parsing(write_file):
    # The list is not closed, so the parser would report broken JSON.
    content = gzip.compress(b"[") + gzip.compress(b'"an element of a list",' * 100_000) * 11
    with pytest.raises(InputError, match="limit of 1,000,000 rows"):
        read_dataset(write_file(content, "data.json.gz"))


@given(st.lists(st.text('a,"\\[]{}', max_size=6), max_size=8), st.integers(1, 9), st.booleans())
def test_check_json_length_counts_elements_not_text(texts, chunk_size, is_nested):
    elements = [{"text": text} if is_nested else text for text in texts]
    content = json.dumps({"data": elements}).encode().ljust(100)
    with pytest.MonkeyPatch.context() as patch:
        for name, value in (("MAX_ROWS", 4), ("_MIN_BYTES", 100), ("_CHUNK_BYTES", chunk_size)):
            patch.setattr(json_size, name, value)
        patch.setattr(limits, "MAX_ROWS", 4)
        try:
            json_size.check_json_length(content)
            is_refused = False
        except InputError:
            is_refused = True
    assert is_refused == (len(texts) > 4)


def test_read_dataset_refuses_too_many_nested_questions_before_parsing(write_file):
    # No single list is over the limit. The outer lists are not closed, so the parser would report broken JSON.
    paragraph = json.dumps({"context": "Text.", "qas": [{"question": "Where is it?"}] * 1000}).encode() + b","
    content = gzip.compress(b'{"data": [{"paragraphs": [') + gzip.compress(paragraph * 100) * 11
    with pytest.raises(InputError, match="limit of 1,000,000 rows"):
        read_dataset(write_file(content, "data.json.gz"))


def test_check_json_length_counts_only_questions(monkeypatch):
    monkeypatch.setattr(json_size, "_MIN_BYTES", 200)
    monkeypatch.setattr(limits, "MAX_ROWS", 4)
    entry = {"question": '"qas": [{}, {}]', "answers": [{"text": "a"}] * 3, "meta": {"question": "b"}}
    paragraphs = [{"qas": [entry] * 2}, {"qas": []}, {"qas": [entry] * 2}]
    json_size.check_json_length(json.dumps(paragraphs, indent=1).encode())
    with pytest.raises(InputError, match="at least 5 is over the limit of 4 rows"):
        json_size.check_json_length(json.dumps([*paragraphs, {"qas": [entry]}], indent=1).encode())


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_read_dataset_refuses_too_many_table_rows_before_building_them(write_file, monkeypatch, newline):
    monkeypatch.setattr(limits, "MAX_ROWS", 4)
    monkeypatch.setattr(csv_text, "MAX_ROWS", 4)
    # Blank rows, repeated headers and line breaks inside cells do not count.
    lines = ["question,context", 'Q?,"One.', 'Two."', ",", ""] * 4
    assert len(read_dataset(write_file(newline.join(lines), "data.csv"))) == 4
    monkeypatch.setattr(csv_text, "_build_rows", lambda *_: pytest.fail("The rows were built."))
    with pytest.raises(InputError, match="limit of 4 rows"):
        read_dataset(write_file(newline.join([*lines, "Q?,Three."]), "data.csv"))
