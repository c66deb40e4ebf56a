"""The `evaluate` command."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from spanscope.cli import options
from spanscope.cli.console import TableFormat, print_json, print_tables
from spanscope.cli.grouping import By, Edges, parse_grouping
from spanscope.cli.json_records import to_json_records
from spanscope.cli.loading import get_filtered_results, open_studies

if TYPE_CHECKING:
    import pandas as pd

    from analysis import Study
    from analysis.export.cells import Table

MAX_MODEL_COLUMNS = 4
"""Up to this many models, a terminal shows a column per model and every score."""


class _Evaluation(NamedTuple):
    """The scores of all models on one data set."""

    study: Study
    results: pd.DataFrame
    scoreboard: pd.DataFrame
    attribute_names: list[str]
    breakdown: pd.DataFrame | None
    corrected_scores: pd.DataFrame
    adversarial_scores: pd.DataFrame


def evaluate_models(
    models: options.ModelsArgument,
    scoring_options: options.ScoringOptions,
    output: options.OutputOptions,
    by: By = None,
    edges: Edges = None,
) -> None:
    """Score models on one or more data sets: EM, F1 and AvNA with 95% intervals."""
    import analysis
    from analysis.robustness.adversarial import compare_adversarial_copies

    evaluations = []
    for study in open_studies(models, scoring_options):
        results = get_filtered_results(study, scoring_options, attributes=bool(by))
        names, bucket_edges = parse_grouping(results, by, edges)
        breakdown = analysis.breakdown(results, names, bucket_edges) if names else None
        scoreboard = analysis.scoreboard(results)
        corrected_scores = analysis.compute_corrected_scores(results, analysis.Labels(study.data))
        adversarial_scores = compare_adversarial_copies(results, study.data)
        evaluations.append(
            _Evaluation(study, results, scoreboard, names, breakdown, corrected_scores, adversarial_scores)
        )
    if output.as_json:
        print_json(
            [record for evaluation in evaluations for record in _build_score_records(evaluation, scoring_options)]
        )
        return
    is_terminal = output.table_format is TableFormat.TEXT
    tables = [_build_main_table(evaluations, is_terminal)]
    for evaluation in evaluations:
        prefix = f"{evaluation.study.data.name}: " if len(evaluations) > 1 else ""
        tables += [replace(table, title=prefix + table.title) for table in _list_detail_tables(evaluation, is_terminal)]
    if len(tables) > 1:
        tables[0] = replace(tables[0], title="Overall")
    print_tables(tables, output.table_format)


def _build_main_table(evaluations: Sequence[_Evaluation], is_terminal: bool) -> Table:
    from analysis.export import score_tables
    from analysis.export.result_tables import add_best_p_values

    scoreboards = {
        study.data.name: scoreboard if is_terminal else add_best_p_values(scoreboard, results)
        for study, results, scoreboard, *_ in evaluations
    }
    if len(scoreboards) > 1:
        return score_tables.build_dataset_table(scoreboards)
    [scoreboard] = scoreboards.values()
    if is_terminal and len(scoreboard) <= MAX_MODEL_COLUMNS:
        return score_tables.transpose_score_table(score_tables.build_score_table(scoreboard, all_scores=True))
    return score_tables.build_score_table(scoreboard)


def _list_detail_tables(evaluation: _Evaluation, is_terminal: bool) -> list[Table]:
    from analysis.export.score_tables import build_score_table
    from analysis.labels.tables import build_corrected_score_table
    from analysis.robustness.adversarial import tabulate_adversarial_copies

    tables = []
    if not evaluation.corrected_scores.empty:
        tables.append(build_corrected_score_table(evaluation.corrected_scores))
    if not evaluation.adversarial_scores.empty:
        tables.append(tabulate_adversarial_copies(evaluation.adversarial_scores))
    if evaluation.breakdown is not None:
        table = build_score_table(evaluation.breakdown, evaluation.attribute_names, all_scores=is_terminal)
        tables.append(replace(table, title=f"By {' and '.join(evaluation.attribute_names)}"))
    return tables


def _build_score_records(evaluation: _Evaluation, scoring_options: options.ScoringOptions) -> list[dict[str, Any]]:
    import analysis
    from analysis.labels.corrections import CORRECTED_COLUMNS

    study, results, scoreboard, _, breakdown, corrected_scores, adversarial_scores = evaluation
    best_thresholds = _index_records_by_model(analysis.best_thresholds(results))
    corrected_records = _index_records_by_model(corrected_scores[["model", *CORRECTED_COLUMNS]])
    adversarial_records = _index_records_by_model(adversarial_scores)
    thresholds = study.resolve_thresholds(scoring_options.get_thresholds(study.runs))
    question_counts = results["model"].value_counts().to_dict()
    records = []
    for scores in to_json_records(scoreboard):
        name = scores["model"]
        empty_prefixes = tuple(prefix for prefix in ("HasAns_", "NoAns_") if not scores[f"{prefix}total"])
        record = {
            key: value for key, value in scores.items() if not key.startswith(empty_prefixes)
        } | best_thresholds.get(name, {})
        record |= {"data": study.data.name, "metric": study.data.metric_name, "threshold": thresholds[name]}
        record |= {"questions": question_counts[name], "missing_policy": scoring_options.missing.value}
        record |= corrected_records.get(name, {})
        if name in adversarial_records:
            record["adversarial"] = adversarial_records[name]
        if breakdown is not None:
            record["by"] = to_json_records(breakdown[breakdown["model"] == name].drop(columns="model"))
        records.append(record)
    return records


def _index_records_by_model(frame: pd.DataFrame) -> dict[str, dict[str, Any]]:
    return {record.pop("model"): record for record in to_json_records(frame)}
