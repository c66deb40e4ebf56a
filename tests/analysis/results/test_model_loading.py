import json

import pandas as pd
import pytest

import qa_models
from analysis import Study
from analysis.results.model_loading import load_models
from qa_data import InputError
from qa_models import Explains, specs
from qa_models.groups import MAX_RUNS, ModelGroup, get_runs

RECORDS = [
    {"id": "q1", "question": "Where?", "context": "They met at the old mill.", "answer": "old mill"},
    {"id": "q2", "question": "When?", "context": "It opened in May 1850.", "answer": "May 1850"},
]
ANSWERS = {"q1": "old mill", "q2": "1850"}


@pytest.fixture
def run_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in (
        "bert-seed1",
        "bert-seed2",
        "bert-seed10",
        "lr=0.1",
        "odd[1]",
        "runs/a/predictions",
        "runs/b/predictions",
    ):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / f"{name}.json").write_text(json.dumps(ANSWERS))
    (tmp_path / "runs/a/null_odds.json").write_text(json.dumps({"q1": -1.0, "q2": 2.0}))


def list_runs(models):
    return {name: list(get_runs(model)) for name, model in load_models(models).items()}


@pytest.mark.parametrize(
    ("models", "expected"),
    [
        (["bert-seed*.json"], {"bert": ["bert-seed1", "bert-seed2", "bert-seed10"]}),
        (["x=runs/*/*.json"], {"x": ["a", "b"]}),
        (["runs/*"], {"runs": ["a", "b"]}),
        (["x=runs/a", "runs/b", "x=bert-seed?.json"], {"x": ["a", "bert-seed1", "bert-seed2"], "b": ["b"]}),
        (["x=runs/a", "x=runs/a"], {"x": ["a 1", "a 2"]}),
        (["runs/a", "runs/a"], {"a": ["a"], "a (2)": ["a"]}),
        (["runs/a", "a=runs/b"], {"a (2)": ["a"], "a": ["b"]}),
        (
            ["lr=0.1.json", "x=lr=0.1.json", "odd[1].json"],
            {"lr-0.1": ["lr=0.1"], "x": ["lr=0.1"], "odd[1]": ["odd[1]"]},
        ),
        ("runs/a", {"a": ["a"]}),
        ({"x": ["runs/a", "runs/b"], "y": [ANSWERS, ANSWERS]}, {"x": ["a", "b"], "y": ["y 1", "y 2"]}),
    ],
)
@pytest.mark.usefixtures("run_files")
def test_load_models_names_and_groups_specs(models, expected):
    assert list(list_runs(models).items()) == list(expected.items())


def test_split_name_leaves_an_option_of_a_prefixed_spec():
    assert specs.split_name("openai:gpt,prompt=a.txt") == (None, "openai:gpt,prompt=a.txt")
    assert specs.split_name("my model=openai:gpt,prompt=a.txt") == ("my model", "openai:gpt,prompt=a.txt")


@pytest.mark.parametrize(
    ("models", "message"),
    [
        (["absent*.json"], "No run matches the glob"),
        ([], "at least one model"),
        ({"x": []}, "is empty"),
        ({1: ANSWERS}, "non-empty string"),
        ({"x": [ANSWERS] * (MAX_RUNS + 1)}, "more than 100 runs"),
        (None, "has the type NoneType"),
        ({"q1": "old mill", "q9": ["a"], "q2": 7.5}, "No model 'old mill'"),
    ],
)
def test_load_models_rejects_invalid_input(models, message):
    with pytest.raises(InputError, match=message):
        load_models(models)


def test_sweep_opens_as_one_group_per_configuration(finished_sweep, fake_model, monkeypatch):
    monkeypatch.setattr(specs, "TrainedModel", lambda directory, _: fake_model(str, directory.name))
    directory = finished_sweep.directory
    assert list_runs([directory]) == {"hidden_size 8": ["trial-0", "trial-1"], "hidden_size 16": ["trial-2", "trial-3"]}
    assert list_runs([f"x=seeds:{directory}/trial-3"]) == {"x": ["trial-2", "trial-3"]}
    with pytest.raises(InputError, match=r"2 configurations.*seeds:"):
        load_models([f"x={directory}"])
    finished_sweep.trials[1].status = "stopped early"
    finished_sweep.save()
    assert list_runs([directory])["hidden_size 8"] == ["trial-0"]


def test_group_has_the_protocols_of_its_first_run(fake_model):
    network, plain = qa_models.load("bidaf"), fake_model(str)
    assert ModelGroup("g", {"a": network, "b": plain}).explain == network.explain
    assert not isinstance(ModelGroup("g", {"b": plain, "a": network}), Explains)


PREDICTION_RECORDS = [{"id": key, "prediction": text} for key, text in ANSWERS.items()]


def answer_question(question, context):
    return "old mill" if "mill" in context else "1850"


@pytest.mark.parametrize(
    "model",
    [ANSWERS, PREDICTION_RECORDS, pd.DataFrame(PREDICTION_RECORDS), answer_question],
    ids=lambda x: type(x).__name__,
)
def test_study_opens_python_objects_bare_listed_or_named(model):
    for data, models in ((RECORDS, model), (pd.DataFrame(RECORDS), [model]), (RECORDS, {"mine": model})):
        results = Study.open(data, models).results(attributes=False)
        assert results[["id", "exact"]].to_numpy().tolist() == [["q1", 1], ["q2", 0]]
    assert results["model"].tolist() == ["mine", "mine"]


@pytest.mark.usefixtures("run_files")
def test_study_reads_a_model_name_that_equals_a_question_id_as_a_name():
    assert list(Study.open(RECORDS, {"q1": "runs/a", "q2": ANSWERS}).runs) == ["q1", "q2"]
