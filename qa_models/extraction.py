"""Extracts the answer from a reply: drops reasoning blocks and labels, and applies the user's patterns."""

import re
from collections.abc import Sequence

from qa_data.text.substring_search import contains_text

TRUNCATED_ANSWER = "[reply_truncated]"
"""Replaces a reply that ends before any answer. As text it stays a wrong answer in a predictions file."""

_REASONING_TAG = r"(?:think|thinking|thought|reasoning|scratchpad)"
_REASONING_START = re.compile(rf"<{_REASONING_TAG}>|\[THINK\]|<\|channel\|>analysis", re.IGNORECASE)
# A chat template may open the block in the prompt, so the end tag alone is enough.
_REASONING_END = re.compile(rf"</{_REASONING_TAG}>|\[/THINK\]|<\|channel\|>final<\|message\|>", re.IGNORECASE)
_ANSWER_ELEMENT = r"(?i)<answer>([^<]*)</answer>"
_ANSWER_LABEL = re.compile(
    r"(?:^|(?<=[.!?] ))[ \t*_#>]{0,8}(?:(?:so|therefore|thus),? )?(?:the )?(?:(?:final|short|correct) )?"
    r"answer(?: is)?[*_ ]{0,3}[:：](?:[*_]{1,3}(?!\S))?",
    re.IGNORECASE | re.MULTILINE,
)
_SECTION_LABEL = r"[ \t*_#]{0,8}(?:question|passage|context|explanation|reasoning|rationale|evidence)[*_]{0,3}:"
_FIRST_SECTION = re.compile(_SECTION_LABEL, re.IGNORECASE)
_NEXT_QUESTION = re.compile(r"\n[ \t*_#]{0,8}(?:q|question|passage|context)[*_]{0,3}:", re.IGNORECASE)
_NEXT_SECTION = re.compile(rf"\n{_SECTION_LABEL}", re.IGNORECASE)


def strip_reply(text: str, context: str, answer_patterns: Sequence[str] = ()) -> str:
    """Return the answer in `text`. It is idempotent, and keeps a span of `context` whole."""
    text = text.strip()
    while not contains_text(context, text) and text != TRUNCATED_ANSWER:
        answer = _remove_reasoning(text)
        if answer == text:
            answer = _apply_patterns(text, answer_patterns)
        if answer == text:
            answer = _remove_labels(text)
        if answer == text:
            break
        text = answer.strip()
    return text


def _remove_reasoning(text: str) -> str:
    *blocks, tail = _REASONING_END.split(text)
    if blocks:
        start = _REASONING_START.search(blocks[0])
        return tail.strip() or (text[: start.start()] if start else "")
    head, *unclosed_blocks = _REASONING_START.split(text, maxsplit=1)
    return (head.strip() or TRUNCATED_ANSWER) if unclosed_blocks else text


def _apply_patterns(text: str, answer_patterns: Sequence[str]) -> str:
    for pattern in (*answer_patterns, _ANSWER_ELEMENT):
        if matches := list(re.finditer(pattern, text)):
            match = matches[-1]
            return next((group for group in match.groups() if group is not None), match[0])
    return text


def _remove_labels(text: str) -> str:
    """Return the text after the last "Answer:", without the sections that follow it."""
    if ":" not in text and "：" not in text:
        return text
    if not _FIRST_SECTION.match(text):  # A base model continues with questions that it invents.
        text = _NEXT_QUESTION.split(text, maxsplit=1)[0]
    answer = next(filter(str.strip, reversed(_ANSWER_LABEL.split(text))), "")
    return answer if _FIRST_SECTION.match(answer) else _NEXT_SECTION.split(answer, maxsplit=1)[0]
