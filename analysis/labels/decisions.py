"""The user's decision on one question's gold answers."""

from typing import Literal, NamedTuple, get_args

from analysis.results.error_kinds import find_answer_span
from qa_data import Answer, Example, InputError
from qa_data.text.messages import quote_text
from qa_data.text.offsets import find_answer_start

Decision = Literal["confirm", "accept", "replace", "unanswerable", "exclude"]
"""`accept` adds an answer to the gold, and `replace` makes it the only one."""
DECISIONS: tuple[Decision, ...] = get_args(Decision)
DECISIONS_WITH_ANSWER = ("accept", "replace")
MAX_ANSWER_LENGTH = 10_000


class Correction(NamedTuple):
    decision: Decision
    answers: tuple[Answer, ...] = ()
    """The answers that the user gave. Empty unless `decision` is in `DECISIONS_WITH_ANSWER`."""

    @classmethod
    def parse(cls, example: Example, decision: Decision, answer: str = "", start: int | None = None) -> Correction:
        """Return the validated correction of `example`. `start` selects an occurrence of `answer` in the passage."""
        if decision not in DECISIONS:
            raise InputError(f"Unknown decision {decision!r}. Choose from: {', '.join(DECISIONS)}.")
        if example.answers is None:
            raise InputError(f"The question '{example.id}' has no gold label to correct.")
        if not isinstance(answer, str):
            raise InputError(f"The answer must be a string, not {answer!r:.40}.")
        text = answer.strip()
        if bool(text) != (decision in DECISIONS_WITH_ANSWER):
            raise InputError(f"The decision '{decision}' {'takes no' if text else 'needs an'} answer.")
        return cls(decision, (_locate_answer(example, text, start),) if text else ())

    def merge(self, earlier: Correction | None) -> Correction:
        """Return this correction as it follows `earlier`: an accepted answer joins the answers given before."""
        if self.decision != "accept" or earlier is None or not earlier.answers:
            return self
        return Correction(earlier.decision, tuple(dict.fromkeys(earlier.answers + self.answers)))

    def apply(self, example: Example) -> Example | None:
        """Return `example` with its corrected gold answers, or None if it is excluded."""
        if self.decision == "exclude":
            return None
        kept_answers = example.answers or () if self.decision in ("confirm", "accept") else ()
        new_answers = tuple(answer for answer in self.answers if answer not in kept_answers)
        return example._replace(answers=kept_answers + new_answers)


def _locate_answer(example: Example, text: str, start: int | None) -> Answer:
    """Return `text` as a span of the passage. Other text is valid only if a gold answer is not a span either."""
    if len(text) > MAX_ANSWER_LENGTH:
        raise InputError(f"The answer has {len(text):,} characters. Shorten it to {MAX_ANSWER_LENGTH:,}.")
    if start is not None and not (start >= 0 and example.context.startswith(text, start)):
        raise InputError(f"The passage does not have {quote_text(text)} at the offset {start}.")
    if start is None and not example.answers:  # Prefer a whole word: "12" must not be located in "1912".
        start = find_answer_start(text, example.context, None)
    if span := find_answer_span(example, text, start):
        return Answer(example.context[slice(*span)], span[0])
    if any(answer.start is None for answer in example.answers or ()):
        return Answer(text, None)
    raise InputError(f"The passage does not contain {quote_text(text)}. Copy the answer from the passage.")
