"""Sentences that tell the user how far a study's scores can be trusted."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.results.coverage import MissingPolicy


def merge_model_notices(notices_by_model: Mapping[str, Iterable[str]]) -> list[str]:
    """Return each distinct notice once, prefixed with the names of the models that have it."""
    names_by_notice: defaultdict[str, list[str]] = defaultdict(list)
    for name, notices in notices_by_model.items():
        for notice in notices:
            names_by_notice[notice].append(name)
    return [f"{', '.join(names)}: {notice}" for notice, names in names_by_notice.items()]


def describe_runs(notices: Mapping[str, Sequence[str]], texts: Mapping[str, Sequence[str | None]]) -> list[str]:
    """Return a group's notices, from the `notices` and answer `texts` of each run. Only partial ones name the runs."""
    shared = [notice for notice in next(iter(notices.values())) if all(notice in other for other in notices.values())]
    partial = {
        name: [notice for notice in run_notices if notice not in shared] for name, run_notices in notices.items()
    }
    names_by_texts: defaultdict[tuple[str | None, ...], list[str]] = defaultdict(list)
    for name, run_texts in texts.items():
        names_by_texts[tuple(run_texts)].append(name)
        if None in run_texts and any(other.count(None) < run_texts.count(None) for other in texts.values()):
            partial[name].append(f"It lacks {run_texts.count(None):,} predictions, so the group lacks them too.")
    duplicates = [
        f"The runs {', '.join(names)} have identical answers. If they are copies of one run, the spread is too small."
        for names in names_by_texts.values()
        if len(names) > 1
    ]
    return [*shared, *merge_model_notices(partial), *duplicates]


def describe_tuning(is_tuned: pd.Series, tuning_set: str | None) -> list[str]:
    """Return a warning if a model's threshold was tuned on any scored question, which `is_tuned` marks."""
    if not is_tuned.any():
        return []
    notice = (
        f"The no-answer threshold was chosen on {tuning_set}, which holds {is_tuned.sum():,} of these "
        f"{len(is_tuned):,} questions, so scores are a little optimistic."
    )
    return [f"{notice} dev-report is the half that was never tuned on." if tuning_set == "dev-tune" else notice]


def describe_coverage(is_missing: dict[str, NDArray[np.bool_]], missing: MissingPolicy) -> list[str]:
    """Return notices that state the coverage, from each model's mask of the questions without a prediction."""
    masks = np.array(list(is_missing.values()))
    question_count, shared_count = masks.shape[1], int((~masks.any(axis=0)).sum())
    outcome = "score 0" if missing == "wrong" else "are left out"
    notices = [
        f"{name}: {mask.sum():,} of {question_count:,} questions have no prediction, and {outcome}."
        for name, mask in is_missing.items()
        if mask.any()
    ]
    if missing == "wrong" or (masks == masks[0]).all():
        return notices
    if missing == "skip":
        return [*notices, "Each model is scored on its own questions, so the scores are not comparable."]
    return [
        *notices,
        f"All models are scored on the {shared_count:,} of {question_count:,} questions that all of them have "
        f"({shared_count / question_count:.1%}).",
    ]
