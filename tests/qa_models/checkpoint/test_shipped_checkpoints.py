import json
from pathlib import Path

import pytest

import qa_data
import qa_models
from analysis import Study, scoreboard
from analysis.results.prediction_table import list_predictions
from analysis.results.predictions import predict_dataset
from qa_models import Settings
from qa_models.checkpoint.store import SHIPPED_DIRECTORY, Checkpoint

FP32 = Settings(precision="fp32", device="cpu")
SHIPPED_NAMES = qa_models.list_shipped_names()
DEMO_ANSWERS = json.loads((Path(__file__).parents[2] / "fixtures" / "shipped-demo-answers.json").read_bytes())
"""Start, end and no-answer score of each model, in fp32, on every fourth demo question."""


def fail_on_progress(_fraction):
    pytest.fail("The network ran instead of using its stored predictions.")


def test_shipped_directory_is_small_and_holds_no_pickle():
    paths = [path for path in SHIPPED_DIRECTORY.rglob("*") if path.is_file()]
    assert sum(path.stat().st_size for path in paths) <= 60 * 2**20
    assert {path.suffix for path in paths} == {".safetensors", ".json", ".md"}


def test_shipped_word_vectors_never_change():
    """Users' checkpoints refer to this table by its checksum, and hold no copy."""
    checkpoint = Checkpoint.open(SHIPPED_DIRECTORY / "bidaf")
    assert checkpoint.vectors_sha256 == "1fde8706b3cdb4cc9c89774f60e7c41529734aaeff07394df87975cf617b2e0e"
    assert checkpoint.verify_vectors_path().parent == SHIPPED_DIRECTORY


@pytest.mark.parametrize("name", SHIPPED_NAMES)
def test_shipped_model_gives_its_recorded_demo_answers(name, demo):
    predictions = qa_models.load(name, FP32).predict(demo[::4])
    assert [[prediction.start, prediction.end] for prediction in predictions] == [row[:2] for row in DEMO_ANSWERS[name]]
    expected_scores = [row[2] for row in DEMO_ANSWERS[name]]
    assert [prediction.no_answer_score for prediction in predictions] == pytest.approx(expected_scores, abs=1e-3)


@pytest.mark.parametrize("name", SHIPPED_NAMES)
def test_stored_predictions_match_a_recomputed_sample(name, dev):
    model, sample = qa_models.load(name, FP32), dev.subset("sample", dev[::200])
    table = predict_dataset(model, sample, fail_on_progress)
    for row, expected in enumerate(model.predict(sample)):
        stored = list_predictions(table)[row]
        assert stored[:3] == expected[:3]
        assert stored[3:6] == pytest.approx(expected[3:6], abs=1e-3)
        assert [span[:3] for span in stored.runners_up] == [span[:3] for span in expected.runners_up]


@pytest.mark.usefixtures("dev")
def test_shipped_models_score_what_their_cards_say():
    study = Study.open(qa_data.load("dev-report"), SHIPPED_NAMES)
    for name, f1 in zip(SHIPPED_NAMES, scoreboard(study.results(attributes=False))["f1"], strict=True):
        card_scores = Checkpoint.open(SHIPPED_DIRECTORY / name).training["report_scores"]
        assert f1 >= (73 if name == "bidaf-plus" else 61)
        assert f1 == pytest.approx(card_scores["dev-report, at its threshold"]["f1"], abs=0.15)  # Some are from bf16.
