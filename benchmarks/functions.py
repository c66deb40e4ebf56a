"""The wall time of the Python API's functions."""

import tempfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import analysis
import qa_data
from analysis import Study, rewrites
from benchmarks import literal_scorer
from benchmarks.measurement import Row, measure_seconds
from benchmarks.workloads import Workload, get_prediction_path
from qa_models import Explains
from spanscope.report import build_report

SUBSET_SIZE = 50


def measure_functions(workloads: Mapping[str, Workload]) -> Iterator[Row]:
    """Time the functions in one process, with predictions and attributes cached."""
    with tempfile.TemporaryDirectory() as directory:
        columns = {
            name: _time_functions(workload, Path(directory, "labels.csv")) for name, workload in workloads.items()
        }
    for function_name in next(iter(columns.values())):
        yield {
            "Function, in ms": function_name,
            **{name: round(1000 * times[function_name]) for name, times in columns.items()},
        }


def measure_scorer() -> Iterator[Row]:
    """Both sides read the predictions file, and have the data set in memory."""
    dev, path = qa_data.load("dev"), get_prediction_path("bert")
    baseline_seconds = measure_seconds(lambda: literal_scorer.score_predictions(dev, path), 9)
    seconds = measure_seconds(lambda: analysis.scoreboard(Study.open(dev, [path]).results(attributes=False)), 9)
    yield {
        "What": "Scoring bert.json",
        "ms": 1000 * seconds,
        "Literal scorer, ms": 1000 * baseline_seconds,
        "Ratio": baseline_seconds / seconds,
    }


def _time_functions(workload: Workload, sheet_path: Path) -> dict[str, float]:
    study = workload.open_study()
    times = {"Study.open and results": measure_seconds(workload.open_study)}
    results, (a, b, *_) = study.results(), study.runs
    model_results, example = study.runs[a], study.data[0]
    model, prediction = model_results.model, model_results.get_prediction(0)
    assert prediction
    assert isinstance(model, Explains)
    span = (prediction.start or 0, prediction.end or 0)
    subset = analysis.apply_filters(results, "answerable=yes").head(SUBSET_SIZE)
    grouped_study = Study.open(study.data, {"group": [model] * 3, b: study.runs[b].model})
    grouped_results = grouped_study.results()
    labels = analysis.Labels(study.data)
    sheet_path.write_bytes(
        analysis.to_csv(analysis.export_frame(labels.attach(subset).assign(tags="seen"), study.data))
    )
    repeatable_functions: dict[str, Callable[[], object]] = {
        "scoreboard": lambda: analysis.scoreboard(results),
        "breakdown": lambda: analysis.breakdown(results, ["context_length", "answerable"]),
        "apply_filters, a text search": lambda: analysis.apply_filters(results, "text~river"),
        "compare": lambda: analysis.compare(results, a, b),
        "pair and disagreements": lambda: analysis.disagreements(analysis.pair(results, a, b)),
        "rank_models": lambda: analysis.rank_models(results),
        "score_oracle": lambda: analysis.score_oracle(results),
        "export_by_question": lambda: analysis.export_by_question(results, study.data),
        "results, a group of 3": grouped_study.results,
        "compare, a group of 3": lambda: analysis.compare(grouped_results, "group", b),
        "apply_thresholds, tuned": lambda: analysis.apply_thresholds(results, "tuned"),
        "points_lost": lambda: analysis.points_lost(results),
        "kind_moves": lambda: analysis.kind_moves(results, a, b),
        "find_slices": lambda: analysis.find_slices(results, a),
        "apply_thresholds": lambda: analysis.apply_thresholds(results, {a: 0.0}),
        "threshold_sweep": lambda: analysis.threshold_sweep(results, a),
        "best_thresholds": lambda: analysis.best_thresholds(results),
        "reliability": lambda: analysis.reliability(results, a),
        "at_abstention_rate": lambda: analysis.at_abstention_rate(results, 40),
        "draw_sample to CSV": lambda: analysis.to_csv(analysis.export_frame(analysis.draw_sample(results), study.data)),
        "ask": lambda: analysis.ask(model, example.question, example.context),
        "explain": lambda: model.explain(example, span),
        "dependence": lambda: analysis.dependence(model, example, prediction, 0),
    }
    single_run_functions: dict[str, Callable[[], object]] = {
        "add_metric": lambda: grouped_study.add_metric("length", lambda prediction, _example: len(prediction)),
        "Labels.add": lambda: labels.add(example.id, ["timed"]),
        f"plan_import and apply, {SUBSET_SIZE} labels": lambda: analysis.plan_import(labels, sheet_path).apply(labels),
        "Labels.attach and tag_counts": lambda: analysis.tag_counts(labels.attach(results)),
        f"try_rewrite, {SUBSET_SIZE} questions": lambda: analysis.try_rewrite(study, subset, a, rewrites.add_typos()),
        "build_report": lambda: build_report(study, results),
    }
    times |= {name: measure_seconds(function, 3) for name, function in repeatable_functions.items()}
    return times | {name: measure_seconds(function) for name, function in single_run_functions.items()}
