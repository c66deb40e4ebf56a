"""The `errors` command."""

from dataclasses import replace
from typing import Annotated

from typer import Option

from spanscope.cli import options
from spanscope.cli.console import print_json, print_tables
from spanscope.cli.json_records import to_json_records
from spanscope.cli.loading import get_filtered_results, open_study


def explain_errors(
    models: options.ModelsArgument,
    scoring_options: options.ScoringOptions,
    output: options.OutputOptions,
    by: Annotated[str, Option(metavar="NAME", help="The attribute that splits the abstention errors.")] = "mismatch",
) -> None:
    """Show what each kind of error costs, and why a model answers or abstains wrongly."""
    import analysis
    from analysis.export.score_tables import build_points_lost_table
    from analysis.statistics.causes import build_cause_table, split_abstention_errors

    results = get_filtered_results(open_study(models, scoring_options), scoring_options)
    kinds = analysis.points_lost(results)
    splits = {"causes": split_abstention_errors(results, by), "withheld": split_abstention_errors(results, "withheld")}
    if output.as_json:
        print_json({name: to_json_records(frame) for name, frame in {"kinds": kinds, **splits}.items()})
        return
    tables = [replace(build_points_lost_table(kinds), title="Error kinds")]
    for frame, title in zip(splits.values(), (f"Abstention errors by {by}", "Withheld spans"), strict=True):
        if len(frame):
            tables.append(replace(build_cause_table(frame), title=title))
    print_tables(tables, output.table_format)
