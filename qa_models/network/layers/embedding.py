"""The embedding, which runs once per distinct word of a batch."""

import torch
from torch import Tensor, nn

from qa_models.network import slots
from qa_models.network.config import NetworkConfig
from qa_models.network.inputs import WORD_FLAG_COUNT, Words
from qa_models.network.layers.dropout import sample_keep_mask


class Highway(nn.Module):
    """h' = g ⊙ relu(W_t h + b_t) + (1 − g) ⊙ h, with g = σ(W_g h + b_g) (Srivastava and others, 2015)."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.transform = nn.Linear(size, size)
        self.gate = nn.Linear(size, size)

    def forward(self, h: Tensor) -> Tensor:
        return torch.lerp(h, self.transform(h).relu(), self.gate(h).sigmoid())


class Embedding(nn.Module):
    """The word vector, character features and flags, projected to H and passed through two highway layers."""

    def __init__(self, config: NetworkConfig, vector_size: int) -> None:
        super().__init__()
        self.config = config
        constructor = slots.import_constructors(slots.CHARACTER_CHOICES[config.characters]).get("characters")
        self.characters = constructor(config) if constructor else None
        character_size = self.characters.output_size if self.characters else 0
        flag_size = WORD_FLAG_COUNT if config.word_flags else 0
        self.null = nn.Parameter(torch.randn(vector_size) * 0.3)
        self.projection = nn.Linear(vector_size + character_size + flag_size, config.hidden_size, bias=False)
        self.highways = nn.Sequential(Highway(config.hidden_size), Highway(config.hidden_size))

    def forward(self, words: Words) -> Tensor:  # → (W, H)
        vectors = words.vectors.to(self.null.dtype)
        if self.training and self.config.word_dropout:
            vectors = vectors * sample_keep_mask((len(vectors), 1), self.config.word_dropout, vectors)
        components = [torch.cat([self.null[None], vectors[1:]])]
        if self.characters:
            components.append(self.characters(words.characters).to(vectors.dtype))
        features = torch.cat(components, -1)
        if self.training:
            rate = self.config.dropout / 2  # The encoder's input gets the other half, per sequence.
            features = features * sample_keep_mask(features.shape, rate, features) / (1 - rate)
        if self.config.word_flags:
            features = torch.cat([features, words.flags.to(features.dtype)], -1)
        return self.highways(self.projection(features))
