"""The question-answering network: an embedding, an encoder, and the layers that the config puts in each slot."""

import torch
from torch import Tensor, nn

from qa_models.network import slots
from qa_models.network.config import NetworkConfig
from qa_models.network.inputs import Batch
from qa_models.network.layers.activations import Activations, AttentionWeights, EncoderOutput, HeadWeights, Layer
from qa_models.network.layers.dropout import SequenceDropout
from qa_models.network.layers.embedding import Embedding
from qa_models.network.layers.encoders import build_encoder
from qa_models.network.layers.masks import SequenceMask


class QANetwork(nn.Module):
    def __init__(self, config: NetworkConfig, vector_size: int) -> None:
        super().__init__()
        self.config = config
        self.embedding = Embedding(config, vector_size)
        self.embedding_dropout = SequenceDropout(config.dropout / 2)
        self.encoder = build_encoder(config, config.hidden_size, is_first=True)
        self._layer_names: list[str] = []
        g_size = 2 * config.hidden_size
        for choice in (
            slots.ATTENTION_CHOICES[config.attention],
            slots.SELF_ATTENTION_CHOICES[config.self_attention],
            slots.OUTPUT_CHOICES[config.output],
        ):
            for name, constructor in slots.import_constructors(choice).items():
                layer: Layer = constructor(config, g_size)
                self.add_module(name, layer)
                self._layer_names.append(name)
                g_size = layer.g_size

    def forward(self, batch: Batch, record_heads: bool = False) -> tuple[Tensor, list[AttentionWeights]]:
        """Return the start and end log-probabilities (B, 2, N) and the attention maps.

        `record_heads` adds the maps of a transformer encoder, which its fused attention kernel does not compute.
        """
        encoded = self._encode_batch(batch, record_heads)
        activations = Activations.from_encoder(encoded)
        for name in self._layer_names:
            activations = getattr(self, name)(activations)
        return activations.logits.log_softmax(-1), [*activations.attention_maps, *_stack_head_weights(encoded)]

    def _encode_batch(self, batch: Batch, record_heads: bool) -> EncoderOutput:
        embedded_words = self.embedding(batch.words)  # (W, H)

        def encode_words(
            word_indices: Tensor, scales: Tensor | None, mask: SequenceMask, head_weights: HeadWeights
        ) -> Tensor:
            embedded = embedded_words.index_select(0, word_indices.flatten()).view(*word_indices.shape, -1)
            if scales is not None:
                embedded = embedded * scales[:, :, None]
            return self.encoder.encode(self.embedding_dropout(embedded), mask, head_weights)  # (rows, T, 2H)

        window_heads: HeadWeights = [] if record_heads else None
        question_heads: HeadWeights = [] if record_heads else None
        width = batch.passages.shape[1]
        window_mask = SequenceMask.from_lengths(batch.passage_lengths, width)
        question_mask = SequenceMask.from_lengths(batch.question_lengths, batch.questions.shape[1])
        windows = encode_words(batch.passages, batch.passage_scales, window_mask, window_heads)  # (P, N, 2H)
        return EncoderOutput(
            batch,
            passage=windows.index_select(0, batch.window_indices),
            question=encode_words(batch.questions, batch.question_scales, question_mask, question_heads),
            passage_mask=SequenceMask.from_lengths(batch.passage_lengths[batch.window_indices], width),
            question_mask=question_mask,
            passage_head_weights=window_heads and [weights[batch.window_indices] for weights in window_heads],
            question_head_weights=question_heads,
        )


def _stack_head_weights(encoded: EncoderOutput) -> list[AttentionWeights]:
    """Return one (B, layers, heads, T, T) map for each side whose transformer blocks recorded their weights."""
    return [
        AttentionWeights(
            f"{side.capitalize()} → {side}, by head",
            f"The {side} words that each one attends to, in the transformer blocks from input to output.",
            side,
            side,
            torch.stack(head_weights, 1),
        )
        for side, head_weights in encoded.get_head_weights().items()
        if head_weights
    ]
