"""Encoders of a word's characters. Each maps (W, C) character ids to (W, output_size) features."""

import torch
from torch import Tensor, nn

from qa_models.network.config import NetworkConfig
from qa_models.network.inputs import CHARACTER_VOCABULARY_SIZE
from qa_models.network.layers.masks import SequenceMask
from qa_models.network.layers.recurrent import BiRNN

KERNEL_SIZE = 5
SHORT_WORD_LENGTH = 8  # Most words end by here, and skip the GRU's remaining steps.


def _build_character_embedding(size: int, scale: float) -> nn.Embedding:
    """At torch's default `scale` of 1, the character features outgrow the word vector and training stalls."""
    embedding = nn.Embedding(CHARACTER_VOCABULARY_SIZE, size, padding_idx=0)
    embedding.weight.detach().mul_(scale)
    return embedding


class CharacterCNN(nn.Module):
    """A convolution over the characters, max-pooled over the word."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        size, self.output_size = config.character_size, config.character_channels
        # These features are unbounded, so a wider layer starts at a smaller scale.
        self.embedding = _build_character_embedding(size, scale=min(1, 1024 / (size * self.output_size)))
        self.filters = nn.Linear(KERNEL_SIZE * size, self.output_size)

    def forward(self, characters: Tensor) -> Tensor:
        mask = characters != 0
        mask[:, 0] = True
        # Only windows centered on a character are computed: most of the C positions are padding.
        windows = nn.functional.pad(characters, (KERNEL_SIZE // 2,) * 2).unfold(1, KERNEL_SIZE, 1)[mask]  # (K, 5)
        window_count = len(windows)
        windows = nn.functional.pad(windows, (0, 0, 0, -window_count % 1024))
        features = self.filters(self.embedding(windows).flatten(1))[:window_count]  # (K, channels)
        padded = features.new_full((mask.numel(), self.output_size), -torch.inf)
        padded.index_copy_(0, mask.flatten().nonzero()[:, 0], features)
        channels_last = padded.view(*mask.shape, 1, -1).permute(0, 3, 1, 2)  # (W, channels, C, 1), which pools fastest
        return nn.functional.max_pool2d(channels_last, (mask.shape[1], 1)).flatten(1)


class CharacterGRU(nn.Module):
    """The final state of a GRU over the characters, in each direction."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        size = config.character_size
        self.output_size = 2 * size
        self.embedding = _build_character_embedding(size, scale=0.3)
        self.gru = BiRNN(size, size, dropout=0, cell=nn.GRU)

    def forward(self, characters: Tensor) -> Tensor:
        is_long = characters[:, SHORT_WORD_LENGTH:].any(1)
        short_indices, long_indices = (~is_long).nonzero()[:, 0], is_long.nonzero()[:, 0]
        short_states = self._encode_words(characters[short_indices, :SHORT_WORD_LENGTH])
        long_states = self._encode_words(characters[long_indices])
        return torch.cat([short_states, long_states])[torch.cat([short_indices, long_indices]).argsort()]

    def _encode_words(self, characters: Tensor) -> Tensor:
        word_count = len(characters)
        characters = nn.functional.pad(characters, (0, 0, 0, 64 - word_count % 64))  # Shapes recur, and none is empty.
        lengths = (characters != 0).sum(1).clamp(min=1)
        states = self.gru.encode(self.embedding(characters), SequenceMask.from_lengths(lengths, characters.shape[1]))
        forward_states, backward_states = states.chunk(2, -1)  # (W, C, character_size) each
        final_states = [forward_states[torch.arange(len(lengths)), lengths - 1], backward_states[:, 0]]
        return torch.cat(final_states, -1)[:word_count]
