import pytest

import qa_models
from qa_models.checkpoint.store import Checkpoint
from qa_models.training.packing import pack_checkpoint
from qa_models.training.trainer import train
from tests.qa_models.training.jobs import build_job


def test_pack_shrinks_weights_and_keeps_the_loss(short_dataset, tmp_path):
    train(build_job(short_dataset, hidden_size=40), tmp_path / "run")
    packed = pack_checkpoint(tmp_path / "run", tmp_path / "packed", short_dataset, short_dataset)
    assert packed.weights_path.stat().st_size < 0.4 * Checkpoint.open(tmp_path / "run").weights_path.stat().st_size
    after, before, _ = packed.training["report_scores"].values()
    assert after["nll"] == pytest.approx(before["nll"], abs=0.05)
    assert len(qa_models.load(tmp_path / "packed").predict(short_dataset)) == 32
    assert qa_models.load(tmp_path / "packed").get_precomputed(short_dataset.root) is not None

    untuned = pack_checkpoint(tmp_path / "packed", tmp_path / "untuned", short_dataset, short_dataset, tune=False)
    info = qa_models.load(tmp_path / "untuned").info
    assert (info.threshold, info.tuned_on, info.tuning_passages) == (0, None, frozenset())
    assert untuned.weights_sha256 == packed.weights_sha256
    assert len(untuned.training["report_scores"]) == 1
