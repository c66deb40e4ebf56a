"""The model × test table of a run of the suite."""

from dataclasses import dataclass

import pandas as pd

from analysis.export.cells import INTERVAL_NOTE, SIGNIFICANCE_NOTE, Count, NumericCell, Table, build_score_cells
from analysis.results.metrics import get_p_value_column
from analysis.robustness.pairs import list_direction_columns, list_paired_columns, require_pair_columns, summarize_pairs
from analysis.robustness.suite import CONTROL_TEST, NEGATION_TEST, TESTS, check_test_names
from qa_data import InputError

MEASURES = {"invariance": ("f1", "F1"), "abstention": ("abstention", "Abstention rate")}
"""The column prefix and the label of the score that a test with each expectation reports."""
SUITE_NOTE = (
    "Each score is the paired change from the original questions. F1 should not change, and the abstention rate "
    "should rise to 100. Broken counts the answers that were exact matches, and are wrong after the rewrite."
)


@dataclass(frozen=True)
class _BrokenCount(NumericCell):
    """The broken answers, out of those that were right before the change."""

    broken_count: int
    right_count: int

    def __str__(self) -> str:
        return f"{self.broken_count:,} of {self.right_count:,}"

    def to_fields(self) -> dict[str, object]:
        return {"": self.broken_count, " out of": self.right_count}


def summarize_robustness(tried: pd.DataFrame) -> pd.DataFrame:
    """Return a row per model and test of `tried`, a frame from `run_robustness_suite`.

    It has the columns of `rewrite_summary`. `change` and `change_p_value` repeat the difference
    in the measure that the test's `expectation` selects.
    """
    require_pair_columns(tried, "model", "test")
    summaries = []
    for (model, test), pairs in tried.groupby(["model", "test"], sort=False):
        summary, expectation = summarize_pairs(pairs), TESTS[str(test)].expectation
        measure = MEASURES[expectation][0]
        change = {f"change{suffix}": summary[f"{measure}_difference{suffix}"] for suffix in ("", "_low", "_high")}
        p_values = summary[get_p_value_column(measure)]
        labels = pd.DataFrame({"model": [model], "test": test, "expectation": expectation})
        summaries.append(labels.assign(**change, change_p_value=p_values).join(summary))
    return pd.concat(summaries, ignore_index=True)


def compare_robustness_tests(tried: pd.DataFrame, a: str = NEGATION_TEST, b: str = CONTROL_TEST) -> pd.DataFrame:
    """Return a row per model: its F1 and abstention rate in the test `a` minus those in `b`, on shared questions."""
    require_pair_columns(tried, "model", "test")
    check_test_names([a, b])
    keys, names = ["model", "question_key"], list_paired_columns(tried)
    rows_a, rows_b = (tried[tried["test"] == test] for test in (a, b))
    shared_names = ["passage_key", *list_direction_columns(tried)]
    pairs = rows_a[[*keys, *shared_names, *names]].merge(rows_b[[*keys, *names]], on=keys, suffixes=("", "_b"))
    if pairs.empty:
        raise InputError(f"The tests {a} and {b} have no question in common, so they cannot be compared.")
    summaries = {model: summarize_pairs(rows) for model, rows in pairs.groupby("model", sort=False)}
    return pd.concat(summaries, names=["model"]).reset_index("model").reset_index(drop=True)


def describe_negation_effect(tried: pd.DataFrame) -> list[str]:
    """Return a sentence per model on its abstention rate after a harmless negation and after the control phrase."""
    if not {NEGATION_TEST, CONTROL_TEST} <= set(tried["test"]):
        return []
    comparison = compare_robustness_tests(tried)
    differences = build_score_cells(comparison, "abstention_difference", signed=True)
    return [
        f"{row['model']} abstains on {row['abstention_a']:.1f}% of {row['total']:,} answerable questions after a "
        f"harmless negation, and on {row['abstention_b']:.1f}% after its control, a difference of {difference}."
        for row, difference in zip(comparison.to_dict("records"), differences, strict=True)
    ]


def tabulate_robustness(tried: pd.DataFrame) -> Table:
    """Return a row per test, with each model's paired change and its count of broken answers."""
    summary = summarize_robustness(tried).set_index("test")
    totals = summary.groupby("test", sort=False)["total"].agg(["min", "max"])
    tests = totals.index.to_series()
    columns = [
        tests.rename("Test"),
        tests.map(lambda test: MEASURES[TESTS[test].expectation][1]).rename("Change in"),
        pd.Series(list(map(_format_total, totals["min"], totals["max"], strict=True)), totals.index, name="Questions"),
    ]
    for model, rows in summary.groupby("model", sort=False):
        changes = build_score_cells(rows, "change", signed=True, p_value_column="change_p_value")
        columns += [
            pd.Series(changes, rows.index, name=str(model)),
            pd.Series(_build_broken_cells(rows), rows.index, name=f"{model} broken"),
        ]
    notes = (SUITE_NOTE, f"{INTERVAL_NOTE} {SIGNIFICANCE_NOTE}", *describe_negation_effect(tried))
    return Table(pd.concat(columns, axis=1).reset_index(drop=True), notes)


def format_broken_counts(summary: pd.DataFrame) -> list[str]:
    return list(map(str, _build_broken_cells(summary)))


def _build_broken_cells(summary: pd.DataFrame) -> list[_BrokenCount]:
    return list(map(_BrokenCount, summary["broken"], summary["broken"] + summary["both_exact"], strict=True))


def _format_total(min_count: int, max_count: int) -> Count | str:
    """Return a test's number of questions, or their range if the models lack different predictions."""
    return Count(min_count) if min_count == max_count else f"{min_count:,}–{max_count:,}"
