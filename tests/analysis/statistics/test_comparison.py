import pytest

import analysis


def test_compare_and_scoreboard_match_the_bootstrap_intervals(reference_study, reference_scores):
    results, paired = reference_study.results(), reference_scores["bert_minus_nlnet"]
    bert = analysis.scoreboard(results).iloc[0]
    assert [bert["f1_low"], bert["f1_high"]] == pytest.approx(reference_scores["bert"]["dev_f1_interval"], abs=0.08)
    row = analysis.compare(results, "bert", "nlnet").iloc[0]
    assert row["f1_difference"] == pytest.approx(paired["f1"], abs=1e-6)
    assert [row["f1_difference_low"], row["f1_difference_high"]] == pytest.approx(paired["f1_interval"], abs=0.08)
    cells = [paired[key] for key in ("both_exact", "only_bert", "only_nlnet", "neither")]
    assert row[["both_exact", "only_a", "only_b", "neither"]].tolist() == cells


def test_compare_uses_the_questions_that_both_models_predict(demo_study):
    row = analysis.compare(demo_study.results(), "a", "b").iloc[0]
    shared_indices = [index for index in range(200) if index % 10 != 9]
    assert (row["total"], row["missing"]) == (180, 20)
    assert row["only_a"] == sum(bool(index % 3) and not index % 4 for index in shared_indices)
    assert len(analysis.disagreements(analysis.pair(demo_study.results(), "a", "b"))) == row["only_a"] + row["only_b"]
