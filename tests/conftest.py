"""Shared fixtures. Packages above `qa_data` are imported on use, so that tests load only the layers they need."""

import json
import os
from pathlib import Path

import pytest
from hypothesis import settings

import qa_data

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

SQUAD_DIRECTORY = os.environ.get("SPANSCOPE_DATA")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Point `SPANSCOPE_HOME` at a temporary directory, to isolate tests from the user's cache and labels."""
    monkeypatch.setenv("SPANSCOPE_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(scope="session")
def demo():
    return qa_data.load("demo")


@pytest.fixture(scope="session")
def dev():
    if not SQUAD_DIRECTORY:
        pytest.skip("needs SQuAD: set SPANSCOPE_DATA to a directory that contains dev-v2.0.json")
    return qa_data.load("dev")


@pytest.fixture(scope="session")
def reference_directory(dev):
    """The parent directory of `SPANSCOPE_DATA`, with published predictions and datasets."""
    directory = Path(SQUAD_DIRECTORY).resolve().parent
    if not (directory / "predictions").is_dir():
        pytest.skip("needs the reference predictions/ and datasets/ directories beside SPANSCOPE_DATA")
    return directory


@pytest.fixture(scope="session")
def reference_scores(reference_directory):
    """The official scores of the published predictions."""
    return json.loads((reference_directory / "predictions" / "expected.json").read_bytes())


class FakeModel:
    """A model that predicts `function(example)`, and counts the examples that it receives."""

    def __init__(self, function, name="scripted", **info):
        from qa_models import ModelInfo

        self.function, self.info, self.received_example_count = function, ModelInfo(name, **info), 0

    def predict(self, examples):
        from qa_models import Prediction

        self.received_example_count += len(examples)
        outputs = map(self.function, examples)
        return [Prediction(output) if isinstance(output, str) else output for output in outputs]


@pytest.fixture(scope="session")
def fake_model():
    return FakeModel


@pytest.fixture(scope="session")
def reference_study(dev, reference_directory, tmp_path_factory):
    """bert, nlnet and xlnet on dev, with every attribute computed."""
    from analysis import Study

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPANSCOPE_HOME", str(tmp_path_factory.mktemp("home")))
        study = Study.open(
            dev, [reference_directory / "predictions" / name for name in ("bert.json", "nlnet.json", "xlnet")]
        )
        study.results()
    return study


@pytest.fixture
def demo_study(demo):
    """Model `a` is wrong on every third question and `b` on every fourth. `b` has no prediction for every tenth."""
    from analysis import Study

    def build_model(name, error_period, missing_remainder=None):
        def predict_answer(example):
            index = demo.positions[example.id]
            if index % 10 == missing_remainder:
                return None
            gold_text = example.gold_texts[0] if example.answers else ""
            wrong_text = "" if gold_text else example.context[:9]
            return gold_text if index % error_period else wrong_text

        return FakeModel(predict_answer, name)

    return Study.open(demo, [build_model("a", error_period=3), build_model("b", error_period=4, missing_remainder=9)])


@pytest.fixture
def finished_sweep(tmp_path):
    """A sweep record of two hidden sizes with two seeds each."""
    from qa_models.sweeps.record import SweepRecord, Trial

    record = SweepRecord(tmp_path, "", [])
    for index, (hidden_size, loss) in enumerate([("8", 1.0), ("8", 5.0), ("16", 2.0), ("16", 2.5)]):
        record.trials.append(Trial(f"trial-{index}", {"hidden_size": hidden_size, "seed": str(index % 2)}, "finished"))
        (tmp_path / f"trial-{index}").mkdir()
        history = [{"epoch": 1, "tune_nll": loss, "tune_f1": 50, "tune_exact": 50}]
        (tmp_path / f"trial-{index}" / "history.json").write_text(json.dumps(history))
    record.save()
    return record
