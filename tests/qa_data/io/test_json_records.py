import pandas as pd
import pytest

from qa_data import InputError
from qa_data.readers import read_dataset
from tests.qa_data.builders import CAFE_EXAMPLES, CAFE_HEADER, CAFE_PASSAGE, CAFE_ROWS, read_examples


@pytest.mark.parametrize("orient", ["records", "columns", "index", "split", "table"])
def test_read_dataset_reads_pandas_json(write_file, orient):
    assert (
        read_examples(write_file(pd.DataFrame(CAFE_ROWS, columns=CAFE_HEADER).to_json(orient=orient))) == CAFE_EXAMPLES
    )


@pytest.mark.parametrize("orient", ["index", "split"])
def test_read_dataset_uses_pandas_index_unless_default(write_file, orient):
    frame = pd.DataFrame(CAFE_ROWS, columns=CAFE_HEADER).set_index("id")
    assert read_examples(write_file(frame.to_json(orient=orient))) == CAFE_EXAMPLES
    assert read_dataset(write_file(frame.reset_index(drop=True).to_json(orient=orient)))[0].id.startswith("q-")


def test_read_dataset_aligns_json_columns_by_label(write_file):
    columns = {"question": {"0": "What?", "1": "Who?"}, "context": {"1": "Second.", "0": "First."}}
    assert [example[1:3] for example in read_dataset(write_file(columns))] == [("What?", "First."), ("Who?", "Second.")]


def test_read_dataset_reads_label_studio_export(write_file):
    span = {"to_name": "text", "value": {"start": 11, "end": 14, "text": "tea"}}
    comment = {"from_name": "comment", "value": {"text": ["Easy"]}}
    cancelled = {"was_cancelled": True, "result": [{"value": {"start": 0, "text": "The"}}]}
    tasks = [
        {"id": "a", "data": {"text": CAFE_PASSAGE, "question": "What?"}, "annotations": [{"result": [span, comment]}]},
        {"id": "b", "data": {"text": CAFE_PASSAGE, "question": "Who?"}, "annotations": [cancelled, {"result": []}]},
    ]
    assert read_examples(write_file(tasks)) == CAFE_EXAMPLES
    with pytest.raises(InputError, match=r"partly labelled.*id 'b'"):
        read_dataset(write_file([tasks[0], {**tasks[1], "annotations": [cancelled]}]))
