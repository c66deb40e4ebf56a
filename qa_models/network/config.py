"""The network config, and the table of presets."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Literal, NamedTuple

from annotated_types import Ge, Interval

from qa_models.network import slots

Count = Annotated[int, Ge(1)]
Fraction = Annotated[float, Interval(ge=0, lt=1)]

if TYPE_CHECKING:
    CharacterChoice = str
    EncoderChoice = str
    AttentionChoice = str
    SelfAttentionChoice = str
    OutputChoice = str
else:  # pydantic validates each setting against the keys of its table.
    CharacterChoice = Literal[*slots.CHARACTER_CHOICES]
    EncoderChoice = Literal[*slots.ENCODER_CHOICES]
    AttentionChoice = Literal[*slots.ATTENTION_CHOICES]
    SelfAttentionChoice = Literal[*slots.SELF_ATTENTION_CHOICES]
    OutputChoice = Literal[*slots.OUTPUT_CHOICES]


@dataclass(frozen=True)
class NetworkConfig:
    hidden_size: Count = 100
    dropout: Fraction = 0.15

    characters: CharacterChoice = "none"
    character_size: Count = 64
    character_channels: Count = 256
    word_flags: bool = False
    """Concatenates capitalization, digit and rarity features to the word vector."""
    word_dropout: Fraction = 0.0
    """In training, the fraction of distinct words that are treated as unknown."""

    encoder: EncoderChoice = "recurrent"
    """The kind of every word-level sequence encoder, the modeling layers included."""
    attention: AttentionChoice = "bidirectional"
    self_attention: SelfAttentionChoice = "none"
    gated_attention_size: Count = 32
    modelling_layers: Count = 2

    output: OutputChoice = "bidaf"
    max_answer_tokens: Count = 15

    @property
    def description(self) -> str:
        return ", ".join(f"{slot}: {description}" for slot, description in self.describe_slots().items())

    def describe_slots(self) -> dict[str, str]:
        """Return the description of each slot's choice, by slot name."""
        flags = "flags" if self.word_flags else ""
        components = {
            "embedding": (slots.CHARACTER_CHOICES[self.characters].description, flags),
            "encoder": (slots.ENCODER_CHOICES[self.encoder].description,),
            "attention": (
                slots.ATTENTION_CHOICES[self.attention].description,
                slots.SELF_ATTENTION_CHOICES[self.self_attention].description,
            ),
            "output": (slots.OUTPUT_CHOICES[self.output].description,),
        }
        return {slot: " + ".join(filter(None, descriptions)) for slot, descriptions in components.items()}


class PublishedResult(NamedTuple):
    """A course report's scores on dev-report, and its hyperparameters."""

    f1: float
    exact: float
    hidden_size: int = 100
    dropout: float = 0.2
    learning_rate: float = 0.5
    decay: float = 1.0


class Preset(NamedTuple):
    network: NetworkConfig
    published: PublishedResult | None = None


PRESETS = {
    "bidaf": Preset(NetworkConfig(), PublishedResult(60.97, 57.23)),
    "bidaf-char": Preset(NetworkConfig(characters="cnn"), PublishedResult(64.57, 61.37, 110, 0.3, 0.6, 0.93)),
    "coattention": Preset(
        NetworkConfig(characters="cnn", attention="coattention-with-passage"),
        PublishedResult(65.27, 61.82, 100, 0.1, 0.5, 0.98),
    ),
    "gated-self-attention": Preset(
        NetworkConfig(characters="cnn", self_attention="gated"), PublishedResult(53.14, 52.08, 50, 0.2, 0.7, 0.99)
    ),
    "rnet-cbb": Preset(NetworkConfig(characters="gru"), PublishedResult(62.74, 59.57)),
    "rnet-bsb": Preset(NetworkConfig(self_attention="trilinear"), PublishedResult(62.57, 59.20)),
    "rnet-bbr": Preset(NetworkConfig(output="pointer"), PublishedResult(60.92, 57.30)),
    "rnet-prime": Preset(
        NetworkConfig(characters="gru", self_attention="trilinear", output="pointer"),
        PublishedResult(64.55, 61.42, 75, 0.3),
    ),
    "rnet": Preset(
        NetworkConfig(characters="gru", attention="gated-recurrent", self_attention="gated", output="pointer")
    ),
    "transformer": Preset(NetworkConfig(hidden_size=96, characters="cnn", encoder="transformer")),
    "bidaf-plus": Preset(
        NetworkConfig(
            hidden_size=96,
            dropout=0.2,
            characters="cnn",
            character_size=16,
            character_channels=64,
            word_flags=True,
            word_dropout=0.03,
            attention="matching",
            modelling_layers=1,
            output="verifier",
        )
    ),
}
