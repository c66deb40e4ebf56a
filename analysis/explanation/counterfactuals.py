"""Runs a model on changed inputs, and compares its scores before and after."""

from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial

import numpy as np
import pandas as pd

from analysis.results.custom_metrics import CustomMetric
from analysis.results.question_table import QuestionTable
from analysis.results.schema import build_identity_columns, check_model_names
from analysis.results.study import Study, require_gold, select_model_rows
from analysis.results.thresholds import copy_thresholds
from analysis.rewrites import Rewrite
from analysis.robustness.pairs import join_pairs, summarize_pairs
from qa_data import Example, InputError, Progress
from qa_data.io import limits
from qa_models import Model, Prediction, Settings
from qa_models.abstention import predict_normalized


def require_inference_support(model: Model) -> None:
    if not model.info.reads_text:
        raise InputError(f"{model.info.name} is a file of stored answers, so it cannot answer a new question.")


def list_live_models(study: Study) -> list[str]:
    """Return the names of the models that can answer a new question."""
    return [name for name, run in study.runs.items() if run.model.info.reads_text]


def ask(
    model: Model, question: str, context: str, passage_marker: str | None = None, settings: Settings | None = None
) -> Prediction:
    """Run `model` on one question. `passage_marker` is that of the data set that `context` comes from, if any.

    `settings` determine which answers count as abstentions.
    """
    require_inference_support(model)
    for name, text in (("question", question), ("passage", context)):
        if not text.strip():
            raise InputError(f"The {name} is empty. Give both a question and a passage.")
    limits.check_question(question)
    limits.check_passage(context)
    return predict_normalized(model, [Example("asked", question, context)], passage_marker, settings)[0]


def try_rewrite(
    study: Study, results: pd.DataFrame, model: str, rewrite: Rewrite, progress: Progress | None = None
) -> pd.DataFrame:
    """Return a row per question of `results` that `rewrite` applies to.

    `prediction` and the metric columns are those of `model` after the rewrite, and with the suffix `_b` before it.
    """
    rows = select_rewritable_rows(study, results, model)
    rewritten = [rewrite(study.data[study.data.positions[question_id]]) for question_id in rows["id"]]
    rows = rows[np.array([example is not None for example in rewritten], bool)]
    if rows.empty:
        raise InputError(f"This rewrite changes none of these {len(rewritten):,} questions.")
    return score_rewritten_examples(study, rows, model, list(filter(None, rewritten)), progress)


def select_rewritable_rows(study: Study, results: pd.DataFrame, model: str) -> pd.DataFrame:
    """Return the rows of `results` in which `model` has a scored prediction. They must be from `study.data`."""
    require_gold(results)
    rows = select_model_rows(results, model)
    check_model_names([model], study.runs)
    require_inference_support(study.runs[model].model)
    rows = rows[~rows["missing"]]
    if not rows["question_key"].isin(build_identity_columns(study.data)["question_key"]).all():
        raise InputError(f"`results` has rows of {model} that are not from the data set {study.data.name}.")
    return rows


def score_rewritten_examples(
    study: Study, rows: pd.DataFrame, model: str, examples: Sequence[Example], progress: Progress | None = None
) -> pd.DataFrame:
    """Run `model` on `examples`, and return their pair frame. `rows` holds each one's original and its threshold."""
    run, questions = study.runs[model], QuestionTable(study.data.subset("rewritten", examples))
    rewritten_study = Study.from_models(
        questions, {model: run.model}, lambda _label: nullcontext(progress), settings=run.settings
    )
    original_ids = {example.id: original_id for example, original_id in zip(examples, rows["id"], strict=True)}

    def score_with_original_id(metric: CustomMetric, prediction: str, example: Example) -> float:
        return metric.score(prediction, example._replace(id=original_ids[example.id]))  # A metric may look up the id.

    for name, metric in study.custom_metrics.items():
        if name in rows:
            rewritten_study.add_metric(name, partial(score_with_original_id, metric), metric.higher_is_better)
    thresholded_rows = rows.assign(id=[example.id for example in examples])
    return join_pairs(rows, copy_thresholds(rewritten_study.results(attributes=False), thresholded_rows), examples)


def rewrite_summary(tried: pd.DataFrame) -> pd.DataFrame:
    """Summarize `tried`, from `try_rewrite`, in one row: counts, and paired F1 after (`f1_a`) and before (`f1_b`)."""
    return summarize_pairs(tried)
