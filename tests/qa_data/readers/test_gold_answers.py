import re

import pytest

from qa_data import Answer
from qa_data.readers import read_dataset
from tests.qa_data.builders import PASSAGE, build_row, format_csv, read_gold_answers


def test_read_dataset_reads_numbered_answer_columns(write_file):
    path = write_file(
        format_csv([["Question", "Text", "Answer 1", "Answer 2"], ["Q?", PASSAGE, "19", "2001"]]), "data.csv"
    )
    assert read_gold_answers(path) == [(Answer("19", 27), Answer("2001", 38))]


def test_read_dataset_reads_hugging_face_mrqa_layout(write_file):
    detected = {"text": ["in"], "char_spans": [{"start": [35], "end": [36]}]}
    dataset = read_dataset(write_file([build_row(qid="q", answers=["in", "inside"], detected_answers=detected)]))
    assert (dataset[0].id, dataset[0].answers) == ("q", (Answer("in", 35), Answer("inside", None)))


@pytest.mark.parametrize(
    ("text", "span", "expected"),
    [
        ("sea otters", [0, 9], Answer("Sea Otters", 0)),
        ("otters", [4, 9], Answer("Otters", 4)),
        ("enhydra", [0, 9], Answer("enhydra", None)),
    ],
)
def test_read_dataset_locates_mrqa_answer_by_span(write_file, text, span, expected):
    entry = {"question": "Who?", "answers": [text], "detected_answers": [{"text": text, "char_spans": [span]}]}
    assert read_dataset(write_file({"context": "Sea Otters nap, as otters do.", "qas": [entry]}))[0].answers == (
        expected,
    )


def test_read_dataset_counts_repairs(write_file):
    answers = [{"text": text, "answer_start": start} for text, start in (("in", 31), ("in", -1), ("Paris", 0))]
    dataset = read_dataset(
        write_file([build_row(answers=answers), build_row("2", answer="No answer"), build_row("3", answer="")])
    )
    assert [example.answers for example in dataset] == [
        (Answer("in", 35), Answer("in", 14), Answer("Paris", None)),
        (),
        (),
    ]
    counts = [re.search(r"\d+ \w+", notice)[0] for notice in dataset.notices]
    assert counts == ["2 gold", "1 gold", "1 gold", "1 question"]


@pytest.mark.parametrize(
    "fields",
    [{}, {"answers": []}, {"answers": {"text": []}}, {"answer": ""}, {"answers": [], "is_impossible": False}],
)
def test_read_dataset_without_answers_is_unlabeled(write_file, fields):
    assert read_gold_answers(write_file([build_row("1", **fields), build_row("2", **fields)])) == [None, None]


def test_read_dataset_applies_answerability_flags(write_file):
    assert read_gold_answers(write_file([build_row(answers=[], is_impossible=True)])) == [()]
    assert read_gold_answers(write_file([build_row(answer="", answerable="No"), build_row("2", answer="Zoë")])) == [
        (),
        (Answer("Zoë", 0),),
    ]
    assert read_gold_answers(write_file([build_row(answer="Zoë", is_impossible=True)])) == [(Answer("Zoë", 0),)]
