"""Tables that compare trained networks: size and scores, ablations, and learning curves."""

from collections.abc import Mapping
from typing import NamedTuple

import pandas as pd

from analysis.results.metrics import get_text_metrics
from analysis.results.thresholds import apply_thresholds
from analysis.statistics.comparison import compare
from analysis.statistics.scores import scoreboard
from qa_models.interface import ModelCard


class Ablation(NamedTuple):
    component: str
    model: str
    """The preset with the component."""
    baseline: str
    """The preset without it."""


ABLATIONS = (
    Ablation("character CNN", "bidaf-char", "bidaf"),
    Ablation("character GRU", "rnet-cbb", "bidaf"),
    Ablation("self-attention", "rnet-bsb", "bidaf"),
    Ablation("pointer output", "rnet-bbr", "bidaf"),
    Ablation("character GRU, self-attention and pointer", "rnet-prime", "bidaf"),
    Ablation("gated attention and gated self-attention", "rnet", "rnet-prime"),
    Ablation("co-attention", "coattention", "bidaf-char"),
    Ablation("gated self-attention", "gated-self-attention", "bidaf-char"),
    Ablation("transformer encoder in place of the LSTM", "transformer", "bidaf-char"),
    Ablation("all of its components", "bidaf-plus", "bidaf"),
)


def build_architecture_table(results: pd.DataFrame, cards: Mapping[str, ModelCard]) -> pd.DataFrame:
    """Return each model's scores and parameter count, highest F1 first.

    `f1_at_0` is the F1 at threshold 0, which is how `published_f1` was measured.
    """
    suffixes = ("", "_low", "_high")
    score_columns = [name + suffix for name in get_text_metrics() for suffix in (*suffixes, "_spread")]
    table = scoreboard(results).filter(["model", "total", *score_columns])
    untuned_scores = scoreboard(apply_thresholds(results, dict.fromkeys(table["model"], 0.0)))
    model_cards = [cards[name] for name in table["model"]]
    table = table.assign(
        **{f"f1_at_0{suffix}": untuned_scores[f"f1{suffix}"] for suffix in suffixes},
        published_f1=pd.Series([card.published[0] if card.published else None for card in model_cards], dtype=float),
        parameters=[card.parameters for card in model_cards],
    )
    return table.sort_values("f1", ascending=False, kind="stable", ignore_index=True)


def build_ablation_table(results: pd.DataFrame, cards: Mapping[str, ModelCard]) -> pd.DataFrame:
    """Return the paired difference for each of `ABLATIONS` whose two models are in `results`.

    `component` also names a difference in training length, which the comparison cannot separate from the component.
    """
    model_names = set(results["model"].cat.categories)
    rows = [
        compare(results, ablation.model, ablation.baseline).assign(**_label_training(ablation, cards)._asdict())
        for ablation in ABLATIONS
        if {ablation.model, ablation.baseline} <= model_names
    ]
    return pd.concat(rows, ignore_index=True) if rows else pd.DataFrame()


def _label_training(ablation: Ablation, cards: Mapping[str, ModelCard]) -> Ablation:
    epochs, baseline_epochs = (
        max((record["epoch"] for record in cards[name].history), default=0)
        for name in (ablation.model, ablation.baseline)
    )
    if epochs == baseline_epochs:
        return ablation
    length = "longer" if epochs > baseline_epochs else "shorter"
    return ablation._replace(component=f"{ablation.component}, and {length} training")


def build_learning_curves(cards: Mapping[str, ModelCard]) -> pd.DataFrame:
    """Return a row per model and history record: `epoch`, `train_nll`, and the `tune_` scores after each epoch.

    Where `second_reader` is true, the loss is the reranker's and the scores are those of both readers together.
    `trained_further` is true for a run that was initialized from trained weights.
    """
    defaults = {"second_reader": False, "trained_further": False}
    return pd.DataFrame(
        [{"model": name, **defaults, **record} for name, card in cards.items() for record in card.history]
    )
