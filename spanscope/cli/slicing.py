"""The `slices` command."""

from collections.abc import Collection
from dataclasses import replace
from typing import Annotated

from typer import Argument, Option

from qa_data import InputError
from spanscope.cli import options
from spanscope.cli.console import TableFormat, print_json, print_table
from spanscope.cli.json_records import to_json_records
from spanscope.cli.loading import get_filtered_results, open_study


def search_slices(
    models: Annotated[list[str], Argument(metavar="MODEL [OTHER]", help=options.MODELS_HELP)],
    scoring_options: options.ScoringOptions,
    output: options.OutputOptions,
    outcome: Annotated[
        str | None,
        Option(metavar="FILTER", help="Search for where this holds most often: stability=sometimes, models_right=0."),
    ] = None,
    min_size: Annotated[int, Option(min=1, help="The minimum number of questions in a slice.")] = 30,
) -> None:
    """Search for where a model is weakest, or where two differ most."""
    import analysis
    from analysis.export.comparison_tables import build_slice_table
    from spanscope.presentation import display

    def check_model_count(names: Collection[str]) -> None:
        if len(names) > 2 and not outcome:
            raise InputError(f"Without --outcome, slices takes one or two models, but got {len(names)}.")

    study = open_study(models, scoring_options, check_model_count)
    model, *other_models = study.runs
    other = other_models[0] if other_models and not outcome else None
    results = get_filtered_results(study, scoring_options)
    slices = analysis.find_slices(results, model, other, min_size, outcome=outcome)
    if output.as_json:
        print_json(to_json_records(slices))
        return
    table = build_slice_table(slices)
    if output.table_format is TableFormat.TEXT:
        table = replace(table, frame=table.frame.assign(Filters=["  ".join(where) for where in slices["where"]]))
    print_table(table, output.table_format, display.NO_SLICES)
