import json
from functools import partial

import numpy as np
import pandas as pd
import pytest

import qa_data
from qa_data import InputError
from qa_models import Prediction, Settings
from qa_models.adapters.objects import load_object
from qa_models.adapters.prediction_files import read_predictions

PASSAGE = "The ferry left Oban in 1904."
ROWS = [{"id": index, "question": f"Question {index}?", "context": PASSAGE, "answer": "Oban"} for index in (1, 2, 3)]
DATA = qa_data.load(ROWS)
FRAME = pd.DataFrame({"id": [2, 1], "prediction": [np.nan, "Oban"]})


@pytest.mark.parametrize(
    "answers",
    [
        {"1": "Oban", "2": ""},
        {np.int64(1): np.str_("Oban"), 2.0: np.nan},
        {1: "Oban", 2: "unanswerable"},
        {1: Prediction("Oban"), 2: "", 3: None},
        FRAME,
        FRAME.set_index("id"),
        FRAME.set_index("id")["prediction"],
        FRAME.assign(predict=0, info=0),
        FRAME.to_dict("records"),
        FRAME.assign(question=["Question 2?", "Question 1?"]).drop(columns="id"),
    ],
)
def test_load_object_joins_answers_to_questions(answers):
    assert load_object(answers).predict(DATA) == [Prediction("Oban"), Prediction(""), None]


def test_load_object_reads_scores_like_file(tmp_path):
    rows = [{"id": 1, "guess": "Oban", "null_odds": -2.5}, {"id": 2, "guess": "ferry", "null_odds": 1.5}]
    (path := tmp_path / "run.json").write_text(json.dumps(rows))
    expected = read_predictions(path, {"prediction": "guess"})
    actual = load_object(pd.DataFrame(rows), Settings(columns={"prediction": "guess"}), "run")
    assert (actual.info.name, actual.info.threshold) == (expected.info.name, expected.info.threshold)
    assert actual.predict(DATA) == expected.predict(DATA)


def test_load_object_copies_answers():
    answers = {"1": "Oban"}
    model = load_object(answers)
    answers["1"] = "ferry"
    assert model.predict(DATA)[0].text == "Oban"


def test_load_object_refuses_gold_column_as_prediction():
    frame = pd.DataFrame(ROWS)
    with pytest.raises(InputError, match="both the gold answer and the prediction"):
        load_object(frame, Settings(columns={"prediction": "answer"})).predict(DATA)


def select_word(question, passage, index=3):
    return passage.split()[index]


class WordModel:
    def predict(self, examples):
        return [select_word("", example.context) for example in examples]


@pytest.mark.parametrize(
    ("target", "name"),
    [
        (select_word, "select_word"),
        (partial(select_word, index=3), "select_word"),
        (lambda question, passage: "Oban", "lambda"),
        (WordModel, "WordModel"),
        (WordModel(), "WordModel"),
    ],
)
def test_load_object_wraps_code(target, name):
    model = load_object(target)
    assert (model.info.name, model.predict(DATA[:1])) == (name, [Prediction("Oban")])
    assert load_object(model) is model


@pytest.mark.parametrize(
    ("target", "message"),
    [
        (7, "has the type int"),
        ({}, "holds no predictions"),
        (["Oban", "", ""], "row order is never used"),
        (FRAME["prediction"], "unnamed integer index"),
        (FRAME[["prediction"]], "no id field and no question field"),
        ({1: 0.5, 2: np.float32(2)}, "only numbers"),
        ({1: "Oban", "1": "ferry"}, "duplicate"),
        (pd.DataFrame(ROWS), "looks like a data set.*columns={'prediction': 'NAME'}"),
        (lambda question: "", "mine failed when called with the question and the passage"),
        (lambda question, passage: 3, "mine returned a int"),
    ],
)
def test_load_object_refuses_invalid_model(target, message):
    with pytest.raises(InputError, match=message):
        load_object(target, name="mine").predict(DATA)
