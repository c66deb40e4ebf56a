"""Scoring functions that several attention layers share."""

import torch
from torch import Tensor, nn

from qa_models.network.layers.masks import apply_masked_softmax


class TrilinearSimilarity(nn.Module):
    """S_ij = wᵀ[x_i; y_j; x_i ⊙ y_j], without materializing the pairs."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(3 * size) * size**-0.5)

    def forward(self, x: Tensor, y: Tensor) -> Tensor:  # (B, N, D), (B, M, D) → (B, N, M)
        x_weight, y_weight, product_weight = self.weight.to(y.dtype).chunk(3)
        return torch.baddbmm((y * y_weight).sum(-1)[:, None], x, (y * product_weight + x_weight).transpose(1, 2))


class AttentionPooling(nn.Module):
    """The mean of the positions, weighted by softmax(vᵀ tanh(W x_j))."""

    def __init__(self, size: int, attention_size: int) -> None:
        super().__init__()
        self.score = nn.Sequential(nn.Linear(size, attention_size), nn.Tanh(), nn.Linear(attention_size, 1, bias=False))

    def forward(self, x: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:  # (B, T, D) → (B, 1, D), (B, 1, T)
        weights = apply_masked_softmax(self.score(x).transpose(1, 2), mask[:, None])
        return weights @ x, weights
