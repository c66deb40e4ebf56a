"""The `export` and `report` commands."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option

from spanscope.cli import options
from spanscope.cli.loading import filter_results, get_filtered_results, open_study


def export_sample(
    models: options.ModelsArgument,
    out: Annotated[Path, Option(help="FILE.csv")],
    scoring_options: options.ScoringOptions,
    correct: Annotated[int, Option(min=0, help="Exact matches to draw.")] = 15,
    wrong: Annotated[int, Option(min=0, help="Misses to draw.")] = 15,
    seed: Annotated[int, Option(min=0, help="The seed of the draw.")] = 0,
    stratify: Annotated[str | None, Option(help="Draw evenly from this attribute's groups, such as kind.")] = None,
    all_rows: Annotated[bool, Option("--all", help="Write every row that passes --where, not a sample.")] = False,
    by_question: Annotated[
        bool, Option("--by-question", help="Write a row per question, with the models' answers side by side.")
    ] = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Write a seeded sample of right and wrong answers, with your labels, for a spreadsheet."""
    from analysis.export.sample_sheet import SampleSettings, build_sample_sheet
    from analysis.export.tables import to_csv

    write_output = options.prepare_output_file(out, (".csv",), overwrite)
    study = open_study(models, scoring_options)
    if all_rows:
        correct = wrong = len(study.data)
    settings = SampleSettings(correct, wrong, seed, stratify, tuple(scoring_options.where or ()))
    results = get_filtered_results(study, replace(scoring_options, where=None))
    sample = settings.draw(filter_results(results, study, scoring_options.where))
    write_output(to_csv(build_sample_sheet(sample, study.data, settings, results if by_question else None)))


def write_report(
    models: options.ModelsArgument,
    out: Annotated[Path, Option(help="FILE.html")],
    scoring_options: options.ScoringOptions,
    overwrite: options.Overwrite = False,
) -> None:
    """Write one HTML file with scores, comparisons, error kinds, weak slices and sampled errors."""
    from spanscope.report import build_report

    write_output = options.prepare_output_file(out, (".html",), overwrite)
    study = open_study(models, scoring_options)
    write_output(build_report(study, get_filtered_results(study, scoring_options), scoring_options.where or []))
