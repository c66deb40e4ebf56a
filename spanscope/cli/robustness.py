"""The `robustness` command."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from spanscope.cli import options
from spanscope.cli.console import open_progress_bar, print_json, print_notices, print_table
from spanscope.cli.generation import confirm_on_terminal
from spanscope.cli.json_records import to_json_records
from spanscope.cli.loading import get_filtered_results, open_study

if TYPE_CHECKING:
    import pandas as pd

    from qa_data import Dataset

_BROKEN_COLUMNS = ["model", "test", "id", "question", "context", "gold_answers", "prediction_b", "prediction"]

Tests = Annotated[
    list[str] | None, Option("--test", metavar="NAME", help="A test to run, such as typos. Default: all.")
]
Size = Annotated[int, Option(min=1, help="The maximum number of questions in each test.")]
Seed = Annotated[int, Option(min=0, help="The seed of each test's questions and rewrites.")]
Broken = Annotated[
    str | None, Option(metavar="TEST", help="List the examples that this test broke, instead of the table.")
]


def run_robustness_tests(
    models: options.ModelsArgument,
    scoring_options: options.ScoringOptions,
    output: options.OutputOptions,
    tests: Tests = None,
    size: Size = 200,
    seed: Seed = 0,
    broken: Broken = None,
) -> None:
    """Test models on rewritten questions: typos, distractors, negations, and swapped names and numbers."""
    import analysis
    from analysis.robustness.suite import TESTS, check_test_names, list_suite_notices

    tests = list(dict.fromkeys([*(tests or TESTS), *filter(None, [broken])]))
    check_test_names(tests)
    study = open_study(models, scoring_options)
    results = get_filtered_results(study, scoring_options, attributes=False)
    with confirm_on_terminal(scoring_options.yes):
        pairs = analysis.run_robustness_suite(study, results, None, tests, size, seed, open_progress_bar)
    print_notices(list_suite_notices(study, pairs, tests))
    if broken:
        _print_broken_examples(pairs[(pairs["test"] == broken) & (pairs["outcome"] == "broken")], study.data, output)
    elif output.as_json:
        print_json(to_json_records(analysis.summarize_robustness(pairs).assign(data=study.data.name, seed=seed)))
    else:
        print_table(analysis.tabulate_robustness(pairs), output.table_format)
        print_notices(["To list a test's broken examples, add --broken TEST."])


def _print_broken_examples(pairs: pd.DataFrame, data: Dataset, output: options.OutputOptions) -> None:
    from analysis.robustness.pairs import tabulate_pairs

    if output.as_json:
        originals = [data[index].question for index in pairs["row"]]
        print_json(to_json_records(pairs[_BROKEN_COLUMNS].assign(question_b=originals)))
    else:
        print_table(tabulate_pairs(pairs, data), output.table_format, "This test broke no answer.")
