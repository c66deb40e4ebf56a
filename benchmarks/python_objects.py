"""The CPU time of the calls that take Python objects or serve a notebook, beside the same data as a file."""

import json
import os
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

import qa_data
import qa_models
from analysis import Study
from benchmarks.measurement import Row
from benchmarks.workloads import Workload
from qa_data import Dataset
from qa_data.rich_display import render_mimebundle
from qa_models import Explains
from spanscope import notebook

REPEAT_COUNT, MAX_REPEATED_SECONDS = 3, 1

type _Calls = dict[str, Callable[[], object]]

_answers_by_text: dict[tuple[str, str], str] = {}


def measure_python_objects(workloads: Mapping[str, Workload]) -> Iterator[Row]:
    """A row with an arrow is the baseline of the rows above it. Predictions and attributes are cached."""
    with tempfile.TemporaryDirectory() as directory:
        columns = {name: _time_calls(workload, Path(directory)) for name, workload in workloads.items()}
    for call_name in next(iter(columns.values())):
        yield {"Call, in ms": call_name, **{name: round(1000 * times[call_name]) for name, times in columns.items()}}


def answer_question(question: str, passage: str) -> str:
    """A model whose own cost is negligible."""
    return _answers_by_text[question, passage]


def _time_calls(workload: Workload, directory: Path) -> dict[str, float]:
    study = workload.open_study()
    calls = (
        _build_data_calls(study.data, directory) | _build_model_calls(study, directory) | _build_display_calls(study)
    )
    times = {name: _measure_best_seconds(call) for name, call in calls.items()}
    return times | {"open_app, until it listens": _measure_cpu_seconds(partial(_start_and_stop_app, study))}


def _start_and_stop_app(study: Study) -> None:
    notebook.open_app(study, open_browser=False).stop()


def _measure_best_seconds(function: Callable[[], object]) -> float:
    """Return the lowest CPU time of `REPEAT_COUNT` calls, or the first if it exceeds `MAX_REPEATED_SECONDS`."""
    seconds = _measure_cpu_seconds(function)
    repeat_count = REPEAT_COUNT - 1 if seconds <= MAX_REPEATED_SECONDS else 0
    return min([seconds, *(_measure_cpu_seconds(function) for _ in range(repeat_count))])


def _measure_cpu_seconds(function: Callable[[], object]) -> float:
    """Includes the child processes that `function` starts and ends."""

    def read_clock() -> float:
        return time.process_time() + os.times().children_user + os.times().children_system

    start_time = read_clock()
    function()
    return read_clock() - start_time


def _build_data_calls(data: Dataset, directory: Path) -> _Calls:
    import datasets

    rows = [
        {
            "id": example.id,
            "title": example.title,
            "context": example.context,
            "question": example.question,
            "answers": {"text": example.gold_texts, "answer_start": [answer.start for answer in example.answers or ()]},
        }
        for example in data
    ]
    json_path, parquet_path = directory / "data.json", directory / "data.parquet"
    json_path.write_text(json.dumps(rows))
    pd.DataFrame(rows).to_parquet(parquet_path)
    inputs = {
        "load, list of dicts": rows,
        "↳ JSON file": json_path,
        "load, DataFrame": pd.read_parquet(parquet_path),
        "load, Hugging Face Dataset": datasets.Dataset.from_list(rows),
        "↳ Parquet file": parquet_path,
    }
    return {name: partial(qa_data.load, value) for name, value in inputs.items()}


def _build_model_calls(study: Study, directory: Path) -> _Calls:
    texts = [text or "" for text in list(study.runs.values())[1].list_answers(None)]
    answers = dict(zip(study.data.positions, texts, strict=True))
    _answers_by_text.update({example[1:3]: answers[example.id] for example in study.data})
    frame = pd.DataFrame({"id": list(answers), "prediction": texts})
    json_path, csv_path = directory / "answers.json", directory / "answers.csv"
    json_path.write_text(json.dumps(answers))
    frame.to_csv(csv_path, index=False)

    def score_model(model: Any) -> pd.DataFrame:
        return Study.open(study.data, [qa_models.load(model)]).results(attributes=False)

    models = {
        "Score a dict of answers": answers,
        "↳ JSON predictions": json_path,
        "Score a DataFrame": frame,
        "↳ CSV predictions": csv_path,
        "Score a function": answer_question,
        "↳ py:MODULE:OBJECT": f"py:{__name__}:{answer_question.__name__}",
    }
    return {name: partial(score_model, model) for name, model in models.items()}


def _build_display_calls(study: Study) -> _Calls:
    results, (a, b, *_) = study.results(), study.runs
    model = study.runs[a].model
    assert isinstance(model, Explains)
    explanation = model.explain(study.data[0])
    return {
        "Render a study": lambda: render_mimebundle(study),
        "get_example, rendered": lambda: render_mimebundle(study.get_example(0)),
        "Render an explanation": lambda: render_mimebundle(explanation),
        "plot_breakdown": lambda: notebook.plot_breakdown(results, "context_length", split=True).to_dict(),
        "plot_comparison": lambda: notebook.plot_comparison(results, a, b).to_dict(),
        "plot_error_kinds": lambda: notebook.plot_error_kinds(results).to_dict(),
        "plot_kind_moves": lambda: notebook.plot_kind_moves(results, a, b).to_dict(),
        "plot_threshold_sweep": lambda: notebook.plot_threshold_sweep(results, a).to_dict(),
        "plot_reliability": lambda: notebook.plot_reliability(results).to_dict(),
        "plot_risk_coverage": lambda: notebook.plot_risk_coverage(results).to_dict(),
        "plot_attention": lambda: notebook.plot_attention(explanation).to_json(),
    }
