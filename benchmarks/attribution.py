"""The deletion test: how far an answer's probability falls without the words that each method ranks first.

Usage: python -m benchmarks.attribution [MODEL ...] [--questions N]
"""

import argparse
import random
import time
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import qa_data
import qa_models
from analysis import to_markdown
from analysis.explanation.attention import select_layer_and_head
from analysis.explanation.attribution import compute_attribution
from analysis.explanation.occlusion import compute_support
from analysis.statistics.intervals import ClusteredEstimator, to_percent_columns
from benchmarks.measurement import Row
from qa_data import Example
from qa_models import Explains, Explanation, Model
from spanscope.presentation import display

DEFAULT_MODELS, QUESTION_COUNT = ("bidaf", "bidaf-plus"), 200
# Each side is tested alone. Otherwise a method would beat random deletion merely by preferring the question.
DELETION_COUNTS = {"question": 2, "passage": 5}
RANDOM_DRAW_COUNT = 5
COMPARISONS = (("gradients", "random"), ("attention", "random"), ("gradients", "attention"))


def measure_attribution(models: Sequence[str] = DEFAULT_MODELS, question_count: int = QUESTION_COUNT) -> Iterator[Row]:
    """Yield the mean drop in probability, in points, by model, explained outcome and side."""
    sample = random.Random(0).sample(qa_data.load("dev-report").examples, question_count)
    for name in models:
        model, rng = qa_models.load(name), np.random.default_rng(0)
        trials = pd.DataFrame([row for example in sample for row in _run_deletions(model, example, rng)])
        trials = pd.concat([trials.assign(outcome="all"), trials])
        for (outcome, side), rows in trials.groupby(["outcome", "side"]):
            estimator = ClusteredEstimator(pd.factorize(rows["context"])[0])
            row: Row = {"Model": name, "Explains": outcome, "Deleted from": side, "Questions": len(rows)}
            row |= {method.capitalize(): 100 * rows[method].mean() for method in ("gradients", "attention", "random")}
            for first, second in COMPARISONS:
                estimate, _ = estimator.estimate_difference(rows[first] - rows[second])
                columns = pd.DataFrame(to_percent_columns("drop", estimate))
                [row[f"{first.capitalize()} − {second}"]] = display.format_with_interval(columns, "drop", signed=True)
            errors = rows["completeness_error"]
            row["Completeness error, median and maximum"] = f"{errors.median():.1%}, {errors.max():.1%}"
            yield row | {"CPU seconds": f"{rows['cpu_seconds'].mean():.2f}"}


def _run_deletions(model: Model, example: Example, rng: np.random.Generator) -> Iterator[Row]:
    """Yield each method's drop on each side. The best span and punctuation are never deleted."""
    assert isinstance(model, Explains)
    [prediction], threshold = model.predict([example]), model.info.threshold
    assert prediction is not None
    start_time = time.process_time()
    attribution = compute_attribution(model, example, prediction, threshold)
    cpu_seconds = time.process_time() - start_time
    words, span, answer = attribution.words, attribution.span, prediction.answer(threshold)
    explanation, support = model.explain(example, span), compute_support(prediction, answer, threshold)

    def measure_drop(side: str, candidates: pd.DataFrame, priorities: Sequence[NDArray[np.floating]]) -> float:
        rankings = (np.argsort(-values)[: DELETION_COUNTS[side]] for values in priorities)
        predictions = model.predict([_delete_words(example, side, candidates.iloc[indices]) for indices in rankings])
        return support - float(np.mean([compute_support(after, answer, threshold) for after in predictions if after]))

    in_span = (words["side"] == "passage") & (words["start"] < span[1]) & (span[0] < words["end"])
    is_word = words["text"].map(lambda text: any(map(str.isalnum, text)))
    for side in DELETION_COUNTS:
        candidates = words[(words["side"] == side) & is_word & ~in_span]
        attention = candidates["start"].map(_compute_received_attention(explanation, side, span))
        yield {
            "context": example.context,
            "outcome": "abstention" if attribution.abstains else "answer",
            "side": side,
            "gradients": measure_drop(side, candidates, [candidates["attribution"].to_numpy()]),
            "attention": measure_drop(side, candidates, [attention.to_numpy()]),
            "random": measure_drop(side, candidates, list(rng.random((RANDOM_DRAW_COUNT, len(candidates))))),
            "completeness_error": attribution.completeness_error,
            "cpu_seconds": cpu_seconds,
        }


def _compute_received_attention(explanation: Explanation, side: str, span: tuple[int, int]) -> dict[int | None, float]:
    """Return, by start offset, the mean weight of each word of `side` in the first map that attends to that side.

    If the rows are passage words, only those of `span` count. Layers and heads are averaged.
    """
    attention = select_layer_and_head(next(source for source in explanation.maps if source.columns.side == side))
    is_counted = [
        attention.rows.side != "passage" or ((token.start or 0) < span[1] and span[0] < (token.end or 0))
        for token in attention.rows.tokens
    ]
    starts = [token.start for token in attention.columns.tokens]
    return dict(zip(starts, attention.weights[is_counted].mean(0).tolist(), strict=True))


def _delete_words(example: Example, side: str, words: pd.DataFrame) -> Example:
    text = example.question if side == "question" else example.context
    for start, end in sorted(zip(words["start"], words["end"], strict=True), reverse=True):
        is_spaced = text[start - 1 : start] == " " and not text[end : end + 1].isalnum()
        text = text[: start - is_spaced] + text[end:]  # A double space would be a subword.
    return example._replace(question=text) if side == "question" else example._replace(context=text)


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.attribution")
    parser.add_argument("models", nargs="*", default=DEFAULT_MODELS, metavar="MODEL")
    parser.add_argument("--questions", type=int, default=QUESTION_COUNT, metavar="N")
    arguments = parser.parse_args()
    print(to_markdown(pd.DataFrame(measure_attribution(arguments.models, arguments.questions))).decode())
