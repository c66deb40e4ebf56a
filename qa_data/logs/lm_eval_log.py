"""Reads the `samples_TASK_DATE.jsonl` files that lm-evaluation-harness writes with `--log_samples`."""

import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec import Struct

from qa_data.errors import InputError
from qa_data.io.column_matching import ColumnMatcher
from qa_data.io.columns import ID_NAMES, PASSAGE_NAMES, QUESTION_NAMES, get_field, to_number, to_text
from qa_data.logs.decoding import read_values
from qa_data.logs.schema import REPLY_COLUMN, Log, LogReply, LogSample, build_other_task_error
from qa_data.metrics import OFFICIAL
from qa_data.text.messages import format_field_names, quote_text

_COLUMNS = {"id": ID_NAMES, "question": QUESTION_NAMES, "context": PASSAGE_NAMES}
_FILE_NAME_PATTERN = re.compile(r"samples_(.+?)_\d{4}-\d\d-\d\dT")
_SQUADV2_EXPLANATION = (
    "They are recomputed from its records, as its squadv2 task does. That task scores the reply as written, so "
    "“unanswerable” gets no credit on an unanswerable question, whereas Spanscope counts it as an abstention."
)
_OTHER_EXPLANATION = (
    "It scores the reply as written, with the task's own normalization, and some tasks use only the first gold answer."
)


class _Line(Struct):
    doc_id: int
    doc: dict[str, Any]
    filtered_resps: list[Any]
    filter: str = "none"
    f1: Any = None
    """A number, or in `squadv2` the prediction and the reference, which are scored only in aggregate."""
    exact_match: Any = None
    em: Any = None


def read_samples(path: Path, columns: Mapping[str, str]) -> Log:
    """`columns` overrides the roles of the fields of `doc`."""
    task = match[1] if (match := _FILE_NAME_PATTERN.match(path.name)) else ""
    lines = read_values(path, _Line)
    paths = _match_doc_fields(lines[0], task, columns)
    has_filters = len({line.filter for line in lines}) > 1
    samples: dict[str, LogSample] = {}
    runs: dict[str, dict[str, LogReply]] = {}
    for line in lines:
        key, reply = str(line.doc_id), _convert_reply(line, task)
        sample_id, context, question = (to_text(get_field(line.doc, path)) or "" for path in paths)
        sample = LogSample(sample_id, f"{context}\n{question}", line.doc)
        replies = runs.setdefault(line.filter if has_filters else REPLY_COLUMN, {})
        if samples.setdefault(key, sample) != sample or replies.setdefault(key, reply) != reply:
            raise InputError(
                f"The doc_id {line.doc_id} appears twice with different values, as in a file that concatenates several "
                "runs. Give one run's file."
            )
    # The harness writes the file to a directory that is named after the model, with `__` for `/`.
    directory_name = path.absolute().parent.name
    model_name = directory_name.replace("__", "/") if "__" in directory_name else ""
    explanation = _SQUADV2_EXPLANATION if isinstance(lines[0].f1, list) else _OTHER_EXPLANATION
    return Log("lm-evaluation-harness", samples, runs, task, model_name, explanation)


def _match_doc_fields(line: _Line, task: str, columns: Mapping[str, str]) -> list[str | None]:
    """Return the paths of the id, the passage and the question. `columns` may be meant for another file."""
    overrides = {role: name for role, name in columns.items() if get_field(line.doc, name) is not None}
    paths = ColumnMatcher(_COLUMNS, {"context": ("text",)}, overrides).match(tuple(line.doc)).columns
    for role in ("question", "context"):
        if role not in paths:
            raise build_other_task_error(
                task,
                f"its documents have no {role} (their fields are {format_field_names(line.doc)}; if one is the {role}, "
                f"select it with --column {role}=NAME)",
            )
    return [paths.get("id"), paths["context"], paths["question"]]


def _convert_reply(line: _Line, task: str) -> LogReply:
    match line.filtered_resps:
        case [str(text)] | [[str(text)]]:
            return LogReply(text, scores=_read_scores(line))
        case [str(text), [log_probability, _]]:  # squadv2 also requests the log-probability of " unanswerable".
            number = to_number(log_probability)
            probability = None if number is None else math.exp(min(number, 0))
            return LogReply(text, scores=_read_scores(line), no_answer_probability=probability)
    raise build_other_task_error(
        task, f"its responses, such as {quote_text(str(line.filtered_resps))}, are not one generated text per question"
    )


def _read_scores(line: _Line) -> dict[str, float]:
    match line.f1:
        case [{"prediction_text": str(text)}, {"answers": {"text": list(gold_texts)}}]:
            exact, f1 = OFFICIAL.score(text, list(map(str, gold_texts)))
            return {"f1": f1, "exact": exact}
    values = {"f1": line.f1, "exact_match": line.exact_match, "em": line.em}
    return {name: number for name, value in values.items() if (number := to_number(value)) is not None and number <= 1}
