import numpy as np
import pytest

from analysis import Study, apply_filters, find_slices

SIMULATION_COUNT = 100


@pytest.fixture(scope="module")
def results(generated_study):
    return generated_study.results().query("model != 'thresholded'")


def draw_scores(results, probabilities, seed):
    """Return `results` with each row correct at random, with its entry of `probabilities`."""
    scores = (np.random.default_rng(seed).random(len(results)) < probabilities).astype(float)
    return results.assign(f1=scores, exact=scores)


@pytest.mark.parametrize(
    "where",
    [("word=population",), ("question_type=who",), ("answerable=no", "question_length>=13"), ("article=Valley C",)],
)
def test_find_slices_reports_a_planted_weakness_exactly_once(results, where):
    expected_index = apply_filters(results, where).index
    probabilities = np.where(results.index.isin(expected_index), 0.35, 0.8)
    [row] = find_slices(draw_scores(results, probabilities, seed=0), "first").itertuples()
    actual_index = apply_filters(results, row.where).index
    assert len(actual_index.intersection(expected_index)) >= 0.9 * len(actual_index.union(expected_index))
    assert row.total == len(actual_index) / 2
    assert row.f1_low < 40


def test_find_slices_ranks_a_planted_difference_first(results):
    is_weak = (results["model"] == "second") & (results["question_type"] == "why")
    row = find_slices(draw_scores(results, np.where(is_weak, 0.3, 0.8), seed=0), "first", "second").iloc[0]
    assert "why" in row["description"]
    assert row["f1_difference"] > 35


@pytest.mark.parametrize(
    ("other", "mean", "is_clustered"), [(None, 0.9, False), (None, 0.7, True), ("second", 0.8, True)]
)
def test_find_slices_controls_false_positives_on_random_errors(results, other, mean, is_clustered):
    false_positive_count = 0
    for seed in range(SIMULATION_COUNT):
        rng = np.random.default_rng(seed + 99)
        passage_means = rng.beta(8 * mean, 8 * (1 - mean), (2, results["passage"].max() + 1))
        probabilities = passage_means[results["model"].cat.codes, results["passage"]] if is_clustered else mean
        false_positive_count += not find_slices(draw_scores(results, probabilities, seed), "first", other).empty
    assert false_positive_count <= 0.05 * SIMULATION_COUNT


def test_find_slices_needs_a_weakness_that_the_runs_of_a_group_share(generated_study, fake_model):
    """Every run is weak on "Why" questions, and only the first on "Who" questions."""
    rng, data = np.random.default_rng(0), generated_study.data

    def build_run(weak_words):
        def predict(example):
            is_right = rng.random() < (0.2 if example.question.startswith(weak_words) else 0.9)
            return "".join(example.gold_texts[:1]) if is_right else example.context[:7]

        return fake_model(predict)

    runs = [build_run(("Why", "Who")), build_run("Why"), build_run("Why")]
    results = Study.open(data, {"group": runs}).results()
    assert find_slices(results, "group")["where"].tolist() == [("question_type=why",)]
    assert find_slices(results, "group", outcome="stability=sometimes")["where"][0] == ("question_type=who",)


def test_find_slices_is_empty_for_small_or_constant_results(results):
    assert find_slices(results.head(40), "first").empty
    assert find_slices(results.assign(f1=1.0), "first").empty


def test_find_slices_respects_min_size(results):
    is_in_small_slice, is_unanswerable = results["article"] == "Valley C", ~results["answerable"]
    planted = draw_scores(results, 0.9 - 0.5 * is_in_small_slice - 0.2 * is_unanswerable, seed=0)
    assert find_slices(planted, "first")["total"].min() < 900
    assert find_slices(planted, "first", min_size=900)["total"].min() >= 900
