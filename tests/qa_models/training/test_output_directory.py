"""`train --overwrite` and the resume file lose nothing."""

import shutil

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import qa_data
from qa_data import Answer, InputError
from qa_models.checkpoint.store import RESUME_FILE, VECTORS_FILE, Checkpoint
from qa_models.checkpoint.vectors import WordVectors
from qa_models.training.job import TrainingJob
from qa_models.training.output_directory import RunState, read_state, save_state, write_atomically
from qa_models.training.recipe import build_configs
from qa_models.training.trainer import train
from tests.qa_models.training.jobs import FIXTURES, stop_after

VECTORS = WordVectors.read(FIXTURES / "checkpoint-3" / VECTORS_FILE)


@pytest.fixture(scope="module")
def data():
    return qa_data.load(FIXTURES / "questions.jsonl")


@pytest.fixture(params=["checkpoint-3", "unfinished-run-1"])
def output_directory(request, tmp_path):
    return shutil.copytree(FIXTURES / request.param, tmp_path / "run")


def build_job(data, vectors=VECTORS, **overrides):
    """Two epochs of two steps."""
    settings = {"hidden_size": 2, "epochs": 2, "batch_size": 12} | overrides
    return TrainingJob("bidaf", *build_configs("bidaf", "default", settings), data, data, vectors)


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.glob("[!.]*") if path.is_file()}


def test_overwrite_keeps_the_model_if_the_run_is_refused_or_diverges(data, output_directory):
    original = read_files(output_directory)
    paraphrased = data.subset("paraphrased", (example._replace(answers=(Answer("else", None),)) for example in data))
    with pytest.raises(InputError, match="nothing to learn"):
        train(build_job(paraphrased), output_directory, overwrite=True)
    with pytest.raises(InputError, match="no longer finite"):
        train(build_job(data, learning_rate=1e30, batch_size=2), output_directory, overwrite=True)
    assert read_files(output_directory) == original


@pytest.mark.parametrize(("step_count", "vectors"), [(1, VECTORS), (3, None)])
def test_overwrite_keeps_the_model_until_the_interrupted_run_finishes(
    data, output_directory, tmp_path, step_count, vectors
):
    original, job, statuses = read_files(output_directory), build_job(data, vectors), []
    assert not train(job, output_directory, overwrite=True, should_stop=stop_after(step_count))
    assert read_files(output_directory) == original

    assert train(job, output_directory, report=statuses.append)
    assert len(statuses) == 4 - step_count
    train(job, tmp_path / "expected")
    assert {path.name for path in output_directory.iterdir()} - {"answers.json"} == {
        path.name for path in (tmp_path / "expected").iterdir()
    }
    assert Checkpoint.open(output_directory).weights_sha256 == Checkpoint.open(tmp_path / "expected").weights_sha256


def test_overwrite_resumes_after_a_failure_during_replacement(data, output_directory, monkeypatch):
    original, job, write = Checkpoint.open(output_directory), build_job(data), write_atomically

    def fail_on_config(path, content):
        if path == output_directory / "config.json":
            raise OSError("No space left on device")
        write(path, content)

    with monkeypatch.context() as patch:
        patch.setattr("qa_models.training.output_directory.write_atomically", fail_on_config)
        with pytest.raises(OSError, match="No space"):
            train(job, output_directory, overwrite=True)
    assert Checkpoint.open(output_directory) == original
    assert train(job, output_directory)
    assert Checkpoint.open(output_directory).network == job.network


@pytest.fixture(scope="module")
def resume_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("resume")


@given(st.data())
def test_resume_file_with_a_changed_byte_is_refused_or_equivalent(resume_directory, strategy):
    state, tensor = RunState("job", step=7, recent_losses=[0.5]), torch.arange(64.0).view(8, 8)
    save_state(resume_directory, state, {"weight/a": tensor})
    path = resume_directory / RESUME_FILE
    content = bytearray(path.read_bytes())
    content[strategy.draw(st.integers(0, len(content) - 1))] ^= strategy.draw(st.integers(1, 255))
    path.write_bytes(content)
    try:
        restored_state, tensors = read_state(resume_directory)
    except InputError as error:
        assert str(path) in str(error)
    else:  # Such as a change from one whitespace character to another in the header's padding.
        assert (restored_state, tensors["weight/a"].tolist()) == (state, tensor.tolist())


def test_train_refuses_a_partly_zeroed_resume_file(data, tmp_path):
    job, path = build_job(data), tmp_path / RESUME_FILE
    train(job, tmp_path, should_stop=stop_after(1))
    path.write_bytes(path.read_bytes()[:-2000] + bytes(2000))
    with pytest.raises(InputError, match=r"resume\.safetensors is damaged \(checksum mismatch\)"):
        train(job, tmp_path)
    assert train(job, tmp_path, overwrite=True)
