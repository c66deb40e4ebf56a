"""Ranks questions by the odds that their gold label is wrong.

Two logistic regressions are fitted to the data set's own labels, most of which are right. One predicts whether the
models' consensus span is a gold answer, and the other whether a question is answerable. They learn how far to trust
each model and its confidence. A label is suspect where they contradict it.
"""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from analysis.labels.votes import Votes
from analysis.results.coverage import normalize_results
from analysis.results.run_groups import split_runs
from analysis.results.schema import require_attributes
from analysis.results.study import require_gold
from analysis.selection.filters import apply_filters
from analysis.statistics.intervals import Floats
from qa_data import InputError

HAS_ANSWER, NO_ANSWER = "seems answerable", "seems unanswerable"
OTHER_SPAN, OTHER_BOUNDARY = "different answer", "different boundary"
REASONS = {
    HAS_ANSWER: "The gold says unanswerable, but a model answers.",
    NO_ANSWER: "The gold has an answer, but a model abstains.",
    OTHER_SPAN: "The best-supported span shares no word with the gold.",
    OTHER_BOUNDARY: "The best-supported span overlaps the gold, but matches no gold answer.",
}
RIDGE_PENALTY = 5.0
"""The precision of the regressions' prior. With few questions, the prior makes the ranking a plain vote."""
# Terms of a gold span's log-odds, chosen with faults planted in dev-tune (benchmarks/label_errors.py).
SENTENCE_GAP_WEIGHT, GOLD_SUPPORT_WEIGHT, EQUIVALENCE_WEIGHT, NO_ANSWER_BIAS = 3.0, 2.5, 1.5, 0.5
NEUTRAL_SUPPORT = 0.4
"""Stands in for the F1 of the models' spans against the gold, where no model has a span."""
_NEWTON_STEP_COUNT = 10


def find_label_errors(results: pd.DataFrame, where: str | Iterable[str] = ()) -> pd.DataFrame:
    """Return a row per question whose gold the models contradict, likeliest label error first.

    The ranking learns from all of `results`, so give filters as `where` instead of applying them first.
    Each run of a group counts as a model.

    Returns:
        `id`, `row`, `question` and `gold_answers`; `reason`, a key of `REASONS`; `suggested_answer`, which is empty
        for "unanswerable"; `votes`, how many of the `model_count` models support it; and `score`, which orders the
        rows and is not a probability.
    """
    require_gold(results)
    require_attributes(results)
    results = normalize_results(results)
    selected_keys = apply_filters(results, where)["question_key"]
    if results["missing"].all():
        raise InputError("No question has a prediction, so there is nothing to compare the gold with.")
    votes = Votes(split_runs(results))
    questions = votes.consensus
    span_logits = _predict_span_logits(votes)
    answerable_logits = _predict_answerable_logits(votes, span_logits)
    is_answerable, gold_f1 = questions["answerable"].to_numpy(), np.nan_to_num(votes.pivot("f1_if_answered"))
    gold_f1 *= votes.has_span

    # The log-odds of each kind of label error, or -inf where no model suggests it.
    has_answer_scores = np.where(
        ~is_answerable & votes.has_answered.any(1) & votes.has_span.any(1),
        answerable_logits + special.log_expit(np.nan_to_num(span_logits)),
        -np.inf,
    )
    implausibility = _score_gold_implausibility(questions)
    mean_support = np.nan_to_num(votes.average_over_spans(gold_f1), nan=NEUTRAL_SUPPORT)
    no_answer_scores = np.where(
        is_answerable & votes.has_abstained.any(1),
        implausibility - answerable_logits - GOLD_SUPPORT_WEIGHT * mean_support + NO_ANSWER_BIAS,
        -np.inf,
    )
    is_equivalent = (questions["equivalent_if_answered"] == 1).to_numpy()
    other_span_scores = np.where(
        is_answerable & votes.has_span.any(1) & (questions["exact_if_answered"] != 1).to_numpy(),
        implausibility + span_logits - GOLD_SUPPORT_WEIGHT * gold_f1.max(1) - EQUIVALENCE_WEIGHT * is_equivalent,
        -np.inf,
    )

    suggests_no_answer = np.isfinite(no_answer_scores) & ((answerable_logits < 0) | np.isinf(other_span_scores))
    reason_masks = [~is_answerable, suggests_no_answer, (questions["f1_if_answered"] > 0).to_numpy()]
    suspects = questions[["id", "row", "question", "gold_answers"]].assign(
        reason=np.select(reason_masks, [HAS_ANSWER, NO_ANSWER, OTHER_BOUNDARY], OTHER_SPAN),
        suggested_answer=questions["best_answer"].mask(suggests_no_answer, ""),
        votes=np.where(suggests_no_answer, votes.has_abstained.sum(1), votes.has_consensus_span.sum(1)),
        model_count=votes.has_prediction.sum(1),
        score=np.maximum.reduce([has_answer_scores, no_answer_scores, other_span_scores]).round(6),
    )
    suspects = suspects[np.isfinite(suspects["score"]) & questions["question_key"].isin(selected_keys)]
    return suspects.sort_values(["score", "id"], ascending=[False, True], ignore_index=True)


def _predict_span_logits(votes: Votes) -> Floats:
    """Return the log-odds that each consensus span is right if its question is answerable; NaN without a span."""
    questions, has_span = votes.consensus, votes.has_span.any(1)
    span_votes = 2.0 * votes.has_consensus_span - votes.has_span
    word_counts = questions["best_answer"].str.count(r"\S+").to_numpy(float)
    features = [
        votes.answer_votes,
        _standardize(votes.pivot("no_answer_score")),
        _standardize(votes.pivot_logits("probability")) * span_votes,
        _standardize(np.log1p(word_counts)),
    ]
    is_right, is_answerable = (questions["exact_if_answered"] == 1).to_numpy(), questions["answerable"].to_numpy()
    return np.where(has_span, _fit_logits(span_votes, features, is_right, is_answerable & has_span), np.nan)


def _predict_answerable_logits(votes: Votes, span_logits: Floats) -> Floats:
    """Return the log-odds that each question is answerable, from everything but its own label."""
    questions, is_answered = votes.consensus, votes.has_answered.any(1)
    is_answerable = questions["answerable"].to_numpy()
    # A question that resembles an answerable one on the same passage attracts that question's answer.
    is_gold_span = pd.Series(is_answerable & (questions["exact_if_answered"] == 1).to_numpy())
    same_span = is_gold_span.groupby([questions["passage_key"].to_numpy(), votes.consensus_codes])
    features = [
        _standardize(votes.pivot("no_answer_score")),
        _standardize(votes.pivot_logits("probability")),
        _standardize(span_logits),
        votes.has_consensus_span,
        is_answered,
        is_answered & (same_span.transform("size") > 1).to_numpy(),
        is_answered & (same_span.transform("sum") > is_gold_span).to_numpy(),
        _standardize(questions[["sentence_overlap", "question_length"]].to_numpy(float)),
        pd.get_dummies(questions[["mismatch", "question_type"]]).to_numpy(),
    ]
    return _fit_logits(votes.answer_votes, features, is_answerable, np.ones_like(is_answerable))


def _score_gold_implausibility(questions: pd.DataFrame) -> Floats:
    """Return the evidence, in log-odds, that needs no model: the gold's sentence or type does not fit the question."""
    sentence_gaps = ((questions["sentence_overlap"] - questions["overlap"]) / 100).clip(lower=0).fillna(0)
    types = questions.loc[questions["answerable"], ["question_type", "answer_type"]].assign(count=1)

    def count_by(*names: str) -> pd.Series:
        return types.groupby(list(names), observed=True)["count"].transform("sum")

    expected_counts = count_by("question_type") * count_by("answer_type") / len(types)
    type_log_ratios = ((expected_counts + 2) / (count_by("question_type", "answer_type") + 2)).apply(np.log)
    return (SENTENCE_GAP_WEIGHT * sentence_gaps).add(type_log_ratios, fill_value=0).to_numpy(float)


def _standardize(values: Floats) -> Floats:
    """Return the z-scores of each column of `values`, limited to ±3. NaN and constant columns become 0."""
    frame = pd.DataFrame(np.where(np.isfinite(values), values, np.nan))
    return np.nan_to_num(((frame - frame.mean()) / frame.std().clip(lower=1e-9)).to_numpy(float)).clip(-3, 3)


def _fit_logits(
    votes: Floats,
    other_features: Sequence[NDArray[np.generic]],
    targets: NDArray[np.bool_],
    is_training: NDArray[np.bool_],
) -> Floats:
    """Fit a ridge logistic regression to the questions in `is_training`, and return every question's log-odds.

    `votes` is (questions, models), from -1 to 1. The prior gives each model the same positive weight.
    """
    features = np.column_stack([votes, np.ones(len(votes)), *other_features])  # (questions, features)
    prior_weights = np.zeros(features.shape[1])
    prior_weights[: votes.shape[1]] = votes.shape[1] ** -0.5
    inputs, weights = features[is_training], np.zeros_like(prior_weights)
    for _ in range(_NEWTON_STEP_COUNT):
        probabilities = special.expit(inputs @ weights)
        gradient = inputs.T @ (probabilities - targets[is_training]) + RIDGE_PENALTY * (weights - prior_weights)
        hessian = (inputs.T * (probabilities * (1 - probabilities))) @ inputs + RIDGE_PENALTY * np.eye(len(weights))
        weights = weights - np.linalg.solve(hessian, gradient)
    return np.asarray(features @ weights)
