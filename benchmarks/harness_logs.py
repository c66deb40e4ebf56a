"""The time to open a 10,000-sample harness log, against the harness's own reader.

Inspect is not a dependency. Install it in another environment, and set INSPECT_PYTHON to that interpreter.
"""

import json
import os
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import qa_data
import qa_models
from benchmarks.measurement import Row, measure_seconds
from qa_data import Example

SAMPLE_COUNT = 10_000
BASELINE_TIMEOUT_SECONDS = 10
"""Inspect's reader is stopped after this much CPU time. The ratio is then a lower bound."""
_INSPECT_SCRIPT = f"""
import os, signal, sys, time
from inspect_ai.log import read_eval_log

def print_duration(*_):
    print(time.perf_counter() - start_time, flush=True)
    os._exit(0)

signal.signal(signal.SIGPROF, print_duration)
signal.setitimer(signal.ITIMER_PROF, {BASELINE_TIMEOUT_SECONDS})
start_time = time.perf_counter()
assert len(read_eval_log(sys.argv[1]).samples) == {SAMPLE_COUNT}
print_duration()
"""


def measure_harness_logs() -> Iterator[Row]:
    """Both sides exclude imports. The logs repeat the first sample of a real log, with dev's questions."""
    dev = qa_data.load("dev")
    reference_directory = qa_data.resolve_dataset_path("dev").parents[1] / "logs"
    with tempfile.TemporaryDirectory() as directory:
        eval_path, json_path, lines_path = (Path(directory, name) for name in ("a.eval", "a.json", "samples.jsonl"))
        _write_inspect_logs(next(reference_directory.glob("*.eval")), dev, eval_path, json_path)
        _write_lm_eval_log(next(reference_directory.glob("samples_*.jsonl")), dev, lines_path)
        for label, path, baseline_name, measure_baseline in (
            ("Inspect .eval", eval_path, "read_eval_log", _measure_inspect),
            ("Inspect .json", json_path, "read_eval_log", _measure_inspect),
            ("lm-evaluation-harness", lines_path, "json.loads per line", _measure_json_lines),
        ):
            seconds = measure_seconds(partial(_open_log, path))
            baseline_seconds = measure_baseline(path)
            yield {
                "Log": label,
                "MB": path.stat().st_size / 1e6,
                "As data and model, s": seconds,
                "Baseline": baseline_name,
                "Baseline, s": baseline_seconds,
                "Baseline stopped early": baseline_seconds >= BASELINE_TIMEOUT_SECONDS,
                "Ratio": baseline_seconds / seconds,
            }


def _open_log(path: Path) -> None:
    predictions = qa_models.load(path).predict(qa_data.load(path))
    assert sum(map(bool, predictions)) == SAMPLE_COUNT


def _measure_inspect(path: Path) -> float:
    """Return NaN if INSPECT_PYTHON is not set."""
    if not (interpreter := os.environ.get("INSPECT_PYTHON")):
        print("Set INSPECT_PYTHON to a Python that has inspect-ai, to time the baseline.", file=sys.stderr)
        return float("nan")
    return float(subprocess.check_output([interpreter, "-c", _INSPECT_SCRIPT, path]))


def _measure_json_lines(path: Path) -> float:
    """lm-evaluation-harness has no reader function for its samples files."""

    def read_lines() -> list[Any]:
        with path.open(encoding="utf-8") as file:
            return [json.loads(line) for line in file]

    return measure_seconds(read_lines)


def _substitute_example(template: str, original: Example, example: Example) -> Any:
    """Parse the JSON `template`, with the id, passage and question of `example` for those of `original`."""
    for old_text, new_text in zip(original[:3], example[:3], strict=True):
        template = template.replace(json.dumps(old_text)[1:-1], json.dumps(new_text)[1:-1])
    return json.loads(template)


def _get_reply(example: Example) -> str:
    return example.gold_texts[0] if example.answers else "unanswerable"


def _find_example(examples: Sequence[Example], example_id: str) -> Example:
    return next(example for example in examples if example.id == example_id)


def _write_inspect_logs(reference_path: Path, dev: Sequence[Example], eval_path: Path, json_path: Path) -> None:
    with zipfile.ZipFile(reference_path) as archive:
        header = json.loads(archive.read("header.json"))
        reference = json.loads(archive.read(next(name for name in archive.namelist() if name.startswith("samples/"))))
    template, original = json.dumps(reference), _find_example(dev, reference["id"])
    header["eval"]["dataset"] |= {"samples": SAMPLE_COUNT, "sample_ids": [example.id for example in dev[:SAMPLE_COUNT]]}
    sample_texts = []
    with zipfile.ZipFile(eval_path, "w", zipfile.ZIP_ZSTANDARD) as archive:
        archive.writestr("header.json", json.dumps(header))
        for example in dev[:SAMPLE_COUNT]:
            sample = _substitute_example(template, original, example)
            sample["target"] = example.gold_texts or "unanswerable"
            sample["output"]["completion"] = _get_reply(example)
            sample_texts.append(json.dumps(sample))
            archive.writestr(f"samples/{example.id}_epoch_1.json", sample_texts[-1])
    json_path.write_text(f'{json.dumps(header)[:-1]}, "samples": [{", ".join(sample_texts)}]}}')


def _write_lm_eval_log(reference_path: Path, dev: Sequence[Example], path: Path) -> None:
    reference = json.loads(reference_path.read_bytes().partition(b"\n")[0])
    template, original = json.dumps(reference), _find_example(dev, reference["doc"]["id"])
    with path.open("w", encoding="utf-8") as file:
        for index, example in enumerate(dev[:SAMPLE_COUNT]):
            line = _substitute_example(template, original, example) | {"doc_id": index}
            answers = {"text": example.gold_texts, "answer_start": [answer.start for answer in example.answers or ()]}
            line["doc"]["answers"], line["filtered_resps"][0] = answers, _get_reply(example)
            for name in line["metrics"]:
                line[name][0]["prediction_text"], line[name][1]["answers"] = _get_reply(example), answers
            print(json.dumps(line, ensure_ascii=False), file=file)
