"""Transformations of an example that keep its gold offsets valid. Each returns None where it does not apply."""

from analysis.rewrites.distractors import add_distractor
from analysis.rewrites.editing import (
    Edit,
    Rewrite,
    add_typos,
    edit_passage,
    find_and_replace,
    keep_answer_sentence,
    remove_answer_sentence,
    tokenize_passage,
)
from analysis.rewrites.negations import add_harmless_phrase, negate_question
from analysis.rewrites.swaps import rename_entity, swap_entity, swap_number

__all__ = [
    "Edit", "Rewrite", "add_distractor", "add_harmless_phrase", "add_typos", "edit_passage", "find_and_replace",
    "keep_answer_sentence", "negate_question", "remove_answer_sentence", "rename_entity", "swap_entity", "swap_number",
    "tokenize_passage",
]  # fmt: skip
