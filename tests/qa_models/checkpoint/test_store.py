import json
import shutil

import numpy as np
import pytest

import qa_models
from qa_data import InputError
from qa_models.checkpoint import store
from qa_models.checkpoint.store import SHIPPED_DIRECTORY, Checkpoint


@pytest.fixture
def directory(tmp_path):
    return shutil.copytree(SHIPPED_DIRECTORY / "bidaf", tmp_path / "copy")


def test_save_round_trips_weights(directory, demo):
    original = Checkpoint.open(directory)
    saved = original.save(original.read_weights())
    assert Checkpoint.open(directory) == saved
    assert list(directory.glob("weights-*")) == [saved.weights_path]
    assert qa_models.load(directory).predict(demo[:8]) == qa_models.load("bidaf").predict(demo[:8])


def test_save_failure_keeps_previous_checkpoint(directory, monkeypatch):
    original, write_atomically = Checkpoint.open(directory), store.write_atomically

    def fail_on_config(path, content):
        if path.name == "config.json":
            raise OSError("No space left on device")
        write_atomically(path, content)

    monkeypatch.setattr(store, "write_atomically", fail_on_config)
    with pytest.raises(OSError, match="No space"):
        original.save({"other": np.zeros(1)})
    assert Checkpoint.open(directory) == original


@pytest.mark.parametrize("pattern", ["weights-*", "config.json"])
@pytest.mark.parametrize("corruption", ["truncate", "delete"])
def test_open_refuses_corrupt_checkpoint(directory, pattern, corruption):
    [path] = directory.glob(pattern)
    if corruption == "truncate":
        path.write_bytes(path.read_bytes()[:-9])
    else:
        path.unlink()
    with pytest.raises(InputError, match="copy is damaged"):
        qa_models.load(directory)


def test_open_refuses_newer_format(directory):
    config = directory / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"format_version": 99}))
    with pytest.raises(InputError, match=r"format.* 99\b.*Upgrade"):
        qa_models.load(directory)
