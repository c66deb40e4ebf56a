"""Finds the runs in an upload of several files, or among the matches of a glob."""

import glob
import os
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import qa_models
from qa_data import InputError
from qa_models.adapters.prediction_files.names import is_n_best_name, is_scores_name
from qa_models.specs import parse_spec


def name_uploads(names: Sequence[str]) -> list[str]:
    """Return `names` with repeated ones numbered, such as each seed's `predictions.json`."""
    counts, seen_counts, unique_names = Counter(names), Counter[str](), []
    if len(counts) < len(names) and any(_is_sidecar(Path(name)) for name in names):
        raise InputError(
            f"Several files are named {counts.most_common(1)[0][0]}, so scores cannot be matched with their runs. "
            "Give each run's files a prefix, as in seed1_predictions.json, or type a glob such as runs/seed*."
        )
    for name in names:
        seen_counts[name] += 1
        stem, dot, suffixes = name.partition(".")
        unique_names.append(f"{stem} ({seen_counts[name]}){dot}{suffixes}" if counts[name] > 1 else name)
    return unique_names


def list_run_files(path: Path) -> list[Path]:
    """Return the predictions file or log of each run if the upload at `path` has several runs, else nothing."""
    run_paths = _match_runs(f"{glob.escape(str(path))}/*")
    if len(run_paths) < 2:
        return []
    try:
        qa_models.load(path, allow_code=False)
    except InputError:
        return run_paths
    return []  # The other files are sidecars with unusual names, or the parts of a batch.


def find_preview_path(spec: str) -> Path:
    """Return the path `spec`, or the first run that matches it if it is a glob."""
    with suppress(InputError):  # Adding the glob reports that it has too many matches.
        if parse_spec(spec).is_glob and (run_paths := _match_runs(spec)):
            return run_paths[0]
    return Path(spec)


def get_group_name(paths: Sequence[Path]) -> str:
    """Return the name that a glob over the common prefix of the file names in `paths` would have."""
    prefix = os.path.commonprefix([path.name for path in paths])  # noqa: RUF071
    return parse_spec(f"runs/{prefix.rstrip('0123456789')}*").default_name


def _match_runs(pattern: str) -> list[Path]:
    return [path for path in parse_spec(pattern).list_paths() if not _is_sidecar(path)]


def _is_sidecar(path: Path) -> bool:
    return is_scores_name(path) or is_n_best_name(path)
