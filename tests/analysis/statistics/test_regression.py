import pandas as pd
import pytest
from markdown_it import MarkdownIt

from analysis import Study, check_regression, format_check_summary
from qa_data import InputError

QUESTION_COUNT = 200
MARKUP_TEXT = "@octocat | `x` <img src=x> [a](b) www.example.com #1 :tada:\n# b \\| c"


@pytest.fixture(scope="module")
def open_study():
    """The baseline is always right. `who` is a fifth of the questions, and every question has its own passage."""
    rows = [
        {
            "id": f"q{index}",
            "question": f"{'When' if index % 5 else 'Who'} {MARKUP_TEXT}",
            "context": f"Bees dance at noon in hive {index}.",
            "answer": "noon",
        }
        for index in range(QUESTION_COUNT)
    ]
    baseline = {row["id"]: "noon" for row in rows}

    def build_study(wrong_indices=(), missing_indices=()):
        candidate = baseline | {f"q{index}": MARKUP_TEXT for index in wrong_indices}
        for index in missing_indices:
            del candidate[f"q{index}"]
        return Study.open(rows, {"new": candidate, "old": baseline})

    return build_study


def test_check_regression_fails_overall_only_beyond_max_drop(open_study):
    results = open_study(wrong_indices=[0, 1]).results(attributes=False)
    assert [check_regression(results, "new", "old", max_drop).passed for max_drop in (1, 0.99)] == [True, False]
    assert check_regression(results, "old", "new", 0).passed


def test_check_regression_fails_named_slice_only_beyond_chance(open_study):
    results = open_study(wrong_indices=range(0, 80, 5)).results()  # A fall of 40 in `who`, and 8 overall.
    assert check_regression(results, "new", "old", 10).passed
    for slices in ({"by": "question_type"}, {"where": "question_type=who"}):
        check = check_regression(results, "new", "old", 10, **slices)
        assert check.slices.loc[check.slices["failed"], "where"].tolist() == [("question_type=who",)]
        assert (check.passed, check.overall["total"].item()) == (False, QUESTION_COUNT)
        assert check_regression(results, "new", "old", 35, **slices).passed


def test_check_regression_corrects_for_slice_count(open_study):
    results = open_study(wrong_indices=range(0, 80, 5)).results()
    other_filters = [f"id=q{index}" for index in range(1, 5)]
    checks = [check_regression(results, "new", "old", 25, where=["word=who", *extra]) for extra in ([], other_filters)]
    assert [check.passed for check in checks] == [False, True]


@pytest.mark.parametrize("policy", ["shared", "skip", "wrong"])
def test_check_regression_fails_on_missing_predictions(open_study, policy):
    results = open_study(missing_indices=[7]).results(attributes=False, missing=policy)
    check = check_regression(results, "new", "old", 100)
    assert (check.passed, check.missing_ids, len(check.newly_broken)) == (False, ("q7",), 0)
    assert check_regression(results, "old", "new", 100).passed


def test_check_regression_counts_absent_rows_as_missing(open_study):
    results = open_study().results(attributes=False)
    results = pd.concat([results.query("model == 'new' and id != 'q3'"), results.query("model == 'old'")])
    assert check_regression(results, "new", "old", 100).missing_ids == ("q3",)


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ({"max_drop": -1}, "from 0 to 100"),
        ({"max_drop": float("nan")}, "from 0 to 100"),
        ({"by": "kind"}, "depends on the models' answers"),
        ({"where": "right@old=yes"}, "depends on the models' answers"),
        ({"where": "word=wasp"}, "would check nothing"),
        ({"baseline": "new"}, "Give two models"),
    ],
)
def test_check_regression_rejects_invalid_input(open_study, options, expected_message):
    with pytest.raises(InputError, match=expected_message):
        check_regression(open_study().results(), **{"candidate": "new", "baseline": "old", "max_drop": 1} | options)


def test_format_check_summary_keeps_user_text_in_code_spans(open_study):
    study = open_study(wrong_indices=[1, *range(0, 80, 5)])
    check = check_regression(study.results(), "new", "old", 10, by="question_type")
    assert check.newly_broken["id"].iloc[-1] == "q1"  # The only one outside the failed slice.
    tokens = MarkdownIt().enable("table").parse(format_check_summary(check, study.data))
    children = [child for token in tokens for child in token.children or ()]
    assert {child.type for child in children} == {"text", "code_inline"}
    assert [child.content for child in children].count(" ".join(MARKUP_TEXT.split())) == 5
    assert not any("octocat" in child.content for child in children if child.type == "text")
