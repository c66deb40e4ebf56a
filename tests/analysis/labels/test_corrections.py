import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import qa_data
from analysis import (
    Labels,
    Study,
    compute_corrected_scores,
    correct_dataset,
    list_corrections,
    scoreboard,
    to_squad_json,
)
from analysis.labels.decisions import Correction
from qa_data import Answer, Dataset, Example, InputError
from qa_models.groups import ModelGroup

PASSAGE = "In 1912 Ann built 12 boats, and Bob sold them to Ann."
ANN, BOB = Answer("Ann", 8), Answer("Bob", 32)
DATA = Dataset(
    "boats", tuple(Example(f"q{index}", f"Who {index}?", PASSAGE, (ANN,)[: index < 4]) for index in range(5))
)


@pytest.fixture
def labels():
    labels = Labels(DATA)
    labels.correct("q0", "confirm")
    labels.correct("q1", "accept", "bob")
    labels.correct("q2", "unanswerable")
    labels.correct("q3", "exclude")
    labels.correct("q4", "replace", "12")
    return labels


def test_correct_dataset_applies_each_decision(labels):
    answers = {example.id: example.answers for example in correct_dataset(labels)}
    assert answers == {"q0": (ANN,), "q1": (ANN, BOB), "q2": (), "q4": (Answer("12", 18),)}
    assert list_corrections(labels)["corrected_answers"].fillna("-").tolist() == ["Ann", "Ann | Bob", "", "-", "12"]


def test_correct_keeps_given_answers_until_another_decision(labels):
    labels.correct("q4", "accept", "Ann", start=49)
    assert labels.read_corrections()["q4"] == Correction("replace", (Answer("12", 18), Answer("Ann", 49)))
    labels.correct("q4", "confirm")
    labels.delete_corrections(["q1", "q2", "q3"])
    assert correct_dataset(labels).examples == DATA.examples


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("q0", "accept", "Cy"), "does not contain 'Cy'"),
        (("q0", "accept", " "), "needs an answer"),
        (("q0", "accept", "Ann", 3), "at the offset 3"),
        (("q0", "exclude", "Ann"), "takes no answer"),
        (("q0", "fix"), "Unknown decision"),
        ((["q0", "q9"], "exclude"), "no question with the id 'q9'"),
    ],
)
def test_correct_rejects_invalid_input_and_stores_nothing(labels, arguments, message):
    stored = labels.read_corrections()
    with pytest.raises(InputError, match=message):
        labels.correct(*arguments)
    assert labels.read_corrections() == stored


def test_correction_applies_only_to_the_gold_that_it_judged(labels):
    assert list(Labels(DATA.subset("part", DATA[1:2])).read_corrections()) == ["q1"]
    assert list(Labels(correct_dataset(labels)).read_corrections()) == ["q0"]


def test_read_corrections_reports_a_corrupt_row(labels):
    labels.path.write_bytes(labels.path.read_bytes().replace(b'[["Bob", 32]]', b"[[12345, 32]]"))
    with pytest.raises(InputError, match="is corrupt"):
        labels.read_corrections()


@pytest.mark.parametrize("missing", ["shared", "wrong"])
def test_corrected_scores_equal_a_study_of_the_corrected_set(labels, fake_model, missing):
    models = [
        fake_model(lambda example: "Bob sold", "bob"),
        fake_model(lambda example: None if example.id == "q2" else "", "partial"),
        ModelGroup("group", {text: fake_model(lambda example, text=text: text) for text in ("Ann", "Bob", "12")}),
    ]
    results, corrected_results = (
        Study.open(data, models).results(attributes=False, missing=missing) for data in (DATA, correct_dataset(labels))
    )
    scores = compute_corrected_scores(results, labels)
    for name in ("total", "f1", "f1_low", "f1_high", "exact"):
        assert scores[name].tolist() == pytest.approx(scoreboard(results)[name].tolist())
        assert scores[f"corrected_{name}"].tolist() == pytest.approx(scoreboard(corrected_results)[name].tolist())
    assert scores["corrections"][0] == (3 if missing == "shared" else 4)
    assert compute_corrected_scores(results[results["id"] == "q0"], labels).empty


def test_to_squad_json_round_trips(labels, tmp_path):
    extra = {"source": "wiki", "gold": "Bob", "Passage": "Some other text.", "qas": "1"}
    free_form = Example("q9", "Qui « ça » ?", "Un autre texte.", (Answer("nobody here", None),), "Title", extra)
    data = Dataset("corrected", (*correct_dataset(labels), free_form))
    (path := tmp_path / "corrected.json").write_bytes(to_squad_json(data))
    assert qa_data.load(path).examples == (*data[:-1], free_form._replace(extra={"source": "wiki"}))
    [paragraph] = json.loads(path.read_bytes())["data"][0]["paragraphs"]
    assert [entry["is_impossible"] for entry in paragraph["qas"]] == [False, False, True, False]


@given(st.text("aA İß1.", min_size=1, max_size=20), st.data())
def test_correction_offset_points_at_its_text(context, data):
    start = data.draw(st.integers(0, len(context) - 1))
    text = context[start : data.draw(st.integers(start + 1, len(context)))].strip() or context.strip()
    if text:
        [answer] = Correction.parse(Example("q", "?", context, ()), "accept", text).answers
        assert context[slice(*answer.span)] == answer.text == text
