"""The values that pass between layers, and the call signature of a slot."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from torch import Tensor, nn

from qa_models.interface import Side
from qa_models.network.inputs import Batch
from qa_models.network.layers.masks import SequenceMask
from qa_models.network.layers.word_matches import WordMatches, compute_word_matches

type HeadWeights = list[Tensor] | None
"""A list to which each transformer block appends its (B, heads, T, T) attention weights; None records nothing."""


class AttentionWeights(NamedTuple):
    """An attention map that a layer returns, before its axes are labeled with tokens."""

    name: str
    description: str
    rows: Side
    columns: Side
    weights: Tensor  # (B, rows, columns) or (B, layers, heads, rows, columns)
    has_sentinel: bool = False
    """Column 0 is a sentinel."""
    step_labels: tuple[str, ...] = ()
    """The row labels if `rows` is "step"."""


@dataclass(frozen=True)
class EncoderOutput:
    """The encoded passage and question, one row per question."""

    batch: Batch
    passage: Tensor  # (B, N, 2H)
    question: Tensor  # (B, M, 2H)
    passage_mask: SequenceMask
    question_mask: SequenceMask
    passage_head_weights: HeadWeights = None
    question_head_weights: HeadWeights = None

    @cached_property
    def word_matches(self) -> WordMatches:
        return compute_word_matches(self.batch, self.passage.dtype)

    def get_head_weights(self) -> dict[Side, HeadWeights]:
        return {"passage": self.passage_head_weights, "question": self.question_head_weights}


@dataclass(frozen=True)
class Activations:
    """The state after a layer, in the notation of BiDAF (Seo and others, 2017)."""

    encoded: EncoderOutput
    question: Tensor  # (B, M, 2H): the encoded question, or a layer's refinement of it
    g: Tensor  # (B, N, g_size): the question-aware passage
    m: Tensor  # (B, N, 2H): the output of the last modeling layer
    m_end: Tensor  # (B, N, 2H): the features of the end logits
    logits: Tensor  # (B, 2, N): start and end, empty until the output slot
    attention_maps: tuple[AttentionWeights, ...] = ()

    @classmethod
    def from_encoder(cls, encoded: EncoderOutput) -> Activations:
        passage = encoded.passage
        return cls(encoded, encoded.question, g=passage, m=passage, m_end=passage, logits=passage.new_empty(0))

    def update(self, *attention_maps: AttentionWeights, **tensors: Tensor) -> Activations:
        """Return a copy with `attention_maps` appended and the fields in `tensors` replaced."""
        return replace(self, attention_maps=self.attention_maps + attention_maps, **tensors)  # type: ignore[arg-type]


class Layer(nn.Module):
    """A layer of a slot. It is constructed as `Layer(config, input_size)`, where `input_size` is the width of `g`."""

    def __init__(self, g_size: int) -> None:
        """`g_size` is the width of `g` after this layer."""
        super().__init__()
        self.g_size = g_size

    def forward(self, activations: Activations) -> Activations:
        raise NotImplementedError
