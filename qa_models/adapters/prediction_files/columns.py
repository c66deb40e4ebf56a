"""Assigns roles to the columns of a predictions file. A gold column is never inferred to be the prediction."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from qa_data import InputError
from qa_data.io.column_matching import (
    ColumnMatcher,
    build_ambiguity_error,
    build_unknown_column_error,
    check_unambiguous,
    find_column,
)
from qa_data.io.columns import ID_NAMES, PASSAGE_NAMES, get_field, normalize_column_name, to_number
from qa_data.io.records import Record
from qa_data.io.roles import PREDICTION_ROLES, MissingColumnError
from qa_data.text.messages import format_field_names, quote_text

PREDICTION_NAMES = (
    "prediction_text", "prediction", "predicted", "predicted_answer", "predicted_text", "prediction_string",
    "pred", "pred_answer", "predictions", "model_answer",
)  # fmt: skip
OUTPUT_NAMES = ("generated_text", "output", "response")
"""Prediction columns unless another has an answer-like name: instruction data sets use these names for the gold."""
GENERIC_NAMES = ("answer", "answer_text", "text")
"""Prediction columns only if no other column could contain answers."""

COLUMN_ALIASES = {
    "prediction_id": ID_NAMES,
    "question": ("question", "question_text", "query"),
    "context": PASSAGE_NAMES,
    "prediction": (*PREDICTION_NAMES, *OUTPUT_NAMES, *GENERIC_NAMES),
    "no_answer_score": ("no_answer_score", "null_odds", "null_score"),
    "no_answer_probability": ("no_answer_probability", "no_answer_prob", "na_prob", "na_probs"),
    "probability": ("probability", "prob", "score", "confidence"),
    "start": ("start", "prediction_start", "answer_start"),
}
_DATASET_ROLES = {"id": "prediction_id", "question": "question", "context": "context"}
"""Roles of a data set that also apply to a predictions file that has the column."""

_GOLD_NAME_PATTERN = re.compile(
    r"^answers?\d|^answers$|gold|groundtruth|^gt(?:answers?)?$|reference|^(?:true|correct|expected|actual|human|plausible"
    r"|detected|target|label)"
)
_ANSWER_NAME_PATTERN = re.compile(r"^pred|^generat|^model|(?:answer|predictions?|preds?|output|response|completion)$")
_METADATA_NAME_PATTERN = re.compile(
    r"^(?:seed|split|data(?:set)?|source|title|article|topic|category|domain|lang(?:uage)?|date|time"
    r"|timestamp|index|unnamed\d*|prompt|input|instruction|notes?|comments?|status|error|difficulty|url|end|version)$"
    r"|(?:name|type|ids?|reason|offsets?|tokens)$"
)
_NON_ANSWER_TEXTS = frozenset(("", "true", "false", "nan"))
_MAX_DEPTH = 3
MAX_NESTED_FIELDS = MAX_EXTRA_FIELDS = 100


class PredictionColumns(NamedTuple):
    paths: dict[str, str]
    """Role to column name or dotted path."""
    notices: tuple[str, ...] = ()


class DatasetColumnsError(MissingColumnError):
    """The rows have passages and gold answers, and no model's answers."""


def list_columns(rows: Sequence[Record], depth: int = _MAX_DEPTH) -> list[str]:
    """List the fields of all `rows`, with objects expanded to dotted paths up to `depth` levels."""
    names = dict.fromkeys(name for keys in dict.fromkeys(map(tuple, rows)) for name in keys)
    if len(names) > len(rows[0]) + MAX_EXTRA_FIELDS:
        raise InputError(
            f"Its rows have {len(names):,} different fields, such as {format_field_names(names)}. The limit is "
            f"{MAX_EXTRA_FIELDS} more than the first row has. Give every row the same fields."
        )
    children: dict[str, list[Record]] = {}
    for row in rows if depth else ():
        for name, value in row.items():
            if type(value) is dict and value:
                children.setdefault(name, []).append(value)
    # An object whose keys differ from row to row is a value, such as {span: probability}, not a group of columns.
    children = {name: values for name, values in children.items() if len(set().union(*values)) <= MAX_NESTED_FIELDS}
    return [
        path
        for name in names
        for path in (
            [f"{name}.{child}" for child in list_columns(children[name], depth - 1)] if name in children else [name]
        )
    ]


def match_secondary_columns(rows: Sequence[Record], names: list[str], overrides: Mapping[str, str]) -> dict[str, str]:
    """Map roles to columns among `names`. The `prediction` role is included only if `overrides` selects it."""
    fields = list(dict.fromkeys([*(name.partition(".")[0] for name in names if name not in rows[0]), *names]))
    paths = {
        role: path
        for dataset_role, role in _DATASET_ROLES.items()
        if dataset_role in overrides and (path := find_column(overrides[dataset_role], fields))
    }
    for role in filter(overrides.__contains__, PREDICTION_ROLES):
        path = find_column(overrides[role], fields)
        if path is None or (path not in fields and all(get_field(row, path) is None for row in rows)):
            raise build_unknown_column_error(role, overrides[role], names)
        paths[role] = path
    score_roles = {"no_answer_score", "no_answer_probability"}
    skipped_roles = {"prediction", *paths, *(score_roles if score_roles & paths.keys() else ())}
    names_by_leaf: dict[str, str] = {}
    for name in sorted(names, key=lambda name: name.count(".")):
        if name not in paths.values() and not _is_gold(name):
            names_by_leaf.setdefault(name if name in rows[0] else name.rpartition(".")[2], name)
    match = ColumnMatcher({role: COLUMN_ALIASES[role] for role in COLUMN_ALIASES if role not in skipped_roles}).match(
        tuple(names_by_leaf)
    )
    columns = {role: names_by_leaf[leaf] for role, leaf in match.columns.items()}
    # Other roles do not change a score, or are checked against the data set.
    if alternatives := {role: match.alternatives[role] for role in score_roles & match.alternatives.keys()}:
        score_match = match._replace(alternatives=alternatives)
        for row in rows:
            check_unambiguous({leaf: get_field(row, name) for leaf, name in names_by_leaf.items()}, score_match)
    return columns | paths


def match_prediction_columns(rows: Sequence[Record], overrides: Mapping[str, str]) -> PredictionColumns:
    """Raises `ColumnError` unless `rows` have an id or a question, and one answer column or only scores."""
    names = list_columns(rows)
    paths = match_secondary_columns(rows, names, overrides)
    if not paths.keys() & {"prediction_id", "question"}:
        raise MissingColumnError(
            "Its rows have no id field and no question field, and row order is never used to join predictions; the "
            f"fields are {format_field_names(names)}. Select the id with --column prediction_id=NAME, or add an id "
            "or the question and context (in a table, with a header row).",
            "prediction_id",
            names,
        )
    if "prediction" in paths:
        prefix = f"{paths['prediction']}."
        nested_names = [
            name for name in names if name.startswith(prefix) and _has_name(name, COLUMN_ALIASES["prediction"])
        ]
        return PredictionColumns(paths | {"prediction": nested_names[0]} if len(nested_names) == 1 else paths)

    unassigned_names = [name for name in names if name not in paths.values()]
    gold_name = find_column(overrides["answer"], names) if "answer" in overrides else None
    if gold_name and ("context" in paths or len(_list_text_columns(rows, unassigned_names)) > 1):
        unassigned_names = [name for name in unassigned_names if name != gold_name]
    candidates, alternative_names = _list_candidates(rows, unassigned_names)
    if not candidates:
        if paths.keys() & {"no_answer_score", "no_answer_probability"} and not alternative_names:
            return PredictionColumns(paths)
        raise _build_missing_error(names, is_dataset="context" in paths and not alternative_names)
    name = candidates[0]
    if any(get_field(row, name) != get_field(row, other) for other in candidates[1:] for row in rows):
        raise build_ambiguity_error("prediction", [other for other in names if other in candidates])
    is_only_generic = len(candidates) == 1 and name in rows[0] and normalize_column_name(name) == "answer"
    if is_only_generic and "context" in paths and "probability" not in paths and not gold_name:
        raise _build_missing_error(names, is_dataset=True)
    notices: tuple[str, ...] = ()
    if alternative_names or not _has_name(name, COLUMN_ALIASES["prediction"]):
        exclusion = f", not {format_field_names(alternative_names)}" if alternative_names else ""
        notices = (
            f"Scored the column {quote_text(name)}{exclusion}. To choose another, add --column prediction=NAME.",
        )
    return PredictionColumns(paths | {"prediction": name}, notices)


def _list_candidates(rows: Sequence[Record], names: list[str]) -> tuple[list[str], list[str]]:
    """Split `names` into the highest-priority prediction columns and the other columns that could be answers."""
    names = [name for name in names if not _is_gold(name)]
    known_names = [name for name in names if _has_name(name, COLUMN_ALIASES["prediction"])]
    generic_names = [name for name in known_names if _has_name(name, GENERIC_NAMES)]
    explicit_names = [
        name for name in known_names if any(_has_name(component, PREDICTION_NAMES) for component in name.split("."))
    ]
    # Numbers are scores or offsets, unless the answers are numbers too.
    allows_numbers = bool(known_names) and not _list_text_columns(rows, known_names)
    unknown_names = [name for name in names if name not in known_names and not _is_metadata(rows, name)]
    text_names = _list_text_columns(rows, unknown_names, allows_numbers)
    answer_like_names = [
        name
        for name in unknown_names
        if _ANSWER_NAME_PATTERN.search(_get_leaf(name))
        and (name in text_names or all(get_field(row, name) in (None, "") for row in rows))
    ]
    specific_names = [name for name in known_names if name not in generic_names] + answer_like_names
    if explicit_names:
        return explicit_names, [name for name in specific_names if name not in explicit_names]
    if any(name in known_names for name in specific_names):
        return specific_names, generic_names
    if generic_names:
        return list(dict.fromkeys(generic_names + answer_like_names + text_names)), []
    return answer_like_names, [name for name in text_names if name not in answer_like_names]


def _list_text_columns(rows: Sequence[Record], names: list[str], allows_numbers: bool = False) -> list[str]:
    def is_answer(value: Any) -> bool:
        if isinstance(value, list):
            return any(map(is_answer, value))
        if isinstance(value, dict):
            return any(_has_name(name, COLUMN_ALIASES["prediction"]) for name in value)
        if to_number(value) is not None:
            return allows_numbers
        return isinstance(value, str) and value.strip().lower() not in _NON_ANSWER_TEXTS

    return [name for name in names if any(is_answer(get_field(row, name)) for row in rows)]


def _get_leaf(name: str) -> str:
    return normalize_column_name(name.rpartition(".")[2])


def _has_name(name: str, aliases: Sequence[str]) -> bool:
    return _get_leaf(name) in map(normalize_column_name, aliases)


def _is_metadata(rows: Sequence[Record], name: str) -> bool:
    """Whether the column `name` is metadata. A `model` column is so only if constant; it may otherwise be answers."""
    if _get_leaf(name) in ("model", "system", "run"):
        return all(get_field(row, name) == get_field(rows[0], name) for row in rows)
    return _METADATA_NAME_PATTERN.search(_get_leaf(name)) is not None


def _is_gold(name: str) -> bool:
    return any(_GOLD_NAME_PATTERN.search(normalize_column_name(component)) for component in name.split("."))


def _build_missing_error(names: list[str], is_dataset: bool) -> MissingColumnError:
    advice = f"its fields are {format_field_names(names)}. Select the model's answers with --column prediction=NAME"
    if is_dataset:
        message = f"It looks like a data set: it has passages, and no column named prediction; {advice}"
        return DatasetColumnsError(f"{message}, or give the file as the data.", "prediction", names)
    return MissingColumnError(f"No column holds predictions; {advice}.", "prediction", names)
