"""The CUDA path against the CPU's. These run only where there is a GPU."""

import numpy as np
import pytest
import torch

import qa_models
from qa_models import Settings
from qa_models.checkpoint.store import SHIPPED_DIRECTORY, VECTORS_FILE
from qa_models.checkpoint.vectors import WordVectors
from qa_models.network.config import PRESETS
from qa_models.network.inputs import TokenizedDataset
from qa_models.training.batches import WINDOW_OVERLAP, WINDOW_TOKENS, build_targets
from qa_models.training.recipe import Recipe
from qa_models.training.train_step import Learner

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 0.01), ("bf16", 0.06)])
@pytest.mark.parametrize("name", ["bidaf", "rnet-cbb", "bidaf-plus"])
def test_cuda_answers_match_cpu(name, precision, tolerance, demo):
    cuda_predictions = qa_models.load(name, Settings(precision=precision)).predict(demo)
    pairs = list(
        zip(cuda_predictions, qa_models.load(name, Settings(precision="fp32", device="cpu")).predict(demo), strict=True)
    )
    if (name, precision) == ("bidaf-plus", "fp32"):
        assert [a.text for a, _ in pairs[:40]] == [b.text for _, b in pairs[:40]]
    assert np.mean([a.text == b.text for a, b in pairs]) > 0.97
    assert np.mean([abs(a.no_answer_score - b.no_answer_score) for a, b in pairs]) < tolerance


@pytest.mark.parametrize("preset", PRESETS)
def test_cuda_gradients_match_cpu(preset, demo):
    dataset = TokenizedDataset(
        demo[:16], WordVectors.read(SHIPPED_DIRECTORY / VECTORS_FILE), WINDOW_TOKENS, WINDOW_OVERLAP
    )

    def run_first_step(precision, device):
        learner = Learner(PRESETS[preset].network, dataset.vectors.size, Recipe(precision=precision), 1, device)
        loss = learner.run_step(dataset, build_targets(dataset), step=0, learning_rate=0.001)
        return loss, torch.cat([parameter.grad.flatten().cpu() for parameter in learner.parameters.values()])

    loss, gradient = run_first_step("bf16", "cuda")
    expected_loss, expected_gradient = run_first_step("fp32", "cpu")
    assert loss == pytest.approx(expected_loss, abs=0.02)
    assert (gradient - expected_gradient).norm() < 0.05 * expected_gradient.norm()
