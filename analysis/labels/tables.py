"""Readable tables of suspects, corrections, corrected scores, tag rates and imported labels."""

import pandas as pd

from analysis.export.cells import INTERVAL_NOTE, NO_ANSWER, NO_VALUE, Table, Verbatim, build_score_cells

DECISION_LABELS = {
    "confirm": "Gold confirmed",
    "accept": "Answer added",
    "replace": "Gold replaced",
    "unanswerable": "Marked unanswerable",
    "exclude": "Excluded",
}
OUTCOME_LABELS = {"wrong": "Wrong answers", "right": "Right answers", "all": "All questions"}
CORRECTION_BIAS_NOTE = (
    "Corrected scores are not comparable with published ones, and favor the models that chose which labels to review."
)


def build_suspect_table(suspects: pd.DataFrame) -> Table:
    """`suspects` holds rows of `find_label_errors`."""
    votes = zip(suspects["votes"], suspects["model_count"], strict=True)
    columns = {
        **_build_question_columns(suspects),
        "Suggestion": build_answer_cells(suspects["suggested_answer"]),
        "Reason": suspects["reason"].tolist(),
        "Models": [f"{count} of {model_count}" for count, model_count in votes],
    }
    return Table(pd.DataFrame(columns))


def build_correction_table(corrections: pd.DataFrame) -> Table:
    """`corrections` holds rows of `list_corrections`."""
    columns = {
        **_build_question_columns(corrections),
        "Decision": [DECISION_LABELS[decision] for decision in corrections["decision"]],
        "Corrected answers": build_answer_cells(corrections["corrected_answers"]),
    }
    return Table(pd.DataFrame(columns))


def build_corrected_score_table(scores: pd.DataFrame) -> Table:
    """`scores` is a frame from `compute_corrected_scores`."""
    columns: dict[str, object] = {"Model": scores["model"].tolist()}
    for name, label in (("f1", "F1"), ("exact", "EM")):
        columns[f"Official {label}"] = build_score_cells(scores, name)
        columns[f"Corrected {label}"] = build_score_cells(scores, f"corrected_{name}")
    for name, label in (("total", "Questions"), ("corrected_total", "After exclusions"), ("corrections", "Changed")):
        columns[label] = scores[name].tolist()
    return Table(pd.DataFrame(columns), (INTERVAL_NOTE, CORRECTION_BIAS_NOTE), "With your corrections")


def build_tag_rate_table(rates: pd.DataFrame) -> Table:
    """`rates` is a frame from `compute_tag_rates`."""
    columns = {
        "Tag": list(map(Verbatim, rates["tag"])),
        "Model": rates["model"].tolist(),
        "Among": [OUTCOME_LABELS[outcome] for outcome in rates["outcome"]],
        "Rate (%)": build_score_cells(rates, "rate"),
        "Tagged": rates["count"].tolist(),
        "Sampled": rates["total"].tolist(),
        "Out of": rates["population"].tolist(),
    }
    return Table(pd.DataFrame(columns), (INTERVAL_NOTE,), key_column_count=3)


def build_label_change_table(changes: pd.DataFrame) -> Table:
    """`changes` is a frame from `LabelImport.build_change_frame`. Conflicts come first."""
    changes = changes.sort_values("conflict", ascending=False, kind="stable")
    columns = {
        "Question": list(map(Verbatim, changes["question"])),
        "Field": changes["field"].tolist(),
        "Stored": list(map(Verbatim, changes["stored"])),
        "Imported": list(map(Verbatim, changes["imported"])),
        "Change": ["⚠ Conflict" if is_conflict else "New" for is_conflict in changes["conflict"]],
    }
    return Table(pd.DataFrame(columns))


def _build_question_columns(frame: pd.DataFrame) -> dict[str, object]:
    return {
        "Id": list(map(Verbatim, frame["id"])),
        "Question": list(map(Verbatim, frame["question"])),
        "Gold answers": build_answer_cells(frame["gold_answers"]),
    }


def build_answer_cells(texts: pd.Series) -> list[Verbatim | str]:
    return [NO_VALUE if pd.isna(text) else Verbatim(text) if text else NO_ANSWER for text in texts]
