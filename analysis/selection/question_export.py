"""The export with one row per question, and the models' answers side by side."""

import numpy as np
import pandas as pd

from analysis.export.tables import truncate_cell
from analysis.results import attributes
from analysis.results.coverage import normalize_results
from analysis.results.metrics import list_metric_columns
from analysis.results.run_groups import RUN_RESULTS, RUN_SEPARATOR, expand_runs
from analysis.results.schema import require_columns
from analysis.selection.groups import find_model_dependent_columns
from analysis.selection.samples import export_frame
from analysis.statistics.comparison import check_unique_questions
from qa_data import Dataset

_ANSWER_COLUMNS = ["prediction", "withheld_answer", "kind"]
"""The columns that describe one run's answer, and so have no mean."""


def export_by_question(rows: pd.DataFrame, data: Dataset, results: pd.DataFrame | None = None) -> pd.DataFrame:
    """Return a row per question of `rows`, with each model's answer and scores in columns named `COLUMN@MODEL`.

    `results` supplies the answers whose rows a filter or a sample removed from `rows`.
    A group has its mean scores, its `stability`, and each run's answer and error kind in `COLUMN@MODEL/RUN`.
    """
    rows = normalize_results(rows)
    results = rows if results is None else normalize_results(results)
    require_columns(results, "prediction")
    questions = rows.drop_duplicates("question_key")
    keys, frame = questions["question_key"].to_numpy(), export_frame(questions, data)
    score_names = [*list_metric_columns(True, results), "stability"]
    added_names = find_model_dependent_columns(results, frame.columns.tolist())
    answer_columns = {}
    for model, model_rows in results[results["question_key"].isin(keys)].groupby("model", observed=True):
        check_unique_questions(str(model), model_rows["question_key"])
        runs = expand_runs(model_rows.filter(["question_key", *_ANSWER_COLUMNS, RUN_RESULTS]))
        has_withheld_answers = "withheld_answer" in runs and runs["withheld_answer"].fillna("").ne("").any()
        runs = runs if has_withheld_answers else runs.drop(columns="withheld_answer", errors="ignore")
        for run, run_rows in runs.groupby(runs.get("run", np.zeros(len(runs))), sort=False, dropna=False):
            suffix = RUN_SEPARATOR + run if isinstance(run, str) else ""
            for name, texts in run_rows.set_index("question_key").filter(_ANSWER_COLUMNS).reindex(keys).items():
                answer_columns[f"{name}@{model}{suffix}"] = texts.map(truncate_cell, na_action="ignore").array
        scores = model_rows.set_index("question_key").filter([*score_names, *added_names])
        if "stability" in scores and scores["stability"].isna().all():
            scores = scores.drop(columns="stability")
        answer_columns |= {f"{name}@{model}": column.reindex(keys).array for name, column in scores.items()}

    per_model_names = {"model", "reply", *_ANSWER_COLUMNS, *score_names, *added_names}
    per_model_names.update(name for name in frame.columns if attributes.get_attribute(name).is_model_dependent)
    frame = frame.drop(columns=list(per_model_names - {"models_right"}), errors="ignore")
    leading = frame.filter(["id", "question", "context", "gold_answers", "models_right"])
    return pd.concat([leading, pd.DataFrame(answer_columns), frame.drop(columns=leading.columns)], axis=1)
