"""A sweep's trials as tables. Trials that differ only in their seed are aggregated into one row."""

from typing import Any

import pandas as pd

from qa_models.sweeps.record import SweepRecord, Trial

SCORE_COLUMNS = ("tune_nll", "tune_f1", "tune_exact")
SETTING_PREFIX = "setting."


def build_sweep_table(record: SweepRecord) -> pd.DataFrame:
    """Return a row per configuration, lowest loss first. A `_spread` column is the standard deviation over seeds.

    Scores are from the last epoch. Unfinished trials count only if no trial of their configuration has finished.
    """
    rows: list[dict[Any, Any]] = []
    for name, trials in _group_trials(record).items():
        counted_trials = [trial for trial in trials if trial.status == "finished"] or trials
        final_records = [records[-1] for records in map(record.read_validations, counted_trials) if records]
        scores = pd.DataFrame(final_records, columns=["epoch", *SCORE_COLUMNS], dtype=float)
        rows.append(
            {
                "trials": name,
                **{SETTING_PREFIX + setting: value for setting, value in trials[0].without_seed.items()},
                "runs": len(final_records),
                **scores.mean().to_dict(),
                **scores[list(SCORE_COLUMNS)].std().add_suffix("_spread").to_dict(),
                "status": ", ".join(dict.fromkeys(trial.error or trial.status for trial in trials)),
            }
        )
    return pd.DataFrame(rows).sort_values(["epoch", "tune_nll"], ascending=[False, True], ignore_index=True)


def build_sweep_curves(record: SweepRecord, score_column: str) -> pd.DataFrame:
    """Return a row per configuration and epoch, with the mean, minimum and maximum of `score_column` over seeds."""
    rows = [
        (name, validation["epoch"], validation[score_column])
        for name, trials in _group_trials(record).items()
        for trial in trials
        for validation in record.read_validations(trial)
    ]
    values = pd.DataFrame(rows, columns=["trials", "epoch", "value"]).groupby(["trials", "epoch"])["value"]
    return values.agg(value="mean", value_low="min", value_high="max", total="size").reset_index()


def find_first_trial(record: SweepRecord, name: str) -> Trial:
    """Return the first finished trial, or else the first, of the configuration that the table calls `name`."""
    return min(_group_trials(record)[name], key=lambda trial: trial.status != "finished")


def _group_trials(record: SweepRecord) -> dict[str, list[Trial]]:
    """Group the trials that differ only in their seed, under a name such as `trial 01, 02`."""
    groups: dict[str, list[Trial]] = {}
    for trial in record.trials:
        groups.setdefault(str(trial.without_seed), []).append(trial)
    return {
        "trial " + ", ".join(trial.name.removeprefix("trial-") for trial in trials): trials
        for trials in groups.values()
    }
