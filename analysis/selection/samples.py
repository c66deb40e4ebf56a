"""Seeded samples of right and wrong answers, and their export."""

import numpy as np
import pandas as pd

from analysis.export.excerpts import build_excerpt
from analysis.export.tables import MAX_CELL_LENGTH, fits_cell, truncate_cell
from analysis.labels.store import BASELINE_COLUMNS
from analysis.results import attributes
from analysis.results.coverage import normalize_results
from analysis.results.error_kinds import find_answer_span
from analysis.results.metrics import list_metric_columns
from analysis.results.question_table import find_example_indices, list_user_columns
from analysis.results.run_groups import select_first_runs
from analysis.results.schema import draw_random_keys, require_columns
from analysis.results.study import require_gold
from analysis.selection import groups
from qa_data import Dataset, InputError

EXCERPT_MARGIN = 1_000
_LEADING_COLUMNS = ("id", "model", "question", "context", "gold_answers", "prediction", "withheld_answer")


def draw_sample(
    results: pd.DataFrame, correct: int = 15, wrong: int = 15, seed: int = 0, stratify: str | None = None
) -> pd.DataFrame:
    """Return up to `correct` exact matches and `wrong` errors for each model.

    The groups of the attribute `stratify` are sampled round-robin, so that rare groups are included.
    """
    require_gold(results)
    if min(correct, wrong, seed) < 0:
        raise InputError(f"The sample sizes and the seed cannot be negative: {correct=}, {wrong=}, {seed=}.")
    results = normalize_results(results)
    require_columns(results, "right")
    scored = results[results["scored"]]
    # A question's key depends only on its content and the seed: not on row order, the filter or the model.
    random_keys = draw_random_keys(scored["question_key"], seed)
    strata = groups.group_results(scored, stratify or ()).codes
    keys = pd.DataFrame(
        {"model": scored["model"].array, "right": scored["right"].array, "stratum": strata, "random_key": random_keys}
    )
    keys = keys.sort_values("random_key")
    keys["rank_in_stratum"] = keys.groupby(["model", "right", "stratum"], observed=True).cumcount()
    keys = keys.sort_values(["model", "right", "rank_in_stratum", "random_key"])
    is_selected = keys.groupby(["model", "right"], observed=True).cumcount() < np.where(keys["right"], correct, wrong)
    return scored.take(keys.index[is_selected].to_numpy())


def export_frame(rows: pd.DataFrame, data: Dataset) -> pd.DataFrame:
    """Return the export columns of `rows`, with texts that fit a spreadsheet cell and `data.` columns verbatim.

    A group's row has its first run's answer and scores.
    The last columns repeat the labels, so that `plan_import` can tell which cells were edited.
    """
    require_columns(rows, "prediction", "start")
    reply_columns = ["reply"] if "reply" in rows and rows["reply"].notna().any() else []
    names = [*_LEADING_COLUMNS, *reply_columns, *list_metric_columns(True, rows), "kind", "tags", "note"]
    names += [*attributes.list_attributes(rows), "no_answer_probability"]
    frame = select_first_runs(rows).assign(**{name: "" for name in ("tags", "note") if name not in rows})
    frame = frame[[name for name in dict.fromkeys(names) if name in frame and name != "right"]]
    indices = find_example_indices(rows, data)
    if (indices < 0).any():
        raise InputError(
            f"{(indices < 0).sum():,} rows are not questions of {data.name}. Export each data set separately."
        )
    examples, contexts = [data[index] for index in indices.tolist()], []
    for example, text, start in zip(examples, rows["prediction"].fillna(""), rows["start"], strict=True):
        context = example.context
        if not fits_cell(context):
            spans = [answer.span for answer in example.answers or ()]
            spans.append(find_answer_span(example, text, None if np.isnan(start) else int(start)))
            context = build_excerpt(context, spans, EXCERPT_MARGIN, MAX_CELL_LENGTH // 2)
        contexts.append(context)
    user_columns = {
        name: [example.extra.get(source_name, "") for example in examples]
        for name, source_name in list_user_columns(data).items()
        if name in frame
    }
    frame = frame.assign(context=contexts, **user_columns)
    truncated_columns = {
        name: frame[name].map(truncate_cell, na_action="ignore")
        for name in ("question", "gold_answers", "prediction", "withheld_answer", "reply", "note", *user_columns)
        if name in frame
    }
    frame = frame.assign(**truncated_columns)
    return frame.assign(**{column: frame[field] for field, column in BASELINE_COLUMNS.items()}).reset_index(drop=True)
