"""Attributes a model's answer, or its abstention, to the words of the question and the passage."""

from typing import NamedTuple

import pandas as pd

from qa_data import Example, InputError
from qa_data.io import limits
from qa_models.interface import Model, Prediction, SupportsAttribution


class AnswerAttribution(NamedTuple):
    span: tuple[int, int]
    """The character offsets of the answer, or of the span that the model withheld."""
    abstains: bool
    score: float
    """The log-probability of `span`, or with `abstains` the no-answer score against it."""
    baseline_score: float
    """The score with every word blanked."""
    words: pd.DataFrame
    """A row per word, in text order: `side` (question or passage), `text`, `start`, `end` and `attribution`."""
    window: int
    window_count: int

    @property
    def completeness_error(self) -> float:
        """The gap between the sum of the attributions and the difference in score, relative to at least 1 nat."""
        difference = self.score - self.baseline_score
        return float(abs(self.words["attribution"].sum() - difference) / max(1, abs(difference)))

    def select_top_words(self, word_count: int) -> pd.DataFrame:
        """Return the `word_count` rows of `words` with the largest magnitude, by descending attribution."""
        top_words = self.words.loc[self.words["attribution"].abs().nlargest(word_count).index]
        return top_words.sort_values("attribution", ascending=False)


def compute_attribution(
    model: Model, example: Example, prediction: Prediction, threshold: float | None
) -> AnswerAttribution:
    """Return integrated gradients for `prediction`, or for the abstention if it abstains at `threshold`."""
    if not isinstance(model, SupportsAttribution):
        raise InputError(
            f"{model.info.name} gives no gradients, so it has no attribution. "
            "Choose a network or an extractive transformer."
        )
    limits.check_question(example.question)
    limits.check_passage(example.context)
    abstains = prediction.abstains(threshold)
    if prediction.start is None:  # The model abstained by selecting a no-answer marker, whose offsets were cleared.
        prediction = model.predict([example])[0] or prediction
    if prediction.start is None or prediction.end is None:
        raise InputError("The passage has no words, so there is no answer to attribute.")
    span = prediction.start, prediction.end
    result = model.attribute_span(example, span, abstains)
    words = pd.DataFrame([*result.question, *result.passage]).assign(attribution=result.values)
    words.insert(0, "side", ["question"] * len(result.question) + ["passage"] * len(result.passage))
    return AnswerAttribution(
        span, abstains, result.score, result.baseline_score, words, result.window, result.window_count
    )
