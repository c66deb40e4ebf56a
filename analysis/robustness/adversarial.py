"""Scores a data set's adversarial copies against their originals."""

import pandas as pd

from analysis.export.cells import INTERVAL_NOTE, SIGNIFICANCE_NOTE, Table, build_count_cells, build_score_cells
from analysis.results.coverage import normalize_results
from analysis.results.question_table import find_example_indices
from analysis.results.schema import require_dataset
from analysis.results.study import require_gold, select_model_rows
from analysis.robustness.pairs import join_pairs, summarize_pairs
from qa_data import Dataset
from qa_data.copies import find_original_ids

ADVERSARIAL_NOTE = "This data set has adversarial copies of its questions. Its overall scores blend both kinds."


def pair_adversarial_copies(results: pd.DataFrame, data: Dataset, model: str) -> pd.DataFrame:
    """Return a pair frame with a row per copy in `data` that `results` scores for `model` along with its original.

    `id` and `row` are the copy's, and `original_id` is its original's. The original's passage is the cluster.
    """
    require_gold(results)
    rows = select_model_rows(results, model)
    rows = rows[find_example_indices(rows, data) >= 0]
    original_ids = rows["id"].map(find_original_ids(data.root))
    original_indices = pd.Index(rows["id"]).get_indexer(pd.Index(original_ids))
    copy_rows, original_rows = rows[original_indices >= 0], rows.take(original_indices[original_indices >= 0])
    copies = [data[data.positions[question_id]] for question_id in copy_rows["id"]]
    pairs = join_pairs(original_rows, copy_rows, copies)
    copy_rows = copy_rows.take(pairs.index)
    return pairs.assign(original_id=pairs["id"], **{name: copy_rows[name].array for name in ("id", "row")})


def compare_adversarial_copies(results: pd.DataFrame, data: Dataset) -> pd.DataFrame:
    """Return a row per model: F1 on the copies (`f1_a`), on their originals (`f1_b`), and the paired difference.

    The frame is empty if `results` has no pair.
    """
    require_dataset(data)
    if not find_original_ids(data.root):
        return pd.DataFrame()
    summaries = [
        summarize_pairs(pairs).assign(model=model).set_index("model")
        for model in normalize_results(results)["model"].cat.categories
        if len(pairs := pair_adversarial_copies(results, data, model))
    ]
    return pd.concat(summaries).reset_index() if summaries else pd.DataFrame()


def tabulate_adversarial_copies(comparison: pd.DataFrame) -> Table:
    """Format `comparison`, a non-empty frame from `compare_adversarial_copies`."""
    columns = {
        "Model": comparison["model"],
        "Pairs": build_count_cells(comparison),
        "Original F1": build_score_cells(comparison, "f1_b"),
        "Adversarial F1": build_score_cells(comparison, "f1_a"),
        "Difference": build_score_cells(comparison, "f1_difference", signed=True, p_value_column="p_value"),
        "Broken": comparison["broken"],
    }
    notes = (ADVERSARIAL_NOTE, INTERVAL_NOTE, SIGNIFICANCE_NOTE)
    return Table(pd.DataFrame(columns), notes, "Adversarial copies and their originals")
