"""The choices for each slot of the network. Classes are named by path, so reading a config imports no torch."""

import pkgutil
from typing import Any, NamedTuple


class SlotChoice(NamedTuple):
    description: str
    layers: dict[str, str]
    """In call order: the layer's prefix in the state dict → its `module:constructor` in `layers/`."""


_MODELING = "encoders:build_modeling_layer"

CHARACTER_CHOICES = {
    "none": SlotChoice("words", {}),
    "cnn": SlotChoice("words + character CNN", {"characters": "characters:CharacterCNN"}),
    "gru": SlotChoice("words + character GRU", {"characters": "characters:CharacterGRU"}),
}
ENCODER_CHOICES = {
    "recurrent": SlotChoice("recurrent", {"encoder": "recurrent:build_recurrent_encoder"}),
    "transformer": SlotChoice("transformer", {"encoder": "transformer:TransformerEncoder"}),
}
ATTENTION_CHOICES = {
    "bidirectional": SlotChoice("bidirectional", {"attention": "attention:BidirectionalAttention"}),
    "coattention": SlotChoice("co-attention", {"attention": "attention:Coattention"}),
    "coattention-with-passage": SlotChoice("co-attention + passage", {"attention": "attention:PassageCoattention"}),
    "matching": SlotChoice("two-pass matching", {"attention": "matching_attention:MatchingAttention"}),
    "gated-recurrent": SlotChoice("gated recurrent", {"attention": "gated_recurrent:GatedRecurrentAttention"}),
}
SELF_ATTENTION_CHOICES = {
    "none": SlotChoice("", {"modelling": _MODELING}),
    "gated": SlotChoice(
        "gated self", {"gated_self_attention": "self_attention:GatedSelfAttention", "modelling": _MODELING}
    ),
    "trilinear": SlotChoice(
        "self",
        {
            "modelling": _MODELING,
            "self_attention": "self_attention:TrilinearSelfAttention",
            "second_modelling": _MODELING,
        },
    ),
}
OUTPUT_CHOICES = {
    "bidaf": SlotChoice("BiDAF", {"output": "outputs:BidafOutput"}),
    "pointer": SlotChoice("pointer", {"output": "outputs:PointerOutput"}),
    "verifier": SlotChoice("BiDAF + verifier", {"output": "outputs:BidafOutput", "verifier": "verifier:Verifier"}),
}


def import_constructors(choice: SlotChoice) -> dict[str, Any]:
    """Return `choice.layers` with each path resolved to its class or function."""
    return {name: pkgutil.resolve_name(f"{__package__}.layers.{path}") for name, path in choice.layers.items()}
