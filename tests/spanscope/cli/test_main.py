import socket
import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("command", "expected_message"),
    [
        ("evaluate nope --data demo", "No model 'nope'"),
        ("evaluate bidaf --data nope.json", "No data set"),
        ("evaluate bidaf", "holds no dev-v2.0.json"),
        ("evaluate bidaf --data demo --by color", "No attribute"),
        ("evaluate bidaf --data demo --where context_length>9999", "No question"),
        ("predict bidaf --data demo --out x.txt", "must end in"),
        ("train nope --out x", "No preset"),
        ("train bidaf --set dropout --out x", "NAME=VALUE"),
        ("train bidaf --limit 2 --out x", "at least 3"),
        ("train bidaf --second-reader-for hf:some/model --out x", "cannot build on hf:some/model"),
        ("train bidaf --start-from bidaf --second-reader-for bidaf --out x", "not both"),
        ("train rnet-bbr --start-from bidaf --out x", "holds a bidaf"),
        ("train bidaf --start-from bidaf --data demo --set hidden_size=8 --out x", "need hidden_size=100"),
        ("train bidaf --second-reader-for bidaf --vectors glove.txt --out x", "Omit --vectors"),
        ("--model nope", "No model"),
    ],
)
def test_main_reports_input_error_in_one_line(run_command, monkeypatch, tmp_path, command, expected_message):
    monkeypatch.setenv("SPANSCOPE_DATA", str(tmp_path))
    [line] = [line for line in run_command(command, expected_status=1).splitlines() if line.startswith("Error: ")]
    assert expected_message in line


def test_help_lists_main_commands_first_with_whole_summaries(run_command):
    lines = run_command("--help").partition("Main commands:\n")[2].splitlines()
    assert [line.split()[0] for line in lines[:3]] == ["app", "compare", "export"]
    assert not any(line.endswith("...") for line in lines)


def test_app_rejects_port_in_use(run_command):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        assert "another --port" in run_command("--no-browser --port", listener.getsockname()[1], expected_status=1)


def test_option_repeated_with_one_value_is_accepted(run_command):
    assert (
        run_command("compare full.json full.json --data one.csv --data one.csv --sample 3 --sample=3 --json")["total"]
        == 3
    )


@pytest.mark.parametrize(
    ("command", "expected_message"),
    [
        ("compare full.json easy.json --data one.csv --data two.csv", "one --data, but got 'one.csv' and 'two.csv'"),
        ("train bidaf --out run --data one.csv --data=two.csv", "one --data"),
        ("--data one.csv --data two.csv", "one --data"),
        ("evaluate full.json --data one.csv --threshold 1 --threshold 2", "one --threshold"),
        ("evaluate easy.json --data one.csv --data two.csv", "No model has a prediction for two.csv"),
        ("evaluate full.json --data one.csv --column answer", "ROLE=NAME"),
        ("evaluate full.json --data one.csv --column gold=answer", "role 'gold'"),
        ("evaluate full.json --data one.csv --column answer=nowhere", "nowhere"),
        ("evaluate full.json --data one.csv --column answer=a --column answer=b", "both 'a' and 'b'"),
        ("evaluate bidaf --data one.csv --column prediction=answer", "no MODEL is one"),
        ("evaluate full.json --data one.csv --scorer bleu", "bleu"),
    ],
)
def test_invalid_option_gives_one_line_error(run_command, command, expected_message):
    last_line = run_command(command, expected_status=1).splitlines()[-1]
    assert last_line.startswith("Error: ")
    assert expected_message in last_line


@pytest.mark.usefixtures("run_command")
@pytest.mark.parametrize("arguments", ["evaluate full.json", "check full.json easy.json --max-drop 1 --by negation"])
def test_scoring_prediction_files_imports_no_heavy_library(arguments):
    script = "import atexit, sys, spanscope.cli; atexit.register(lambda: print(*sys.modules)); spanscope.cli.main()"
    command = [sys.executable, "-c", script, *arguments.split(), "--data", "one.csv"]
    modules = set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()[-1].split())
    assert "pandas" in modules
    assert not modules & {"torch", "transformers", "streamlit", "altair", "ray"}
