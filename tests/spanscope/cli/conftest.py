import json
import shlex
from pathlib import Path

import pytest

from spanscope.cli import main


def write_dataset(path, id_prefix):
    rows = [f"{id_prefix}{index},When {index}?,Bees dance at noon in hive {index}.,noon" for index in range(4)]
    Path(path).write_text("\n".join(["id,question,context,answer", *rows]))


@pytest.fixture
def run_command(capsys, tmp_path, monkeypatch):
    """Run a command line in a directory with two data sets and two prediction files.

    `full` is correct on half of one.csv and all of two.csv. `easy` has only full's correct answers on one.csv.
    """
    monkeypatch.chdir(tmp_path)
    write_dataset("one.csv", "a")
    write_dataset("two.csv", "b")
    easy_answers = {"a0": "noon", "a1": "noon"}
    Path("easy.json").write_text(json.dumps(easy_answers))
    other_answers = {"a2": "Bees", "a3": "Bees"} | {f"b{index}": "noon" for index in range(4)}
    Path("full.json").write_text(json.dumps(easy_answers | other_answers))

    def run_main(command, *extra_arguments, expected_status=0):
        """Return the parsed output of a `--json` command, or else stderr followed by stdout."""
        with pytest.raises(SystemExit) as exit_info:
            main([*shlex.split(command), *map(str, extra_arguments)])
        stdout, stderr = capsys.readouterr()
        assert exit_info.value.code == expected_status, stderr
        return json.loads(stdout) if "--json" in command else stderr + stdout

    return run_main
