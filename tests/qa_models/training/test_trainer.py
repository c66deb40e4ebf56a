import itertools
import json
from types import SimpleNamespace

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from torch.utils._python_dispatch import TorchDispatchMode

import qa_data
import qa_models
from qa_data import Answer, Example, InputError
from qa_models.checkpoint.store import Checkpoint, read_history
from qa_models.network.inputs import TokenizedDataset
from qa_models.training import batches
from qa_models.training.job import TrainingJob
from qa_models.training.recipe import build_configs
from qa_models.training.train_step import Learner
from qa_models.training.trainer import train
from tests.qa_models.training.jobs import VECTORS, build_job, read_weights_hash, stop_after


def test_job_fingerprint_is_stable():
    """An unfinished run resumes only if this fingerprint is unchanged."""
    data = qa_data.Dataset("one", (Example("1", "Who?", "Ann won.", (Answer("Ann", 0),)),))
    assert (
        TrainingJob("bidaf", *build_configs("bidaf", "default", {}), data, data).fingerprint
        == "321d9fa218b9671f5650488385db9b64"
    )


def test_train_overfits_and_writes_a_loadable_checkpoint(short_dataset, tmp_path):
    dataset = short_dataset.subset("few", short_dataset[:8])
    assert train(
        build_job(dataset, vectors=None, hidden_size=32, epochs=50, batch_size=2, dropout=0, learning_rate=0.01),
        tmp_path,
    )
    model = qa_models.load(tmp_path)
    answers = [prediction.answer(model.info.threshold) for prediction in model.predict(dataset)]
    assert answers == [example.gold_texts[0] if example.answers else "" for example in dataset]
    history = json.loads((tmp_path / "history.json").read_text())
    assert history[-1]["train_nll"] < 0.5 < history[0]["train_nll"]
    tags = EventAccumulator(str(tmp_path / "tensorboard")).Reload().Tags()["scalars"]
    assert {"train_nll", "tune_nll", "tune_exact", "tune_f1", "tune_AvNA"} <= set(tags)
    assert "few, 8 questions" in (tmp_path / "README.md").read_text()


SLOT_COMBINATIONS = zip(
    itertools.cycle(["cnn", "gru", "none", "cnn"]),
    itertools.product(["bidirectional", "coattention-with-passage", "matching"], ["none", "gated", "trilinear"]),
    ["bidaf", "pointer", "verifier", "pointer", "verifier", "bidaf", "verifier", "bidaf", "pointer"],
    strict=False,
)


@pytest.mark.parametrize(("characters", "attentions", "output"), list(SLOT_COMBINATIONS))
def test_train_reduces_loss_for_slot_combinations(short_dataset, tmp_path, characters, attentions, output):
    choices = {"characters": characters, "attention": attentions[0], "self_attention": attentions[1], "output": output}
    train(build_job(short_dataset, **choices, epochs=3, learning_rate=0.01), tmp_path)
    history = read_history(tmp_path)
    assert history[-1]["tune_nll"] < history[0]["tune_nll"]


@pytest.mark.parametrize(("preset", "recipe"), [("bidaf-plus", "default"), ("bidaf-char", "classic")])
def test_resumed_run_equals_uninterrupted_run(short_dataset, tmp_path, preset, recipe):
    job = build_job(short_dataset, preset, recipe)
    train(job, tmp_path / "uninterrupted", cores=2)
    assert not train(job, tmp_path / "resumed", cores=2, should_stop=stop_after(3))
    with pytest.raises(InputError, match="other settings"):
        train(build_job(short_dataset, preset, recipe, seed=1), tmp_path / "resumed")
    statuses = []
    assert train(job, tmp_path / "resumed", cores=2, report=statuses.append)
    assert len(statuses) == 1
    assert read_weights_hash(tmp_path / "resumed") == read_weights_hash(tmp_path / "uninterrupted")
    assert (tmp_path / "resumed" / "history.json").read_text() == (
        tmp_path / "uninterrupted" / "history.json"
    ).read_text()


def test_run_step_is_independent_of_thread_scheduling(short_dataset):
    job, dataset = (
        build_job(short_dataset, "bidaf-char", "classic"),
        TokenizedDataset(short_dataset[:16], VECTORS, 400, 100),
    )
    serialized_weights = set()
    for _ in range(20):
        learner = Learner(job.network, VECTORS.size, job.recipe, cores=2)
        for step in range(3):
            learner.run_step(dataset, batches.build_targets(dataset), step, 0.5)
        serialized_weights.add(b"".join(tensor.tobytes() for tensor in learner.get_weights().values()))
    assert len(serialized_weights) == 1


@pytest.mark.parametrize("preset", ["rnet-prime", "bidaf-plus"])
def test_train_uses_only_fp32_on_a_cpu_without_bf16(short_dataset, tmp_path, monkeypatch, preset):
    dtypes = set()

    class DtypeRecorder(TorchDispatchMode):
        def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
            dtypes.update(value.dtype for value in args if isinstance(value, torch.Tensor))
            return operation(*args, **kwargs or {})

    monkeypatch.setattr("qa_models.runtime.hardware.has_cpu_bf16", lambda: False)
    monkeypatch.setattr("qa_models.network.layers.recurrent.has_cpu_bf16", lambda: False)
    # A dispatch mode is thread-local, so the jobs must run on this thread.
    monkeypatch.setattr("qa_models.runtime.cpu._get_pool", lambda cores: SimpleNamespace(map=map))
    with DtypeRecorder():
        train(build_job(short_dataset.subset("few", short_dataset[:3]), preset, epochs=1), tmp_path, device="cpu")
    assert {dtype for dtype in dtypes if dtype.is_floating_point} == {torch.float32}


def test_train_replaces_a_model_only_with_overwrite(short_dataset, tmp_path):
    train(build_job(short_dataset), tmp_path)
    original_hash = read_weights_hash(tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="not empty"):
        train(build_job(short_dataset, seed=1), tmp_path)
    assert read_weights_hash(tmp_path) == original_hash
    train(build_job(short_dataset, seed=1), tmp_path, overwrite=True)
    assert read_weights_hash(tmp_path) != original_hash
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_train_stops_on_non_finite_loss(short_dataset, tmp_path):
    with pytest.raises(InputError, match="no longer finite"):
        train(build_job(short_dataset, learning_rate=1e30, epochs=5), tmp_path)


def test_train_validates_when_the_time_budget_ends(short_dataset, tmp_path):
    statuses = []
    assert train(build_job(short_dataset, minutes=0.01, epochs=10**6), tmp_path, report=statuses.append)
    assert statuses[-1].progress == 1
    assert statuses[-1].tuning_scores is not None
    assert Checkpoint.open(tmp_path).training["epochs"] == round(statuses[-1].epoch, 2)
