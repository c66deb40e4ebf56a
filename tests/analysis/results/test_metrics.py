"""One entry in `METRICS` reaches every output."""

import io
import json

import pandas as pd
import pytest

import analysis
from analysis import Study
from analysis.results.metrics import METRICS, QuestionMetric
from qa_data import Dataset, Example
from qa_models import Prediction
from spanscope.cli import main

DATA_CSV = """id,question,context,answer
q1,Where?,They met at the old mill.,old mill
q2,When?,It opened in May 1850 at dawn.,May 1850
q3,Who?,Flemish weavers built it.,Flemish weavers
q4,Why?,It burned in a storm.,
"""
PREDICTIONS = {
    "long": {"q1": "at the old mill", "q2": "May 1850 at dawn", "q3": "built it", "q4": ""},
    "short": {"q1": "mill", "q2": "May 1850", "q3": "", "q4": "storm"},
}


def score_containment(answer):
    gold_texts = answer.example.gold_texts
    return any(text in answer.text for text in gold_texts) if gold_texts else not answer.text


@pytest.fixture(autouse=True)
def containment_metric(monkeypatch, tmp_path):
    monkeypatch.setitem(METRICS, "contains", QuestionMetric("Contains", "It has a gold answer.", score_containment))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data.csv").write_text(DATA_CSV)
    for name, predictions in PREDICTIONS.items():
        (tmp_path / f"{name}.json").write_text(json.dumps(predictions))


@pytest.fixture
def run_command(capsys):
    def run_main(*arguments):
        with pytest.raises(SystemExit) as exit_info:
            main([*arguments, "--data", "data.csv"])
        output = capsys.readouterr()
        assert not exit_info.value.code, output.err
        return output.out

    return run_main


def test_new_metric_appears_in_evaluate(run_command):
    long, short = json.loads(run_command("evaluate", "long.json", "short.json", "--json", "--by", "answerable"))
    assert (long["contains"], long["NoAns_contains"], short["contains"]) == (75, 100, 25)
    assert long["contains_interval"][0] < 75 < long["contains_interval"][1]
    assert [row["contains"] for row in long["by"]] == pytest.approx([200 / 3, 100])
    lines = run_command("evaluate", "long.json").splitlines()
    assert ["Contains", "75.0"] in [line.split()[:2] for line in lines]


def test_new_metric_appears_in_compare(run_command):
    record = json.loads(run_command("compare", "long.json", "short.json", "--json"))
    assert record["contains_difference"] == 50
    assert 0 < record["contains_p_value"] < 1
    lines = run_command("compare", "long.json", "short.json").splitlines()
    assert any(line.startswith("Contains") and "+50.0" in line for line in lines)


def test_new_metric_is_filtered_and_exported():
    study = Study.open("data.csv", ["long.json"])
    rows = analysis.apply_filters(study.results(), "contains=1")
    exported = pd.read_csv(io.BytesIO(analysis.to_csv(analysis.export_frame(rows, study.data))))
    assert exported[["id", "exact", "contains"]].to_numpy().tolist() == [["q1", 0, 1], ["q2", 0, 1], ["q4", 1, 1]]


def test_new_metric_follows_thresholds_and_the_missing_policy(fake_model):
    def predict(example):
        return None if example.id == "q3" else Prediction(example.context, no_answer_score=float(example.id[1]))

    study = Study.open("data.csv", [fake_model(predict, "whole")])
    assert study.results()["contains"].fillna(-1).tolist() == [1, 1, -1, 0]
    assert study.results(1.5, missing="wrong")["contains"].tolist() == [1, 0, 0, 1]
    sweep = analysis.threshold_sweep(study.results(), "whole")
    assert sweep["contains"].tolist() == pytest.approx([100 / 3, 200 / 3, 100, 200 / 3])


@pytest.mark.parametrize("value", [50, -1, float("nan")])
def test_score_answers_rejects_values_outside_0_to_1(monkeypatch, fake_model, value):
    monkeypatch.setitem(METRICS, "contains", QuestionMetric("Contains", "", lambda _: value))
    data = Dataset("one", (Example("1", "Who?", "Nobody.", ()),))
    with pytest.raises(ValueError, match="'contains' must return a value from 0 to 1"):
        Study.open(data, [fake_model(lambda _: "")]).results()
