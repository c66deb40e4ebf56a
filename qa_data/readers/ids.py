"""Question ids: their equivalent spellings, and ids derived from a question's text."""

import re

from qa_data.dataset import Example
from qa_data.storage import hash_values

_INTEGER_AS_FLOAT = re.compile(r"-?\d+\.0")


def normalize_id(question_id: str) -> str:
    """Return the comparison key of `question_id`. 1.0 equals 1, but 1.10 and 1.1, or 007 and 7, differ."""
    key = question_id.strip()
    return key[:-2] if key.endswith(".0") and _INTEGER_AS_FLOAT.fullmatch(key) else key


def generate_id(question: str, context: str) -> str:
    """Derive an id from `question` and `context`. Unlike a row number, it is independent of the file and row order."""
    return f"q-{hash_values(question, context)[:12]}"


def disambiguate_id(example: Example) -> str:
    """Return a distinct id for `example`, whose id the file also assigns to another question."""
    return f"{example.id}~{hash_values(example.question, example.context)[:12]}"
