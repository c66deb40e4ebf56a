"""Recovers a dataset's records from prompts, for logs that do not store the question and the passage as fields."""

import re
from collections.abc import Iterable

from qa_data.errors import InputError
from qa_data.io.columns import PASSAGE_NAMES, QUESTION_NAMES, match_columns
from qa_data.io.records import Record
from qa_data.logs.schema import LogSample
from qa_data.text.messages import quote_text

_COLUMNS = {"question": QUESTION_NAMES, "context": PASSAGE_NAMES}
_PASSAGE_LABEL_PATTERN = re.compile(r"\n(?:context|passage|background|paragraph|document):", re.IGNORECASE)
_QUESTION_LABEL_PATTERN = re.compile(r"\nquestion:", re.IGNORECASE)
_ANSWER_LABEL_PATTERN = re.compile(r"\nanswer:\s*\Z", re.IGNORECASE)


def build_record(sample_id: str, prompt: str, metadata: Record) -> Record:
    """Return `metadata` with an `id`, and with the `question` and `context` of `prompt` where it lacks them."""
    fields = parse_prompt(prompt)
    roles = match_columns(metadata, _COLUMNS) if metadata else {}
    if "context" in roles and "\n" not in prompt.strip():
        fields.setdefault("question", prompt.strip())
    return {"id": sample_id} | {role: text for role, text in fields.items() if role not in roles} | metadata


def parse_prompt(prompt: str) -> dict[str, str]:
    """Return the last `question` and `context` of `prompt`, which follow labels such as `Question:` at a line start.

    A question is one line, so that instructions after it are omitted. A passage extends to its question, or to the end
    if it follows the question. The spelling of the first label applies throughout, as a passage may contain others.
    """
    text = f"\n{prompt}"
    question_label, passage_label = _QUESTION_LABEL_PATTERN.search(text), _PASSAGE_LABEL_PATTERN.search(text)
    fields, passage_source = {}, text
    if question_label:
        before, _, after = text.rpartition(question_label[0])
        fields["question"] = after.strip().partition("\n")[0].strip()
        passage_source = before if passage_label and passage_label.start() < question_label.start() else after
    if passage_label and passage_label[0] in passage_source:
        fields["context"] = _ANSWER_LABEL_PATTERN.sub("", passage_source.rpartition(passage_label[0])[2]).strip()
    return fields


def find_unparsed_prompt(samples: Iterable[LogSample]) -> InputError | None:
    """Return the error for the first of `samples` whose record lacks a question or a passage."""
    for sample in samples:
        record = sample.record
        if not ("question" in record and "context" in record) and len(match_columns(record, _COLUMNS)) < len(_COLUMNS):
            return InputError(
                f"The prompt of sample {quote_text(sample.id)} ({quote_text(sample.prompt)}) has no lines that start "
                "with 'Context:' and 'Question:'. If the task is question answering on a passage, give the log as the "
                "model and the task's data set as the data. Logs of other tasks are unsupported."
            )
    return None
