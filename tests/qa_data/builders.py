"""Sample rows and file builders for the reader tests."""

import csv
import io

import pyarrow as pa
import pyarrow.parquet as pq

from qa_data import Answer
from qa_data.readers import read_dataset

PASSAGE = "Zoë paid 0.50 in 1999, and 19 more in 2001."


CAFE_PASSAGE = "The café’s tea costs €4.50, or 12% more, for 1,200 guests."


CAFE_HEADER = ["id", "question", "context", "answer"]


CAFE_ROWS = [["a", "What?", CAFE_PASSAGE, "tea"], ["b", "Who?", CAFE_PASSAGE, ""]]


CAFE_EXAMPLES = [("a", "What?", CAFE_PASSAGE, (Answer("tea", 11),)), ("b", "Who?", CAFE_PASSAGE, ())]


def build_row(key="1", **fields):
    return {"id": key, "question": f"Question {key}?", "context": PASSAGE, **fields}


def format_csv(rows, separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    return text.getvalue()


def build_parquet(rows):
    sink = io.BytesIO()
    pq.write_table(rows if isinstance(rows, pa.Table) else pa.Table.from_pylist(rows), sink, store_schema=False)
    return sink.getvalue()


def read_gold_answers(path):
    return [example.answers for example in read_dataset(path)]


def read_examples(path):
    return [example[:4] for example in read_dataset(path)]
