"""Several models on one data set, joined into the results frame that every analysis reads."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace

import numpy as np
import pandas as pd

import qa_data
from analysis.results.agreement import assign_models_right
from analysis.results.coverage import MissingPolicy, mark_scored_rows, normalize_results
from analysis.results.custom_metrics import CustomMetric
from analysis.results.example_results import ExampleResults
from analysis.results.model_loading import ModelInputs, is_answer_mapping, load_models
from analysis.results.model_results import ModelResults
from analysis.results.notices import describe_coverage, describe_tuning, merge_model_notices
from analysis.results.question_table import QuestionTable, get_question_table
from analysis.results.run_groups import nest_runs
from analysis.results.schema import build_identity_columns, check_model_names, require_columns
from analysis.results.thresholds import (
    ThresholdOverrides,
    apply_thresholds,
    require_tuning_gold,
    resolve_thresholds,
    validate_overrides,
)
from analysis.results.tuning import tune_threshold
from qa_data import Dataset, Example, InputError, Progress
from qa_data.rich_display import RichDisplay
from qa_data.squad import DOWNLOAD_PROGRESS_LABEL
from qa_data.text.messages import format_count, format_list
from qa_models import Model, Settings
from qa_models.interface import NoOverlapError

NO_GOLD = "This data set has no gold answers, so it cannot be scored. It can be predicted, and browsed in the app."

ProgressBars = Callable[[str], AbstractContextManager[Progress | None]]
"""Opens a progress bar with a label."""


class Study(RichDisplay):
    def __init__(self, questions: QuestionTable, runs: Mapping[str, ModelResults]) -> None:
        self.questions, self.data, self.runs = questions, questions.data, dict(runs)
        self.custom_metrics: dict[str, CustomMetric] = {}

    def __repr__(self) -> str:
        return f"Study({self.data.name!r}, {format_count(len(self.data), 'question')}, [{format_list(self.runs, 6)}])"

    @classmethod
    def open(
        cls,
        data: qa_data.DataInput,
        models: ModelInputs,
        settings: Settings | None = None,
        progress: ProgressBars = lambda label: nullcontext(),
        *,
        columns: Mapping[str, str] | None = None,
        scorer: str | None = None,
    ) -> Study:
        """Load `data` and `models`, and run the models or read their predictions from the cache.

        `models` is one model, a list, or a mapping from names to models. A list under one name is a group of runs.
        `columns` maps a role to a column of the data or prediction files. `scorer` is one of `SCORER_NAMES`.
        """
        settings = settings or Settings()
        columns = {**dict(settings.columns), **(columns or {})}
        settings = replace(settings, columns=tuple(sorted(columns.items())))
        # Invalid models fail before any download. Only the data's ids can tell a dict of answers from one of models.
        models_by_name = None if isinstance(models, Mapping) else load_models(models, settings)
        if not isinstance(data, Dataset):
            with progress(DOWNLOAD_PROGRESS_LABEL) as progress_bar:
                data = qa_data.load(data, progress_bar, columns=columns)
        models_by_name = models_by_name or load_models(
            [models] if is_answer_mapping(models, data) else models, settings
        )
        return cls.from_models(data.with_scorer(scorer), models_by_name, progress, settings=settings)

    @classmethod
    def from_models(
        cls,
        data: Dataset | QuestionTable,
        models: Mapping[str, Model],
        progress: ProgressBars = lambda label: nullcontext(),
        on_no_overlap: Callable[[str, NoOverlapError], object] | None = None,
        settings: Settings | None = None,
    ) -> Study:
        """Run the loaded and named `models` on `data`, or read their predictions from the cache.

        If `on_no_overlap` is set, a prediction file that matches no question is reported to it and omitted.
        `settings` supplies the options of answer extraction and the judge.
        """
        questions = data if isinstance(data, QuestionTable) else get_question_table(data)
        runs = {}
        for name, model in models.items():
            try:
                with progress(f"Running {name}") as progress_bar:
                    runs[name] = ModelResults(questions, model, progress_bar, settings)
            except NoOverlapError as error:
                if on_no_overlap is None:
                    raise
                on_no_overlap(name, error)
        return cls(questions, runs)

    def add_metric(self, name: str, score: Callable[[str, Example], float], higher_is_better: bool = True) -> None:
        """Add the per-question metric `name`, on any scale, to the frames that `results` returns from now on.

        `score` receives an answer, which is empty for an abstention, and its example.
        """
        runs = [run for model in self.runs.values() for run in model.run_results.values()]
        self.custom_metrics[name] = CustomMetric(name, score, higher_is_better, self.data, runs)

    def resolve_thresholds(self, overrides: ThresholdOverrides = None) -> dict[str, float | None]:
        """Return the threshold at which each model answers a new question. Unknown names are an InputError.

        `tuned` gives the best threshold on all the questions. A group has the threshold of its first run.
        """
        defaults = {name: run.model.info.threshold for name, run in self.runs.items()}
        return {
            name: self._tune_threshold(name) if isinstance(threshold, str) else threshold
            for name, threshold in resolve_thresholds(defaults, overrides).items()
        }

    def _tune_threshold(self, model: str) -> float | None:
        require_tuning_gold(self.questions.scoring_columns)
        rows = pd.concat([self.questions.scoring_columns, self.runs[model].scoring_columns], axis=1)
        rows = rows[~rows["missing"]]
        return tune_threshold(rows) if rows["no_answer_score"].count() else self.runs[model].model.info.threshold

    def results(
        self, thresholds: ThresholdOverrides = None, attributes: bool = True, missing: MissingPolicy = "shared"
    ) -> pd.DataFrame:
        """Return a row per model and question, with the columns of `schema`. `thresholds` overrides the defaults.

        With `attributes=False` the frame has only the columns that scoring needs, and nothing is tokenized.
        `missing` decides which rows are `scored` when a model lacks predictions.
        """
        overrides = validate_overrides(thresholds, list(self.runs))
        questions = self.questions.all_columns if attributes else self.questions.scoring_columns
        questions = pd.concat([questions, build_identity_columns(self.data)], axis=1)
        for metric in self.custom_metrics.values():
            questions = questions.assign(**metric.question_columns)
        answers = [
            {name: self._get_run_columns(run, attributes) for name, run in model.run_results.items()}
            for model in self.runs.values()
        ]
        repeated_questions = questions.take(np.tile(np.arange(len(questions)), len(answers))).reset_index(drop=True)
        results = pd.concat([repeated_questions, nest_runs(answers)], axis=1)
        codes = np.repeat(np.arange(len(answers)), len(questions))
        results.insert(0, "model", pd.Series(pd.Categorical.from_codes(codes, pd.Index(list(self.runs)))))
        results.attrs["unspaced"] = self.data.is_unspaced
        if not self.data.has_gold:
            results.attrs["no_gold_message"] = describe_missing_gold(self.data)
        return assign_models_right(apply_thresholds(mark_scored_rows(results, missing), overrides))

    def _get_run_columns(self, run: ModelResults, attributes: bool) -> pd.DataFrame:
        custom_columns = {f"{name}_if_answered": metric.scores[run] for name, metric in self.custom_metrics.items()}
        return (run.all_columns if attributes else run.scoring_columns).assign(**custom_columns)

    def get_example(self, key: str | int, results: pd.DataFrame | None = None) -> ExampleResults:
        """Return the question with the id or index `key`, and each model's answer. `results` supplies thresholds."""
        return ExampleResults.select(self, key, results)

    def coverage_notices(self, missing: MissingPolicy = "shared") -> list[str]:
        """Return notices on which questions lack predictions, and on which are scored under the `missing` policy."""
        masks = {
            name: np.logical_or.reduce([run.scoring_columns["missing"] for run in model.run_results.values()])
            for name, model in self.runs.items()
        }
        return describe_coverage(masks, missing)

    def notices(self, with_reach: bool = True, missing: MissingPolicy = "shared") -> list[str]:
        """Return the notices on the data, `coverage_notices(missing)`, and the notices on each model."""
        data_notices = [f"{self.data.name}: {notice}" for notice in (*self.data.notices, *self.data.metric_notices)]
        model_notices = merge_model_notices({name: run.notices(with_reach) for name, run in self.runs.items()})
        return data_notices + self.coverage_notices(missing) + model_notices

    def list_tuning_notices(self, results: pd.DataFrame) -> list[str]:
        """Return a warning for each model whose threshold was tuned on scored rows of `results`."""
        require_columns(results, "model", "scored", "tuned_on")
        scored_rows = results.loc[results["scored"], ["model", "tuned_on"]]
        return merge_model_notices(
            {
                str(name): describe_tuning(is_tuned, self.runs[str(name)].model.info.tuned_on)
                for name, is_tuned in scored_rows.groupby("model", observed=True)["tuned_on"]
                if is_tuned.any()
            }
        )


def select_model_rows(results: pd.DataFrame, model: str, keep_missing: bool = False) -> pd.DataFrame:
    """Return the scored rows of `model`, or all its rows if `keep_missing` is set."""
    results = normalize_results(results)
    check_model_names([model], results["model"].cat.categories)
    return results[(results["model"] == model).to_numpy() & (keep_missing | results["scored"].to_numpy())]


def describe_missing_gold(data: Dataset) -> str:
    """Return `NO_GOLD`, followed by the reader's advice on which column of `data` may hold the answers."""
    advice = (notice.partition(". ")[2] for notice in data.notices if "has no gold answers" in notice)
    return " ".join([NO_GOLD, *filter(None, advice)])


def require_gold(results: pd.DataFrame) -> None:
    require_columns(results)
    if "f1" not in results and "answerable" not in results:
        raise InputError(results.attrs.get("no_gold_message", NO_GOLD))
