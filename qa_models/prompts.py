"""Prompt templates of generative models."""

import re
from pathlib import Path
from typing import Literal, NamedTuple

from qa_data import Example, InputError

DEFAULT_PROMPT = """\
Answer the question with the shortest possible span of the passage, and nothing else. \
If the passage does not contain the answer, reply "unanswerable".

Passage: {context}

Question: {question}

Answer:"""
MAX_PROMPT_BYTES = 1_000_000
_PLACEHOLDER = re.compile(r"\{(context|passage|question)\}")


class Prompt(NamedTuple):
    text: str
    offsets: dict[Literal["passage", "question"], int]
    """The character offset in `text` of the first copy of each input that the template contains."""


def render_prompt(template: str, example: Example) -> Prompt:
    """Replace the placeholders of `template`. Other braces, and placeholders inside `example`, are plain text."""
    prompt_text = ""
    offsets: dict[Literal["passage", "question"], int] = {}
    for index, segment in enumerate(_PLACEHOLDER.split(template)):
        if index % 2:
            offsets.setdefault("question" if segment == "question" else "passage", len(prompt_text))
            segment = example.question if segment == "question" else example.context
        prompt_text += segment
    return Prompt(prompt_text, offsets)


def resolve_template(template: str | None) -> str:
    """Return the validated `template`, or `DEFAULT_PROMPT` if it is None."""
    if template is None:
        return DEFAULT_PROMPT
    _check_template(template, "The prompt")
    return template


def read_template(path: Path) -> str:
    """Return the validated template in the UTF-8 file `path`, without trailing newlines."""
    if not path.is_file():
        raise InputError(f"No prompt file '{path}'. Give a text file that contains {{context}} and {{question}}.")
    if (size := path.stat().st_size) > MAX_PROMPT_BYTES:
        raise InputError(f"The prompt file {path} has {size:,} bytes. The limit is {MAX_PROMPT_BYTES:,}.")
    try:
        template = path.read_text(encoding="utf-8-sig").rstrip("\n")
    except (UnicodeDecodeError, OSError) as error:
        raise InputError(f"Cannot read the prompt file {path} as UTF-8 text ({type(error).__name__}).") from error
    _check_template(template, f"The prompt file {path}")
    return template


def describe_template(template: str) -> list[str]:
    """Return a notice if `template` omits the passage."""
    return [] if _has_passage(template) else ["Its prompt has no {context}, so it answers without the passage."]


def _has_passage(template: str) -> bool:
    return "{context}" in template or "{passage}" in template


def _check_template(template: str, label: str) -> None:
    if "{question}" not in template:
        raise InputError(f"{label} has no {{question}}. Its placeholders are {{context}} and {{question}}.")
    # Without a passage the prompt is closed-book, unless it has a misspelled placeholder.
    if not _has_passage(template) and (unknown := re.search(r"\{ *\w+ *\}", template.replace("{question}", ""))):
        raise InputError(f"{label} has the unknown placeholder {unknown[0]}. Write {{context}} for the passage.")
