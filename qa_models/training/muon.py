"""The Muon optimizer (Jordan and others, 2024), in the dtype of the run.

`torch.optim.Muon` always multiplies in bf16. A CPU without bf16 emulates that, which takes longer than the rest of a
training step.
"""

import math
from typing import Any

import torch
from torch import Tensor, nn

MOMENTUM = 0.95
# Five Newton-Schulz iterations with these coefficients of x, x³ and x⁵ map every singular value in (0, 1] close to 1.
COEFFICIENTS, ITERATION_COUNT = (3.4445, -4.7750, 2.0315), 5
ADAMW_RMS = 0.2  # Updates are scaled to AdamW's typical RMS, so that both use the same learning rate.


class Muon(torch.optim.Optimizer):
    """Updates `matrix` with its approximately orthogonalized Nesterov momentum."""

    def __init__(self, matrix: nn.Parameter, weight_decay: float, dtype: torch.dtype) -> None:
        super().__init__([matrix], {"lr": 0.0})
        self.matrix, self.weight_decay, self.dtype = matrix, weight_decay, dtype
        self.state[matrix]["momentum_buffer"] = torch.zeros_like(matrix)

    def step(self, closure: Any = None) -> Any:
        gradient, learning_rate = self.matrix.grad, self.param_groups[0]["lr"]
        assert gradient is not None
        momentum = self.state[self.matrix]["momentum_buffer"].lerp_(gradient, 1 - MOMENTUM)
        direction = _orthogonalize_matrix(gradient.lerp(momentum, MOMENTUM).to(self.dtype))
        scale = ADAMW_RMS * math.sqrt(max(direction.shape))
        self.matrix.detach().mul_(1 - learning_rate * self.weight_decay).add_(direction, alpha=-learning_rate * scale)


def _orthogonalize_matrix(matrix: Tensor) -> Tensor:
    if len(matrix) > matrix.shape[1]:
        return _orthogonalize_matrix(matrix.T).T  # The Gram matrix of the short side is the cheaper one.
    linear, cubic, quintic = COEFFICIENTS
    matrix = matrix / matrix.norm().clamp(min=1e-7)  # (R, C)
    for _ in range(ITERATION_COUNT):
        gram = matrix @ matrix.T  # (R, R)
        matrix = matrix.addmm(gram.addmm(gram, gram, beta=cubic, alpha=quintic), matrix, beta=linear)
    return matrix
