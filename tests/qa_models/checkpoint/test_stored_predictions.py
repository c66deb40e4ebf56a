import json
import shutil
from pathlib import Path

import pytest

import qa_models
from analysis.results.prediction_table import list_predictions
from analysis.results.predictions import get_shortest_answer_lengths, predict_dataset
from qa_data import Answer, Dataset, Example
from qa_models import Settings
from qa_models.checkpoint.store import Checkpoint
from qa_models.checkpoint.stored_predictions import PREDICTIONS_FILE, write_stored_predictions

FP32 = Settings(precision="fp32")


@pytest.fixture
def data(demo):
    """The last two passages have fewer than five candidate spans."""
    return Dataset("data", (*demo[:10], Example("short", "Who?", "Ada", ()), Example("blank", "Who?", " ", ())))


@pytest.fixture
def directory(tmp_path, data):
    directory = shutil.copytree(Path(__file__).parents[2] / "fixtures" / "checkpoint-2", tmp_path / "model")
    write_stored_predictions(Checkpoint.open(directory), data, qa_models.load(directory, FP32).predict(data))
    return directory


def test_stored_predictions_round_trip_for_a_reordered_subset(directory, data):
    model, subset = qa_models.load(directory, FP32), data.subset("subset", data[:2:-1])
    table = predict_dataset(model, subset, lambda _: pytest.fail("The network ran."))
    for row, expected in enumerate(model.predict(data)[:2:-1]):
        stored = list_predictions(table)[row]
        assert [span[:3] for span in stored.candidates] == [span[:3] for span in expected.candidates]
        assert stored[3:6] == pytest.approx(expected[3:6], abs=1e-5)


def test_stored_predictions_hold_no_text(directory, data):
    content = (directory / PREDICTIONS_FILE).read_bytes()
    assert not any(text[:12].encode() in content for example in data[:10] for text in example[1:3])


def test_stored_answer_lengths_are_not_used_for_other_gold_answers(directory, data):
    model = qa_models.load(directory, FP32)
    expected = [min(model.answer_lengths(example.gold_texts), default=0) for example in data]
    assert get_shortest_answer_lengths(model, data).tolist() == expected
    relabeled = Dataset("data", tuple(example._replace(answers=(Answer("a b c", None),)) for example in data))
    assert set(get_shortest_answer_lengths(model, relabeled).tolist()) == {3}


@pytest.mark.parametrize("settings", [Settings(precision="bf16"), Settings(max_answer_tokens=2)])
def test_stored_predictions_are_not_used_with_other_settings(directory, data, settings):
    assert qa_models.load(directory).get_precomputed(data)
    assert qa_models.load(directory, settings).get_precomputed(data) is None


@pytest.mark.parametrize("change", ["data", "weights", "config", "flipped byte", "truncated file"])
def test_stored_predictions_are_not_used_after_a_change(directory, data, change):
    checkpoint, path = Checkpoint.open(directory), directory / PREDICTIONS_FILE
    content = path.read_bytes()
    match change:
        case "data":
            data = Dataset("data", (data[0]._replace(question="Edited?"), *data[1:]))
        case "weights":
            checkpoint.save({name: 2 * tensor for name, tensor in checkpoint.read_weights().items()})
        case "config":
            config = json.loads((directory / "config.json").read_bytes())
            config["network"]["max_answer_tokens"] = 3
            (directory / "config.json").write_text(json.dumps(config))
        case "flipped byte":
            path.write_bytes(content[:-1] + bytes([content[-1] ^ 1]))
        case "truncated file":
            path.write_bytes(content[:-9])
    assert qa_models.load(directory).get_precomputed(data) is None
