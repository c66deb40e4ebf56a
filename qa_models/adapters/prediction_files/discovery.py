"""Finds the files of one run. No-answer scores from another run would silently change the result."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from qa_data import InputError
from qa_data.io.files import strip_gzip_suffix
from qa_data.io.records import SUFFIXES
from qa_data.text.messages import prefix_errors_with_path
from qa_models.abstention import may_be_abstention
from qa_models.adapters.prediction_files.columns import DatasetColumnsError
from qa_models.adapters.prediction_files.contents import PredictionFile, format_file_names, read_prediction_file
from qa_models.adapters.prediction_files.layouts import OtherContentError
from qa_models.adapters.prediction_files.names import get_run_label, is_n_best_name, is_predictions_name, is_scores_name

_CHECKPOINT_FILE_PATTERN = re.compile(
    r"(?:\w*config|\w*args|tokenizer|vocab|\w+_tokens(?:_map)?|trainer_state|.*\.index)\.json"
)
MIN_N_BEST_AGREEMENT = 0.9
"""Fraction of a file's answers that an n-best file must list to be of the same run."""


class PredictionFileSet(NamedTuple):
    answers: PredictionFile
    scores: PredictionFile | None = None
    n_best: PredictionFile | None = None
    notices: tuple[str, ...] = ()

    @property
    def files(self) -> list[PredictionFile]:
        return [file for file in (self.answers, self.scores, self.n_best) if file]


def find_sidecar_files(path: Path, columns: Mapping[str, str]) -> PredictionFileSet:
    """Return the files of the run that contains `path`, which may be its predictions file or its n-best file."""
    answers = read_prediction_file(path, columns, integers_are_answers=True)
    if not answers.answers:
        raise build_scores_only_error(answers)
    if answers.scores or not answers.has_unique_ids:
        return PredictionFileSet(answers)
    siblings = [
        sibling for sibling in _list_files(path.parent) if sibling.name != path.name and _has_data_suffix(sibling)
    ]
    same_label_paths = [
        sibling for sibling in siblings if get_run_label(sibling) == get_run_label(path) and not is_scores_name(sibling)
    ]
    primary_paths = [
        sibling for sibling in same_label_paths if is_predictions_name(sibling) and not is_n_best_name(sibling)
    ]
    n_best_paths = list(filter(is_n_best_name, same_label_paths))
    notices: list[str] = []
    n_best = None
    if is_n_best_name(path):
        primary_file = _read_optional(primary_paths[0], notices) if len(primary_paths) == 1 else None
        if primary_file and _is_same_run(primary_file, answers, notices):
            answers, n_best = primary_file, answers
        is_primary = not primary_paths or n_best is not None
    else:
        is_primary = is_predictions_name(path) or not primary_paths
        n_best = _read_optional(n_best_paths[0], notices) if is_primary and len(n_best_paths) == 1 else None
        if n_best and not _is_same_run(answers, n_best, notices):
            n_best = None
    remaining_siblings = [sibling for sibling in siblings if sibling not in (answers.path, n_best and n_best.path)]
    scores = None if answers.scores else _find_scores(answers, remaining_siblings, is_primary, notices)
    return PredictionFileSet(answers, scores, n_best, tuple(notices))


def _find_scores(
    answers: PredictionFile, siblings: list[Path], is_primary: bool, notices: list[str]
) -> PredictionFile | None:
    """Find the scores file among `siblings`: one with the same run label if `is_primary`, or the only sibling."""
    path = answers.path
    assert isinstance(path, Path)
    sidecars = list(filter(is_scores_name, siblings))
    paired_paths = [sidecar for sidecar in sidecars if get_run_label(sidecar) == get_run_label(path)]
    if paired_paths and is_primary:
        return _select_sidecar(answers, [read_prediction_file(sidecar) for sidecar in paired_paths])
    unlabeled_paths = [sidecar for sidecar in sidecars if not get_run_label(sidecar)]
    if unlabeled_paths == siblings:
        files = [read_prediction_file(sidecar) for sidecar in unlabeled_paths]
        if matching_files := [file for file in files if file.scores.keys() == answers.answers.keys()]:
            return _select_sidecar(answers, matching_files)
    if paired_paths:
        notices.append(f"{paired_paths[0].name} was not used, as it belongs to the predictions file beside it.")
    elif unlabeled_paths:
        notices.append(
            f"{unlabeled_paths[0].name} was not used, as it may belong to another file. "
            f"If it belongs to {path.name}, rename it {strip_gzip_suffix(path).stem}_{unlabeled_paths[0].name}."
        )
    return None


def _read_optional(path: Path, notices: list[str]) -> PredictionFile | None:
    """Read `path`. On an `InputError`, append it to `notices` and return None."""
    try:
        return read_prediction_file(path, integers_are_answers=True)
    except InputError as error:
        notices.append(f"Skipped {str(error).partition('. ')[0].rstrip('.')}.")
        return None


def _is_same_run(answers: PredictionFile, n_best: PredictionFile, notices: list[str]) -> bool:
    matches = [
        may_be_abstention(span.text) or any(candidate.text == span.text for candidate in n_best.n_best_lists[key].spans)
        for key, span in answers.answers.items()
        if key in n_best.n_best_lists
    ]
    if matches and sum(matches) >= MIN_N_BEST_AGREEMENT * len(matches):
        return True
    notices.append(f"{n_best.path.name} does not list the answers of {answers.path.name}, so they were not combined.")
    return False


def classify_run_files(directory: Path, columns: Mapping[str, str]) -> PredictionFileSet:
    """Classify the files of one run in `directory` by content, whatever their names."""
    paths = _list_files(directory)
    if len(paths) == 1:
        return find_sidecar_files(paths[0], columns)
    notices: list[str] = []
    files = [
        file
        for path in paths
        if (_has_data_suffix(path) or len(paths) == 2) and (file := _read_run_file(path, columns, notices))
    ]
    n_best = [file for file in files if file.n_best_lists]
    answers = [file for file in files if file.answers and not file.n_best_lists] or n_best
    scores = [file for file in files if not file.answers]
    if not answers and scores:
        raise build_scores_only_error(scores[0])
    if not answers:
        message = f"The directory {directory.name} holds no predictions file or checkpoint. Give one that does."
        raise InputError(" ".join([message, *notices]))
    if len(answers) > 1:
        raise InputError(f"There are several predictions files: {format_file_names(answers)}. Give one at a time.")
    [file] = answers
    n_best_file = _select_sidecar(file, [sibling for sibling in n_best if sibling is not file])
    if n_best_file and not _is_same_run(file, n_best_file, notices):
        n_best_file = None
    return PredictionFileSet(file, None if file.scores else _select_sidecar(file, scores), n_best_file, tuple(notices))


def _read_run_file(path: Path, columns: Mapping[str, str], notices: list[str]) -> PredictionFile | None:
    """Return None if `path` is not part of a run."""
    if is_n_best_name(path):
        return _read_optional(path, notices)
    try:
        return read_prediction_file(path, None if is_scores_name(path) else columns)
    except InputError as error:
        is_unrelated = isinstance(error.__cause__, OtherContentError | DatasetColumnsError)
        if is_scores_name(path) or (_has_data_suffix(path) and not is_unrelated):
            raise
        return None


def has_prediction_file(directory: Path) -> bool:
    return bool(list_prediction_files(directory))


def list_prediction_files(directory: Path) -> list[Path]:
    """Return the files in `directory` that are named as predictions or n-best lists."""
    paths = filter(_has_data_suffix, _list_files(directory))
    return [path for path in paths if is_predictions_name(path) or is_n_best_name(path)]


def _list_files(directory: Path) -> list[Path]:
    with prefix_errors_with_path(directory):
        paths = sorted(path for path in directory.iterdir() if path.is_file())
    return [
        path for path in paths if not path.name.startswith(".") and not _CHECKPOINT_FILE_PATTERN.fullmatch(path.name)
    ]


def _has_data_suffix(path: Path) -> bool:
    return strip_gzip_suffix(path).suffix.lower() in SUFFIXES


def _select_sidecar(answers: PredictionFile, files: list[PredictionFile]) -> PredictionFile | None:
    """Select the one scores or n-best file among `files` that matches `answers`."""
    if len(files) > 1:
        files = [file for file in files if get_run_label(file.path) == get_run_label(answers.path)] or files
    if len(files) > 1:
        raise InputError(
            f"Several files could go with {answers.path.name}: {format_file_names(files)}. Keep one beside it."
        )
    for file in files:
        if (file.scores or file.n_best_lists) and answers.answers.keys().isdisjoint(file.scores or file.n_best_lists):
            raise InputError(
                f"{file.path.name} has scores for none of the ids in {answers.path.name}. "
                "Replace it with the file from the same run, or remove it."
            )
    return files[0] if files else None


def build_scores_only_error(file: PredictionFile) -> InputError:
    return InputError(
        f"{file.path.name}: It holds only numbers, which look like no-answer scores. "
        "Give the predictions file too, with its answers as text."
    )
