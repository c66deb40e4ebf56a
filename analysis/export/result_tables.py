"""The tables that `evaluate` and `compare` print, computed from a results frame in one call."""

from dataclasses import replace

import pandas as pd

from analysis.export.cells import Table, build_score_cells
from analysis.export.score_tables import P_VALUE_COLUMN, build_score_table
from analysis.export.tables import format_tables
from analysis.results.metrics import get_text_metrics
from analysis.results.study import Study
from analysis.statistics.ranking import compare_all, rank_models, score_oracle
from analysis.statistics.scores import scoreboard
from qa_data import InputError


def format_scores(source: Study | pd.DataFrame, table_format: str = "markdown") -> str:
    """Return the scoreboard of a study or its results as `evaluate --format` prints it: markdown, latex or csv."""
    results = source.results(attributes=False) if isinstance(source, Study) else source
    return format_tables([tabulate_scores(results)], table_format)


def tabulate_scores(results: pd.DataFrame) -> Table:
    """Return the scoreboard of `results`, with a significance mark on each F1 that is below the best."""
    return build_score_table(add_best_p_values(scoreboard(results), results))


def tabulate_ranking(results: pd.DataFrame, ranking: pd.DataFrame | None = None) -> Table:
    """Return the ranking with its tie groups, and a note on the oracle. `ranking` reuses `rank_models(results)`."""
    ranking = rank_models(results) if ranking is None else ranking
    omitted_names = ["HasAns_f1", "NoAns_f1", *get_text_metrics(ranking).keys() - {"f1", "exact"}]
    table = build_score_table(ranking.drop(columns=omitted_names))
    if (oracle := score_oracle_if_shared(results)) is None:
        return table
    [score], [row] = build_score_cells(oracle, "f1"), oracle.to_dict("records")
    note = (
        f"With the best model for each question, F1 is {score}. Of {row['total']:,} questions, "
        f"every model is right on {row['all_right']:,} and none on {row['none_right']:,}."
    )
    return replace(table, notes=(*table.notes, note))


def score_oracle_if_shared(results: pd.DataFrame) -> pd.DataFrame | None:
    """Return `score_oracle(results)`, or None if no question is scored for all models, as the policy `skip` allows."""
    try:
        return score_oracle(results)
    except InputError:
        return None


def add_best_p_values(scores: pd.DataFrame, results: pd.DataFrame) -> pd.DataFrame:
    """Add `P_VALUE_COLUMN` to `scores`, the scoreboard of `results`.

    The correction is for all pairs, because the best model is chosen on the same questions.
    """
    if (scores["total"] > 0).sum() < 2:
        return scores
    try:
        pairs = compare_all(results)
    except InputError:  # Under the policy `skip`, two models may have no question in common.
        return scores
    best_model = scores["model"].iloc[scores["f1"].argmax()]
    wins = pd.concat(
        [
            pairs[(pairs["a"] == best_model) & (pairs["f1_difference"] > 0)].set_index("b"),
            pairs[(pairs["b"] == best_model) & (pairs["f1_difference"] < 0)].set_index("a"),
        ]
    )
    return scores.assign(**{P_VALUE_COLUMN: wins["p_value_adjusted"].reindex(scores["model"]).to_numpy()})
