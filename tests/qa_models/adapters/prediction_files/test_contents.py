import re
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from qa_data import Example, InputError
from qa_models import Prediction
from qa_models.adapters.prediction_files import read_predictions
from tests.qa_models.adapters.prediction_files.helpers import (
    EXAMPLES,
    NULL_ODDS,
    REPOSITORY_ROOT,
    UNTHRESHOLDED_ANSWERS,
    predict_answers,
    write_files,
)


@pytest.mark.parametrize(
    "name",
    [
        "predictions.json",
        "run_predictions.json",
        "nbest_predictions.json",
        "list.json",
        "nested.json",
        "submission.csv",
    ],
)
def test_read_predictions_reads_documented_examples(tmp_path, name):
    page = (REPOSITORY_ROOT / "docs" / "prediction-files.md").read_text(encoding="utf-8")
    write_files(tmp_path, dict(re.findall(r"^`([\w.]+)`\n\n```\w+\n(.*?)```", page, re.DOTALL | re.MULTILINE)))
    assert predict_answers(read_predictions(tmp_path / name)) == ["at noon", ""]


@pytest.mark.parametrize(
    ("name", "content", "expected_answers"),
    [
        ("a.csv", "Id,Predicted\n1,None\n2,0.50\n", ["None", "0.50"]),
        ("a.tsv", "My run\n\nID\tAnswer\n 1 \tNA\n2\tnull\n", ["NA", "null"]),
        ("a.csv", "id;answer;prediction\n1.0;gold;mine\n", ["mine", None]),
        ("a.csv", "id,prediction,na_prob\n1,a,0.4\n2,b,0.7\nTotal,,1.1\nMade in May\n", ["a", ""]),
        ("a.csv", "id;prediction;null_odds\n1;a;-0,4\n2;b;0,2\n", ["a", ""]),
        ("a.json", '{"1": 0.50, "2": "x", "2": "x"}', ["0.50", "x"]),
        ("a.json", {"1": 1999, "2": None}, ["1999", ""]),
        ("a.json", {"predictions": {"2": " "}}, [None, ""]),
        ("a.json", {"1": ["a"], "2": []}, ["a", ""]),
        ("a.csv", "id;prediction;no_answer_score\n1;a;10%\nTotal;2;100%\n2;b;90%\n", ["a", ""]),
        ("a.csv", "id,prediction,null_odds\n1,a,nan\n2,average,3\n", ["a", ""]),
        ("a.json", [{"id": 1, "prediction": {"answer": "a"}}, {"id": 2, "prediction": None}], ["a", ""]),
        ("a.json", [{"id": 1, "answers": {"text": ["gold"]}, "result": {"answer": "a"}}], ["a", None]),
        ("a.json", {"1": {"text": "a", "null_odds": -1}, "2": {"text": "b", "null_odds": 2}}, ["a", ""]),
        ("a.json", {"1": [{"answer": "b", "score": 0.1}, {"answer": "a", "score": 0.7}]}, ["a", None]),
        ("a.json", [[{"id": 1, "answer": ["b", "a"]}], [{"id": 1, "probability": [0.1, 0.9]}]], ["a", None]),
        ("a.json", {"columns": ["id", "prediction"], "index": [0, 1], "data": [[1, "a"], [2, ""]]}, ["a", ""]),
        ("a.json", {"0": {"id": 2, "prediction": "b"}, "1": {"id": 1, "prediction": "a"}}, ["a", "b"]),
        ("a.json", {"prediction": {"1": "a", "2": "b"}, "null_odds": {"1": -1.0, "2": 2.0}}, ["a", ""]),
        ("a.json", [{"id": i, "answer": "a", "spans": {f"span {i}": "b"}} for i in range(200)], ["a", "a"]),
        ("a.json", {"id": [1, 2], "prediction": ["a", "b"]}, ["a", "b"]),
        ("a.jsonl", '{"id": 1, "prediction_text": "a"}\n{"id": "1", "prediction_text": "a"}', ["a", None]),
        ("a.jsonl", '{"1": "a\\ud800"}\n{"2": NaN}', ["a\ufffd", ""]),
    ],
)
def test_read_predictions_reads_layout(tmp_path, name, content, expected_answers):
    assert predict_answers(read_predictions(write_files(tmp_path, {name: content}))) == expected_answers


def test_predict_drops_invalid_offsets(tmp_path):
    rows = [{"id": key, "answer": "noon", "score": 0.9, "start": start} for key, start in ((1, 14), (2, 3))]
    model = read_predictions(write_files(tmp_path, {"a.json": rows}))
    assert model.predict(EXAMPLES) == [Prediction("noon", 14, 18, 0.9), Prediction("noon", None, None, 0.9)]


def test_markers_abstain_unless_the_passage_has_them(tmp_path):
    stored_answers = {"1": "Unanswerable.", "2": "<no_answer>", "3": "no answer", "4": "unused"}
    model = read_predictions(write_files(tmp_path, {"a.json": stored_answers}))
    examples = [*EXAMPLES, Example("3", "What came?", "No answer came.")]
    assert predict_answers(model, examples) == ["", "", "no answer"]
    assert [notice.split(" such")[0].split(" with")[0] for notice in model.review(examples)] == [
        "Counted 2 markers",
        "Left out 1 prediction",
    ]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.json": '{"1": "a", "1": "b"}'}, "'1' is a duplicate"),
        ({"a.csv": "id,prediction\n1,a\n1,\n"}, "'1' is a duplicate"),
        ({"a.json": [{"id": 1, "prediction_text": "a"}, {"id": "1", "prediction_text": "b"}]}, "'1' is a duplicate"),
        ({"a.csv": "1,a\n2,b\n"}, "no id field.*'1', 'a'.*header row"),
        ({"a.csv": "id,guess\n1,a\n"}, "No column holds predictions"),
        ({"a.csv": "id,prediction\n,a\n"}, "Row 1 has no id"),
        ({"a.csv": "id,question,context,answer\n1,Q?,C,C\n"}, "looks like a data set"),
        ({"a.json": {"data": [{"paragraphs": []}]}}, "is a data set"),
        ({"a.json": {"1": True}}, "not text"),
        ({"a.json": {}}, "no predictions"),
        ({"a.json": NULL_ODDS}, "only numbers"),
        ({"a.json": UNTHRESHOLDED_ANSWERS, "b.json": UNTHRESHOLDED_ANSWERS}, "several predictions files"),
        ({"a.json": UNTHRESHOLDED_ANSWERS, "b.json": {"9": 0.5}}, "none of the ids"),
        (
            {"a.json": UNTHRESHOLDED_ANSWERS, "b.json": '{"1": 0.5, "2": Infinity}'},
            "'2' is 'Infinity', not a finite number",
        ),
        (
            {"a.json": UNTHRESHOLDED_ANSWERS, "na_prob.json": {"1": 0.5, "2": 1.2}},
            "'2' is 1.2.*neither 0 to 1 nor 0 to 100",
        ),
        ({"a.json": UNTHRESHOLDED_ANSWERS, "null_odds.json": {}}, "null_odds.json: It holds no predictions"),
        ({"a.csv": "id,prediction\n1,a\n1.0,b\n"}, "'1' is a duplicate"),
        ({"a.json": {i: {f"span {i}": 0.5} for i in range(200)}}, "201 different fields"),
        ({"a.json": {"1": "a", "1.0": "b"}}, "'1' is a duplicate"),
        ({"a.json": {"1": ["a", "b"]}}, "n-best list or the parts of one multi-span answer"),
        ({"a.json": {"1": [{"text": "a"}, {"text": "b"}]}}, "multi-span"),
        ({"a.json": [{"answer": "a", "start": 1}, {"answer": "b", "start": 2}]}, "no id field.*'answer', 'start'"),
        ({"a.json": [{"id": 1, "prediction": {"value": "a"}}]}, "fields are 'id', 'prediction.value'"),
        ({"a.json": [{"id": 1, "prediction": "a"}, {"id": 2, "guess": "b"}]}, "Row 2 has no field 'prediction'"),
        ({"a.json": UNTHRESHOLDED_ANSWERS, "b.json": '{"1": 0.5,'}, "b.json: The JSON is broken"),
        ({"a.json": UNTHRESHOLDED_ANSWERS, "b.json": NULL_ODDS, "c.json": NULL_ODDS}, "Several files could go with"),
        ({"a.md": "Notes", "b.md": "Notes"}, "holds no predictions file"),
    ],
)
def test_read_predictions_rejects_invalid_files(tmp_path, files, message):
    write_files(tmp_path, files)
    with pytest.raises(InputError, match=message):
        read_predictions(tmp_path)


@given(st.lists(st.tuples(st.sampled_from(["", "a", "b", "c"]), st.floats(0, 1)), min_size=1, max_size=5))
def test_n_best_answer_is_the_most_probable_candidate(tmp_path_factory, candidates):
    entries = [{"text": text, "probability": round(probability, 3)} for text, probability in candidates]
    model = read_predictions(write_files(tmp_path_factory.mktemp("run"), {"nbest.json": {"1": entries}}))
    assert predict_answers(model) == [max(entries, key=lambda entry: entry["probability"])["text"], None]


def test_load_imports_no_heavy_library(tmp_path):
    path = write_files(tmp_path, {"a.csv": "id,prediction\n1,a\n"})
    code = (
        "import sys, qa_models; qa_models.load(sys.argv[1]);"
        "print({'torch', 'spacy', 'pandas', 'pyarrow'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", code, path], cwd=REPOSITORY_ROOT, text=True) == "set()\n"
