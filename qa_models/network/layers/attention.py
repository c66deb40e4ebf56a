"""Bidirectional attention and co-attention between the passage and the question."""

import torch
from torch import Tensor, nn

from qa_models.network.config import NetworkConfig
from qa_models.network.layers.activations import Activations, AttentionWeights, EncoderOutput, Layer
from qa_models.network.layers.encoders import build_encoder
from qa_models.network.layers.masks import apply_masked_softmax
from qa_models.network.layers.similarity import TrilinearSimilarity


def normalize_both_axes(scores: Tensor, encoded: EncoderOutput) -> tuple[Tensor, Tensor]:
    """Return `scores` (B, N, M) as weights over question words (B, N, M) and over passage words (B, M, N)."""
    return (
        apply_masked_softmax(scores, encoded.question_mask.mask[:, None]),
        apply_masked_softmax(scores.transpose(1, 2), encoded.passage_mask.mask[:, None]),
    )


def build_cross_attention_maps(
    question_weights: Tensor, passage_weights: Tensor, has_sentinel: bool = False
) -> list[AttentionWeights]:
    """Name the weights over question words (B, N, M) and over passage words (B, M, N)."""
    to_passage = "The passage words that each question word attends to."
    to_question = "The question words that each passage word attends to."
    return [
        AttentionWeights("Question → passage", to_passage, "question", "passage", passage_weights, has_sentinel),
        AttentionWeights("Passage → question", to_question, "passage", "question", question_weights, has_sentinel),
    ]


class BidirectionalAttention(Layer):
    """a = S₁ q, b = S₁ S₂ᵀ c, and g = [c; a; c ⊙ a; c ⊙ b] (Seo and others, 2017)."""

    def __init__(self, config: NetworkConfig, input_size: int) -> None:
        super().__init__(4 * input_size)
        self.similarity = TrilinearSimilarity(input_size)

    def forward(self, activations: Activations) -> Activations:
        c, q = activations.encoded.passage, activations.encoded.question
        question_weights, passage_weights = normalize_both_axes(self.similarity(c, q), activations.encoded)
        a = question_weights @ q  # (B, N, 2H)
        b = question_weights @ (passage_weights @ c)  # (B, N, 2H), with no N × N product
        attention_maps = build_cross_attention_maps(question_weights, passage_weights)
        return activations.update(*attention_maps, g=torch.cat([c, a, c * a, c * b], -1))


class Coattention(Layer):
    """L_ij = c_iᵀ q'_j, with a sentinel before each sequence so that a word can attend to nothing.

    a_i = Σ_j α_ij q'_j, b_j = Σ_i β_ij c_i, s_i = Σ_j α_ij b_j, and g = encode([s; a]) (Xiong and others, 2017).
    """

    includes_passage = False

    def __init__(self, config: NetworkConfig, input_size: int) -> None:
        super().__init__(input_size)
        self.question_projection = nn.Linear(input_size, input_size)
        self.passage_sentinel = nn.Parameter(torch.randn(input_size) * 0.1)
        self.question_sentinel = nn.Parameter(torch.randn(input_size) * 0.1)
        self.fusion = build_encoder(config, (3 if self.includes_passage else 2) * input_size)

    def forward(self, activations: Activations) -> Activations:
        encoded = activations.encoded
        projected = self.question_projection(encoded.question).tanh()
        c, c_mask = _prepend_sentinel(self.passage_sentinel, encoded.passage, encoded.passage_mask.mask)  # (B, 1+N, 2H)
        q, q_mask = _prepend_sentinel(self.question_sentinel, projected, encoded.question_mask.mask)  # (B, 1+M, 2H)
        affinity = c @ q.transpose(1, 2)  # (B, 1+N, 1+M)
        alpha = apply_masked_softmax(affinity[:, 1:], q_mask[:, None])  # (B, N, 1+M)
        beta = apply_masked_softmax(affinity.transpose(1, 2), c_mask[:, None])  # (B, 1+M, 1+N)
        s_and_a = alpha @ torch.cat([beta @ c, q], -1)  # (B, N, 4H)
        features = torch.cat([encoded.passage, s_and_a], -1) if self.includes_passage else s_and_a
        g = self.fusion.encode(features, encoded.passage_mask, encoded.passage_head_weights)
        return activations.update(*build_cross_attention_maps(alpha, beta[:, 1:], has_sentinel=True), g=g)


class PassageCoattention(Coattention):
    """Co-attention with g = encode([c; s; a])."""

    includes_passage = True


def _prepend_sentinel(sentinel: Tensor, x: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
    return torch.cat([sentinel.to(x.dtype).expand(len(x), 1, -1), x], 1), nn.functional.pad(mask, (1, 0), value=True)
