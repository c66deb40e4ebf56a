"""What a page renders: the study that the view selects, and its results before and after the filters."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any, cast

import pandas as pd

from analysis import Labels, Study
from analysis.results.coverage import MissingPolicy
from analysis.results.run_groups import select_first_runs
from analysis.results.study import select_model_rows
from analysis.results.thresholds import Threshold
from qa_data import Example
from qa_models import Explains, Explanation
from spanscope.app import cache, state
from spanscope.app.thresholds import format_threshold_entries
from spanscope.presentation.charts.base import Colors


@dataclass(frozen=True, eq=False)
class PageContext:
    """A snapshot from the latest full run. Read the view itself with `state.get_view()`."""

    study: Study
    unfiltered_results: pd.DataFrame
    results: pd.DataFrame
    where: list[str]
    """The filters that `results` passed."""
    invalid_filters: Mapping[str, str]
    """The error message of each filter in the view that could not be applied."""
    colors: Colors
    labels: Labels
    missing: MissingPolicy
    threshold_overrides: Mapping[str, Threshold]
    """The overrides that `results` has."""
    threshold_errors: Mapping[str, str]
    """The error message of each model whose override in the view could not be applied."""
    data_id: str
    """Identifies the data set's files, whatever the sample or scorer."""
    model_ids: Mapping[str, str]
    """Identifies each model's files, whatever its name."""
    run_keys: Mapping[str, Hashable]
    """The cache key of each model's results on these questions."""
    results_key: Hashable
    """The cache key of `results` and `colors`."""
    _answers: dict[int, dict[str, dict[Any, Any]]] = field(default_factory=dict, init=False)
    """The last result of `get_answers`, which a page calls several times for one question."""

    @property
    def models(self) -> list[str]:
        return list(self.study.runs)

    def get_rows(self, model: str) -> pd.DataFrame:
        """Return the scored rows of `model` that pass the filters."""
        return select_model_rows(self.results, model)

    def get_question_rows(self, example_index: int) -> pd.DataFrame:
        """Return each model's results row for one question, whatever the filters."""
        indices = range(example_index, len(self.unfiltered_results), len(self.study.data))
        return self.unfiltered_results.take(list(indices))

    def get_threshold(self, model: str, example_index: int) -> float | None:
        """Return the threshold of `model` on one question. A cross-validated one depends on the question's fold."""
        threshold = self.get_answers(example_index)[model]["threshold"]
        return None if pd.isna(threshold) else float(threshold)

    def get_answers(self, example_index: int) -> dict[str, dict[Any, Any]]:
        """Return `get_question_rows` by model. A group has the answer and the scores of its first run."""
        if example_index not in self._answers:
            rows = select_first_runs(self.get_question_rows(example_index))
            records = [rows.iloc[index].to_dict() for index in range(len(rows))]  # "records" is slow on wide frames.
            self._answers.clear()
            self._answers[example_index] = {record["model"]: record for record in records}
        return self._answers[example_index]

    def get_draft[Value](self, key: Hashable, default: Value, model: str | None = None) -> state.Draft[Value]:
        """Return the draft `key` of this data set, and of `model` if one is given."""
        return state.Draft((self.data_id, model and self.model_ids[model], key), default)

    def set_threshold(self, model: str, threshold: Threshold) -> None:
        """Override the threshold of `model`. None restores its default."""
        self.set_thresholds({model: threshold})

    def set_thresholds(self, thresholds: Mapping[str, Threshold]) -> None:
        """Call `set_threshold` for each item, as one entry of the browser's history."""
        entries = list(state.get_view().threshold)
        for model, threshold in thresholds.items():
            entries = format_threshold_entries(entries, model, self.model_ids[model], threshold)
        state.update_view(threshold=entries)

    def memoize_for_model[Value](self, model: str, key: Hashable, compute: Callable[[], Value]) -> Value:
        """Cache a value that depends on `model`, the questions and `key`, but not on thresholds or filters."""
        return cache.get_or_compute((self.run_keys[model], key), compute)

    def memoize[Value](self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """Cache a value that depends on `results`, `colors` and `key`."""
        return cache.get_or_compute((self.results_key, key), compute)

    def explain(self, model: str, example: Example, span: tuple[int, int] | None) -> Explanation:
        """Return the cached explanation by `model`, which must implement `Explains`. It works on any thread."""
        explainer = cast("Explains", self.study.runs[model].model)
        key = ("explanation", example.question, example.context, span)
        return self.memoize_for_model(model, key, lambda: explainer.explain(example, span))


CURRENT_CONTEXT = state.Draft[PageContext | None]("page context", None)


def get_context() -> PageContext:
    context = CURRENT_CONTEXT.get()
    if context is None:
        raise RuntimeError("get_context() was called before main() built the page context.")
    return context
