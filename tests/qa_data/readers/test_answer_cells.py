import json

import pytest

from qa_data import Answer, InputError
from qa_data.readers import read_dataset
from tests.qa_data.builders import PASSAGE, build_row, format_csv, read_gold_answers


@pytest.mark.parametrize(
    "cell",
    [
        '["1999", "Zoë"]',
        "['1999', 'Zoë']",
        "['1999' 'Zoë']",
        "1999 | Zoë",
        "{'text': array(['1999', 'Zoë'],\n dtype=object), 'answer_start': array([17,  0], dtype=int32)}",
        "[{'text': '1999', 'answer_start': 17}, {'text': 'Zoë', 'answer_start': 0}]",
    ],
)
def test_read_dataset_reads_several_answers_in_one_cell(write_file, cell):
    path = write_file(format_csv([["question", "context", "answers"], ["Q?", PASSAGE, cell]]), "data.csv")
    assert read_gold_answers(path) == [(Answer("1999", 17), Answer("Zoë", 0))]


def test_read_dataset_preserves_answer_text(write_file):
    rows = [["Q?", "See [1]. None of NA costs 0.50", answer] for answer in ("[1]", "None", "NA", "0.50")]
    path = write_file(format_csv([["question", "context", "answer"], *rows]), "data.csv")
    assert read_gold_answers(path) == [
        (Answer("[1]", 4),),
        (Answer("None", 9),),
        (Answer("NA", 17),),
        (Answer("0.50", 26),),
    ]
    assert read_gold_answers(write_file(json.dumps(build_row(answer=0.25)).replace("0.25", "0.50"))) == [
        (Answer("0.50", 9),)
    ]


def write_answer_cell(write_file, cell):
    return write_file(format_csv([["question", "context", "answers"], ["Q?", "nap or nap", cell]]), "data.csv")


@pytest.mark.parametrize(
    "cell",
    [
        "{'text': ['nap'], 'answer_start': [np.int64(7)]}",
        "[{'text': np.str_('nap'), 'answer_start': np.float64(7.0)}]",
        "{'text': array(['nap'], dtype='<U3'), 'answer_start': array([7])}",
    ],
)
def test_read_dataset_reads_numpy_repr(write_file, cell):
    assert read_dataset(write_answer_cell(write_file, cell))[0].answers == (Answer("nap", 7),)


def test_read_dataset_refuses_truncated_answer_object(write_file):
    with pytest.raises(InputError, match="neither valid JSON nor a Python literal"):
        read_dataset(write_answer_cell(write_file, "{'text': ['nap'], 'answer_st..."))
