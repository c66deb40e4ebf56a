"""Output layers, which compute the start and end logits."""

import torch
from torch import Tensor, nn

from qa_models.network.config import NetworkConfig
from qa_models.network.layers.activations import Activations, AttentionWeights, Layer
from qa_models.network.layers.encoders import build_encoder
from qa_models.network.layers.masks import MASKED_LOGIT
from qa_models.network.layers.similarity import AttentionPooling


def _mask_logits(logits: Tensor, mask: Tensor) -> Tensor:  # (B, N, K), (B, N) → (B, K, N)
    return logits.transpose(1, 2).float().masked_fill(~mask[:, None], MASKED_LOGIT)


class BidafOutput(Layer):
    """start = W_s [g; m] and end = W_e [g; m_end], where m_end = encode(m) (Seo and others, 2017)."""

    def __init__(self, config: NetworkConfig, input_size: int) -> None:
        super().__init__(input_size)
        size = 2 * config.hidden_size
        self.end_reader = build_encoder(config, size)
        self.from_g = nn.Linear(input_size, 2, bias=False)
        self.start_from_m = nn.Linear(size, 1, bias=False)
        self.end_from_m = nn.Linear(size, 1, bias=False)

    def forward(self, activations: Activations) -> Activations:
        encoded, m = activations.encoded, activations.m
        m_end = self.end_reader.encode(m, encoded.passage_mask, encoded.passage_head_weights)
        logits = self.from_g(activations.g).float() + torch.cat([self.start_from_m(m), self.end_from_m(m_end)], -1)
        return activations.update(logits=_mask_logits(logits, encoded.passage_mask.mask), m_end=m_end)


class PointerOutput(Layer):
    """Additive attention over m from a state: the pooled question, then one GRU step later (Wang and others, 2017)."""

    def __init__(self, config: NetworkConfig, input_size: int) -> None:
        super().__init__(input_size)
        hidden_size = config.hidden_size
        self.pooling = AttentionPooling(2 * hidden_size, hidden_size)
        self.key = nn.Linear(2 * hidden_size, hidden_size)
        self.query = nn.Linear(2 * hidden_size, hidden_size, bias=False)
        self.v = nn.Linear(hidden_size, 1, bias=False)
        self.cell = nn.GRUCell(2 * hidden_size, 2 * hidden_size)

    def forward(self, activations: Activations) -> Activations:
        encoded, m = activations.encoded, activations.m
        keys = self.key(m)  # (B, N, H)

        def compute_logits(state: Tensor) -> Tensor:  # (B, 1, 2H) → (B, 1, N)
            return _mask_logits(self.v((keys + self.query(state)).tanh()), encoded.passage_mask.mask)

        state, weights = self.pooling(encoded.question, encoded.question_mask.mask)
        start_logits = compute_logits(state)
        attended = start_logits.softmax(-1).to(m.dtype) @ m  # (B, 1, 2H)
        end_logits = compute_logits(self.cell(attended[:, 0], state[:, 0])[:, None])
        description = "The question words that make up the pointer's first state."
        return activations.update(
            AttentionWeights("Question pooling", description, "step", "question", weights, False, ("first state",)),
            logits=torch.cat([start_logits, end_logits], 1),
        )
