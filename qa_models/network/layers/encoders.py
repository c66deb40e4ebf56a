"""The interface of sequence encoders, and their construction from a config."""

from torch import Tensor

from qa_models.network import slots
from qa_models.network.config import NetworkConfig
from qa_models.network.layers.activations import Activations, HeadWeights, Layer
from qa_models.network.layers.masks import SequenceMask


class SequenceEncoder(Layer):
    """Encodes any sequence. In a slot it is a modeling layer: m = encode(g)."""

    def encode(self, x: Tensor, mask: SequenceMask, head_weights: HeadWeights = None) -> Tensor:
        """(B, T, input_size) → (B, T, 2H). Outputs at padded positions are undefined."""
        raise NotImplementedError

    def forward(self, activations: Activations) -> Activations:
        encoded = activations.encoded
        return activations.update(m=self.encode(activations.g, encoded.passage_mask, encoded.passage_head_weights))


def build_encoder(
    config: NetworkConfig, input_size: int, layer_count: int = 1, is_first: bool = False
) -> SequenceEncoder:
    """Build the encoder that `config.encoder` names. `is_first` marks the one that follows the embedding."""
    constructor = slots.import_constructors(slots.ENCODER_CHOICES[config.encoder])["encoder"]
    encoder: SequenceEncoder = constructor(config, input_size, layer_count, is_first)
    return encoder


def build_modeling_layer(config: NetworkConfig, input_size: int) -> SequenceEncoder:
    return build_encoder(config, input_size, config.modelling_layers)
