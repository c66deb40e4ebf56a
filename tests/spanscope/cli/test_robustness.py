from pathlib import Path

from tests.qa_models.adapters.generative.mock_server import start_chat_server  # noqa: F401

KEYWORD_MODEL = """
def answer(question, context):
    return "" if "not" in question.lower().split() else "noon"
"""


def test_robustness_prints_the_table_and_a_cell_s_broken_examples(run_command):
    Path("keyword_model.py").write_text(KEYWORD_MODEL)
    command = "robustness py:keyword_model:answer full.json --data one.csv"
    output = run_command(command, "--format", "markdown")
    assert "full is left out" in output
    assert "No question here suits these tests: distractor" in output
    assert "4 of 4" in next(line for line in output.splitlines() if "harmless-negation" in line)
    broken = run_command(f"{command} --broken harmless-negation --json")
    assert [(row["prediction_b"], row["prediction"]) for row in broken] == [("noon", "")] * 4
    assert all(row["question_b"].lower().rstrip("?") in row["question"].lower() for row in broken)
    assert "cannot answer a new question" in run_command("robustness full.json --data one.csv", expected_status=1)


def test_robustness_confirms_the_requests_of_all_tests_together(run_command, chat_server):
    output = run_command("robustness openai:mock --data demo --sample 80 --size 40", expected_status=1)
    assert "None was sent" in output
    assert len(chat_server.requests) == 80
