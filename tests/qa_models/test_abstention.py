import json
import sys
import types

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import analysis
import qa_data
from analysis import Study, rewrites
from qa_data import Answer, Dataset, Example
from qa_models import Prediction
from qa_models.abstention import is_abstention, normalize_prediction
from spanscope.cli import main

PASSAGES = ["Bees dance at noon.", "No answer came, and the hive was empty."]
TEXTS = st.one_of(
    st.sampled_from(
        ["", " ", "noon", "empty", "Unanswerable.", "no answer", "None", "1.0", "Total", "ZZNONE", 'a,"b"\r\nc', "=1"]
    ),
    st.sampled_from(["Answer: Answer: noon", "<think>a</think>No answer", "<think>", "The passage does not say."]),
    st.text(max_size=4),
)
DATASET = Dataset("hive", (Example("1", "When?", PASSAGES[0], ()), Example("2", "What came?", PASSAGES[1], ())))


def run_command(*arguments):
    with pytest.raises(SystemExit) as exit_info:
        main([str(argument) for argument in arguments])
    assert not exit_info.value.code


@settings(max_examples=20)
@given(
    outputs=st.lists(st.tuples(TEXTS, st.none() | st.floats(-3, 3)), min_size=6, max_size=6),
    suffix=st.sampled_from([".json", ".csv"]),
    marker=st.sampled_from(["", " ZZNONE"]),
)
def test_predict_then_evaluate_keeps_every_score(tmp_path_factory, fake_model, outputs, suffix, marker):
    directory = tmp_path_factory.mktemp("run")
    ids, gold_texts = ["1", "2.0", "q 3", "1.10", "007", "Total"], ["noon", "No answer", "", "empty", "", ""]
    rows = [
        {
            "id": key,
            "question": f"Q{key}?",
            "context": PASSAGES[index % 2] + marker,
            "answer": gold_text or marker.strip(),
        }
        for index, (key, gold_text) in enumerate(zip(ids, gold_texts, strict=True))
    ]
    data_path, output_path = directory / "data.json", directory / f"out{suffix}"
    data_path.write_text(json.dumps(rows))
    predictions = {
        key: Prediction(text, no_answer_score=score) for key, (text, score) in zip(ids, outputs, strict=True)
    }
    module = types.ModuleType("fake_module")
    module.model = fake_model(lambda example: predictions[example.id], threshold=0.0)
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "fake_module", module)
        run_command("predict", "py:fake_module:model", "--data", data_path, "--out", output_path)
    results = Study.open(data_path, [module.model, output_path]).results(attributes=False)
    columns = ["prediction", "abstained", "exact", "f1", "equivalent"]
    assert results[columns][:6].to_dict("list") == results[columns][6:].to_dict("list")


@given(TEXTS, st.sampled_from(PASSAGES))
def test_normalize_prediction_is_idempotent(text, context):
    normalized = normalize_prediction(Prediction(text, no_answer_score=-1.0), context)
    assert normalize_prediction(normalized, context) == normalized
    assert normalized.no_answer_score == -1.0


@pytest.mark.parametrize(
    ("text", "context", "expected"),
    [
        ("NO ANSWER", "It has a yes/no answer.", True),
        ("no answer", "It has a yes/no answer.", False),
        ("empty", "The set is nonempty.", True),
        ("empty", "Empty hives are quiet.", False),
        ("None", "Bees dance.", False),
    ],
)
def test_is_abstention_keeps_quotations(text, context, expected):
    assert is_abstention(text, context) == expected


@pytest.mark.parametrize("text", ["No answer", "empty"])
def test_study_normalizes_cached_predictions(fake_model, text):
    model = fake_model(lambda example: text, fingerprint="v1")
    for _ in range(2):
        study = Study.open(DATASET, [model])
        assert list(study.results(attributes=False)["prediction"]) == ["", text]
        assert "Counted 1 marker " in study.notices()[0]
    assert model.received_example_count == 2


def test_ask_and_dependence_normalize_abstentions(fake_model):
    model = fake_model(lambda example: "unanswerable")
    assert analysis.ask(model, "When?", PASSAGES[0]) == Prediction("")
    dependence = analysis.dependence(model, DATASET[0], Prediction(""), None)
    assert (dependence.answer, set(dependence.parts["answer"])) == ("", {""})


def test_try_rewrite_normalizes_abstentions(fake_model):
    example = Example("1", "When?", "Bees dance at noon. Ants do not.", (Answer("noon", 14),))
    study = Study.open(Dataset("hive", (example,)), [fake_model(lambda example: "unanswerable")])
    rewritten = analysis.try_rewrite(study, study.results(), "scripted", rewrites.keep_answer_sentence)
    assert list(rewritten["prediction"]) == [""]


@pytest.mark.parametrize("marker", ["CANNOTANSWER", "ANSWERNOTFOUND", "ZZNONE"])
def test_passage_marker_is_an_abstention(tmp_path, fake_model, marker):
    rows = [f"{index},Why?,Tea number {index} is smoky. {marker},{marker if index else 'smoky'}" for index in range(6)]
    (tmp_path / "data.csv").write_text("\n".join(["id,question,context,answer", *rows]))
    data = qa_data.load(tmp_path / "data.csv")
    model = fake_model(lambda example: "smoky" if example.id == "0" else marker)
    results = Study.open(data, [model]).results(attributes=False)
    assert (list(results["abstained"]), results["f1"].mean()) == ([False] + [True] * 5, 1)
    assert analysis.ask(model, "Why?", data[1].context, data.passage_marker).text == ""
