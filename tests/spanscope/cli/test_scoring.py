from pathlib import Path

import pytest


def test_evaluate_and_compare_match_reference_scores(run_command, reference_directory, reference_scores):
    bert, nlnet = (reference_directory / "predictions" / f"{name}.json" for name in ("bert", "nlnet"))
    [scores] = run_command("evaluate --json", bert)
    assert {key: scores[key] for key in reference_scores["bert"]["dev"]} == pytest.approx(
        reference_scores["bert"]["dev"], abs=1e-6
    )
    assert scores["f1_interval"] == pytest.approx(reference_scores["bert"]["dev_f1_interval"], abs=0.08)
    comparison = run_command("compare --json", bert, nlnet)
    assert comparison["f1_interval"] == pytest.approx(reference_scores["bert_minus_nlnet"]["f1_interval"], abs=0.08)
    assert (comparison["only_a"], comparison["only_b"], comparison["p_value"] < 0.001) == (1295, 949, True)
    assert "81.8 (81.0–82.6)" in run_command("evaluate", bert)
    assert "in common" in run_command(
        "evaluate", reference_directory / "predictions/cs224n-submission.csv", expected_status=1
    )


def test_scoring_commands_apply_grouping_filters_and_threshold(run_command):
    [scores] = run_command("evaluate bidaf --data demo --by question_type --where answerable=yes --json")
    assert sum(group["total"] for group in scores["by"]) == scores["total"] == 133
    assert "NoAns_f1" not in scores
    assert "under 100 words" in run_command("compare bidaf bidaf --data demo --by context_length --edges 100")
    [weakest_slice] = run_command("slices bidaf --data demo --threshold -99 --json")
    assert (weakest_slice["description"], weakest_slice["total"], weakest_slice["f1"]) == ("answerable", 133, 0)


@pytest.mark.parametrize(
    ("option", "policy", "expected_scores"),
    [
        ("", "shared", [(100, 2), (100, 2)]),
        ("--missing skip", "skip", [(50, 4), (100, 2)]),
        ("--missing wrong", "wrong", [(50, 4), (50, 4)]),
    ],
)
def test_evaluate_applies_missing_policy(run_command, option, policy, expected_scores):
    records = run_command(f"evaluate full.json easy.json --data one.csv --json {option}")
    assert [(record["f1"], record["total"]) for record in records] == expected_scores
    coverage = [(record["questions"], record["missing"], record["missing_policy"]) for record in records]
    assert coverage == [(4, 0, policy), (4, 2, policy)]


def test_evaluate_and_report_state_coverage(run_command):
    assert "the 2 of 4 questions" in run_command("evaluate full.json easy.json --data one.csv")
    run_command("report full.json easy.json --data one.csv --missing wrong --out report.html")
    assert "2 of 4 questions have no prediction, and score 0" in Path("report.html").read_text()


def test_evaluate_scores_models_on_covered_datasets(run_command):
    command = "evaluate full.json easy.json --data one.csv --data two.csv --missing skip"
    assert [(record["data"], record["model"], record["f1"]) for record in run_command(f"{command} --json")] == [
        ("one.csv", "full", 50), ("one.csv", "easy", 100), ("two.csv", "full", 100),
    ]  # fmt: skip
    lines = [line.split() for line in run_command(command).splitlines()]
    assert ["Score", "(95%", "interval)", "Model", "one.csv", "two.csv"] in lines
    assert lines[-2] == ["Questions", "easy", "2,", "2", "missing", "–"]


def test_evaluate_distinguishes_datasets_with_one_file_name(run_command):
    Path("other").mkdir()
    Path("two.csv").rename("other/one.csv")
    records = run_command("evaluate full.json --data one.csv --data other/one.csv --json")
    assert [record["data"] for record in records] == ["one.csv", "other/one.csv"]


def test_column_option_selects_data_and_prediction_columns(run_command):
    Path("table.csv").write_text("id,question,context,first,second,third\n1,When?,Bees dance at noon.,noon,noon,Bees")
    command = "evaluate table.csv --data table.csv --json --column answer=first --column prediction="
    assert [run_command(command + name)[0]["f1"] for name in ("second", "third")] == [100, 0]


def test_scorer_option_selects_metric(run_command):
    Path("partial.json").write_text('{"a0": "no"}')
    command = "evaluate partial.json --data one.csv --json --scorer"
    assert [run_command(f"{command} {name}")[0]["f1"] for name in ("squad", "korquad")] == pytest.approx([0, 200 / 3])
