"""Analyses of the results frame, which `Study.open(data, models).results()` builds. Most return a data frame."""

from analysis import rewrites
from analysis.explanation.attribution import compute_attribution
from analysis.explanation.counterfactuals import ask, rewrite_summary, try_rewrite
from analysis.explanation.occlusion import dependence
from analysis.export.frame_tables import tabulate_frame
from analysis.export.regression_summary import format_check_summary
from analysis.export.result_tables import format_scores, tabulate_ranking, tabulate_scores
from analysis.export.squad_json import to_squad_json
from analysis.export.tables import to_csv, to_latex, to_markdown
from analysis.labels.corrections import compute_corrected_scores, correct_dataset, list_corrections
from analysis.labels.sheet_import import plan_import
from analysis.labels.store import Labels, tag_counts
from analysis.labels.suspects import find_label_errors
from analysis.labels.tag_rates import compute_tag_rates
from analysis.mismatch.alignment import align_question
from analysis.results.coverage import apply_missing_policy
from analysis.results.run_groups import split_runs
from analysis.results.study import Study
from analysis.results.thresholds import apply_thresholds
from analysis.robustness.adversarial import (
    compare_adversarial_copies,
    pair_adversarial_copies,
    tabulate_adversarial_copies,
)
from analysis.robustness.datasets import score_datasets, tabulate_datasets
from analysis.robustness.suite import run_robustness_suite
from analysis.robustness.summary import compare_robustness_tests, summarize_robustness, tabulate_robustness
from analysis.selection.filters import apply_filters
from analysis.selection.question_export import export_by_question
from analysis.selection.samples import draw_sample, export_frame
from analysis.statistics.abstention import (
    at_abstention_rate,
    best_thresholds,
    calibration_error,
    reliability,
    threshold_sweep,
)
from analysis.statistics.causes import split_abstention_errors
from analysis.statistics.comparison import compare, disagreements, kind_moves, pair
from analysis.statistics.ranking import compare_all, list_comparison_notices, rank_models, score_oracle
from analysis.statistics.regression import check_regression
from analysis.statistics.scores import breakdown, points_lost, scoreboard
from analysis.statistics.slices import find_slices

__all__ = [
    "Labels",
    "Study",
    "align_question",
    "apply_filters",
    "apply_missing_policy",
    "apply_thresholds",
    "ask",
    "at_abstention_rate",
    "best_thresholds",
    "breakdown",
    "calibration_error",
    "check_regression",
    "compare",
    "compare_adversarial_copies",
    "compare_all",
    "compare_robustness_tests",
    "compute_attribution",
    "compute_corrected_scores",
    "compute_tag_rates",
    "correct_dataset",
    "dependence",
    "disagreements",
    "draw_sample",
    "export_by_question",
    "export_frame",
    "find_label_errors",
    "find_slices",
    "format_check_summary",
    "format_scores",
    "kind_moves",
    "list_comparison_notices",
    "list_corrections",
    "pair",
    "pair_adversarial_copies",
    "plan_import",
    "points_lost",
    "rank_models",
    "reliability",
    "rewrite_summary",
    "rewrites",
    "run_robustness_suite",
    "score_datasets",
    "score_oracle",
    "scoreboard",
    "split_abstention_errors",
    "split_runs",
    "summarize_robustness",
    "tabulate_adversarial_copies",
    "tabulate_datasets",
    "tabulate_frame",
    "tabulate_ranking",
    "tabulate_robustness",
    "tabulate_scores",
    "tag_counts",
    "threshold_sweep",
    "to_csv",
    "to_latex",
    "to_markdown",
    "to_squad_json",
    "try_rewrite",
]  # fmt: skip
