import json

import pytest

import qa_data
from qa_data import InputError
from qa_models.adapters.prediction_files import read_predictions
from tests.qa_models.adapters.prediction_files.helpers import (
    EXAMPLES,
    predict_answers,
    write_files,
)


def compute_scores(model, data):
    pairs = zip(predict_answers(model, data), data, strict=True)
    rows = [data.metric.score(answer, example.gold_texts) for answer, example in pairs if answer is not None]
    exact, f1 = (100 * sum(column) / len(rows) for column in zip(*rows, strict=True))
    return {"exact": exact, "f1": f1, "total": len(rows)}


def build_approximate_scores(metrics):
    return pytest.approx({key: metrics[key] for key in ("exact", "f1", "total")})


@pytest.mark.parametrize("name", ["bert", "nlnet", "bidaf-elmo"])
def test_reference_files_are_scored_as_written(reference_directory, dev, reference_scores, name):
    model = read_predictions(reference_directory / "predictions" / f"{name}.json")
    assert (model.info.name, model.info.threshold, model.review(dev)) == (name, None, [])
    assert compute_scores(model, dev) == build_approximate_scores(reference_scores[name]["dev"])


@pytest.mark.parametrize("path", ["xlnet", "xlnet/predictions.json"])
def test_reference_xlnet_has_threshold_zero(reference_directory, dev, reference_scores, path):
    model = read_predictions(reference_directory / "predictions" / path)
    assert model.info.name == "xlnet"
    assert compute_scores(model, dev) == build_approximate_scores(reference_scores["xlnet"]["dev_threshold_0"])
    assert "log-odds and cut at 0 " in model.review(dev)[0]


def test_reference_submission_matches_only_its_dataset(reference_directory, dev, reference_scores):
    model = read_predictions(reference_directory / "predictions" / "cs224n-submission.csv")
    data = qa_data.load(reference_directory / "datasets" / "cs224n-dev.json.gz")
    assert compute_scores(model, data) == build_approximate_scores(reference_scores["cs224n-submission"]["cs224n-dev"])
    with pytest.raises(InputError, match="no id in common"):
        model.review(dev)


def test_reference_n_best_placeholder_is_an_abstention(reference_directory):
    model = read_predictions(reference_directory / "predictions" / "nbest-format")
    assert [(prediction.text, prediction.runners_up) for prediction in model.predict(EXAMPLES)] == [("", ())] * 2


def test_reference_llama_file_joins_to_itself_and_to_dev(reference_directory, dev):
    path = reference_directory / "predictions" / "llama-3.2-3b-squad2-dev-1000.csv"
    model = read_predictions(path)
    for dataset in (qa_data.load(path), dev):
        assert compute_scores(model, dataset) == pytest.approx({"exact": 55.40, "f1": 62.15, "total": 1000}, abs=0.005)


@pytest.mark.parametrize("text", ["", "no answer"])
def test_reference_xlnet_keeps_its_threshold_with_one_blank(tmp_path, reference_directory, dev, text):
    directory = reference_directory / "predictions" / "xlnet"
    stored_answers = json.loads((directory / "predictions.json").read_bytes()) | {dev[0].id: text}
    write_files(
        tmp_path, {"predictions.json": stored_answers, "null_odds.json": (directory / "null_odds.json").read_text()}
    )
    assert compute_scores(read_predictions(tmp_path), dev)["f1"] == pytest.approx(81.25, abs=0.01)
