import pytest

COMMAND = "ask bidaf --question 'Who won?' --context 'Ann won the cup.' --attribution"


def test_ask_attribution_json_has_every_word(run_command):
    record = run_command(f"{COMMAND} --threshold 999 --json")
    attribution = record["attribution"]
    assert attribution["span"] == [record["start"], record["end"]]
    assert " ".join(word["text"] for word in attribution["words"]) == "Who won ? Ann won the cup ."
    total = sum(word["attribution"] for word in attribution["words"])
    assert total == pytest.approx(attribution["score"] - attribution["baseline_score"], rel=0.02, abs=0.02)


def test_ask_attribution_explains_an_abstention(run_command):
    output = run_command(f"{COMMAND} --threshold -999")
    assert output.startswith("(no answer)\n")
    assert "Attribution" in output
    assert "The log-odds of abstaining rather than answering" in output
