"""The attention of `bidaf-plus`: two passes, both biased by word-match features."""

import torch
from torch import nn

from qa_models.network.config import NetworkConfig
from qa_models.network.layers.activations import Activations, AttentionWeights, Layer
from qa_models.network.layers.attention import build_cross_attention_maps, normalize_both_axes
from qa_models.network.layers.encoders import build_encoder
from qa_models.network.layers.masks import apply_masked_softmax
from qa_models.network.layers.similarity import TrilinearSimilarity
from qa_models.network.layers.word_matches import PASSAGE_FEATURE_COUNT, QUESTION_FEATURE_COUNT, MatchBias


class MatchingAttention(Layer):
    """Encodes the question again, conditioned on the passage. The passage then attends to it twice.

    A question is a tenth as long as its passage, so depth on its side costs little.
    """

    def __init__(self, config: NetworkConfig, input_size: int) -> None:
        super().__init__(input_size)
        size = input_size
        self.first_similarity, self.first_bias = TrilinearSimilarity(size), MatchBias()
        self.question_fusion = nn.Linear(3 * size, size)
        self.question_features = nn.Linear(QUESTION_FEATURE_COUNT, size, bias=False)
        self.question_reader = build_encoder(config, size)
        self.question_value = nn.Linear(2 * size, size)
        self.passage_fusion = nn.Linear(2 * size, size)
        self.passage_features = nn.Linear(PASSAGE_FEATURE_COUNT, size, bias=False)
        self.passage_reader = build_encoder(config, size)
        self.second_similarity, self.second_bias = TrilinearSimilarity(size), MatchBias()
        self.second_value = nn.Linear(size, size)
        self.second_fusion = nn.Linear(2 * size, size)

    def forward(self, activations: Activations) -> Activations:
        encoded = activations.encoded
        c, q, matches = encoded.passage, encoded.question, encoded.word_matches
        scores = self.first_similarity(c, q) + self.first_bias(matches)  # (B, N, M)
        question_weights, passage_weights = normalize_both_axes(scores, encoded)

        attended = passage_weights @ c  # (B, M, 2H)
        fused = self.question_fusion(torch.cat([q, attended, q * attended], -1))
        fused = (fused + self.question_features(matches.question)).relu()
        question = self.question_reader.encode(fused, encoded.question_mask, encoded.question_head_weights)

        # Linear maps are applied before the weighted sums, where the sequence is short.
        fused = self.passage_fusion(torch.cat([c, c * (question_weights @ q)], -1))
        fused = fused + question_weights @ self.question_value(torch.cat([q, question], -1))
        fused = (fused + self.passage_features(matches.passage)).relu()
        m = self.passage_reader.encode(fused, encoded.passage_mask, encoded.passage_head_weights)

        scores = self.second_similarity(m, question) + self.second_bias(matches)
        second_weights = apply_masked_softmax(scores, encoded.question_mask.mask[:, None])  # (B, N, M)
        fused = self.second_fusion(torch.cat([m, m * (second_weights @ question)], -1))
        fused = fused + second_weights @ self.second_value(question)
        description = "The question words that each passage word attends to, after both are encoded together."
        return activations.update(
            *build_cross_attention_maps(question_weights, passage_weights),
            AttentionWeights("Passage → question, second pass", description, "passage", "question", second_weights),
            g=m + fused.relu(),
            question=question,
        )
