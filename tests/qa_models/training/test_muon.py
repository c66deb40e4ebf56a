import pytest
import torch
from torch import nn

from qa_models.training.muon import Muon


def run_steps(shape, build_optimizer):
    torch.manual_seed(0)
    matrix = nn.Parameter(torch.zeros(shape))
    optimizer = build_optimizer(matrix)
    optimizer.param_groups[0]["lr"] = 0.01
    for scale in (0, 1, 100, 0.01):
        matrix.grad = scale * torch.randn(shape)
        optimizer.step()
    return matrix.detach(), optimizer.state[matrix]


@pytest.mark.parametrize("shape", [(12, 40), (40, 12), (16, 16)])
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.bfloat16, 0), (torch.float32, 0.05)])
def test_muon_matches_torch(shape, dtype, tolerance):
    expected, expected_state = run_steps(
        shape, lambda matrix: torch.optim.Muon([matrix], weight_decay=0.2, adjust_lr_fn="match_rms_adamw")
    )
    actual, state = run_steps(shape, lambda matrix: Muon(matrix, 0.2, dtype))
    assert (actual - expected).norm() <= tolerance * expected.norm()
    torch.testing.assert_close(state, expected_state)  # Unfinished runs store it under these names.
