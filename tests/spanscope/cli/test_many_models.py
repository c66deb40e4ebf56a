import csv
import io
import json
from pathlib import Path

import pandas as pd
import pytest
from rich.console import Console

from analysis.export.cells import Count, Score, Table
from spanscope.cli.terminal_table import layout_table


@pytest.fixture(autouse=True)
def write_runs(run_command):
    """On one.csv, `run-N.json` is right on the first N of the 4 questions."""
    for right_count in range(5):
        answers = {f"a{index}": "noon" if index < right_count else "Bees" for index in range(4)}
        Path(f"run-{right_count}.json").write_text(json.dumps(answers))


def test_evaluate_groups_glob_and_repeated_name(run_command):
    records = run_command("evaluate all=run-*.json two=run-1.json run-0.json two=run-4.json --data one.csv --json")
    assert [(record["model"], record["runs"], record["f1"]) for record in records] == [
        ("all", 5, 50), ("two", 2, 62.5), ("run-0", 1, 0),
    ]  # fmt: skip


def test_compare_prints_all_pairs_with_ranks(run_command):
    records = run_command("compare run-1.json run-4.json run-2.json --data one.csv --by answerable --json")
    assert [(record["a"], record["b"], record["f1_difference"], record["rank_a"]) for record in records] == [
        ("run-1", "run-4", -75, 3), ("run-1", "run-2", -25, 3), ("run-4", "run-2", 50, 1),
    ]  # fmt: skip
    for rows in (records, [record["by"][0] for record in records]):
        assert rows[0]["p_value_adjusted"] == pytest.approx(min(1, 3 * rows[0]["p_value"]))
    output = run_command("compare run-1.json run-4.json run-2.json --data one.csv --format markdown")
    assert all(text in output for text in ("| 1 | run-4 | a |", "Holm p", "cannot speak for their architectures"))


def test_threshold_option_applies_by_name(run_command):
    Path("scored.csv").write_text("\n".join(["id,prediction,no_answer_score", *(f"a{i},noon,{i}" for i in range(4))]))
    command = "evaluate x=scored.csv y=scored.csv z=scored.csv --data one.csv --json --threshold"
    records = run_command(f"{command} x=1.5 --threshold -1 --threshold z=2")
    assert [(record["threshold"], record["f1"]) for record in records] == [(1.5, 50), (-1, 0), (2, 75)]
    tuned, *_ = run_command(f"{command} x=tuned")
    assert tuned["f1"] == tuned["cross_validated_f1"]


def test_export_writes_row_per_question(run_command):
    run_command("export run-1.json run-2.json --data one.csv --where right=no --by-question --all --out rows.csv")
    frame = pd.read_csv("rows.csv").sort_values("id")
    assert frame[["id", "prediction@run-1", "prediction@run-2"]].to_numpy().tolist() == [
        ["a1", "Bees", "noon"], ["a2", "Bees", "Bees"], ["a3", "Bees", "Bees"],
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("command", "expected_header"),
    [
        ("evaluate run-1.json run-2.json --by answerable", "F1 low"),
        ("compare run-1.json run-2.json --by answerable", "F1 difference low"),
        ("slices run-1.json run-2.json run-3.json --outcome models_right=0", "Slice"),
        ("corrections", "Decision"),
    ],
)
def test_csv_format_prints_one_rectangular_table(run_command, monkeypatch, command, expected_header):
    monkeypatch.setattr("spanscope.cli.console.stderr_console", Console(file=io.StringIO()))
    header, *rows = csv.reader(io.StringIO(run_command(f"{command} --data one.csv --format csv")))
    assert expected_header in header
    assert all(len(row) == len(header) for row in rows)


def test_check_exits_with_status_3_on_failure(run_command):
    assert "check passed" in run_command("check run-3.json run-4.json --data one.csv --max-drop 25")
    command = "check run-3.json run-4.json --data one.csv --max-drop 24 --where id=a0 --json"
    record = run_command(command, expected_status=3)
    assert (record["passed"], record["total"], record["newly_broken"]) == (False, 4, ["a3"])
    output = run_command("check easy.json run-4.json --data one.csv --max-drop 100", expected_status=3)
    assert "lacks 2 predictions" in output


@pytest.mark.parametrize(
    ("name", "content"),
    [("x.json", "{}"), ("x.json", ""), ("x.csv", "Id,Predicted"), ("x.json", '{"z": "a"}'), ("x.json", '{"a3": "a"}')],
)
def test_check_fails_candidate_without_shared_prediction(run_command, name, content):
    Path(name).write_text(content)
    record = run_command(f"check {name} easy.json --data one.csv --max-drop 100 --json", expected_status=3)
    assert (record["missing_predictions"], record["f1_a"]) == (2, 0)


def test_check_rejects_empty_baseline(run_command):
    Path("x.json").write_text("{}")
    assert "x.json: It holds no" in run_command("check easy.json x.json --data one.csv --max-drop 1", expected_status=1)


def test_compare_gives_oracle_in_json_and_csv(run_command):
    command = "compare run-1.json run-3.json run-2.json --data one.csv"
    oracles = [record["oracle"] for record in run_command(f"{command} --json")]
    assert {(oracle["f1"], oracle["all_right"], oracle["none_right"]) for oracle in oracles} == {(75, 1, 1)}
    assert "Oracle,,(best for each question),,,,4,75," in run_command(f"{command} --format csv")


def test_compare_ranks_models_that_overlap_only_in_pairs(run_command):
    for index in range(3):
        Path(f"part-{index}.json").write_text(json.dumps({f"a{index}": "noon", f"a{(index + 1) % 3}": "noon"}))
    command = "compare part-0.json part-1.json part-2.json --data one.csv --missing skip"
    assert [record["oracle"] for record in run_command(f"{command} --json")] == [None] * 3
    assert "Ranking" in run_command(command)


@pytest.mark.parametrize("text", ["abc", "nan", "x="])
def test_threshold_option_rejects_invalid_value_as_usage_error(run_command, text):
    assert "a number or tuned" in run_command(f"evaluate run-1.json --threshold {text}", expected_status=2)


def test_hide_torch_is_skipped_if_any_run_of_group_reads_text(run_command, monkeypatch):
    monkeypatch.setattr("spanscope.cli.loading.hide_torch", lambda: pytest.fail("torch was hidden"))
    [record] = run_command("evaluate x=run-1.json x=bidaf --data one.csv --json")
    assert record["runs"] == 2


@pytest.mark.parametrize(
    ("command", "expected_message"),
    [
        ("compare run-*.json", "two or more models"),
        ("check run-1.json run-2.json run-3.json --max-drop 1", "quote its glob"),
        ("slices run-1.json run-2.json run-3.json", "one or two models"),
        ("predict run-*.json --out out.json", "takes one run"),
        ("evaluate run-1.json --threshold other=1", "No model 'other'"),
        ("evaluate x=run-1.json --threshold x=1 --threshold x=2", "one --threshold for x"),
    ],
)
def test_invalid_model_options_give_input_error(run_command, command, expected_message):
    assert expected_message in run_command(f"{command} --data one.csv", expected_status=1)


def test_output_options_reject_json_with_format(run_command):
    assert "exclude each other" in run_command("models --format csv", "--json", expected_status=1)


def test_layout_table_keeps_30_models_on_whole_lines_in_80_columns():
    names = [f"roberta-base-lr3e-5-seed{index:02}" for index in range(30)]
    scores = {f"Score {index}": Score(81.8, 81.0, 82.6) for index in range(5)}
    console = Console(file=io.StringIO(), width=80)
    console.print(layout_table(Table(pd.DataFrame({"Model": names, "Questions": Count(11_873), **scores})), 80))
    lines = console.file.getvalue().splitlines()
    assert max(map(len, lines)) <= 80
    for name in names:
        assert sum(line.count("81.8 (81.0–82.6)") for line in lines if line.startswith(name)) == 5


def test_layout_table_prints_wide_questions_as_blocks():
    frame = pd.DataFrame({"Id": ["x" * 24], "Question": ["Who [b]is[/b] the first author?"], "Models": ["2 of 3"]})
    console = Console(file=io.StringIO(), width=48)
    console.print(layout_table(Table(frame), 48))
    assert [line.split(maxsplit=1) for line in map(str.strip, console.file.getvalue().splitlines())] == [
        [name, column.item()] for name, column in frame.items()
    ]
