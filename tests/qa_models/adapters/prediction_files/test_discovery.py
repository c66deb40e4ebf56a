import pytest

import qa_models
from qa_data import InputError
from qa_models import Prediction
from qa_models.adapters.prediction_files import read_predictions
from tests.qa_models.adapters.prediction_files.helpers import (
    EXAMPLES,
    N_BEST_LISTS,
    NULL_ODDS,
    UNTHRESHOLDED_ANSWERS,
    predict_answers,
    write_files,
)


@pytest.mark.parametrize(
    ("name", "sidecar", "sibling", "is_attached"),
    [
        ("eval_predictions.json", "eval_null_odds.json", "predict_predictions.json", True),
        ("predictions_12.json", "null_odds_12.json", "predictions_1.json", True),
        ("bert.json", "bert-no-answer-probs.json", "other.json", True),
        ("bert.json", "null_odds.json", "notes.md", True),
        ("bert.json", "null_odds.json", "predictions.json", False),
        ("predictions.json", "bert_null_odds.json", "notes.md", False),
        ("predictions_1.json", "null_odds_12.json", "predictions_12.json", False),
    ],
)
def test_sidecar_attaches_only_to_its_run(tmp_path, name, sidecar, sibling, is_attached):
    model = read_predictions(
        write_files(tmp_path, {name: UNTHRESHOLDED_ANSWERS, sidecar: NULL_ODDS, sibling: UNTHRESHOLDED_ANSWERS})
    )
    assert predict_answers(model) == ["at noon", "" if is_attached else "noon"]


def test_directory_files_are_classified_by_content(tmp_path):
    write_files(tmp_path, {"a.txt": NULL_ODDS, "null_odds.json": UNTHRESHOLDED_ANSWERS})
    assert predict_answers(read_predictions(tmp_path)) == ["at noon", ""]


PLACEHOLDER_ENTRY = {"text": "empty", "start_logit": 0.0, "end_logit": 0.0, "probability": 1.0}


@pytest.mark.parametrize(
    ("stored_answers", "n_best", "odds", "expected_answers"),
    [
        ({"1": "at noon", "2": "empty"}, N_BEST_LISTS | {"2": [PLACEHOLDER_ENTRY]}, None, ["at noon", ""]),
        ({"1": "at noon", "2": ""}, N_BEST_LISTS, NULL_ODDS, ["at noon", ""]),
        ({"1": "", "2": ""}, N_BEST_LISTS, NULL_ODDS, ["", ""]),
        (UNTHRESHOLDED_ANSWERS, N_BEST_LISTS, None, ["at noon", ""]),
        (
            UNTHRESHOLDED_ANSWERS,
            {key: [{"text": text}] for key, text in UNTHRESHOLDED_ANSWERS.items()},
            NULL_ODDS,
            ["at noon", ""],
        ),
    ],
)
def test_run_is_the_same_as_file_directory_and_n_best(tmp_path, stored_answers, n_best, odds, expected_answers):
    files = {"eval_predictions.json": stored_answers, "eval_nbest_predictions.json": n_best}
    model_files = {"model.safetensors": "x", "config.json": {}, "eval_results.json": {"eval_f1": 1.5}, "README.md": ""}
    write_files(tmp_path, files | model_files | ({"eval_null_odds.json": odds} if odds else {}))
    examples = [example._replace(context="The hive is empty at noon.") for example in EXAMPLES]
    models = [qa_models.load(tmp_path / name) for name in ("", *files)]
    assert [predict_answers(model, examples) for model in models] == [expected_answers] * 3
    assert models[0].predict(examples) == models[1].predict(examples) == models[2].predict(examples)


def test_directory_of_weights_alone_needs_the_hf_prefix(tmp_path):
    write_files(tmp_path, {"model.safetensors": "x", "config.json": {}})
    with pytest.raises(InputError, match="Give it as hf:"):
        qa_models.load(tmp_path)


@pytest.mark.parametrize("n_best", ["{}", "", {"1": [{"text": "Bees"}], "2": [{"text": "dance"}]}])
def test_unusable_n_best_file_is_skipped_with_a_notice(tmp_path, n_best):
    path = write_files(tmp_path, {"predictions.json": UNTHRESHOLDED_ANSWERS, "nbest_predictions.json": n_best})
    for model in (read_predictions(path), read_predictions(tmp_path)):
        assert model.predict(EXAMPLES) == [Prediction("at noon"), Prediction("noon")]
        assert "nbest_predictions.json" in model.review(EXAMPLES)[0]


def test_answers_file_does_not_take_the_scores_of_predictions_file(tmp_path):
    write_files(
        tmp_path,
        {"answers.json": UNTHRESHOLDED_ANSWERS, "predictions.json": UNTHRESHOLDED_ANSWERS, "null_odds.json": NULL_ODDS},
    )
    assert predict_answers(read_predictions(tmp_path / "answers.json")) == ["at noon", "noon"]
    assert predict_answers(read_predictions(tmp_path / "predictions.json")) == ["at noon", ""]
