"""Writes a data set in the layout of SQuAD 2.0."""

import json
from itertools import groupby
from operator import attrgetter

from qa_data import Dataset, Example
from qa_data.readers.layouts import EntryReader


def to_squad_json(data: Dataset) -> bytes:
    """Return `data` as SQuAD 2.0 JSON, in its order. An answer that is not in its passage has the offset -1."""
    extra_names = _list_exportable_columns(data)
    articles = [
        {
            "title": title,
            "paragraphs": [
                {"context": context, "qas": [_build_entry(example, extra_names) for example in passage_examples]}
                for context, passage_examples in groupby(examples, attrgetter("context"))
            ],
        }
        for title, examples in groupby(data, attrgetter("title"))
    ]
    return json.dumps({"version": "v2.0", "data": articles}).encode()


def _build_entry(example: Example, extra_names: set[str]) -> dict[str, object]:
    entry: dict[str, object] = {"id": example.id, "question": example.question}
    if example.answers is not None:
        entry["answers"] = [
            {"text": text, "answer_start": -1 if start is None else start} for text, start in example.answers
        ]
        entry["is_impossible"] = not example.answers
    return entry | {name: value for name, value in example.extra.items() if name in extra_names}


def _list_exportable_columns(data: Dataset) -> set[str]:
    """Return the user's columns that a reader would not take for a role, such as a second column of gold answers."""
    reader, base_entry = EntryReader(), {"id": "", "question": "", "context": "", "answers": []}

    def has_no_role(name: str) -> bool:
        if name in ("qas", "paragraphs"):
            return False
        [(_, layout, _)] = reader.iterate_entries([base_entry | {name: ""}])
        return name in layout.extra_columns and not layout.has_alternatives

    return set(filter(has_no_role, {name for example in data for name in example.extra}))
