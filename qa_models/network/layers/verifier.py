"""The answerability classifier of `bidaf-plus`."""

import torch
from torch import nn

from qa_models.network.config import NetworkConfig
from qa_models.network.layers.activations import Activations, AttentionWeights, Layer
from qa_models.network.layers.encoders import build_encoder
from qa_models.network.layers.masks import MASKED_LOGIT, apply_masked_softmax
from qa_models.network.layers.similarity import AttentionPooling, TrilinearSimilarity
from qa_models.network.layers.word_matches import PAIR_FEATURE_COUNT, MatchBias


class Verifier(Layer):
    """Adds to the null token's logits by comparing each question word with the sentence of the likely answer.

    An unanswerable question usually differs from its passage in one word, which max pooling picks out.
    """

    def __init__(self, config: NetworkConfig, input_size: int) -> None:
        super().__init__(input_size)
        size = 2 * config.hidden_size
        self.similarity, self.bias = TrilinearSimilarity(size), MatchBias()
        self.comparison = nn.Linear(5 * size, size)
        self.match_features = nn.Linear(PAIR_FEATURE_COUNT, size, bias=False)
        self.reader = build_encoder(config, size)
        self.pooling = AttentionPooling(size, config.hidden_size)
        self.verdict = nn.Sequential(nn.Linear(4 * size, size), nn.ReLU(), nn.Linear(size, 2))

    def forward(self, activations: Activations) -> Activations:
        encoded, m, matches = activations.encoded, activations.m, activations.encoded.word_matches
        c, q, question_mask = encoded.passage, encoded.question, encoded.question_mask.mask
        null_logits, span_logits = activations.logits[:, :, :1], activations.logits[:, :, 1:]
        probabilities = nn.functional.pad(span_logits.softmax(-1), (1, 0)).to(m.dtype)  # (B, 2, N)
        start_probabilities, end_probabilities = probabilities.chunk(2, 1)
        sentence_probabilities = start_probabilities @ matches.sentence_membership  # (B, 1, S)
        token_prior = sentence_probabilities @ matches.sentence_membership.transpose(1, 2)  # (B, 1, N)

        scores = (self.similarity(c, q) + self.bias(matches)).transpose(1, 2) + (token_prior + 0.01).log()
        weights = apply_masked_softmax(scores, encoded.passage_mask.mask[:, None])  # (B, M, N)
        attended = weights @ c  # (B, M, 2H)
        match_features = (matches.sentence_maxima * sentence_probabilities[:, None]).sum(-1).transpose(1, 2)
        differences = [activations.question, q * attended, q - attended, (q - attended).abs(), weights @ m]
        features = (self.comparison(torch.cat(differences, -1)) + self.match_features(match_features)).relu()
        compared = self.reader.encode(features, encoded.question_mask, encoded.question_head_weights)  # (B, M, 2H)

        pooled = [
            compared.masked_fill(~question_mask[:, :, None], MASKED_LOGIT).max(1, keepdim=True).values,
            self.pooling(compared, question_mask)[0],
            start_probabilities @ m,
            end_probabilities @ activations.m_end,
        ]
        null_logits = null_logits + self.verdict(torch.cat(pooled, -1)).transpose(1, 2)  # (B, 2, 1)
        description = "The passage words that each question word is compared with before the model decides to answer."
        return activations.update(
            AttentionWeights("Verifier", description, "question", "passage", weights),
            logits=torch.cat([null_logits, span_logits], -1),
        )
