import math

import pytest

from qa_models import Span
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
    ("stored_answers", "sidecar", "threshold", "expected_answers", "probability"),
    [
        (UNTHRESHOLDED_ANSWERS, NULL_ODDS, 0.0, ["at noon", ""], 1 / (1 + math.exp(-3))),
        (UNTHRESHOLDED_ANSWERS, {"1": 0.5, "2": 0.75}, 0.5, ["at noon", ""], 0.75),
        (UNTHRESHOLDED_ANSWERS, {"1": 0.0, "2": 0.0}, None, ["at noon", "noon"], None),
        ({"1": "", "2": "noon"}, {"1": 0.9, "2": 0.75}, None, ["", "noon"], 0.75),
        ({"1": "", "2": "noon"}, {"1": 0.1, "2": 0.75}, 0.5, ["", ""], 0.75),
        (UNTHRESHOLDED_ANSWERS, {"1": 0.1, "2": 1.0000001}, 0.5, ["at noon", ""], 1),
        (UNTHRESHOLDED_ANSWERS, {"1": 20, "2": 75}, 0.5, ["at noon", ""], 0.75),
    ],
)
def test_threshold_applies_unless_abstentions_agree_with_scores(
    tmp_path, stored_answers, sidecar, threshold, expected_answers, probability
):
    model = read_predictions(write_files(tmp_path, {"predictions.json": stored_answers, "na_prob.json": sidecar}))
    assert (model.info.name, model.info.threshold, predict_answers(model)) == (
        tmp_path.name,
        threshold,
        expected_answers,
    )
    assert model.predict(EXAMPLES)[1].no_answer_probability == pytest.approx(probability)


@pytest.mark.parametrize(("odds", "threshold", "text"), [(NULL_ODDS, 0.0, "noon"), ({"1": -4.0, "2": -1.0}, None, "")])
def test_n_best_restores_spans_only_if_the_threshold_reproduces_the_file(tmp_path, odds, threshold, text):
    files = {
        "eval_predictions.json": {"1": "at noon", "2": ""},
        "eval_null_odds.json": odds,
        "nbest.json": N_BEST_LISTS,
    }
    write_files(tmp_path, {**files, "config.json": {"model_type": "bert"}, "all_results.json": {"eval_f1": 80.5}})
    model = read_predictions(tmp_path)
    first, second = model.predict(EXAMPLES)
    assert (model.info.threshold, predict_answers(model), second.text) == (threshold, ["at noon", ""], text)
    assert (first.probability, first.runners_up) == (0.6, (Span("noon", probability=0.3),))


def test_n_best_alone_gives_log_odds(tmp_path):
    predictions = read_predictions(write_files(tmp_path, {"nbest.json": N_BEST_LISTS})).predict(EXAMPLES)
    assert [prediction.no_answer_score for prediction in predictions] == pytest.approx([math.log(1 / 6), math.log(4)])


@pytest.mark.parametrize(
    ("blank_indices", "text", "threshold", "expected_notice"),
    [
        ([3], "", 0.0, "cut at 0"),
        ([199], "", 0.0, "cut at 0"),
        ([3], "no answer", 0.0, "cut at 0"),
        (range(0, 200, 10), "", 0.0, "cut at 0"),
        (range(101, 200), "", None, "agree, so it is scored as written"),
        (range(180, 200), "unanswerable", None, "agree, so it is scored as written"),
        (range(0, 200, 2), "", None, "scored as written"),
    ],
)
def test_threshold_depends_on_agreement_of_blanks(tmp_path, blank_indices, text, threshold, expected_notice):
    rows = [{"id": i, "prediction": text if i in blank_indices else "noon", "null_odds": i - 100} for i in range(200)]
    model = read_predictions(write_files(tmp_path, {"a.json": rows}))
    assert model.info.threshold == threshold
    assert expected_notice in model.review(EXAMPLES)[0]


@pytest.mark.parametrize(
    ("odds", "expected_answers", "notice"),
    [
        ({"1": math.nan, "2": 3.0}, ["at noon", ""], "No threshold affects 1 prediction"),
        ({"1": math.nan, "2": math.nan}, ["at noon", "noon"], "Every no-answer score in null_odds.json is NaN"),
    ],
)
def test_nan_scores_are_missing_scores(tmp_path, odds, expected_answers, notice):
    path = write_files(tmp_path, {"predictions.json": UNTHRESHOLDED_ANSWERS, "null_odds.json": odds})
    for model in (read_predictions(path), read_predictions(tmp_path)):
        assert predict_answers(model) == expected_answers
        assert model.review(EXAMPLES)[-1].startswith(notice)
