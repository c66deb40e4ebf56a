import numpy as np
import pytest

import analysis
from analysis import Study
from qa_data import InputError
from qa_models import Prediction


def test_thresholds_match_the_official_scorer_on_xlnet(reference_study, reference_scores):
    official_scores = reference_scores["xlnet"]
    for threshold, key in ((None, "dev_threshold_0"), (1.0, "dev_threshold_1")):
        row = analysis.scoreboard(reference_study.results(threshold, attributes=False)).iloc[2]
        assert row[list(official_scores[key])].to_dict() == pytest.approx(official_scores[key], abs=1e-6)
    [best] = analysis.best_thresholds(reference_study.results()).to_dict("records")
    for key in ("best_f1", "best_f1_thresh", "best_exact", "best_exact_thresh"):
        assert best[key] == pytest.approx(official_scores[key], abs=1e-6)
    assert best["best_f1"] - 0.5 < best["cross_validated_f1"] < best["best_f1"]


def test_threshold_sweep_agrees_with_rescoring(generated_study):
    results = generated_study.results(attributes=False)
    for point in analysis.threshold_sweep(results, "thresholded", 4).iloc[1:].to_dict("records"):
        rescored = analysis.apply_thresholds(results, {"thresholded": point["threshold"]})
        row = analysis.scoreboard(rescored).iloc[2]
        answered = rescored.query("model == 'thresholded' and not abstained")
        for key in ("exact", "f1", "HasAns_f1", "HasAns_exact", "NoAns_f1"):
            assert point[key] == pytest.approx(row[key])
        assert point["coverage"] == pytest.approx(100 * len(answered) / len(generated_study.data))
        assert point["risk"] == pytest.approx(100 - 100 * answered["f1"].mean())


def test_threshold_sweep_rejects_a_model_without_scores(generated_study):
    with pytest.raises(InputError, match="no curve"):
        analysis.threshold_sweep(generated_study.results(), "first")


@pytest.fixture
def noisy_results(demo, fake_model):
    """A model whose spans are all correct, and whose no-answer scores are random."""
    scores = np.random.default_rng(0).normal(size=200)

    def predict(example):
        score = scores[demo.positions[example.id]]
        return Prediction((example.gold_texts or ["x"])[0], no_answer_score=score, no_answer_probability=0.95)

    return Study.open(demo, [fake_model(predict, threshold=0.0)]).results(attributes=False)


def test_best_thresholds_cross_validation_removes_tuning_bias(noisy_results):
    best = analysis.best_thresholds(noisy_results).iloc[0]
    assert best["cross_validated_f1"] < best["best_f1"]
    assert best["forced_f1"] == 100


def test_calibration_error_is_the_gap_between_stated_and_observed(noisy_results):
    assert analysis.calibration_error(analysis.reliability(noisy_results, "scripted")) == pytest.approx(95 - 33.5)


@pytest.mark.parametrize("percent", [0, 30, 100])
def test_at_abstention_rate_reaches_the_requested_rate(noisy_results, percent):
    assert analysis.at_abstention_rate(noisy_results, percent)["abstained"].sum() == 2 * percent


@pytest.mark.parametrize(("threshold", "has_notice"), [(0.5, True), (1.0, False), (None, False)])
def test_notices_report_a_model_that_always_abstains(demo, fake_model, threshold, has_notice):
    model = fake_model(lambda _: Prediction("x", no_answer_score=1.0), threshold=threshold)
    notices = Study.open(demo, [model]).notices()
    assert any("abstains on every question" in notice for notice in notices) == has_notice
