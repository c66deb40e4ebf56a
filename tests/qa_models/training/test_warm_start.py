import shutil

import numpy as np
import pytest

import qa_models
from qa_data import InputError
from qa_data.dataset import compute_passage_checksum
from qa_models.checkpoint.store import SHIPPED_DIRECTORY, Checkpoint, read_history
from qa_models.checkpoint.weights import split_reranker_weights
from qa_models.training.base_model import WARM_START_LEARNING_RATE, RerankerBase, WarmStart
from qa_models.training.job import TrainingJob
from qa_models.training.recipe import build_configs
from qa_models.training.trainer import train
from tests.qa_models.training.jobs import FIXTURES, VECTORS

TINY_SETTINGS = {"hidden_size": 8, "epochs": 1, "batch_size": 4}


@pytest.fixture(scope="module")
def small_dataset(demo):
    return demo.subset("small", demo[:12])


def build_warm_start_job(directory, dataset, recipe="default", **overrides):
    warm_start = WarmStart.from_checkpoint(Checkpoint.open(directory))
    settings = warm_start.get_overrides("bidaf", recipe) | {"epochs": 1, "batch_size": 4} | overrides
    return TrainingJob("bidaf", *build_configs("bidaf", recipe, settings), dataset, dataset).with_base_model(warm_start)


@pytest.fixture(scope="module")
def checkpoint_directory(small_dataset, tmp_path_factory):
    """A checkpoint with custom word vectors and a reranker."""
    base_directory, directory = tmp_path_factory.mktemp("base"), tmp_path_factory.mktemp("reranked")
    job = TrainingJob("bidaf", *build_configs("bidaf", "default", TINY_SETTINGS), small_dataset, small_dataset, VECTORS)
    train(job, base_directory)
    train(job.with_base_model(RerankerBase.from_checkpoint(Checkpoint.open(base_directory))), directory)
    return directory


@pytest.mark.parametrize("recipe", ["default", "classic"])
def test_warm_start_begins_with_the_checkpoint_weights(checkpoint_directory, small_dataset, tmp_path, recipe):
    train(build_warm_start_job(checkpoint_directory, small_dataset, recipe, learning_rate=1e-9, seed=5), tmp_path)
    before, after = (Checkpoint.open(directory).read_weights() for directory in (checkpoint_directory, tmp_path))
    assert after.keys() == before.keys()
    for name, tensor in before.items():
        assert after[name] == pytest.approx(tensor, abs=1e-6), name


def test_warm_start_freezes_the_reranker_and_resumes(checkpoint_directory, small_dataset, tmp_path):
    job, steps = build_warm_start_job(checkpoint_directory, small_dataset), []
    assert job.recipe.learning_rate == WARM_START_LEARNING_RATE
    train(job, tmp_path / "uninterrupted")
    assert not train(job, tmp_path / "stopped", report=steps.append, should_stop=lambda: len(steps) == 2)
    assert train(job, tmp_path / "stopped")
    uninterrupted = Checkpoint.open(tmp_path / "uninterrupted")
    assert Checkpoint.open(tmp_path / "stopped").weights_sha256 == uninterrupted.weights_sha256

    (weights, reranker_weights), (new_weights, new_reranker_weights) = (
        split_reranker_weights(checkpoint.read_weights())
        for checkpoint in (Checkpoint.open(checkpoint_directory), uninterrupted)
    )
    assert not any(np.array_equal(weights[name], new_weights[name]) for name in weights if "weight_hh" in name)
    assert all(np.array_equal(reranker_weights[name], new_reranker_weights[name]) for name in reranker_weights)
    assert len(qa_models.load(uninterrupted.directory).predict(small_dataset)) == len(small_dataset)


def test_job_fingerprint_depends_on_the_kind_of_base_model(checkpoint_directory, small_dataset):
    job = build_warm_start_job(checkpoint_directory, small_dataset)
    reranker_job = job.with_base_model(RerankerBase.from_checkpoint(Checkpoint.open(checkpoint_directory)))
    scratch_job = TrainingJob(job.preset, job.network, job.recipe, small_dataset, small_dataset, VECTORS)
    assert len({job.fingerprint, reranker_job.fingerprint, scratch_job.fingerprint}) == 3


def test_warm_start_accumulates_training_passages(checkpoint_directory, small_dataset, demo, tmp_path):
    new_dataset = demo.subset("new_dataset", demo[-4:])
    train(build_warm_start_job(checkpoint_directory, new_dataset), tmp_path)
    assert Checkpoint.open(tmp_path).learnt_passages == set(
        map(compute_passage_checksum, [*small_dataset.passages, *new_dataset.passages])
    )


def test_warm_start_card_and_history_cover_every_run(checkpoint_directory, small_dataset, tmp_path):
    train(
        build_warm_start_job(checkpoint_directory, small_dataset.subset("fewer", small_dataset[:8]), dropout=0.3),
        tmp_path / "once",
    )
    train(build_warm_start_job(tmp_path / "once", small_dataset, dropout=0), tmp_path / "twice")
    facts = qa_models.load(tmp_path / "twice").get_card().facts
    assert facts["Data"] == "small, 12 questions; then fewer, 8 questions; then small, 12 questions"
    assert [run.split(", ")[3] for run in facts["Recipe"].split("; then ")] == [
        f"dropout {rate}" for rate in (0.15, 0.3, 0)
    ]
    assert "Second reader" in facts
    history = read_history(tmp_path / "twice")
    assert [record["epoch"] for record in history] == [1, 2, 3, 4]
    assert [record.get("trained_further", False) for record in history] == [False, False, True, True]


def test_warm_start_keeps_credits_and_drops_reported_scores(small_dataset, tmp_path):
    train(build_warm_start_job(SHIPPED_DIRECTORY / "bidaf", small_dataset.subset("four", small_dataset[:4])), tmp_path)
    card = (tmp_path / "README.md").read_text()
    assert "Rajpurkar" in card
    assert "dev-report" not in card
    assert not Checkpoint.open(tmp_path).has_own_vectors


def test_warm_start_accepts_checkpoint_format_1(small_dataset, tmp_path):
    train(build_warm_start_job(FIXTURES / "checkpoint-1", small_dataset), tmp_path)
    assert qa_models.load(tmp_path).get_card().facts["Data"].endswith("; then small, 12 questions")


def test_warm_start_refuses_a_checkpoint_without_its_vectors(checkpoint_directory, small_dataset, tmp_path):
    copy = shutil.copytree(checkpoint_directory, tmp_path / "copy", ignore=shutil.ignore_patterns("word-vectors*"))
    with pytest.raises(InputError, match="not the table of word vectors"):
        build_warm_start_job(copy, small_dataset)
