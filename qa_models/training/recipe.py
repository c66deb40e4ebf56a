"""Training hyperparameters: the default recipe, the published one, and the user's overrides."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Annotated, Literal

from annotated_types import Ge, Interval
from pydantic import TypeAdapter, ValidationError

from qa_data import InputError
from qa_models.network.config import PRESETS, Count, Fraction, NetworkConfig

Positive = Annotated[float, Interval(gt=0, lt=float("inf"))]


@dataclass(frozen=True)
class Recipe:
    optimiser: Literal["muon", "adadelta"] = "muon"
    """`muon` is Muon for weight matrices and AdamW for the rest."""
    learning_rate: Positive = 0.002
    weight_decay: Fraction = 0.02
    epochs: Count = 5
    minutes: Positive | None = None
    """If set, the schedule follows wall-clock time, and `epochs` is ignored."""
    batch_size: Count = 48
    warmup_steps: Annotated[int, Ge(0)] = 100
    cooldown: Annotated[float, Interval(ge=0, le=1)] = 0.6
    """The final fraction of the run, over which the learning rate falls linearly to zero."""
    epoch_decay: Annotated[float, Interval(gt=0, le=1)] = 1.0
    gradient_clip: Positive = 5.0
    average_decay: Fraction = 0.0
    """If positive, an exponential moving average of the weights is validated and saved."""
    keep: Literal["last", "best"] = "last"
    precision: Literal["auto", "fp32", "bf16"] = "auto"
    seed: Annotated[int, Ge(0)] = 0

    def compute_learning_rate(self, step: int, epoch: int, progress: float) -> float:
        """`progress` is the completed fraction of the run. Warm-up ends by `progress` = 0.1 at the latest."""
        warmup = max((step + 1) / max(1, self.warmup_steps), 10 * progress)
        cooldown = (1 - progress) / self.cooldown if self.cooldown else 1
        return self.learning_rate * min(1, warmup, cooldown) * self.epoch_decay**epoch


def build_configs(preset: str, recipe_name: str, overrides: Mapping[str, object]) -> tuple[NetworkConfig, Recipe]:
    """Return the configs of `preset` and `recipe_name` (`default` or `classic`), with `overrides` applied."""
    if preset not in PRESETS:
        raise InputError(f"No preset '{preset}'. Choose one of: {', '.join(PRESETS)}.")
    network, published = PRESETS[preset]
    recipe = Recipe()
    if recipe_name == "classic":
        if published is None:
            raise InputError(f"{preset} was never published, so it has no classic recipe. Use the default one.")
        network = replace(network, hidden_size=published.hidden_size, dropout=published.dropout)
        recipe = Recipe(
            optimiser="adadelta",
            learning_rate=published.learning_rate,
            weight_decay=0,
            epochs=30,
            batch_size=64,
            warmup_steps=0,
            cooldown=0,
            epoch_decay=published.decay,
            average_decay=0.999,
            keep="best",
        )
    elif recipe_name != "default":
        raise InputError(f"No recipe '{recipe_name}'. Choose default or classic.")

    field_names = [field.name for field in (*fields(network), *fields(recipe))]
    if unknown_names := sorted(overrides.keys() - field_names):
        raise InputError(f"No setting '{unknown_names[0]}'. Choose from: {', '.join(field_names)}.")
    try:
        return (
            TypeAdapter(NetworkConfig).validate_python({**vars(network), **overrides}),
            TypeAdapter(Recipe).validate_python({**vars(recipe), **overrides}),
        )
    except ValidationError as error:
        detail = error.errors()[0]
        raise InputError(f"{detail['loc'][0]} cannot be {detail['input']}. {detail['msg']}.") from error
