"""Text edits that keep an example's gold offsets valid, and the rewrites that need no grammar."""

import random
import re
from collections.abc import Callable, Sequence
from itertools import chain
from typing import Literal

from analysis.export.excerpts import expand_and_merge_spans
from analysis.results.linguistics import find_gold_sentences
from qa_data import Answer, Example, InputError
from qa_data.text.scripts import is_mostly_unspaced
from qa_data.text.tokens import Tokens, tokenize

Rewrite = Callable[[Example], Example | None]
Edit = tuple[int, int, str]
"""The start offset, the end offset and the replacement text."""


def tokenize_passage(context: str) -> Tokens:
    return tokenize(context, is_mostly_unspaced([context]))


def edit_passage(example: Example, edits: Sequence[Edit]) -> Example:
    """Apply disjoint `edits`, sorted by offset. A gold answer that overlaps an edit expands to include its text."""
    segments: list[str] = []
    offset = 0
    for start, end, text in edits:
        segments += (example.context[offset:start], text)
        offset = end
    context = "".join(segments) + example.context[offset:]

    def move_answer(answer: Answer) -> Answer:
        if answer.span is None:
            return answer
        answer_start, answer_end = answer.span
        for start, end, _ in edits:
            if start < answer_end and answer_start < end:
                answer_start, answer_end = min(answer_start, start), max(answer_end, end)
        answer_start += sum(len(text) - (end - start) for start, end, text in edits if end <= answer_start)
        answer_end += sum(len(text) - (end - start) for start, end, text in edits if start < answer_end)
        text = context[answer_start:answer_end]
        return Answer(text.strip(), answer_start + len(text) - len(text.lstrip()))

    answers = example.answers and tuple(answer for answer in map(move_answer, example.answers) if answer.text)
    return example._replace(context=context, answers=answers)


def keep_answer_sentence(example: Example) -> Example | None:
    """Delete every sentence that contains no gold answer."""
    if not (sentence_ranges := _find_answer_sentences(example)):
        return None
    bounds = [0, *chain.from_iterable(sentence_ranges), len(example.context)]
    gaps = zip(bounds[::2], bounds[1::2], strict=True)
    edits = [
        (start, end, " " if 0 < index < len(sentence_ranges) else "")
        for index, (start, end) in enumerate(gaps)
        if start < end
    ]
    return edit_passage(example, edits)


def remove_answer_sentence(example: Example) -> Example | None:
    """Make the question unanswerable. Return None if the passage would be empty or still contain a gold text."""
    if not (sentence_ranges := _find_answer_sentences(example)):
        return None
    rewritten = edit_passage(example._replace(answers=()), [(start, end, "") for start, end in sentence_ranges])
    contains_gold = any(
        re.search(rf"(?<![A-Za-z0-9]){re.escape(gold)}(?![A-Za-z0-9])", rewritten.context)
        for gold in example.gold_texts
    )
    return rewritten if rewritten.context.strip() and not contains_gold else None


def add_typos(rate: float = 0.25, seed: int = 0) -> Rewrite:
    """Return a rewrite that swaps two adjacent letters in a fraction `rate` of the question's words, at least one.

    Only words of four or more letters count.
    """

    def rewrite(example: Example) -> Example | None:
        rng, letters = random.Random(f"{seed} {example.id}"), list(example.question)
        swap_indices = []
        for word in re.finditer(r"[^\W\d_]{4,}", example.question):
            inner_indices = range(word.start() + 1, word.end() - 1)
            if candidates := [index for index in inner_indices if letters[index] != letters[index + 1]]:
                swap_indices.append(rng.choice(candidates))
        if not swap_indices:
            return None
        typo_count = min(len(swap_indices), max(1, round(rate * len(swap_indices))))
        for index in rng.sample(swap_indices, typo_count):
            letters[index], letters[index + 1] = letters[index + 1], letters[index]
        return example._replace(question="".join(letters))

    return rewrite


def find_and_replace(find: str, replacement: str, within: Literal["question", "passage", "both"] = "both") -> Rewrite:
    """Return a rewrite that replaces `find`: literal, case-sensitive, and never inside a longer word."""
    if not find:
        raise InputError("Give the text to find.")
    left_boundary = r"(?<!\w)" if _needs_word_boundary(find[0]) else ""
    right_boundary = r"(?!\w)" if _needs_word_boundary(find[-1]) else ""
    pattern = re.compile(left_boundary + re.escape(find) + right_boundary)

    def rewrite(example: Example) -> Example | None:
        rewritten = example
        if within != "passage":
            rewritten = rewritten._replace(question=pattern.sub(lambda _: replacement, example.question))
        if within != "question":
            edits = [(*match.span(), replacement) for match in pattern.finditer(example.context)]
            rewritten = edit_passage(rewritten, edits)
        return None if (rewritten.question, rewritten.context) == (example.question, example.context) else rewritten

    return rewrite


def _needs_word_boundary(character: str) -> bool:
    return character.isalnum() and not is_mostly_unspaced([character])


def _find_answer_sentences(example: Example) -> list[tuple[int, int]]:
    sentence_ranges = find_gold_sentences(example, tokenize_passage(example.context))
    return expand_and_merge_spans(example.context, sentence_ranges, margin=0) if sentence_ranges else []
