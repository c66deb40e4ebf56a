import pytest


def test_models_lists_shipped_presets(run_command):
    shipped_names = {row["model"] for row in run_command("models --json") if row["shipped"]}
    assert {"bidaf", "bidaf-plus"} <= shipped_names
    assert "co-attention" in run_command("models")


def test_ask_prints_answer_or_abstains(run_command):
    command = "ask bidaf-plus --question 'When was the bridge opened?' --context 'The bridge was opened in 1871.'"
    record = run_command(f"{command} --json")
    assert (record["answer"], record["start"], record["end"]) == ("1871", 25, 29)
    assert record["no_answer_probability"] < 0.5
    assert run_command(f"{command} --threshold -99") == "(no answer)\n"


@pytest.mark.parametrize("file_name", ["answers.json", "answers.csv"])
def test_predict_writes_file_that_scores_like_its_model(run_command, file_name):
    command = f"predict bidaf --data demo --out {file_name}"
    run_command(command)
    model_scores, file_scores = run_command(f"evaluate bidaf {file_name} --data demo --json")
    assert (model_scores["f1"], model_scores["AvNA"]) == (file_scores["f1"], file_scores["AvNA"])
    assert (model_scores["total"], model_scores["missing"]) == (200, 0)
    assert model_scores["best_f1"] >= model_scores["f1"]
    assert "best_f1" not in file_scores
    assert "--overwrite" in run_command(command, expected_status=1)
