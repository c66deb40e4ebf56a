"""The summary of a regression check, for a pull request. Users' text appears only in code spans."""

import pandas as pd

from analysis.export.cells import (
    INTERVAL_NOTE,
    NO_ANSWER,
    SPREAD_NOTE,
    PValue,
    Table,
    Verbatim,
    build_count_cells,
    build_score_cells,
)
from analysis.export.excerpts import truncate_text
from analysis.export.tables import format_code_span, to_markdown
from analysis.results.question_table import find_example_indices
from analysis.statistics.regression import RegressionCheck
from qa_data import Dataset

MAX_SLICES, MAX_EXAMPLES = 10, 5
MAX_TEXT_LENGTH = 160


def format_check_summary(check: RegressionCheck, data: Dataset) -> str:
    """Return the verdict, its reasons, the worst slices and a few newly broken questions of `data`, in Markdown."""
    candidate, baseline, data_name = map(format_code_span, (check.candidate, check.baseline, data.name))
    reasons = check.list_failures()
    if check.missing_ids:
        ids = ", ".join(
            format_code_span(truncate_text(text, MAX_TEXT_LENGTH)) for text in check.missing_ids[:MAX_EXAMPLES]
        )
        reasons[0] += f" The first: {ids}."
    blocks = [
        f"## Spanscope check {'passed' if check.passed else 'failed'}",
        f"Candidate {candidate} against baseline {baseline} on {data_name}. "
        f"The largest allowed fall in F1 is {check.max_drop:g}.",
        "\n".join(f"- {reason}" for reason in reasons),
        *(to_markdown(table).decode().rstrip() for table in list_check_tables(check, data)),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def list_check_tables(check: RegressionCheck, data: Dataset) -> list[Table]:
    has_groups = check.overall.filter(like="_spread").notna().any(axis=None)
    notes = (INTERVAL_NOTE, SPREAD_NOTE) if has_groups else (INTERVAL_NOTE,)
    tables = [Table(pd.DataFrame(_build_score_columns(check.overall)), notes, "Overall", 0)]
    if len(check.slices):
        tables.append(_build_slice_table(check))
    if len(check.newly_broken):
        tables.append(_build_example_table(check, data))
    return tables


def _build_slice_table(check: RegressionCheck) -> Table:
    slices = check.slices.head(MAX_SLICES)
    columns = {"Slice": list(map(_build_text_cell, slices["description"]))} | _build_score_columns(slices)
    if not check.slices["is_gated"].all():
        return Table(pd.DataFrame(columns), ("No slice was named, so these do not affect the result.",), "Worst slices")
    columns |= {
        "Holm p": list(map(PValue, slices["p_value_adjusted"])),
        "Result": ["FAIL" if has_failed else "pass" for has_failed in slices["failed"]],
    }
    note = (
        f"Showing {len(slices):,} of {len(check.slices):,}, nearest to failing first. "
        f"p tests for a fall of more than {check.max_drop:g}, "
        "corrected for the number of slices."
    )
    return Table(pd.DataFrame(columns), (note,), "Worst slices")


def _build_score_columns(frame: pd.DataFrame) -> dict[str, object]:
    return {
        "Questions": build_count_cells(frame),
        "Baseline F1": build_score_cells(frame, "f1_b"),
        "Candidate F1": build_score_cells(frame, "f1_a"),
        "Change": build_score_cells(frame, "f1_difference", signed=True),
    }


def _build_example_table(check: RegressionCheck, data: Dataset) -> Table:
    rows = check.newly_broken.head(MAX_EXAMPLES)
    examples = [data[index] for index in find_example_indices(rows, data).tolist()]
    columns = {
        "Id": [example.id for example in examples],
        "Question": [example.question for example in examples],
        "Gold answer": [example.answers[0].text if example.answers else "" for example in examples],
        "Baseline": rows["prediction_b"].tolist(),
        "Candidate": rows["prediction"].tolist(),
    }
    frame = pd.DataFrame(columns).map(lambda text: _build_text_cell(text) if text.strip() else NO_ANSWER)
    note = f"Showing {len(rows):,} of {len(check.newly_broken):,} newly broken. Newly right: {check.fixed_count:,}."
    return Table(frame, (note,), "Newly broken")


def _build_text_cell(text: str) -> Verbatim:
    return Verbatim(truncate_text(text, MAX_TEXT_LENGTH))
