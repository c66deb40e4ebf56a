"""The prompts of `audit --review`."""

import pandas as pd
import typer

from analysis import Labels
from analysis.export.excerpts import build_excerpt
from analysis.labels.decisions import DECISIONS_WITH_ANSWER, Decision
from analysis.results.error_kinds import find_answer_span
from qa_data import InputError
from spanscope.cli.console import print_notices, sanitize_terminal_text
from spanscope.presentation.display import format_answer

MAX_PASSAGE_LENGTH, EXCERPT_MARGIN = 4_000, 1_000
"""In characters. A longer passage is cut to the margin around its answers."""
_DECISIONS_BY_KEY: dict[str, Decision] = {
    "c": "confirm", "a": "accept", "r": "replace", "u": "unanswerable", "e": "exclude"
}  # fmt: skip
_REVIEW_PROMPT = "[c]onfirm gold, [a]dd answer, [r]eplace gold, [u]nanswerable, [e]xclude, [s]kip, [q]uit"


def review_suspects(suspects: pd.DataFrame, labels: Labels) -> None:
    for position, suspect in enumerate(suspects.to_dict("records"), 1):
        example, suggestion = labels.data[suspect["row"]], suspect["suggested_answer"]
        spans = [*(answer.span for answer in example.answers or ()), find_answer_span(example, suggestion)]
        margin = MAX_PASSAGE_LENGTH if len(example.context) <= MAX_PASSAGE_LENGTH else EXCERPT_MARGIN
        lines = [
            f"\n{position:,} of {len(suspects):,}, id {example.id}: {suspect['reason']}",
            build_excerpt(example.context, spans, margin, MAX_PASSAGE_LENGTH),
            f"Question:   {example.question}",
            f"Gold:       {format_answer(suspect['gold_answers'])}",
            f"Suggestion: {format_answer(suggestion)} ({suspect['votes']} of {suspect['model_count']} models)",
        ]
        print(sanitize_terminal_text("\n".join(lines)))
        if not _prompt_decision(labels, example.id, suggestion):
            return


def _prompt_decision(labels: Labels, question_id: str, suggestion: str) -> bool:
    """Ask until the reply is valid, and store it. Return False if the user quits."""
    while (key := typer.prompt(_REVIEW_PROMPT, "s").strip().lower()[:1]) not in ("s", "q"):
        if decision := _DECISIONS_BY_KEY.get(key):
            default = sanitize_terminal_text(suggestion) or None
            answer = typer.prompt("Answer", default) if decision in DECISIONS_WITH_ANSWER else ""
            try:
                labels.correct(question_id, decision, answer)
                break
            except InputError as error:
                print_notices([str(error)])
    return key != "q"
