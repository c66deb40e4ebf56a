"""Error messages for a dataset's missing columns, which list the available fields and suggest one."""

import re
from collections.abc import Iterable
from typing import Any

from qa_data.io.columns import get_field, list_field_paths, to_text
from qa_data.io.records import Record
from qa_data.io.roles import MissingColumnError, format_column_option
from qa_data.readers.layouts import Layout, Scope, is_prose
from qa_data.text.messages import format_field_names, quote_text

_GOLD_HINT = re.compile(r"ans|gold|truth|label|target|span|refer", re.IGNORECASE)
_PREDICTION_HINT = re.compile(r"pred|model|output|response|generat|final", re.IGNORECASE)
_MAX_FIELDS = 200


def collect_fields(entry: Record, scope: Scope) -> dict[str, Any]:
    """Return the value of each field and dotted path of a question, its paragraph and its article."""
    fields = {}
    for record in (*scope.parents, entry):
        names = [name for name in record if name not in ("paragraphs", "qas")][:_MAX_FIELDS]
        record_fields = {name: record[name] for name in names}
        fields.update({path: get_field(record_fields, path) for path in list_field_paths(record_fields)[:_MAX_FIELDS]})
    return fields


def build_missing_column_error(role: str, entry: Record, layout: Layout, scope: Scope) -> MissingColumnError:
    fields = collect_fields(entry, scope)
    if entry and not scope.parents and all(isinstance(value, dict | list) for value in entry.values()):
        message = (
            "The JSON layout is unknown: no object has a question and a context. The fields are "
            f"{format_field_names(fields)}. Convert it to a layout in docs/formats.md."
        )
        return MissingColumnError(message, role, list(fields))
    levels = [f"The {'question' if scope.parents else 'row'}'s fields are {format_field_names(entry)}"]
    for parent in reversed(scope.parents):
        levels.append(f"the {'paragraph' if 'qas' in parent else 'article'}'s are {format_field_names(parent)}")
    texts = _select_unassigned_texts(fields, layout)
    suggestion = _suggest_text_column(role, texts)
    option = format_column_option(role, suggestion or "NAME")
    advice = f"It is probably {quote_text(suggestion)}: select it" if suggestion else "Select one"
    message = f"No column is named {role}. {'; '.join(levels)}. {advice} with {option}, or rename it to {role}."
    if suggestion and role == "context" and not layout.answer:
        message += format_gold_advice(find_gold_candidates(entry, layout, texts[suggestion]))
    return MissingColumnError(message, role, list(fields))


def _select_unassigned_texts(fields: dict[str, Any], layout: Layout) -> dict[str, str]:
    assigned = set(layout.match.columns.values())
    return {path: value for path, value in fields.items() if isinstance(value, str) and path not in assigned}


def _suggest_text_column(role: str, texts: dict[str, str]) -> str | None:
    if role == "question":
        return next((name for name, text in texts.items() if text.rstrip().endswith(("?", "？"))), None)
    prose_fields = [name for name, text in texts.items() if is_prose(text)]
    return max(prose_fields, key=lambda name: len(texts[name]), default=None)


def find_gold_candidates(entry: Record, layout: Layout, context: str) -> list[str]:
    """Return the unassigned fields that quote `context` and are not named as predictions."""
    candidates = []
    for path, value in collect_fields(entry, Scope()).items():
        text = (to_text(value[0] if isinstance(value, list) and value else value) or "").strip()
        is_quotation = text in context and len(text) < len(context.strip()) and len(text) > 1
        if is_quotation and path not in layout.match.columns.values() and not _PREDICTION_HINT.search(path):
            candidates.append(path)
    return candidates


def format_gold_advice(candidates: Iterable[str]) -> str:
    """Return a sentence, with a leading space, that says how to select the gold column."""
    name = min(candidates, key=lambda name: not _GOLD_HINT.search(name), default=None)
    subject = quote_text(name) if name else "a column"
    option = format_column_option("answer", name or "NAME")
    return f" If {subject} contains the gold answers, select it with {option}, or rename it to answer."
