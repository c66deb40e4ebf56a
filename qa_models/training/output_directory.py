"""The output directory of a run: locking, staged replacement, and the resume file."""

import hashlib
import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path

import safetensors.torch
from filelock import FileLock, Timeout
from safetensors import SafetensorError, safe_open
from torch import Tensor

from qa_data import InputError
from qa_data.storage import check_format_version, write_atomically
from qa_models.checkpoint.store import (
    CARD_FILE,
    CONFIG_FILE,
    HISTORY_FILE,
    RESUME_FILE,
    VECTORS_FILE,
    Checkpoint,
    remove_outdated_weights,
)
from qa_models.checkpoint.stored_schema import validate_stored

RESUME_FORMAT_VERSION = 2
TENSORBOARD_DIRECTORY, _LOCK_FILE = "tensorboard", ".lock"
STAGING_DIRECTORY = ".replacement"


class DamagedRunError(InputError):
    """The resume file cannot be parsed, or does not match its checksum."""


@dataclass
class RunState:
    job: str
    """The job's fingerprint."""
    step: int = 0
    seconds: float = 0.0
    core_seconds: float = 0.0
    recent_losses: list[float] = field(default_factory=list)
    best_f1: float = -1.0
    history: list[dict[str, int | float]] = field(default_factory=list)


@contextmanager
def lock_directory(directory: Path) -> Iterator[None]:
    if directory.is_file():
        raise InputError(f"{directory} is a file. Give a directory for --out.")
    try:
        lock = FileLock(directory / _LOCK_FILE).acquire(timeout=0)
    except Timeout as error:
        raise InputError(f"Another run is writing to {directory}. Stop it, or choose another --out.") from error
    with lock:
        yield


@contextmanager
def open_output_directory(
    output_directory: Path, job_fingerprint: str, overwrite: bool
) -> Iterator[tuple[Path, RunState, dict[str, Tensor]]]:
    """Lock `output_directory`, and yield the run directory with the saved state of `job_fingerprint`, or a new state.

    With `overwrite` the run is staged in a subdirectory, so `output_directory` is unchanged until `finish_run`.
    """
    with lock_directory(output_directory):
        staging_directory, has_files = output_directory / STAGING_DIRECTORY, any(output_directory.glob("[!.]*"))
        unfinished = [
            directory for directory in (staging_directory, output_directory) if (directory / RESUME_FILE).is_file()
        ]
        if overwrite and (has_files or unfinished):
            yield staging_directory, RunState(job_fingerprint), {}
        elif unfinished:
            yield _find_unfinished_run(output_directory, unfinished, job_fingerprint)
        elif has_files:
            raise InputError(f"{output_directory} is not empty. Choose another --out, or add --overwrite.")
        else:
            yield output_directory, RunState(job_fingerprint), {}


def finish_run(output_directory: Path, run_directory: Path) -> None:
    """Mark the run in `run_directory` as finished. A staged run replaces the one in `output_directory`."""
    if run_directory == output_directory:
        (output_directory / RESUME_FILE).unlink()
        return
    # The config goes last, and the staged run stays resumable until every file is copied.
    weights_name = Checkpoint.open(run_directory).weights_path.name
    for name in (weights_name, HISTORY_FILE, CARD_FILE, VECTORS_FILE, CONFIG_FILE):
        if (run_directory / name).is_file():
            write_atomically(output_directory / name, (run_directory / name).read_bytes())
        else:
            (output_directory / name).unlink(missing_ok=True)
    (output_directory / RESUME_FILE).unlink(missing_ok=True)
    remove_outdated_weights(output_directory / weights_name)
    shutil.rmtree(output_directory / TENSORBOARD_DIRECTORY, ignore_errors=True)
    shutil.copytree(run_directory / TENSORBOARD_DIRECTORY, output_directory / TENSORBOARD_DIRECTORY, dirs_exist_ok=True)
    remove_staged_run(output_directory)


def remove_staged_run(output_directory: Path) -> None:
    staging_directory = output_directory / STAGING_DIRECTORY
    (staging_directory / RESUME_FILE).unlink(missing_ok=True)  # First, so that a partly deleted run never resumes.
    shutil.rmtree(staging_directory, ignore_errors=True)


def save_state(directory: Path, state: RunState, tensors: dict[str, Tensor]) -> None:
    state_json = json.dumps(asdict(state))
    checksum = _compute_checksum(state_json, tensors)
    metadata = {"format_version": str(RESUME_FORMAT_VERSION), "state": state_json, "sha256": checksum}
    write_atomically(directory / RESUME_FILE, safetensors.torch.save(tensors, metadata))


def read_state(directory: Path) -> tuple[RunState, dict[str, Tensor]]:
    """Read the resume file in `directory`. Format 1 has no checksum."""
    path = directory / RESUME_FILE
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata()
        version = int(metadata["format_version"])
        check_format_version(path, version, RESUME_FORMAT_VERSION)
        tensors = safetensors.torch.load(path.read_bytes())
        if version > 1 and metadata["sha256"] != _compute_checksum(metadata["state"], tensors):
            raise ValueError("checksum mismatch")
        return validate_stored(RunState, json.loads(metadata["state"])), tensors
    except (SafetensorError, ValueError, KeyError, TypeError) as error:
        raise DamagedRunError(f"{path} is damaged ({error}). Add --overwrite to start again.") from error


def _find_unfinished_run(
    output_directory: Path, directories: list[Path], job_fingerprint: str
) -> tuple[Path, RunState, dict[str, Tensor]]:
    for directory in directories:
        state, tensors = read_state(directory)
        if state.job == job_fingerprint:
            return directory, state, tensors
    raise InputError(
        f"{output_directory} holds an unfinished run with other settings or data. "
        "Repeat its command to resume it, or add --overwrite to start again."
    )


def _compute_checksum(state_json: str, tensors: dict[str, Tensor]) -> str:
    checksum = hashlib.sha256(state_json.encode())
    for name, tensor in sorted(tensors.items()):
        array = tensor.numpy()
        checksum.update(json.dumps([name, array.dtype.name, array.shape]).encode())
        checksum.update(array.tobytes())
    return checksum.hexdigest()
