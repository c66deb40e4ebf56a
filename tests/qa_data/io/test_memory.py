import io
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import qa_data
from qa_data import Answer, InputError
from qa_data.io import limits
from tests.qa_data.builders import PASSAGE, build_parquet, build_row

ROWS = [
    build_row("1", answers={"text": ["1999"], "answer_start": [17]}, level=3),
    build_row("2", answers={"text": [], "answer_start": []}, level=4),
]


@pytest.mark.parametrize(
    "convert",
    [
        list,
        iter,
        pd.DataFrame,
        lambda rows: pd.read_parquet(io.BytesIO(build_parquet(rows))),  # NumPy arrays in the cells.
        lambda rows: pd.read_csv(io.StringIO(pd.DataFrame(rows).to_csv(index=False))),  # Serialized cells, integer ids.
        lambda rows: pd.DataFrame(rows).set_index("id"),
        lambda rows: pd.DataFrame(rows).set_index("id").rename_axis(None),
        lambda rows: pd.DataFrame(rows).set_index(["level", "id"]),
        lambda rows: pd.DataFrame(rows).astype({"id": float}).convert_dtypes(),
        lambda rows: pd.DataFrame(rows).to_dict("list"),
        lambda rows: [{**row, "id": np.int64(row["id"])} for row in rows],
        lambda rows: list(qa_data.load(rows)),
    ],
)
def test_load_reads_object_like_file(write_file, convert):
    assert qa_data.load(convert(ROWS)).examples == qa_data.load(write_file(ROWS)).examples


def test_load_reads_hugging_face_dataset(write_file):
    datasets = pytest.importorskip("datasets")
    dataset, expected = datasets.Dataset.from_list(ROWS), qa_data.load(write_file(ROWS)).examples
    assert qa_data.load(dataset.with_format("numpy")).examples == expected
    assert qa_data.load(dataset.select([1, 0])).examples == expected[::-1]
    assert qa_data.load(dataset.to_iterable_dataset()).examples == expected
    assert qa_data.load(datasets.DatasetDict(test=dataset)).examples == expected
    with pytest.raises(InputError, match=r"'train', 'test'. Select one, as in dataset\['test'\]"):
        qa_data.load(datasets.DatasetDict(train=dataset, test=dataset))


def test_load_reads_parsed_squad_json(demo):
    parsed = json.loads(qa_data.resolve_dataset_path("demo").read_bytes())
    assert qa_data.load(parsed, name="mine").examples == demo.examples


@pytest.mark.parametrize("missing", [None, np.nan, pd.NA, pd.NaT])
def test_load_reads_missing_value_as_blank(missing):
    frame = pd.DataFrame([build_row("1", answer=1999, note="a"), build_row("2", answer=missing, note=missing)])
    first, second = qa_data.load(frame)
    assert (first.answers, second.answers, second.extra) == ((Answer("1999", 17),), (), {})


def test_load_ignores_row_numbers_of_filtered_frame():
    frame = pd.DataFrame(ROWS).drop(columns="id")
    assert qa_data.load(frame[frame["level"] == 4])[0].id == qa_data.load(frame)[1].id


@given(st.lists(st.tuples(st.text(st.characters(), min_size=1), st.none() | st.floats() | st.text()), min_size=1))
def test_load_reads_any_text_like_json_file(write_file, pairs):
    # JSON would join two adjacent surrogates to one character.
    rows = [build_row(index, question=" ".join(text), note=note) for index, (text, note) in enumerate(pairs)]
    actual, expected = qa_data.load(rows), qa_data.load(write_file(rows))
    assert [example[:4] for example in actual] == [example[:4] for example in expected]


def build_recursive_rows():
    row = build_row()
    row["self"] = row
    return [row]


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (None, "has the type NoneType"),
        (b"dev", "has the type bytes"),
        (np.array(3), "has the type ndarray"),
        ([], "data: The input contains no questions"),
        (pd.DataFrame(), "no questions"),
        (["Who?"], "first item is 'Who\\?', not a dict"),
        (np.zeros((2, 2)), "not a dict"),
        (pd.DataFrame([["a", "b"]], columns=["question", "question"]), "Several columns are named 'question'"),
        (pd.DataFrame({"question": ["Who?"], "body": [PASSAGE]}), "columns={'context': 'body'}, or rename"),
        (pd.DataFrame([build_row(), build_row("2", question=np.nan)]), "Question 2 .*question is missing"),
        (build_recursive_rows(), "contains itself"),
    ],
)
def test_load_refuses_invalid_object(value, message):
    with pytest.raises(InputError, match=message):
        qa_data.load(value)


def test_load_selects_columns_by_integer_label():
    frame = pd.DataFrame([["Who?", PASSAGE]])
    assert qa_data.load(frame, columns={"question": 0, "context": 1})[0][1:3] == ("Who?", PASSAGE)
    with pytest.raises(InputError, match="must map roles to column names"):
        qa_data.load(frame, columns=["question", "context"])


def test_load_refuses_too_many_rows(monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROWS", 1)
    with pytest.raises(InputError, match="over the limit"):
        qa_data.load(pd.DataFrame(ROWS))
