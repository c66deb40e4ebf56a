"""Attention of the passage to itself."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn

from qa_models.network.config import NetworkConfig
from qa_models.network.layers.activations import Activations, AttentionWeights, Layer
from qa_models.network.layers.masks import apply_masked_softmax
from qa_models.network.layers.similarity import TrilinearSimilarity


def _build_self_attention_map(weights: Tensor) -> AttentionWeights:
    description = "The passage words that each one attends to."
    return AttentionWeights("Passage → passage", description, "passage", "passage", weights)


def _iterate_hidden_chunks(queries: Tensor, keys: Tensor) -> Iterator[tuple[slice, Tensor]]:
    """Yield batch rows and their σ(key_j + query_i), (rows, A, N, N), in chunks that fit the processor's cache."""
    max_elements = 1 << (19 if queries.is_cpu else 26)
    chunk_size = max(1, max_elements // (keys.shape[2] * keys[0].numel()))
    for start_index in range(0, len(keys), chunk_size):
        rows = slice(start_index, start_index + chunk_size)
        yield rows, (queries[rows, :, :, None] + keys[rows, :, None]).sigmoid_()


class _SigmoidScores(torch.autograd.Function):
    """e_ij = vᵀ σ(key_j + query_i), from (B, A, N) inputs. The (B, A, N, N) tensor is recomputed, never stored."""

    @staticmethod
    def forward(context: Any, queries: Tensor, keys: Tensor, v: Tensor) -> Tensor:
        context.save_for_backward(queries, keys, v)
        chunks = _iterate_hidden_chunks(queries, keys)
        scores = [v.expand(len(hidden), 1, -1) @ hidden.flatten(2) for _, hidden in chunks]
        return torch.cat(scores).view(len(keys), keys.shape[2], -1)  # (B, N, N)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        queries, keys, v = context.saved_tensors
        query_gradient, key_gradient, v_gradients = torch.empty_like(queries), torch.empty_like(keys), []
        for rows, hidden in _iterate_hidden_chunks(queries, keys):
            score_gradient = gradient[rows, None]  # (rows, 1, N, N)
            v_gradients.append((hidden * score_gradient).sum((2, 3)))
            sum_gradient = torch.ops.aten.sigmoid_backward(score_gradient.expand_as(hidden), hidden)
            query_gradient[rows], key_gradient[rows] = sum_gradient.sum(3), sum_gradient.sum(2)
        return query_gradient * v[:, None], key_gradient * v[:, None], torch.cat(v_gradients).sum(0)


class GatedSelfAttention(Layer):
    """e_ij = vᵀ tanh(W₁ g_j + W₂ g_i), a_i = Σ_j softmax(e_i)_j g_j, and g' = σ(W_g [a; g]) ⊙ [a; g].

    From Wang and others (2017). `g` is first projected to 2H, which keeps the cost near that of the other networks.
    """

    def __init__(self, config: NetworkConfig, input_size: int) -> None:
        size, attention_size = 2 * config.hidden_size, config.gated_attention_size
        super().__init__(2 * size)
        self.projection = nn.Linear(input_size, size)
        self.key = nn.Linear(size, attention_size, bias=False)
        self.query = nn.Linear(size, attention_size, bias=False)
        self.v = nn.Parameter(torch.randn(attention_size) * attention_size**-0.5)
        self.gate = nn.Linear(self.g_size, self.g_size, bias=False)

    def forward(self, activations: Activations) -> Activations:
        g = self.projection(activations.g)  # (B, N, 2H)
        # tanh(x) = 2 σ(2x) − 1. Softmax ignores the constant, and on a CPU σ takes a third of the time.
        queries, keys = ((2 * layer(g)).transpose(1, 2).contiguous() for layer in (self.query, self.key))  # (B, A, N)
        scores = _SigmoidScores.apply(queries, keys, 2 * self.v.to(g.dtype))  # (B, N, N)
        weights = apply_masked_softmax(scores, activations.encoded.passage_mask.mask[:, None])
        features = torch.cat([weights @ g, g], -1)  # (B, N, 4H)
        return activations.update(_build_self_attention_map(weights), g=self.gate(features).sigmoid() * features)


class TrilinearSelfAttention(Layer):
    """R-NET Prime's self-attention: trilinear similarity with the diagonal masked, and g = [m; a; m ⊙ a]."""

    def __init__(self, config: NetworkConfig, input_size: int) -> None:
        super().__init__(6 * config.hidden_size)
        self.similarity = TrilinearSimilarity(2 * config.hidden_size)
        # It starts as a dot product. From random weights, every word learns to attend to the same few.
        with torch.no_grad():
            self.similarity.weight.view(3, -1).copy_(torch.tensor([[0], [0], [1]]))

    def forward(self, activations: Activations) -> Activations:
        m = activations.m
        diagonal = torch.eye(m.shape[1], dtype=torch.bool, device=m.device)
        mask = activations.encoded.passage_mask.mask[:, None] & ~diagonal  # (B, N, N)
        weights = apply_masked_softmax(self.similarity(m, m), mask)
        a = weights @ m  # (B, N, 2H)
        return activations.update(_build_self_attention_map(weights), g=torch.cat([m, a, m * a], -1))
