"""The columns of the results frame by which questions can be sliced and filtered."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from analysis.results.metrics import METRICS, get_metrics
from analysis.results.schema import list_added_columns
from qa_data import InputError


class Attribute(NamedTuple):
    label: str
    unit: str = ""
    is_model_dependent: bool = False
    """Its value depends on the model as well as on the question."""
    flag_words: tuple[str, str] = ("no", "yes")
    """The labels of False and True. Filters accept them as values."""
    is_fraction: bool = False
    """Its values run from 0 to 1."""


ATTRIBUTES = {
    "answerable": Attribute("Answerability", flag_words=("unanswerable", "answerable")),
    "context_length": Attribute("Passage length", " words"),
    "question_length": Attribute("Question length", " words"),
    "question_type": Attribute("Question type"),
    "answer_type": Attribute("Answer type"),
    "answer_length": Attribute("Answer length", " words"),
    "answer_position": Attribute("Answer position", "%"),
    "overlap": Attribute("Word overlap", "%"),
    "negation": Attribute("Negation", flag_words=("no negation", "negated question")),
    "mismatch": Attribute("Mismatch"),
    "sentence_overlap": Attribute("Sentence overlap", "%"),
    "variant": Attribute("Variant"),
    "article": Attribute("Article"),
    "confidence": Attribute("Confidence", is_model_dependent=True, is_fraction=True),
    "abstained": Attribute("Abstention", is_model_dependent=True, flag_words=("answered", "abstained")),
    "right": Attribute("Exact match", is_model_dependent=True, flag_words=("wrong", "right")),
    "kind": Attribute("Error kind", is_model_dependent=True),
    "withheld": Attribute("Withheld span", is_model_dependent=True),
    "stability": Attribute("Stability", is_model_dependent=True),
    "models_right": Attribute("Models right", is_model_dependent=True),
    "reachable": Attribute("Reach", is_model_dependent=True, flag_words=("answer out of reach", "answer within reach")),
}
DEFAULT_ATTRIBUTES = ("answerable", "context_length", "question_length")
"""The attributes that pages and reports chart by default."""
# Columns that can be filtered but not grouped. So can the metrics.
FILTER_ONLY = {
    "no_answer_probability": Attribute("No-answer probability", is_model_dependent=True, is_fraction=True),
    "missing": Attribute("Prediction", is_model_dependent=True, flag_words=("has a prediction", "has no prediction")),
    "prediction": Attribute("Prediction", is_model_dependent=True),
    "withheld_answer": Attribute("Withheld answer", is_model_dependent=True),
    "id": Attribute("Id"),
    "tag": Attribute("Tag"),
    "note": Attribute("Note"),
    "question": Attribute("Question"),
    "context": Attribute("Passage"),
    "gold_answers": Attribute("Gold answer"),
}
USER_COLUMN_PREFIX = "data."
"""Prefixes the extra columns of the user's file, so that they never collide with built-in names."""


def get_attribute(name: str, unspaced: bool = False) -> Attribute:
    """Return the description of the column `name`. With `unspaced`, lengths count characters instead of words."""
    attribute = ATTRIBUTES.get(name) or FILTER_ONLY.get(name)
    if attribute is None and name in METRICS:
        return Attribute(METRICS[name].label, is_model_dependent=True, is_fraction=True)
    attribute = attribute or Attribute(name.removeprefix(USER_COLUMN_PREFIX))
    return attribute._replace(unit=" characters") if unspaced and attribute.unit == " words" else attribute


def list_attributes(results: pd.DataFrame) -> list[str]:
    """Return the columns by which `results` can be grouped."""
    user_columns = sorted(name for name in results.columns if str(name).startswith(USER_COLUMN_PREFIX))
    added_columns = [name for name in list_added_columns(results) if name and name == sanitize_filter_name(name)]
    return [name for name in dict.fromkeys((*ATTRIBUTES, *user_columns, *added_columns)) if name in results.columns]


def list_filter_columns(results: pd.DataFrame) -> list[str]:
    """Return the columns by which `results` can be filtered."""
    return [*list_attributes(results), *(name for name in (*get_metrics(results), *FILTER_ONLY) if name in results)]


def resolve_attribute(results: pd.DataFrame, user_input: str, names: Sequence[str] | None = None) -> str:
    """Return the entry of `names` that `user_input` denotes, ignoring case and the `data.` prefix.

    `names` defaults to the attributes of `results`.
    """
    names = list_attributes(results) if names is None else names
    if user_input in names:
        return user_input
    folded = user_input.strip().casefold()
    for candidate in (folded, USER_COLUMN_PREFIX + folded, folded.replace("-", "_").replace(" ", "_")):
        for name in names:
            if name.casefold() == candidate:
                return name
    if user_input in list_added_columns(results):
        raise InputError(f"The column '{user_input}' cannot be an attribute. Rename it without any of =<>~!@.")
    raise InputError(f"No attribute '{user_input}' here. Choose from: {', '.join(names)}.")


def sanitize_filter_name(text: str) -> str:
    """Return a model or column name with filter operators replaced by hyphens."""
    return text.translate(str.maketrans("=<>~!@", "------")).strip()


def deduplicate_names(names: Sequence[str]) -> list[str]:
    """Return `names` without filter operators, and with a numeric suffix on each repetition."""
    repeat_counts: Counter[str] = Counter()
    unique_names: list[str] = []
    for name in map(sanitize_filter_name, names):
        candidate = name
        while candidate in unique_names:
            repeat_counts[name] += 1
            candidate = f"{name} ({repeat_counts[name] + 1})"
        unique_names.append(candidate)
    return unique_names
