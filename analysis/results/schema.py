"""The columns of the results frame, and the keys that identify its rows."""

from collections.abc import Collection, Iterable
from enum import StrEnum
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from analysis.results.agreement import assign_models_right
from analysis.results.metrics import DIRECTION_SUFFIX, METRICS, get_metrics
from qa_data import Dataset, InputError
from qa_data.metrics import METRICS_BY_NAME

ColumnType = Literal["bool", "int", "float", "number", "str", "category", "list"]
"""`number` is an integer that becomes a float when the column has a NaN."""


class Presence(StrEnum):
    """When the results frame has a column."""

    ALWAYS = "always"
    GOLD = "gold"
    ATTRIBUTES = "attributes"
    GOLD_AND_ATTRIBUTES = "gold, attributes"
    TITLES = "titles, attributes"
    PROBABILITIES = "probabilities"
    REPLIES = "replies"
    LABELS = "labels"
    COPIES = "copies, attributes"
    SEVERAL_MODELS = "gold, several models"
    GROUPS = "groups"
    GOLD_AND_GROUPS = "gold, groups"


class Column(NamedTuple):
    dtype: ColumnType
    presence: Presence
    meaning: str


_REQUIREMENTS = {
    Presence.ALWAYS: "Keep the columns that Study.results() returns.",
    Presence.GOLD: "It needs a data set with gold answers.",
    Presence.ATTRIBUTES: "Call Study.results() with attributes=True.",
    Presence.GOLD_AND_ATTRIBUTES: "It needs gold answers, and Study.results() with attributes=True.",
    Presence.TITLES: "It needs a data set with titles, and Study.results() with attributes=True.",
    Presence.PROBABILITIES: "It needs a model that gives probabilities.",
    Presence.REPLIES: "It needs a generative model or a harness log that records it.",
    Presence.LABELS: "Call Labels.attach() first.",
    Presence.COPIES: "It needs a data set with adversarial copies, and Study.results() with attributes=True.",
    Presence.SEVERAL_MODELS: "It needs gold answers, and at least 2 models.",
    Presence.GROUPS: "It needs a group of runs.",
    Presence.GOLD_AND_GROUPS: "It needs gold answers, and a group of runs.",
}
_COLUMNS_BY_PRESENCE: dict[Presence, dict[str, tuple[ColumnType, str]]] = {
    Presence.ALWAYS: {
        "model": ("category", "The model's name"),
        "id": ("str", "The question's id"),
        "row": ("int", "The question's index in its data set"),
        "passage": ("int", "The passage's index in its data set"),
        "question_key": ("int", "Hash of the id, question and passage: the row's identity across studies"),
        "passage_key": ("int", "Hash of the passage: the cluster of intervals and tests"),
        "data_key": ("int", "Hash of the data set's question keys"),
        "metric": ("category", "The benchmark rules that score this question"),
        "prediction": ("str", "The answer at `threshold`: empty if the model abstains, NaN if missing"),
        "best_answer": ("str", "The best span's text, whatever the threshold"),
        "withheld_answer": ("str", "`best_answer` if the model abstains, else empty"),
        "start": ("number", "The best span's first character offset, or NaN"),
        "end": ("number", "The best span's exclusive end offset, or NaN"),
        "probability": ("float", "The best span's probability, or NaN"),
        "no_answer_score": ("float", "The value compared with `threshold`, or NaN"),
        "no_answer_probability": ("float", "The model's probability of no answer, or NaN"),
        "threshold": ("float", "The effective threshold; NaN if none applies"),
        "abstained": ("bool", "`prediction` is empty"),
        "tuned_on": ("bool", "`threshold` was tuned on this passage"),
        "missing": ("bool", "The model has no prediction for this question"),
        "scored": ("bool", "The row counts in totals under `missing_policy`"),
        "missing_policy": ("category", "`shared`, `skip` or `wrong`"),
    },
    Presence.PROBABILITIES: {"confidence": ("float", "The model's probability for `prediction`")},
    Presence.REPLIES: {
        "reply": ("str", "The raw text from which `best_answer` was extracted, or NaN"),
        "is_truncated": ("bool", "`reply` stopped at the token limit"),
        "input_tokens": ("number", "Tokens in the prompt, or NaN"),
        "output_tokens": ("number", "Tokens in `reply`, or NaN"),
        "latency_seconds": ("float", "The duration of the request, or NaN"),
        "harness_score": ("float", "The score, from 0 to 1, in the harness's log, or NaN"),
    },
    Presence.GOLD: {
        "answerable": ("bool", "The question has a gold answer"),
        "right": ("bool", "`prediction` is an exact match"),
        "withheld": (
            "category",
            "For an abstention on an answerable question: `right span`, `wrong span` or `no span`",
        ),
    },
    Presence.ATTRIBUTES: {
        "question": ("str", "The question's text"),
        "context": ("category", "The passage's text"),
        "question_words": ("str", "The question's lowercase words, each between spaces"),
        "context_length": ("int", "Words in the passage"),
        "question_length": ("int", "Words in the question"),
        "question_type": ("category", "The question word"),
        "negation": ("bool", "The question has a negation"),
        "mismatch": ("category", "What differs between the question and its best-matching sentence"),
        "sentence_overlap": ("int", "Percentage of the question's content words in that sentence"),
    },
    Presence.GOLD_AND_ATTRIBUTES: {
        "gold_answers": ("str", "The distinct gold answers, joined by a vertical bar"),
        "answer_type": ("category", "The type of the first gold answer"),
        "answer_length": ("float", "Words in the first gold answer, or NaN"),
        "answer_position": ("float", "Its offset in percent of the passage, or NaN"),
        "overlap": ("float", "Percentage of the question's content words in its sentence, or NaN"),
        "reachable": ("bool", "A gold answer fits the model's maximum answer length"),
        "kind": ("category", "`right`, or the error kind"),
        "kind_if_answered": ("category", "The kind of `best_answer`"),
    },
    Presence.TITLES: {"article": ("category", "The passage's title")},
    Presence.LABELS: {
        "tags": ("str", "The user's tags, joined by semicolons"),
        "note": ("str", "The user's note"),
    },
    Presence.COPIES: {"variant": ("category", "`original`, `adversarial` or `unpaired`")},
    Presence.SEVERAL_MODELS: {"models_right": ("int", "The number of models that are right on this question")},
    Presence.GROUPS: {"run_results": ("list", "Each run's own columns; null for a single run")},
    Presence.GOLD_AND_GROUPS: {
        "stability": ("category", "The runs are `always`, `sometimes` or `never` right; NaN for a single run")
    },
}


def get_columns() -> dict[str, Column]:
    """Return every column that a results frame can have, except the user's `data.` columns."""
    columns = {
        name: Column(dtype, presence, meaning)
        for presence, entries in _COLUMNS_BY_PRESENCE.items()
        for name, (dtype, meaning) in entries.items()
    }
    for name, metric in METRICS.items():
        columns[name] = Column("float", Presence.GOLD, metric.description.removesuffix("."))
        columns[f"{name}_if_answered"] = Column("float", Presence.GOLD, f"`{name}` of `best_answer`")
        columns[f"{name}_if_abstained"] = Column("float", Presence.GOLD, f"`{name}` of an abstention")
    return columns


def list_added_columns(results: pd.DataFrame) -> list[str]:
    """Return the columns that the user assigned to `results`, apart from custom metrics."""
    suffixes = ("", "_if_answered", "_if_abstained", DIRECTION_SUFFIX)
    known_names = {name + suffix for name in get_metrics(results) for suffix in suffixes}
    known_names.update(*_COLUMNS_BY_PRESENCE.values())
    return [
        name
        for name in results.columns
        if isinstance(name, str) and not known_names & {name, name.removesuffix("_b")} and not name.startswith("data.")
    ]


def require_dataset(data: object) -> None:
    if not isinstance(data, Dataset):
        raise InputError(f"`data` must be Study.data or the result of qa_data.load(), not a {type(data).__name__}.")


def require_columns(results: pd.DataFrame, *names: str) -> None:
    """Raise an InputError that says how to obtain the first of `names` that `results` lacks."""
    if not isinstance(results, pd.DataFrame):
        raise InputError(f"`results` must be the frame that Study.results() returns, not a {type(results).__name__}.")
    for name in names:
        if name not in results:
            presence = column.presence if (column := get_columns().get(name)) else Presence.ALWAYS
            raise InputError(f"The results frame has no column '{name}'. {_REQUIREMENTS[presence]}")


def require_attributes(results: pd.DataFrame) -> None:
    require_columns(results, "question_words")
    if results["question_words"].hasnans:
        raise InputError(f"Some rows lack the attribute columns. {_REQUIREMENTS[Presence.ATTRIBUTES]}")


@lru_cache(maxsize=2)
def build_identity_columns(data: Dataset) -> pd.DataFrame:
    """Return `question_key`, `passage_key`, `data_key` and `metric` for each example.

    A question key hashes the id, question and passage. It is therefore equal in a reordered copy or a subset of a
    data set, and differs between data sets that happen to use the same ids. `data_key` hashes the set of question keys.
    """
    passage_keys = _hash_texts(list(data.passages))[[data.passages[example.context] for example in data]]
    text_keys = _hash_texts([f"{len(example.id)} {example.id}{example.question}" for example in data])
    question_keys = text_keys ^ passage_keys
    codes = {name: code for code, name in enumerate(METRICS_BY_NAME)}
    metric_codes = np.array([codes[metric.name] for metric in data.metrics], np.int8)
    return pd.DataFrame(
        {
            "question_key": question_keys,
            "passage_key": passage_keys,
            "data_key": question_keys.sum(),
            "metric": pd.Categorical.from_codes(metric_codes, pd.Index(list(codes))),
        }
    )


def _hash_texts(texts: list[str]) -> np.ndarray:
    """Return 64-bit SipHash values under pandas' fixed key, which are equal in every process."""
    return pd.util.hash_array(np.array(texts, object), categorize=False).view(np.int64)


def categorize_models(results: pd.DataFrame) -> pd.DataFrame:
    """Return `results` with a categorical `model`, which `pd.concat` drops when the studies' models differ.

    `models_right` then counts the models of all the studies.
    """
    require_columns(results, "model")
    if isinstance(results["model"].dtype, pd.CategoricalDtype):
        return results
    return assign_models_right(results.assign(model=pd.Categorical(results["model"], results["model"].unique())))


def normalize_column(column: pd.Series) -> pd.Series:
    """Return a column of any dtype, such as a user assigned it, as NumPy flags or numbers, or as text."""
    if isinstance(column.dtype, pd.StringDtype) or (isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf"):
        return column
    inferred_type = pd.api.types.infer_dtype(column)
    if inferred_type == "boolean":
        return categorize_column(column.map({True: "yes", False: "no"})) if column.hasnans else column.astype(bool)
    if inferred_type in ("integer", "floating", "mixed-integer-float", "integer-na"):
        return pd.to_numeric(column).astype(np.int64 if inferred_type == "integer" and not column.hasnans else float)
    return categorize_column(column)


def categorize_column(column: pd.Series) -> pd.Series:
    """Return a text `column` as a categorical. Categories that are all numbers are sorted numerically."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        is_text = pd.api.types.is_string_dtype(column.cat.categories)
        return column if is_text else column.cat.rename_categories(str)
    column = column.astype("str")
    column = column.mask(column.str.strip() == "").astype("category")
    numbers = pd.to_numeric(column.cat.categories.to_series(), errors="coerce")
    return column if numbers.hasnans else column.cat.reorder_categories(numbers.sort_values(kind="stable").index)


def check_model_names(names: Iterable[str], known_names: Collection[str]) -> None:
    for name in names:
        if name not in known_names:
            raise InputError(f"No model '{name}' here. Choose from: {', '.join(known_names)}.")


def draw_random_keys(keys: pd.Series, seed: int) -> np.ndarray:
    """Return a seeded pseudo-random uint64 for each question or passage key, independent of the other rows."""
    salt = np.random.default_rng(seed).integers(1 << 63)
    return pd.util.hash_array(keys.to_numpy() ^ salt)
