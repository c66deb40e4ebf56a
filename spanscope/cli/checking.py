"""The `check` command."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from qa_data import Example, InputError
from qa_models.adapters.prediction_files.layouts import EmptyFileError
from qa_models.interface import ModelInfo, NoOverlapError
from qa_models.specs import parse_spec, split_name
from spanscope.cli import options
from spanscope.cli.console import TableFormat, print_json, print_notices, print_tables, sanitize_terminal_text
from spanscope.cli.grouping import Edges, parse_grouping
from spanscope.cli.json_records import to_json_records
from spanscope.cli.loading import get_filtered_results, open_study

if TYPE_CHECKING:
    from analysis import Study

FAILURE_STATUS = 3


@dataclass(frozen=True)
class _EmptyModel:
    """Replaces a candidate whose file has no prediction for the data set."""

    info: ModelInfo

    def predict(self, examples: Sequence[Example]) -> list[None]:
        return [None] * len(examples)


def check_candidate(
    models: Annotated[list[str], Argument(metavar="CANDIDATE BASELINE", help=options.MODELS_HELP)],
    max_drop: Annotated[float, Option(metavar="X", help="The largest fall in F1 that passes, in points out of 100.")],
    scoring_options: options.ScoringOptions,
    by: Annotated[
        list[str] | None, Option(metavar="NAME", help="Also check each group of this attribute. Repeatable.")
    ] = None,
    edges: Edges = None,
    as_json: options.AsJson = False,
    table_format: options.Format = TableFormat.MARKDOWN,
) -> None:
    """Exit with status 3 if the candidate's F1 falls by more than --max-drop, or if it lacks predictions.

    Here --where names a slice to check, and does not narrow the overall score.
    """
    from analysis.export import regression_summary
    from analysis.statistics.regression import check_regression, validate_max_drop

    validate_max_drop(max_drop)
    study = _open_study(models, scoring_options)
    candidate, baseline = study.runs
    is_missing = study.runs[candidate].scoring_columns["missing"] | study.runs[baseline].scoring_columns["missing"]
    if is_missing.all():  # No other policy leaves a question to score.
        scoring_options = replace(scoring_options, missing=options.Missing.WRONG)
    where = scoring_options.where or []
    results = get_filtered_results(study, replace(scoring_options, where=None), attributes=bool(by or where))
    names, bucket_edges = parse_grouping(results, by, edges)
    check = check_regression(results, candidate, baseline, max_drop, by=names, where=where, edges=bucket_edges)
    if as_json:
        [overall] = to_json_records(check.overall.drop(columns="failed"))
        print_json(
            {"passed": check.passed, "candidate": candidate, "baseline": baseline, "max_drop": max_drop}
            | {"failures": check.list_failures(), "missing_predictions": len(check.missing_ids)}
            | overall
            | {"slices": to_json_records(check.slices), "newly_broken": check.newly_broken["id"].tolist()}
        )
    elif table_format is TableFormat.MARKDOWN:
        print(sanitize_terminal_text(regression_summary.format_check_summary(check, study.data)), end="")
    else:
        print_tables(regression_summary.list_check_tables(check, study.data), table_format)
        print_notices(["Passed."] if check.passed else ["Failed.", *check.list_failures()])
    if not check.passed:
        raise Exit(FAILURE_STATUS)


def _open_study(models: list[str], scoring_options: options.ScoringOptions) -> Study:
    """A candidate without any prediction must fail the check, whereas such a baseline is invalid input."""
    try:
        return open_study(models, scoring_options, _check_model_count)
    except InputError as error:
        if not isinstance(error, NoOverlapError) and not isinstance(error.__cause__, EmptyFileError):
            raise
        notice = str(error)
    name, spec = split_name(models[0])
    baseline_models = [model for model in models[1:] if name is None or split_name(model)[0] != name]
    candidate = _EmptyModel(ModelInfo(name or parse_spec(spec).default_name, reads_text=False))
    # If the error was the baseline's, it is raised again.
    study = open_study(
        [candidate, *baseline_models], replace(scoring_options, missing=options.Missing.WRONG), _check_model_count
    )
    print_notices([notice])
    return study


def _check_model_count(names: Collection[str]) -> None:
    if len(names) != 2:
        raise InputError(
            f"check takes a candidate and a baseline, but got {', '.join(names)}. "
            "For a group of runs, quote its glob or give each run the same NAME=."
        )
