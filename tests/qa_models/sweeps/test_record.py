import pytest

from analysis.training import sweeps


def test_best_trial_and_table_average_over_seeds(finished_sweep):
    assert finished_sweep.get_best_trial().settings["hidden_size"] == "16"
    table = sweeps.build_sweep_table(finished_sweep)
    assert table[["trials", "runs", "tune_nll"]].to_numpy().tolist() == [["trial 2, 3", 2, 2.25], ["trial 0, 1", 2, 3]]
    assert table["tune_nll_spread"][1] == pytest.approx(8**0.5)
