import io

import pandas as pd
import pytest

import analysis
from analysis import Study
from qa_data import Answer, Dataset, Example, InputError
from qa_models import Prediction

PASSAGE = "Weavers built the mill at Orvale in {}."
DATA = Dataset(
    "mills",
    tuple(
        Example(str(year), f"Who built the mill at Orvale in {year}?", PASSAGE.format(year), (Answer("Weavers", 0),))
        for year in range(1850, 1880)
    ),
)


def predict_by_negation(example):
    """Has a no-answer score of 1 if the question has a negation, and -1 otherwise."""
    return Prediction("Weavers", no_answer_score=1.0 if "not" in example.question.lower().split() else -1.0)


@pytest.fixture
def study(fake_model):
    models = [fake_model(predict_by_negation, "keyword", threshold=0.0), fake_model(lambda _: "Weavers", "constant")]
    return Study.open(DATA, models)


def run_suite(study, thresholds=None, **arguments):
    return analysis.run_robustness_suite(study, study.results(thresholds, attributes=False), **arguments)


def test_suite_finds_a_model_that_abstains_at_any_negation(study):
    tried = run_suite(study, size=20)
    summary = analysis.summarize_robustness(tried).set_index(["model", "test"])
    assert set(summary["total"]) == {20}
    changes = summary["change"]
    assert changes[changes != 0].to_dict() == {("keyword", "harmless-negation"): -100, ("keyword", "negated"): 100}
    assert list(summary.loc["constant", "broken"]) == [0] * 5 + [20] * 3
    assert list(analysis.compare_robustness_tests(tried)["abstention_difference"]) == [100, 0]
    assert study.runs["keyword"].model.received_example_count == len(DATA) + 8 * 20
    table = analysis.tabulate_robustness(tried)
    assert list(map(str, table.frame["keyword broken"]))[3:6] == ["20 of 20", "0 of 20", "0 of 20"]
    assert list(pd.read_csv(io.BytesIO(analysis.to_csv(table)))["keyword broken"])[3:6] == [20, 0, 0]


def test_suite_scores_a_custom_metric_with_the_original_id(study):
    study.add_metric("weighted", lambda prediction, example: int(example.id) * bool(prediction))
    tried = run_suite(study, models="keyword", tests=["harmless-negation", "harmless-phrase"])
    summary = analysis.summarize_robustness(tried)
    assert summary[["weighted_b", "weighted_a"]].to_numpy().tolist() == [[1864.5, 0], [1864.5, 1864.5]]
    assert analysis.compare_robustness_tests(tried)["weighted_difference"].item() == -1864.5


@pytest.mark.parametrize(
    "call",
    [
        lambda study, results: analysis.run_robustness_suite(study, results, size="3"),
        lambda study, results: analysis.run_robustness_suite(study, results.assign(model="other")),
        lambda study, results: analysis.try_rewrite(study, results.assign(model="other"), "other", lambda item: item),
        lambda study, results: analysis.summarize_robustness(results),
        lambda study, results: analysis.rewrite_summary(results),
        lambda study, results: analysis.compare_adversarial_copies(results, study),
        lambda study, results: analysis.export_by_question(results, study),
        lambda study, results: analysis.split_runs(study),
        lambda study, results: analysis.Labels(study),
    ],
)
def test_wrong_argument_raises_input_error(study, call):
    with pytest.raises(InputError):
        call(study, study.results(attributes=False))


def test_suite_uses_the_thresholds_of_results(study):
    tried = run_suite(study, {"keyword": 2.0}, models=["keyword"], tests=["harmless-negation"])
    assert set(tried["outcome"]) == {"unchanged"}


def test_suite_sample_depends_only_on_the_seed(study):
    def list_questions(model, **arguments):
        return list(run_suite(study, models=[model], tests=["typos"], **arguments)["question"])

    assert list_questions("keyword", size=5) == list_questions("constant", size=10)[:5]
    assert list_questions("keyword", size=5) != list_questions("keyword", size=5, seed=1)


def test_suite_rejects_stored_answers_and_unknown_tests(study, fake_model):
    with pytest.raises(InputError, match="No robustness test 'typo'"):
        run_suite(study, tests=["typo"])
    with pytest.raises(InputError, match="cannot answer a new question"):
        run_suite(Study.open(DATA, [fake_model(lambda _: "", reads_text=False)]))


def test_suite_averages_a_group_over_its_runs(study):
    runs = [run.model for run in study.runs.values()]
    tried = run_suite(Study.open(DATA, {"group": runs, "single": runs[0]}), tests=["negated"])
    summary = analysis.summarize_robustness(tried)
    assert list(summary["change"]) == [50, 100]
    assert list(summary["change_p_value"] < 0.05) == [False, True]
