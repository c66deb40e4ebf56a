import io
import re

import pandas as pd
import pytest

import analysis
from analysis.export.cells import Score, Table, build_score_cells
from analysis.export.result_tables import format_scores
from analysis.export.tables import format_tables
from qa_data import InputError


@pytest.fixture(scope="module")
def results(demo):
    """`good` is always right, `fair` misses one question, and `poor` every other one."""
    gold = {example.id: example.gold_texts[0] if example.answers else "" for example in demo}
    models = {
        "poor": gold | dict.fromkeys(list(gold)[::2], "zzz"),
        "good": gold,
        "fair": gold | {demo[0].id: "zzz"},
    }
    return analysis.Study.open(demo, models).results(attributes=False)


def read_rows(table):
    lines = analysis.to_markdown(table).decode().splitlines()
    header, _, *rows = (line.strip("| ").split(" | ") for line in lines if line.startswith("|"))
    return [dict(zip(header, row, strict=True)) for row in rows]


def test_tabulate_scores_bolds_best_and_marks_only_significant_gaps(results):
    poor, good, fair = read_rows(analysis.tabulate_scores(results))
    assert list(good) == ["Model", "Questions", "F1", "EM", "Equivalent", "Answerable F1", "Unanswerable"]
    assert [row["F1"].split()[0] for row in (poor, good, fair)] == [r"50.0\*\*\*", "**100.0**", "99.5"]


def test_format_scores_marks_study_and_results_alike(demo):
    gold = {example.id: "".join(example.gold_texts[:1]) for example in demo}
    study = analysis.Study.open(demo, {"good": gold, "poor": dict.fromkeys(gold, "zzz")})
    source = format_scores(study, "latex")
    assert source == format_scores(study.results(attributes=False), "latex")
    assert r"0.0\textsuperscript{{*}{*}{*}}" in source
    for call in (lambda: format_scores(study, "html"), lambda: format_scores([]), lambda: analysis.to_latex(study)):
        with pytest.raises(InputError):
            call()


def test_to_markdown_keeps_attribute_named_like_fixed_column(results):
    rows = read_rows(analysis.scoreboard(results).assign(Model=["x", "y", "z"]))
    assert (rows[0]["Model (attribute)"], rows[0]["Model"]) == ("x", "poor")


def test_to_latex_writes_scoreboard_as_one_readable_tabular(results):
    source = analysis.to_latex(analysis.scoreboard(results)).decode()
    assert source.count(r"\begin{tabular}") == 1
    assert re.search(r"good & .*\\textbf\{100\.0\} \(\d\d\.\d--100\.0\)", source)
    assert "Questions: 200." in source
    assert "HasAns" not in source


def test_to_markdown_recognizes_edited_scoreboard(results):
    scores = analysis.scoreboard(results).assign(family=["x", "x", "y"], size=[1, 2, 3]).iloc[::-1]
    rows = read_rows(scores[["model", "f1", "f1_low", "f1_high", "family", "size"]])
    assert list(rows[0]) == ["family", "Model", "F1", "size"]
    assert [(row["Model"], row["size"]) for row in rows] == [("fair", "3"), ("good", "2"), ("poor", "1")]


def test_to_markdown_bolds_best_within_each_group(results):
    rows = read_rows(analysis.breakdown(results[results["model"] != "fair"], "answerable"))
    assert [(row["Answerability"], row["Model"]) for row in rows if "**" in row["F1"]] == [
        ("answerable", "good"), ("unanswerable", "good"),
    ]  # fmt: skip


def test_to_markdown_writes_comparisons_with_names_and_marks(results):
    f1_row, *_ = read_rows(analysis.compare(results, "poor", "good"))
    assert (f1_row["good"].split()[0], f1_row["Difference"].split()[0]) == ("**100.0**", r"−50.0\*\*\*")
    pairs = read_rows(analysis.compare_all(results))
    assert [(row["A"], row["B"], "*" in row["F1 difference"]) for row in pairs] == [
        ("poor", "good", True), ("poor", "fair", True), ("good", "fair", False),
    ]  # fmt: skip


def test_to_markdown_bolds_lowest_custom_cost(demo):
    study = analysis.Study.open(demo, {"short": {demo[0].id: "a"}, "long": {demo[0].id: "abc"}})
    study.add_metric("cost", lambda prediction, _example: len(prediction), higher_is_better=False)
    rows = read_rows(analysis.scoreboard(study.results(attributes=False)))
    assert [row["cost"].startswith("**") for row in rows] == [True, False]


def test_build_score_cells_shows_digits_of_small_scale():
    frame = pd.DataFrame({"x": [0.00123], "x_low": [0.0011], "x_high": [0.0014]})
    assert str(*build_score_cells(frame, "x", is_percentage=False)) == "0.00123 (0.00110–0.00140)"


def test_format_tables_stacks_csv_with_numeric_columns():
    tables = [
        Table(pd.DataFrame({"Model": ["=a"], "F1": [Score(-1.234, -2, 0, signed=True, mark="*")]}), title="One"),
        Table(pd.DataFrame({"Group": ["g"], "F1": [Score(5, 4, 6)]}), title="Two"),
    ]
    frame = pd.read_csv(io.StringIO(format_tables(tables, "csv"))).fillna("")
    assert list(frame) == ["Table", "Model", "Group", "F1", "F1 low", "F1 high", "F1 mark"]
    assert frame.to_numpy().tolist() == [["One", "'=a", "", -1.23, -2, 0, "*"], ["Two", "", "g", 5, 4, 6, ""]]
