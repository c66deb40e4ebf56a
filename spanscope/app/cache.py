"""Process-wide LRU caches shared by all browser tabs. Each entry is computed once, under a lock.

Keys are built from content, and every function works on any thread. The `app` command validates the user's files
here before the server starts, so importing this module must not import pandas.
"""

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any, cast

import qa_data
import qa_models
from qa_data import Dataset, Progress
from qa_data.storage import hash_values
from qa_models import Model, Settings
from qa_models.adapters.prediction_files.names import is_scores_name
from qa_models.groups import merge_runs
from qa_models.specs import parse_spec
from spanscope.app import catalog
from spanscope.app.launch_options import LAUNCH_OPTIONS
from spanscope.app.source_store import Source

if TYPE_CHECKING:
    import pandas as pd

    from analysis import Study
    from analysis.results.model_results import ModelResults
    from analysis.results.question_table import QuestionTable

_PROGRESS_POLL_SECONDS = 0.3


@dataclass
class _CacheEntry:
    lock: threading.Lock = field(default_factory=threading.Lock)
    progress: float = 0.0
    is_computed: bool = False
    value: Any = None


class Cache:
    """Unlike with `st.cache_resource`, a caller that waits for another thread's computation receives its progress."""

    def __init__(self, max_entries: int) -> None:
        self._lock = threading.Lock()
        self._get_entry = lru_cache(max_entries)(lambda _key: _CacheEntry())

    def get_or_compute[Value](
        self, key: Hashable, compute: Callable[[Progress], Value], progress: Progress | None = None
    ) -> Value:
        with self._lock:
            entry = self._get_entry(key)

        def report_progress(fraction: float) -> None:
            entry.progress = fraction
            if progress:
                progress(fraction)

        while not entry.lock.acquire(timeout=_PROGRESS_POLL_SECONDS):
            if progress and entry.progress:
                progress(entry.progress)
        try:
            if not entry.is_computed:
                entry.value, entry.is_computed = compute(report_progress), True
            return cast("Value", entry.value)
        finally:
            entry.lock.release()

    def clear(self) -> None:
        self._get_entry.cache_clear()


_objects = Cache(max_entries=96)  # Data sets, models and their predictions.
_frames = Cache(max_entries=6)
_transients = Cache(max_entries=64)


def get_or_compute[Value](key: Hashable, compute: Callable[[], Value]) -> Value:
    """Return a recent result for `key`, which must cover every input of `compute`. Callers must not mutate it."""
    return _transients.get_or_compute(key, lambda _: compute())


def get_or_compute_frame(key: Hashable, compute: Callable[[], pd.DataFrame]) -> pd.DataFrame:
    """Like `get_or_compute`, for a frame with a row per model and question."""
    return _frames.get_or_compute(key, lambda _: compute())


def clear_caches() -> None:
    for cache in (_objects, _frames, _transients):
        cache.clear()


def compute_source_id(source: Source) -> str:
    """Return a hash that changes with the files of `source`. An upload's path contains a hash of its content."""
    if source.other_specs:
        return hash_values(*(compute_source_id(Source(spec, source.columns)) for spec in source.specs))
    spec = parse_spec(source.spec)
    if spec.prompt_path:
        model_id = compute_source_id(source._replace(spec=str(replace(spec, prompt_path=None))))
        modified_time = spec.prompt_path.is_file() and spec.prompt_path.stat().st_mtime_ns
        return hash_values(model_id, source.spec, modified_time)
    paths = [] if source.spec in qa_data.DATASET_NAMES else spec.list_paths()
    if not paths:
        return hash_values(source.spec, source.columns)
    if spec.prefix == "seeds":  # The sweep's record changes when another seed finishes.
        paths.append(paths[0].parent)
    files = (
        file
        for path in paths
        for file in (path.iterdir() if path.is_dir() else [path, *filter(is_scores_name, path.parent.iterdir())])
    )
    stats = sorted((file.name, (stat := file.stat()).st_mtime_ns, stat.st_size) for file in files if file.is_file())
    return hash_values(source.spec, source.columns, stats)


def compute_model_key(source: Source, max_answer_tokens: int | None = None) -> Hashable:
    return compute_source_id(source), max_answer_tokens, LAUNCH_OPTIONS.device


def load_dataset(source: Source, progress: Progress | None = None) -> Dataset:
    data = LAUNCH_OPTIONS.datasets.get(source.spec, source.spec)
    return _objects.get_or_compute(
        ("data", compute_source_id(source)),
        lambda report_progress: qa_data.load(data, report_progress, columns=dict(source.columns)),
        progress,
    )


def _build_settings(source: Source, max_answer_tokens: int | None) -> Settings:
    return replace(
        LAUNCH_OPTIONS.settings,
        max_answer_tokens=max_answer_tokens,
        device=LAUNCH_OPTIONS.device,
        columns=source.columns,
        max_unconfirmed_requests=0,  # No link or page load may start a paid request.
    )


def load_model(source: Source, max_answer_tokens: int | None = None) -> Model:
    settings = _build_settings(source, max_answer_tokens)

    def load_runs(_progress: Progress) -> Model:
        runs = [qa_models.load(spec, settings, allow_code=catalog.may_run_code(spec)) for spec in source.specs]
        return merge_runs(runs[0].info.name, runs) if source.other_specs else runs[0]

    return _objects.get_or_compute(("model", compute_model_key(source, max_answer_tokens)), load_runs)


@dataclass(frozen=True)
class Keyed[Value]:
    """A cached `value` with its content `key`, from which the keys of derived values are built."""

    key: tuple[Any, ...]
    value: Value


def load_question_table(
    source: Source,
    sample_size: int | None = None,
    scorer: str | None = None,
    progress: Progress | None = None,
    *,
    seed: int = 0,
    one_per_passage: bool = False,
) -> Keyed[QuestionTable]:
    from analysis.results.question_table import QuestionTable

    data = load_dataset(source, progress)
    size = min(sample_size or len(data), len(data))
    key = ("questions", compute_source_id(source), size, scorer, seed, one_per_passage)

    def build_table(_progress: Progress) -> QuestionTable:
        return QuestionTable(data.with_scorer(scorer).sample(size, seed, one_per_passage=one_per_passage))

    return Keyed(key, _objects.get_or_compute(key, build_table))


def load_model_results(
    questions: Keyed[QuestionTable],
    source: Source,
    max_answer_tokens: int | None = None,
    progress: Progress | None = None,
) -> Keyed[ModelResults]:
    """Run the model unless its predictions are stored. `progress` is called only if it has to run."""
    from analysis.results.model_results import ModelResults

    key = ("model results", questions.key, compute_model_key(source, max_answer_tokens))

    def compute(report_progress: Progress) -> ModelResults:
        model, settings = load_model(source, max_answer_tokens), _build_settings(source, max_answer_tokens)
        return ModelResults(questions.value, model, report_progress, settings)

    return Keyed(key, _objects.get_or_compute(key, compute, progress))


def build_study(questions: Keyed[QuestionTable], runs: dict[str, Keyed[ModelResults]]) -> Keyed[Study]:
    """The key holds a (name, key) pair for each of `runs`."""
    from analysis import Study

    key = tuple((name, run.key) for name, run in runs.items())
    return Keyed(key, Study(questions.value, {name: run.value for name, run in runs.items()}))


def load_results(study: Keyed[Study]) -> pd.DataFrame:
    """Return the results frame under the `skip` policy, which accepts any coverage."""
    return get_or_compute_frame(study.key, lambda: study.value.results(missing="skip"))
