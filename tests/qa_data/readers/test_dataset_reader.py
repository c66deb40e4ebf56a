import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from qa_data import Answer, InputError
from qa_data.readers import read_dataset
from tests.qa_data.builders import (
    PASSAGE,
    build_parquet,
    build_row,
    format_csv,
)

ROWS = [
    build_row(1, answers={"text": ["1999"], "answer_start": [17]}, title="T", year=7, tokens=["a"]),
    build_row(2, answers={"text": [], "answer_start": []}, title="T", year=8, tokens=["b"]),
]


@pytest.mark.parametrize(
    ("name", "question_count", "moved_count", "metric"),
    [
        ("add-one-sent.json.gz", 1787, 0, "official"),
        ("covid-qa.json.gz", 1380, 234, "official"),
        ("cs224n-dev.json.gz", 6078, 0, "official"),
        ("hf-flat-sample.json", 14, 0, "official"),
        ("mrqa-sample.jsonl.gz", 128, 2, "official"),
        ("xquad-de.json", 1190, 0, "official"),
        ("xquad-zh.json", 1190, 0, "per-character"),
    ],
)
def test_read_dataset_reads_published_files(reference_directory, name, question_count, moved_count, metric):
    dataset = read_dataset(reference_directory / "datasets" / name)
    assert (dataset.name, len(dataset), dataset.has_gold) == (name, question_count, True)
    assert dataset.metric.name.startswith(metric)
    assert [notice.split()[:2] for notice in dataset.notices] == ([["Moved", str(moved_count)]] if moved_count else [])
    assert all(example.context[slice(*gold.span)] == gold.text for example in dataset for gold in example.answers)


@pytest.mark.parametrize(
    "content",
    [
        ROWS,
        {"version": 2.0, "data": ROWS},
        {"rows": [{"row_idx": 0, "row": row} for row in ROWS]},
        {key: [row[key] for row in ROWS] for key in ROWS[0]},
        {key: dict(enumerate(row[key] for row in ROWS)) for key in ROWS[0]},
        "\ufeff" + "\r\n\r\n".join(map(json.dumps, ROWS)),
        build_parquet(ROWS),
    ],
    ids=["list", "data", "viewer", "columns", "pandas", "lines", "parquet"],
)
def test_read_dataset_reads_rows_in_every_container(write_file, content):
    assert list(read_dataset(write_file(content, "upload"))) == [
        ("1", "Question 1?", PASSAGE, (Answer("1999", 17),), "T", {"year": "7"}),
        ("2", "Question 2?", PASSAGE, (), "T", {"year": "8"}),
    ]


def test_read_dataset_merges_haystack_answer_rows(write_file):
    header = ["answer_id", "question_id", "text", "answer_start", "question", "context"]
    rows = [header, [5, 9, "in", "35.0", "Q?", PASSAGE], [6, 9, "Zoë", 0, "Q?", PASSAGE]]
    dataset = read_dataset(write_file(format_csv(rows), "data.csv"))
    assert [(example.id, example.answers) for example in dataset] == [("9", (Answer("in", 35), Answer("Zoë", 0)))]
    assert dataset.notices == ("Merged 1 row that repeated a question under the same id.",)


def test_read_dataset_replaces_lone_surrogates_and_keeps_offsets(write_file):
    dataset = read_dataset(write_file([{**build_row(answer="end"), "context": "\ud83d 😀 \\ud83d end"}]))
    assert (dataset[0].context, dataset[0].answers) == ("\ufffd 😀 \\ud83d end", (Answer("end", 11),))
    assert "1 broken character " in dataset.notices[0]


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        ([build_row(answer="Zoë"), build_row("2")], "a.json", "partly labelled.*1 question, such as id '2'"),
        ([build_row(answer="Zoë"), build_row("2", answers=[], is_impossible=False)], "a.json", "partly labelled"),
        ([build_row(is_impossible=True), build_row("2", answers=[])], "a.json", "partly labelled"),
        ([build_row(is_impossible="perhaps")], "a.json", "is_impossible is 'perhaps'"),
        ([build_row(answers=[[["Zoë"]]])], "a.json", "answer is not text"),
        ({"1": "an answer"}, "a.json", "No column is named question. The row's fields are '1'"),
        ({"data": [{"paragraphs": 3}]}, "a.json", "'paragraphs' must be a list"),
        ({"data": []}, "a.json", "no questions"),
        ('{"data": [\n{', "a.json", "broken at line 2"),
        ("[" * 100_000, "a.json", "nesting exceeds the limit"),
        ("[" + "9" * 5000 + "]", "a.json", "thousands of digits"),
        (
            "question,context\nГде кафе?,Кафе в Москве у озера.".encode("cp1251"),
            "a.csv",
            "not UTF-8, UTF-16 or Windows",
        ),
        (gzip.compress(b"[]" * 100)[:-9], "a.json.gz", "gzip file is corrupt"),
        (build_parquet(ROWS)[:-20], "a.parquet", "Parquet file is corrupt"),
        ("", "a.csv", "empty"),
        ("question,answer\nQ?,A", "a.csv", "named context. The row's fields are 'question', 'answer'"),
        ("Q?,one\nR?,two,three", "a.csv", "No header names the column question or context; line 1 has 'Q.', 'one'"),
        ([build_row(), {"question": "Q?"}], "a.json", "Question 2: The context is missing; the fields are 'question'"),
        ("question,context\nQ?,one, two", "a.csv", "Line 2 has more cells"),
        ('question,context\nQ?,"open\nR?,shut', "a.csv", "Line 2 has a quotation mark"),
        ("question,context,Context\nQ?,a,b", "a.csv", "Two columns are named"),
        ("question,context\nQ?,a\nR?,", "a.csv", "Question 2: The context is empty"),
        ([{**build_row(), "context": "a " * 500_001}], "a.json", "passage has 1,000,002 characters"),
        ([{**build_row(), "question": "a" * 100_001}], "a.json", "question has 100,001 characters"),
        ([{**build_row(), "context": "Oh" + "!" * 2001}], "a.json", "run of punctuation"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_read_dataset_error_names_cause(write_file, content, name, cause):
    with pytest.raises(InputError, match=f"^{name}: .*{cause}"):
        read_dataset(write_file(content, name))


KEYS = st.sampled_from(["text", "answer_start", "char_spans", "data", "paragraphs", "qas", "question", "context"])


VALUES = st.recursive(
    st.sampled_from([None, True, -1, 3, 10**30, 1.5, "", "Zoë", "\ud800"]),
    lambda children: st.lists(children, max_size=2) | st.dictionaries(KEYS, children, max_size=3),
    max_leaves=5,
)


@given(st.dictionaries(KEYS | st.sampled_from(["id", "answers", "detected_answers", "is_impossible"]), VALUES), VALUES)
def test_read_dataset_returns_valid_spans_or_input_error_for_arbitrary_json(write_file, fields, answers):
    try:
        dataset = read_dataset(write_file([{**build_row(answers=answers), **fields}]))
    except InputError as error:
        assert str(error).startswith("data.json: ") and "\n" not in str(error)
    else:
        located_answers = [
            (example.context, gold) for example in dataset for gold in example.answers or () if gold.span
        ]
        assert all(context[slice(*gold.span)] == gold.text for context, gold in located_answers)
