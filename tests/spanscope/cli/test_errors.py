from pathlib import Path


def test_errors_command_splits_abstentions(run_command):
    Path("silent.json").write_text('{"a0": "", "a1": "noon", "a2": "noon", "a3": "noon"}')
    output = run_command("errors silent.json --data one.csv --json")
    assert [(row["mismatch"], row["total"], row["points"]) for row in output["causes"]] == [("none", 1, 25)]
    assert [(row["withheld"], row["share"]) for row in output["withheld"]] == [("no span", 100)]
    assert "| abstained on answerable | no span |" in run_command("errors silent.json --data one.csv --format markdown")
