"""The `tags` and `import-labels` commands."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import qa_data
from qa_data import InputError
from qa_data.text.messages import format_count
from spanscope.cli import options
from spanscope.cli.console import print_json, print_notices, print_table
from spanscope.cli.json_records import to_json_records
from spanscope.cli.loading import get_filtered_results, open_study

if TYPE_CHECKING:
    from analysis import Labels

SingleData = Annotated[str, Option(metavar="DATA_SET", help=f"A file, or one of: {', '.join(qa_data.DATASET_NAMES)}.")]


class ConflictPolicy(StrEnum):
    KEEP = "keep"
    OVERWRITE = "overwrite"


@dataclass(frozen=True)
class LabelOptions:
    """The data set of a command that uses stored labels and no model."""

    data: SingleData = "dev"
    column: options.Columns = None

    def open_labels(self) -> Labels:
        from analysis import Labels

        return Labels(options.load_data(self.data, options.parse_columns(self.column, data_only=True)))


def estimate_tag_rates(
    models: options.ModelsArgument,
    scoring_options: options.ScoringOptions,
    output: options.OutputOptions,
    correct: Annotated[int, Option(min=0, help="Exact matches in the sample, as given to `export`.")] = 15,
    wrong: Annotated[int, Option(min=0, help="Misses in the sample, as given to `export`.")] = 15,
    seed: Annotated[int, Option(min=0, help="The seed of the sample.")] = 0,
    untagged_reviewed: Annotated[
        bool, Option("--untagged-reviewed", help="You read the whole sample, also the questions without a label.")
    ] = False,
) -> None:
    """Estimate each tag's rate, with a 95% interval, from a random sample that you labelled."""
    from analysis.export.sample_sheet import SampleSettings
    from analysis.labels.tables import build_tag_rate_table
    from analysis.labels.tag_rates import compute_sample_tag_rates, describe_unlabeled

    results = get_filtered_results(open_study(models, scoring_options), scoring_options)
    settings = SampleSettings(correct, wrong, seed, None, tuple(scoring_options.where or ()))
    rates = compute_sample_tag_rates(results, settings, untagged_reviewed)
    if not untagged_reviewed and (notice := describe_unlabeled(settings.draw(results))):
        notice += " Give the options of your export, or add --untagged-reviewed if you read them all."
        if rates.empty:
            raise InputError(notice)
        print_notices([notice])
    if output.as_json:
        print_json(to_json_records(rates))
    else:
        print_table(build_tag_rate_table(rates), output.table_format, "No sampled question has a tag.")


def import_labels(
    sheet: Annotated[Path, Argument(metavar="SHEET", help="A file from `export` (CSV or Excel), with tags or notes.")],
    label_options: LabelOptions,
    output: options.OutputOptions,
    on_conflict: Annotated[
        ConflictPolicy, Option(help="For a change that removes a stored tag or replaces a stored note.")
    ] = ConflictPolicy.KEEP,
    dry_run: Annotated[bool, Option("--dry-run", help="List the changes, and store nothing.")] = False,
) -> None:
    """Import the tags and notes of an export that you labelled in a spreadsheet."""
    from analysis import plan_import
    from analysis.labels.tables import build_label_change_table

    labels = label_options.open_labels()
    plan = plan_import(labels, sheet)
    changes, notices = plan.build_change_frame(), list(plan.notices)
    if dry_run:
        notices.append("This was a dry run: nothing is stored.")
    else:
        notices.append(f"Updated {format_count(plan.apply(labels, on_conflict.value), 'question')}.")
    if plan.conflicts and on_conflict is ConflictPolicy.KEEP:
        count = format_count(len(plan.conflicts), "question")
        notices.append(f"The stored label is kept for {count} with a conflict. --on-conflict overwrite replaces it.")
    if output.as_json:
        print_json(to_json_records(changes))
    else:
        print_table(build_label_change_table(changes), output.table_format)
    print_notices(notices)
