from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import analysis
from analysis.statistics.grouped_pairs import compare_all_by
from analysis.statistics.ranking import _find_tie_groups, adjust_holm
from benchmarks.seed_simulation import Scenario, simulate_rejection_rates
from qa_data import InputError


def test_adjust_holm_steps_down_and_stays_monotonic():
    assert adjust_holm([0.04, 0.01, 0.03, 0.005, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.025, 0.9])
    assert adjust_holm([0.6, 0.7]).tolist() == [1, 1]


@given(st.sets(st.sampled_from(list(combinations(range(6), 2)))))
def test_tie_groups_are_shared_by_exactly_the_pairs_that_do_not_differ(different_pairs):
    groups = _find_tie_groups(6, list(different_pairs))
    tied_pairs = {pair for group in groups for pair in combinations(sorted(group), 2)}
    assert tied_pairs == set(combinations(range(6), 2)) - different_pairs
    assert set().union(*groups) == set(range(6))


def test_compare_all_equals_compare_for_each_pair(demo_study):
    results = demo_study.results(missing="skip")
    results = pd.concat([results, results[results["model"] == "a"].assign(model="c")])
    pairs = analysis.compare_all(results)
    assert pairs[["a", "b", "total"]].to_numpy().tolist() == [["a", "b", 180], ["a", "c", 200], ["b", "c", 180]]
    for row in pairs.drop(columns="p_value_adjusted").to_dict("records"):
        assert analysis.compare(results, row["a"], row["b"]).iloc[0][list(row)].to_dict() == row
    assert pairs["p_value_adjusted"].tolist() == adjust_holm(pairs["p_value"]).tolist()
    with pytest.raises(InputError, match="at least 2 models"):
        analysis.compare_all(results[results["model"] == "a"])


def test_rank_models_separates_only_models_that_differ(generated_study):
    results = generated_study.results({"thresholded": -np.inf})
    ranking = analysis.rank_models(results)
    assert ranking[["rank", "tie_groups"]].to_numpy().tolist() == [[1, "a"], [2, "a"], [3, "b"]]
    assert ranking["model"][2] == "thresholded"
    assert ranking["f1"].is_monotonic_decreasing


def test_score_oracle_picks_the_best_model_for_each_shared_question(demo_study):
    results = demo_study.results(missing="skip")
    oracle = analysis.score_oracle(results).iloc[0]
    best_f1 = results.pivot_table(index="id", columns="model", values="f1").dropna().max(axis=1)
    assert (oracle["total"], oracle["f1"]) == (180, pytest.approx(100 * best_f1.mean()))
    for name in ("all_right", "none_right"):
        assert analysis.apply_filters(results, oracle[f"{name}_where"])["id"].nunique() == oracle[name] > 0


def test_comparison_notice_names_two_single_runs(demo_study):
    [notice] = analysis.list_comparison_notices(demo_study.results())
    assert notice.startswith("a and b are single runs, so this comparison cannot speak for their architectures")


def test_comparison_notice_explains_groups_of_two_runs(demo):
    runs = [{demo[0].id: text} for text in "xyz"]
    results = analysis.Study.open(demo, {"two": runs[:2], "three": runs}).results(attributes=False)
    [notice] = analysis.list_comparison_notices(results)
    assert notice.startswith("A group of 2 runs")


def test_group_comparison_keeps_its_level_where_single_runs_do_not():
    rates = simulate_rejection_rates(Scenario(20, (3, 3), (8, 8), 25), study_count=1_000)
    assert rates["False alarms"] <= 7
    assert rates["False alarms of one run a side"] > 30
    assert rates["Power"] > 70


def test_compare_all_by_resolves_the_attribute_name(demo_study):
    frame = compare_all_by(demo_study.results(attributes=False), ["Answerable"])
    assert frame["answerable"].nunique() == 2
    assert frame["p_value_adjusted"].tolist() == frame["p_value"].tolist()  # Each group has one pair.
