"""Infers a file's run and its role in that run from its name."""

import re
from pathlib import Path

from qa_data.io.columns import normalize_column_name
from qa_data.io.files import strip_gzip_suffix
from qa_data.io.memory import Source

_SCORES_PATTERN = re.compile(
    r"(?<![a-z])(?:null|na|no[\W_]?ans(?:wer)?)[\W_]?(?:odds|scores?|prob(?:s|ability|abilities)?)"
)
_N_BEST_PATTERN = re.compile(r"(?<![a-z])n[\W_]?best(?![a-z])")
_PREDICTIONS_PATTERN = re.compile(r"(?<![a-z])(?:predictions?|preds?)(?![a-z])")
_ANSWERS_PATTERN = re.compile(rf"{_N_BEST_PATTERN.pattern}|{_PREDICTIONS_PATTERN.pattern}|(?<![a-z])answers(?![a-z])")
_PROBABILITY_PATTERN = re.compile(r"prob(?:s|ability|abilities)?(?![a-z])")
_LOG_PROBABILITY_PATTERN = re.compile(r"log[\W_]?prob")
_GENERIC_RUN_LABELS = ("", "eval", "predict", "dev", "test", "val", "validation", "submission", "output", "results")


def is_scores_name(path: Source) -> bool:
    return _SCORES_PATTERN.search(path.name.lower()) is not None


def is_n_best_name(path: Path) -> bool:
    return _N_BEST_PATTERN.search(path.name.lower()) is not None


def is_predictions_name(path: Path) -> bool:
    """True for `eval_predictions.json` and for `nbest_predictions.json`, but not for `answers.json`."""
    return _PREDICTIONS_PATTERN.search(path.name.lower()) is not None


def is_probability_name(name: str) -> bool:
    """Whether a file's or column's `name` indicates probabilities."""
    return (
        _PROBABILITY_PATTERN.search(name.lower()) is not None and _LOG_PROBABILITY_PATTERN.search(name.lower()) is None
    )


def get_run_label(path: Source) -> str:
    """Return the name of `path` without its role: eval_predictions.json and eval_null_odds.json both give `eval`."""
    label = _ANSWERS_PATTERN.sub("", _SCORES_PATTERN.sub("", strip_gzip_suffix(Path(path.name)).stem.lower()))
    return " ".join(re.findall(r"[^\W_]+", label))


def get_model_name(path: Path) -> str:
    """Return the stem of `path`, or its directory's name if the stem is generic, such as `predictions`."""
    if path.is_dir():
        return path.resolve().name
    stem = strip_gzip_suffix(path).stem
    return (
        (path.absolute().parent.resolve().name or stem)
        if normalize_column_name(get_run_label(path)) in _GENERIC_RUN_LABELS
        else stem
    )
