"""A model that looks up the replies in a harness log."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from statistics import fmean

from qa_data import Dataset, Example, InputError
from qa_data.io.column_matching import build_unknown_column_error, find_column
from qa_data.io.roles import AmbiguousColumnError, ColumnError, format_column_option
from qa_data.logs import Log, LogFile, LogReply, read_log
from qa_data.text.messages import format_count, format_list, prefix_errors_with_path, quote_text
from qa_models.adapters.harness_logs.joining import Join, join_samples
from qa_models.groups import ModelGroup
from qa_models.interface import Model, ModelInfo, NoOverlapError, Prediction, Reply

_GENERATED_NAME_PATTERN = re.compile(r"\d{4}-\d\d-\d\dT\d\d|^batch_[0-9a-f]{16}")
_EPOCH_PATTERN = re.compile(r"epoch_\d+")
_LATER_EPOCH_PATTERN = re.compile(r"epoch[\W_]?(?!1$)\d+", re.IGNORECASE)


def load_log_model(file: LogFile, columns: Mapping[str, str], default_name: str) -> Model:
    """`columns["prediction"]` selects an epoch or a filter. Without it, epochs that differ become a group of runs.

    The model is named `default_name`, unless the harness generated the file's name and recorded the model's.
    """
    with prefix_errors_with_path(file.path):
        log = read_log(file, columns)
        has_generated_name = _GENERATED_NAME_PATTERN.search(file.path.name) is not None
        name = log.model_name.rpartition("/")[2] if has_generated_name and log.model_name else default_name
        if not columns.get("prediction") and _has_different_epochs(log):
            return ModelGroup(name, {epoch: LogModel(file.path, log, epoch, [], name) for epoch in log.runs})
        run_name, notices = select_run(log, columns.get("prediction"))
    return LogModel(file.path, log, run_name, notices, name)


def _has_different_epochs(log: Log) -> bool:
    return all(map(_EPOCH_PATTERN.fullmatch, log.runs)) and _has_different_runs(log)


def _has_different_runs(log: Log) -> bool:
    texts = [{key: reply.text for key, reply in replies.items()} for replies in log.runs.values()]
    return any(run_texts != texts[0] for run_texts in texts[1:])


def infer_log_columns(file: LogFile, columns: Mapping[str, str]) -> dict[str, str]:
    """Return the `prediction` column of the log's preview, unless the user has to select it."""
    with prefix_errors_with_path(file.path), suppress(ColumnError):
        return {"prediction": select_run(read_log(file, columns), columns.get("prediction"))[0]}
    return {}


def select_run(log: Log, requested_name: str | None) -> tuple[str, list[str]]:
    """Return the key of `log.runs` to score, and notices. Runs that differ need `requested_name`."""
    names = list(log.runs)
    if not names:
        raise InputError("It is a batch's input file, which contains no replies. Give the output file, or both.")
    if requested_name and (name := find_column(requested_name, names)) in log.runs:
        return name, [f"Scored {quote_text(name)}, one of {format_list(names)}."] if len(names) > 1 else []
    if requested_name and (len(names) > 1 or _LATER_EPOCH_PATTERN.fullmatch(requested_name)):
        raise build_unknown_column_error("prediction", requested_name, names)
    if requested_name:  # The override may be meant for another model's file.
        return names[0], [f"The log has no column {quote_text(requested_name)}, so its replies were scored."]
    if _has_different_runs(log):
        raise AmbiguousColumnError(
            f"The log has {len(names)} replies to each question ({format_list(names)}), and they differ. "
            f"Select the ones to score, for example with {format_column_option('prediction', names[0])}.",
            "prediction",
            names,
        )
    return names[0], [f"Scored {quote_text(names[0])}: {format_list(names)} have equal replies."] if names[1:] else []


class LogModel:
    def __init__(self, path: Path, log: Log, run_name: str, notices: Iterable[str], name: str) -> None:
        self._path, self._log, self._notices = path, log, [*log.notices, *notices]
        self._replies = log.runs[run_name]
        score_names = dict.fromkeys(name for reply in self._replies.values() for name in reply.scores)
        self._score_name = "f1" if "f1" in score_names else next(iter(score_names), "")
        self._last_join: tuple[Dataset, Join] | None = None
        self.info = ModelInfo(
            name,
            description=f"Replies{f' of {log.model_name}' if log.model_name else ''} from {path.name} ({log.harness})",
            reads_text=False,
            questions_per_call=1_000_000,
            is_generative=True,
        )

    def predict(self, examples: Sequence[Example]) -> list[Prediction | None]:
        keys = self._join(examples).keys
        replies = (self._replies.get(keys[example.id]) if example.id in keys else None for example in examples)
        return [reply and self._build_prediction(reply) for reply in replies]

    def review(self, examples: Sequence[Example]) -> list[str]:
        join = self._join(examples)
        keys = [join.keys[example.id] for example in examples if example.id in join.keys]
        if examples and not keys:
            raise NoOverlapError(self._describe_mismatch(examples))
        replies = [self._replies[key] for key in keys if key in self._replies]
        if keys and not replies:
            raise NoOverlapError(
                f"{self._path.name}: All {len(keys):,} samples for this data set failed. Run them again."
            )
        notices = list(self._notices)
        if join.prompt_match_count:
            count_text = format_count(join.prompt_match_count, "sample")
            notices.append(f"Joined {count_text} to the data set by the question and passage text.")
        if count := len(keys) - len(replies):
            notices.append(f"Counted {format_count(count, 'sample')} that failed or returned no text as missing.")
        if count := len(self._log.samples) - len(join.keys):
            notices.append(f"Left out {format_count(count, 'sample')} with a question that is not in the data set.")
        return notices + self._describe_scores(replies)

    def _build_prediction(self, reply: LogReply) -> Prediction:
        text, is_truncated, input_tokens, output_tokens, latency_seconds, scores, probability = reply
        return Prediction(
            text,
            no_answer_score=probability,
            no_answer_probability=probability,
            reply=Reply(text, is_truncated, input_tokens, output_tokens, latency_seconds, scores.get(self._score_name)),
        )

    def _join(self, examples: Sequence[Example]) -> Join:
        """If `examples` is a subset, join its root data set, so that the result does not depend on the subset."""
        dataset = examples.root if isinstance(examples, Dataset) else None
        if (last_join := self._last_join) and last_join[0] is dataset:
            return last_join[1]
        with prefix_errors_with_path(self._path):
            join = join_samples(self._log.samples, self._replies, dataset or examples)
        self._last_join = None if dataset is None else (dataset, join)
        return join

    def _describe_scores(self, replies: Sequence[LogReply]) -> list[str]:
        values_by_name = defaultdict(list)
        for reply in replies:
            for name, value in reply.scores.items():
                values_by_name[name].append(value)
        if not values_by_name:
            return []
        means = ", ".join(f"{name} {100 * fmean(values):.2f}" for name, values in values_by_name.items())
        return [
            f"The scores of {self._log.harness} on {format_count(len(replies), 'sample')} are {means}; "
            f"“Harness score” is its {self._score_name}. {self._log.score_explanation} "
            "Spanscope applies the official metric to the extracted answer."
        ]

    def _describe_mismatch(self, examples: Sequence[Example]) -> str:
        sample, task = next(iter(self._log.samples.values())), self._log.task
        if not sample.prompt:
            return (
                f"{self._path.name} has no custom_id in common with the data set's ids: its first is "
                f"{quote_text(sample.id)}, and the data's is {quote_text(examples[0].id)}. To join by prompt, put it "
                "and its input file in a directory of their own, and give that directory."
            )
        return (
            f"{self._path.name}{f', a log of the task {quote_text(task)},' if task else ''} has no question in common "
            f"with the data set: its first prompt is {quote_text(sample.prompt)}. If the task is question answering on "
            "a passage, choose the data set that it ran on, or the log itself. Logs of other tasks are unsupported."
        )
