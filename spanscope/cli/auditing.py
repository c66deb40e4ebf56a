"""The `audit`, `correct` and `corrections` commands."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from qa_data import InputError
from qa_data.text.messages import format_count
from spanscope.cli import options
from spanscope.cli.console import print_json, print_notices, print_table
from spanscope.cli.json_records import to_json_records
from spanscope.cli.labeling import LabelOptions
from spanscope.cli.loading import get_filtered_results, open_study

if TYPE_CHECKING:
    from analysis.labels.decisions import Decision

DEFAULT_TABLE_LIMIT = 20


def audit_labels(
    models: options.ModelsArgument,
    scoring_options: options.ScoringOptions,
    output: options.OutputOptions,
    limit: Annotated[
        int | None, Option(min=1, help=f"The number of suspects. Default: {DEFAULT_TABLE_LIMIT} in a table, else all.")
    ] = None,
    review: Annotated[
        bool, Option("--review", help="Step through the suspects, and store a decision on each.")
    ] = False,
) -> None:
    """List the questions whose gold is likeliest wrong, except those that you have reviewed."""
    import analysis
    from analysis.labels.tables import build_suspect_table
    from spanscope.cli.suspect_review import review_suspects

    if review and output != options.OutputOptions():
        raise InputError("--review prints no table, so it takes neither --json nor --format.")
    study = open_study(models, scoring_options)
    results = get_filtered_results(study, replace(scoring_options, where=None))
    suspects, labels = analysis.find_label_errors(results, scoring_options.where or ()), analysis.Labels(study.data)
    is_reviewed = suspects["id"].isin(labels.read_corrections())
    suspects = suspects[~is_reviewed]
    listed = suspects.iloc[: limit or (None if review or output.as_json else DEFAULT_TABLE_LIMIT)]
    reviewed_suffix = f", without the {is_reviewed.sum():,} that you have reviewed" if is_reviewed.any() else ""
    print_notices([f"Listing {len(listed):,} of {format_count(len(suspects), 'suspect')}{reviewed_suffix}."])
    if review:
        review_suspects(listed, labels)
    elif output.as_json:
        print_json(to_json_records(listed.drop(columns="row")))
    else:
        print_table(build_suspect_table(listed), output.table_format)


def correct_gold(
    ids: Annotated[list[str], Argument(metavar="ID...", help="Question ids, as `audit` prints them.")],
    label_options: LabelOptions,
    confirm: Annotated[bool, Option("--confirm", help="The gold is right.")] = False,
    accept: Annotated[str | None, Option(metavar="TEXT", help="Add this answer to the gold.")] = None,
    replacement: Annotated[str | None, Option("--replace", metavar="TEXT", help="Make this the only gold.")] = None,
    unanswerable: Annotated[bool, Option("--unanswerable", help="The passage has no answer.")] = False,
    exclude: Annotated[bool, Option("--exclude", help="Leave the question out of corrected scores.")] = False,
    undo: Annotated[bool, Option("--undo", help="Delete the stored decision.")] = False,
) -> None:
    """Store a decision on the gold of questions. The data file is not changed."""
    requested: dict[Decision, bool] = {
        "confirm": confirm,
        "accept": accept is not None,
        "replace": replacement is not None,
        "unanswerable": unanswerable,
        "exclude": exclude,
    }
    decisions = [decision for decision, is_requested in requested.items() if is_requested]
    if len(decisions) + undo != 1:
        raise InputError(f"Give exactly one of --{', --'.join(requested)} and --undo.")
    labels = label_options.open_labels()
    if undo:
        labels.delete_corrections(ids)
    else:
        labels.correct(ids, decisions[0], accept or replacement or "")
    print_notices([f"{'Cleared' if undo else 'Stored'} the decision on {format_count(len(set(ids)), 'question')}."])


def list_corrections(
    label_options: LabelOptions,
    output: options.OutputOptions,
    out: Annotated[Path | None, Option(help="Write the corrected data set to FILE.json, in SQuAD's layout.")] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """List your decisions on gold answers, and export the corrected data set."""
    import analysis
    import qa_data
    from analysis.labels.tables import build_correction_table

    if out and out.exists() and out.samefile(qa_data.resolve_dataset_path(label_options.data)):
        raise InputError(f"--out {out} is the source file, which corrections never change. Choose another name.")
    write_output = options.prepare_output_file(out, (".json",), overwrite) if out else None
    labels = label_options.open_labels()
    if write_output:
        write_output(analysis.to_squad_json(analysis.correct_dataset(labels)))
    corrections = analysis.list_corrections(labels)
    if output.as_json:
        print_json(to_json_records(corrections.drop(columns="row")))
    else:
        empty_notice = f"No question of {labels.data.name} has been reviewed. Start with `spanscope audit`."
        print_table(build_correction_table(corrections), output.table_format, empty_notice)
