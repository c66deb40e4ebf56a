"""The `spanscope` command."""

import io
import sys
from collections.abc import Callable

import typer

from qa_data import InputError
from qa_models.runtime.allocator import configure_allocator
from spanscope import raise_gc_threshold
from spanscope.cli import (
    answering,
    auditing,
    checking,
    comparing,
    errors,
    exporting,
    labeling,
    launching,
    robustness,
    scoring,
    slicing,
    sweeping,
    training,
)
from spanscope.cli.console import sanitize_terminal_text, stderr_console
from spanscope.cli.parsing import SectionedGroup, StrictCommand, expand_option_groups

COMMAND_SECTIONS: dict[str, list[tuple[str, Callable[..., None], str]]] = {
    "Main commands": [
        ("app", launching.launch_app, "Browse examples in the app. This is the default command."),
        ("compare", comparing.compare_models, "Compare two models, or rank more."),
        ("export", exporting.export_sample, "Write a sample of errors for a spreadsheet."),
    ],
    "Scores": [
        ("evaluate", scoring.evaluate_models, "Score models, with intervals."),
        ("check", checking.check_candidate, "Fail a CI job on a regression."),
        ("report", exporting.write_report, "Write one HTML file with scores, slices and errors."),
    ],
    "Causes of errors": [
        ("errors", errors.explain_errors, "Show what each kind of error costs."),
        ("slices", slicing.search_slices, "Search for where a model is weakest."),
        ("robustness", robustness.run_robustness_tests, "Test models on rewritten questions."),
    ],
    "Labels": [
        ("audit", auditing.audit_labels, "List suspected errors in the gold answers."),
        ("correct", auditing.correct_gold, "Store a decision on a gold answer."),
        ("corrections", auditing.list_corrections, "List your decisions, or export the corrected data set."),
        ("import-labels", labeling.import_labels, "Import tags and notes from a spreadsheet."),
        ("tags", labeling.estimate_tag_rates, "Estimate each tag's rate from a labelled sample."),
    ],
    "Models": [
        ("models", answering.list_models, "List the networks."),
        ("ask", answering.ask_question, "Answer one question from one passage."),
        ("predict", answering.write_predictions, "Write a model's answers to a file."),
    ],
    "Training": [
        ("train", training.train_network, "Train a network."),
        ("sweep", sweeping.sweep_settings, "Search training settings on Ray Tune."),
        ("pack", training.pack_run, "Compress a checkpoint, and store its dev predictions."),
        ("vectors", training.build_vectors, "Build a compact table of word vectors."),
    ],
}
"""The name, function and one-line summary of each command, by section of the help."""


def main(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # The terminal's encoding may lack some characters.
    raise_gc_threshold()
    configure_allocator()
    arguments = sys.argv[1:] if arguments is None else arguments
    if not arguments or (arguments[0].startswith("--") and arguments[0] != "--help"):
        arguments = ["app", *arguments]
    cli = typer.Typer(
        cls=SectionedGroup,
        help="Find out where and why question-answering models fail.",
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for section, commands in COMMAND_SECTIONS.items():
        for name, command, summary in commands:
            register = cli.command(name, cls=StrictCommand, short_help=summary, rich_help_panel=section)
            register(expand_option_groups(command))
    try:
        cli(arguments, prog_name="spanscope")
    except (InputError, OSError) as error:
        stderr_console.print(sanitize_terminal_text(f"Error: {error}"))
        sys.exit(1)
