import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pytest

from analysis import Study
from analysis.results.linguistics import describe_questions
from analysis.results.shipped_attributes import SHIPPED_PATH, load_linguistic_attributes
from qa_data import Answer, storage
from qa_models import ModelInfo, Prediction


class CountingModel:
    """Answers with the first five characters of the question. `on_predict` runs before each call."""

    def __init__(self, fingerprint="1"):
        self.info = ModelInfo("counting", fingerprint, questions_per_call=20)
        self.example_count, self.on_predict = 0, lambda: None

    def predict(self, examples):
        self.on_predict()
        self.example_count += len(examples)
        return [Prediction(example.question[:5]) for example in examples]


@pytest.fixture
def model():
    return CountingModel()


def assert_correct_answers(data, model):
    answers = Study.open(data, [model]).results(attributes=False)["prediction"].tolist()
    assert answers == [example.question[:5] for example in data]


def list_heavy_imports(data_name):
    program = (
        f"import sys, analysis; study = analysis.Study.open({data_name!r}, ['bidaf']); study.notices(); "
        "study.results(); print(*{'torch', 'spacy', 'streamlit', 'transformers'} & set(sys.modules))"
    )
    return subprocess.check_output([sys.executable, "-c", program], text=True).split()


def test_cache_returns_predictions_in_order(demo, model):
    assert_correct_answers(demo, model)
    assert_correct_answers(demo, model)
    assert model.example_count == 200


def test_cache_is_shared_by_subsets_and_the_whole(demo, model):
    assert_correct_answers(demo.sample(50), model)
    assert model.example_count == 50
    assert_correct_answers(demo, model)
    assert_correct_answers(demo.subset("reversed", demo[::-3]), model)
    assert model.example_count == 200


def test_cache_misses_for_other_weights_or_text(demo, model):
    assert_correct_answers(demo, model)
    assert_correct_answers(demo, other_model := CountingModel(fingerprint="2"))
    assert other_model.example_count == 200
    assert_correct_answers(demo.subset("demo", [demo[0]._replace(question="Edited?"), *demo[1:]]), model)


def test_cache_skips_a_model_without_fingerprint(demo):
    model = CountingModel(fingerprint=None)
    assert_correct_answers(demo.sample(30), model)
    assert_correct_answers(demo.sample(30), model)
    assert model.example_count == 60


def test_cache_keeps_predictions_but_not_attributes_for_new_gold_answers(demo, model):
    Study.open(demo, [model]).results()
    relabeled = demo.subset("demo", (example._replace(answers=(Answer(example.context[:1], 0),)) for example in demo))
    assert (Study.open(relabeled, [model]).results()["answer_position"] == 0).all()
    assert model.example_count == 200


def test_cache_resumes_an_interrupted_run(demo, model):
    model.on_predict = lambda: model.example_count < 100 or sys.exit()
    with pytest.raises(SystemExit):
        assert_correct_answers(demo, model)
    assert_correct_answers(demo, resumed_model := CountingModel())
    assert resumed_model.example_count == 100


def test_cache_loses_one_chunk_to_a_kill_during_a_write(demo, model):
    program = """
import itertools, os, analysis, qa_models
class Model:
    info = qa_models.ModelInfo("counting", "1", questions_per_call=20)
    def predict(self, examples):
        return [qa_models.Prediction(example.question[:5]) for example in examples]
writes = itertools.count()
os.fsync = lambda _: next(writes) == 3 and os._exit(9)
analysis.Study.open("demo", [Model()])
"""
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 9
    assert_correct_answers(demo, model)
    assert model.example_count == 140


def test_cache_runs_the_model_once_for_concurrent_callers(demo, model):
    model.on_predict = lambda: time.sleep(0.02)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: assert_correct_answers(demo, model), range(3)))
    assert model.example_count == 200


@pytest.mark.parametrize(
    "corrupt", [lambda data: data[: len(data) // 2], lambda data: b"", lambda data: data.replace(b"Wh", b"Vh")]
)
def test_cache_rebuilds_a_corrupt_chunk(demo, model, home, corrupt):
    assert_correct_answers(demo, model)
    path = min(home.rglob("*.table"))
    path.write_bytes(corrupt(path.read_bytes()))
    assert_correct_answers(demo, model)
    assert model.example_count == 220


def test_cache_write_failure_still_returns_predictions(demo, model, monkeypatch):
    def raise_disk_full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(storage, "write_atomically", raise_disk_full)
    assert_correct_answers(demo, model)


def test_cached_results_import_no_heavy_library():
    Study.open("demo", ["bidaf"]).results()
    assert list_heavy_imports("demo") == []


@pytest.mark.usefixtures("dev")
@pytest.mark.skipif(sys.platform != "linux" or any(Path("/dev").glob("nvidia*")), reason="needs Linux without a GPU")
def test_shipped_results_import_no_heavy_library_from_an_empty_cache():
    assert list_heavy_imports("dev") == []


def test_shipped_attributes_match_recomputed_ones(dev, home):
    sample = dev.subset("sample", dev[::7])
    assert load_linguistic_attributes(sample).equals(describe_questions(sample))
    assert not list(home.rglob("*.table"))


def test_shipped_attributes_hold_no_text():
    schema = pa.ipc.open_file(SHIPPED_PATH).schema
    assert [field.name for field in schema if pa.types.is_string(field.type)] == [
        "question_type",
        "mismatch",
        "answer_type",
    ]
