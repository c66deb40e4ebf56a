import io
import json
import sys
from pathlib import Path

import pytest

from benchmarks.mock_chat_server import build_completion
from tests.qa_models.adapters.generative.mock_server import API_KEY, get_prompt, start_chat_server  # noqa: F401

pytestmark = pytest.mark.usefixtures("chat_server")


class TerminalInput(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize("confirmation", ["--yes", ""])
def test_large_run_waits_for_confirmation(run_command, chat_server, monkeypatch, confirmation):
    command = "predict openai:mock --data demo --sample 101 --out answers.json"
    assert "101 requests" in run_command(command, expected_status=1)
    monkeypatch.setattr(sys, "stdin", TerminalInput("n\ny\n"))
    assert "Send them?" in run_command(command, expected_status=1)
    assert chat_server.requests == []
    assert "101 requests" in run_command(f"{command} {confirmation}")
    assert len(chat_server.requests) == len(json.loads(Path("answers.json").read_text())) == 101


def test_compare_treats_two_prompts_as_two_models(run_command, chat_server):
    Path("good.txt").write_text("Good {context} {question}")
    Path("bad.txt").write_text("Bad {context} {question}")
    chat_server.respond = lambda request: build_completion("noon" if "Good" in get_prompt(request) else "hive")
    comparison = run_command("compare openai:m,prompt=good.txt openai:m,prompt=bad.txt --data one.csv --json")
    assert (comparison["a"], comparison["b"], comparison["f1_difference"]) == ("m (good)", "m (bad)", 100)
    paired = run_command("compare openai:m openai:m --prompt good.txt --prompt bad.txt --data one.csv --json")
    assert paired == comparison
    assert run_command("evaluate openai:m --prompt bad.txt --data one.csv --json")[0]["f1"] == 0
    assert len(chat_server.requests) == 8
    assert "2 --prompt files" in run_command("evaluate openai:m --prompt good.txt --prompt bad.txt", expected_status=1)
    assert "no MODEL is one" in run_command("evaluate full.json --prompt good.txt", expected_status=1)


def test_one_per_passage_sample_follows_seed(run_command, demo):
    for seed in (0, 1):
        run_command(f"predict openai:m --data demo --one-per-passage --sample-seed {seed} --out {seed}.json")
        expected_ids = demo.sample(seed=seed, one_per_passage=True).positions.keys()
        assert json.loads(Path(f"{seed}.json").read_text()).keys() == expected_ids


def test_extraction_options_rescore_cached_replies(run_command, chat_server):
    chat_server.respond = lambda _request: build_completion("Answer: noon")
    for option, expected in {
        "": (100, 100),
        "--no-extract": (0, 100),
        "--answer-pattern '(Ans)'": (0, 100),
        "--no-extract --no-answer-pattern Answer": (0, 0),
    }.items():
        [scores] = run_command(f"evaluate openai:m --data one.csv --json {option}")
        assert (scores["exact"], scores["AvNA"]) == expected, option
    output = run_command("ask openai:m --question 'When 0?' --context 'Bees dance at noon in hive 0.' --json")
    assert (output["answer"], output["reply"]["text"], output["no_answer_score"]) == ("noon", "Answer: noon", None)
    assert len(chat_server.requests) == 4


def test_judge_decides_equivalent(run_command, chat_server):
    chat_server.respond = lambda _request: build_completion("Yes")
    [scores] = run_command("evaluate full.json --data one.csv --judge openai:judge --json")
    assert (scores["exact"], scores["equivalent"]) == (50, 100)


def test_remaining_commands_accept_server_model(run_command):
    assert "--threshold changes nothing" in run_command("slices openai:m --data one.csv --threshold 1")
    run_command("export openai:m --data one.csv --out sample.csv")
    run_command("report openai:m --data one.csv --out report.html")
    for text in (Path("sample.csv").read_text(), Path("report.html").read_text()):
        assert "When 0?" in text or "Scoreboard" in text
        assert API_KEY not in text
    assert "Omit --address" in run_command("predict openai:m --out a.json --address auto", expected_status=1)
