"""The model card of a checkpoint, as facts for the app and as a README in its directory."""

from typing import Any

from qa_data import TRAINING_NAMES
from qa_data.storage import write_atomically
from qa_models.checkpoint.store import CARD_FILE, Checkpoint, ThresholdTuning, read_history
from qa_models.interface import ModelCard
from qa_models.network.config import PRESETS

OFFICIAL_TRAINING_QUESTION_COUNT = 130_319
_SQUAD_CREDIT = (
    "SQuAD 2.0 is by Rajpurkar, Jia and Liang (2018), labelled by its crowdworkers on Wikipedia text (CC BY-SA 4.0)."
)
_VECTOR_CREDIT = (
    "The word vectors are taken from spaCy's `en_core_web_lg` 3.8.0 (Explosion, MIT), "
    "whose values are those of GloVe Common Crawl (Pennington, Socher and Manning, PDDL)."
)


def build_card(checkpoint: Checkpoint) -> ModelCard:
    network, record = checkpoint.network, checkpoint.training
    slots = network.describe_slots()
    if network.self_attention == "gated":
        slots["attention"] += f" (g is first projected to 2H; attention size {network.gated_attention_size})"
    if network.attention == "coattention-with-passage":
        slots["attention"] += " (its LSTM reads [c; s; a], where the report's reads [s; a])"
    stages = [_describe_stage(stage, stage.get("dropout", network.dropout)) for stage in _list_stages(record)]
    facts = {
        **{slot.capitalize(): description for slot, description in slots.items()},
        "Size": f"{record['parameters']:,} trained parameters, hidden size {network.hidden_size}",
        **{name: "; then ".join(stage[name] for stage in stages) for name in stages[0]},
    }
    if reranker := checkpoint.second_reader:
        facts["Size"] += f", and {reranker.hidden_size} in the second reader"
        facts["Second reader"] = f"rescores the best span's sentence where the margin is small ({reranker.description})"
        for name, fact in _describe_stage(record["second_reader"], reranker.dropout).items():
            if fact != facts[name]:
                facts[f"Its {name.lower()}"] = fact
    facts |= {
        "Speed": f"{record['questions_per_core_second']:,} questions per core-second, without tokenization",
        "Threshold": _describe_threshold(checkpoint.tuning),
    }
    published = PRESETS[checkpoint.preset].published if checkpoint.preset in PRESETS else None
    published_scores = (published.f1, published.exact) if published else None
    return ModelCard(
        checkpoint.preset, facts, record["parameters"], published_scores, read_history(checkpoint.directory)
    )


def write_card(checkpoint: Checkpoint) -> None:
    card, record = build_card(checkpoint), checkpoint.training
    tuning_name = f"{checkpoint.tuning.data or 'dev-tune'}, at its threshold"
    scores_by_name = {tuning_name: record["tuning_scores"], **record.get("report_scores", {})}
    score_rows = [
        f"| {name} | {scores['f1']:.2f} | {scores['exact']:.2f} | {scores['AvNA']:.2f} |"
        for name, scores in scores_by_name.items()
    ]
    if card.published and "report_scores" in record:
        score_rows.append("| dev-report, as published (threshold 0) | {:.2f} | {:.2f} | |".format(*card.published))
    lines = [
        f"# {checkpoint.preset}\n",
        "An extractive question-answering model that can abstain, trained with `spanscope train`.",
        f"Its answers have at most {checkpoint.network.max_answer_tokens} tokens.\n",
        "| Fact | Value |\n|---|---|",
        *(f"| {name} | {value} |" for name, value in card.facts.items()),
        "\n| Scored on | F1 | EM | AvNA |\n|---|---:|---:|---:|",
        *score_rows,
    ]
    stages = [*_list_stages(record), record.get("second_reader", record)]
    if any(stage["data"].removeprefix("a sample of ") in TRAINING_NAMES for stage in stages):
        lines.append(f"\n{_SQUAD_CREDIT}")
    if not checkpoint.has_own_vectors:
        lines.append(f"\n{_VECTOR_CREDIT}")
    write_atomically(checkpoint.directory / CARD_FILE, "\n".join([*lines, ""]).encode())


def _list_stages(record: dict[str, Any]) -> list[dict[str, Any]]:
    """Return the records of the runs that trained the main network, in order."""
    return [*record.get("earlier", []), record]


def _describe_stage(record: dict[str, Any], dropout: float) -> dict[str, str]:
    recipe, data = record["recipe"], f"{record['data']}, {record['questions']:,} questions"
    if record["data"] in TRAINING_NAMES:
        data = f"SQuAD 2.0 {data}"
    if record["data"] == "train" and record["questions"] != OFFICIAL_TRAINING_QUESTION_COUNT:
        data += f" (a reassembled copy of the official {OFFICIAL_TRAINING_QUESTION_COUNT:,})"
    is_cpu = record["device"] == "cpu"
    duration = f"{record['core_minutes']:g} core-minutes" if is_cpu else f"{record['minutes']:g} minutes"
    epochs = f"{record['epochs']:g} {'epoch' if record['epochs'] == 1 else 'epochs'}"
    return {
        "Data": data,
        "Recipe": f"{recipe['optimiser'].capitalize()} at {recipe['learning_rate']:g}, {epochs}, "
        f"batches of {recipe['batch_size']}, dropout {dropout:g}, seed {recipe['seed']}",
        "Training time": f"{duration} in {record['number_format']} on {record['hardware']}",
    }


def _describe_threshold(tuning: ThresholdTuning) -> str:
    return f"{tuning.threshold:.2f}, chosen on {tuning.data}" if tuning.data else f"{tuning.threshold:g}, not tuned"
