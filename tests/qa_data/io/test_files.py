import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qa_data.io.files import decode_text
from qa_data.readers import read_dataset
from tests.qa_data.builders import CAFE_EXAMPLES, CAFE_HEADER, CAFE_ROWS, read_examples


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("is_table", [False, True])
def test_read_dataset_decodes_excel_encodings(write_file, encoding, is_table):
    frame = pd.DataFrame(CAFE_ROWS, columns=CAFE_HEADER)
    text = frame.to_csv(sep="\t") if is_table else frame.to_json(orient="records", force_ascii=False)
    path = write_file(text.encode(encoding), "data.txt")
    assert read_examples(path) == CAFE_EXAMPLES
    assert ("Windows-1252" in read_dataset(path).notices[0]) == (encoding == "cp1252")


@given(st.text("ab ,\n{éü€–中", max_size=40))
def test_decode_text_preserves_utf8(text):
    assert decode_text(text.encode()) == (text, ())
