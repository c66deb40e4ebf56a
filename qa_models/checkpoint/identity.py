"""The stored identity of a config, which fingerprints of runs, sweeps and models are hashed from.

Unfinished runs and sweeps hold these hashes, so the encoding of an existing config must never change.
"""

from dataclasses import fields
from typing import Any, NamedTuple


class IdentitySchema(NamedTuple):
    """The stored name of a config type, and the fields that identity version 1 always encodes, in order."""

    name: str
    version_1_fields: tuple[str, ...]


NETWORK_SCHEMA = IdentitySchema(
    "NetworkConfig",
    (
        *("hidden_size", "dropout", "characters", "character_size", "character_channels", "word_flags"),
        *("word_dropout", "attention", "self_attention", "gated_attention_size", "modelling_layers", "output"),
        "max_answer_tokens",
    ),
)
RECIPE_SCHEMA = IdentitySchema(
    "Recipe",
    (
        *("optimiser", "learning_rate", "weight_decay", "epochs", "minutes", "batch_size", "warmup_steps"),
        *("cooldown", "epoch_decay", "gradient_clip", "average_decay", "keep", "precision", "seed"),
    ),
)
RERANKING_SCHEMA = IdentitySchema(
    "RerankingConfig", ("excerpt_tokens", "fraction_before", "weight", "full_weight_margin", "zero_weight_margin")
)


class ConfigIdentity(NamedTuple):
    """An argument for `hash_values`, which hashes the `repr` defined here."""

    name: str
    values: dict[str, object]

    def __repr__(self) -> str:
        return f"{self.name}({', '.join(f'{key}={value!r}' for key, value in self.values.items())})"


def get_identity(config: Any, schema: IdentitySchema) -> ConfigIdentity:
    """The `schema` fields of the dataclass `config`, then by name each newer field that is not at its default.

    The default of a newer field must therefore keep the behavior from before the field existed.
    """
    newer_fields = sorted(
        field.name
        for field in fields(config)
        if field.name not in schema.version_1_fields and getattr(config, field.name) != field.default
    )
    names = (*schema.version_1_fields, *newer_fields)
    return ConfigIdentity(schema.name, {name: getattr(config, name) for name in names})
