"""Reads Inspect's logs: `.eval`, a ZIP archive with a JSON member per sample, and `.json`."""

import re
import zipfile
import zlib
from collections.abc import Mapping
from compression.zstd import ZstdError
from lzma import LZMAError
from pathlib import Path
from typing import Any

from msgspec import Struct, field

from qa_data.errors import InputError
from qa_data.io.columns import to_number
from qa_data.io.limits import check_file_size, check_row_count
from qa_data.logs.decoding import Message, TokenCount, decode_values, get_prompt_text, read_values
from qa_data.logs.prompts import build_record, find_unparsed_prompt
from qa_data.logs.schema import REPLY_COLUMN, Log, LogReply, LogSample, build_other_task_error
from qa_data.text.messages import quote_text

_HEADER_NAMES = ("header.json", "_journal/start.json")
"""In order of preference. A run that did not finish has only the second."""
_SAMPLE_NAME_PATTERN = re.compile(r"samples/.*_epoch_\d+\.json", re.DOTALL)
_CHUNKED_SAMPLE_SUFFIX = "/sample.json"
_GRADE_VALUES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_CLASS_LABELS = frozenset({"yes", "no", "true", "false", *"abcdefghij"})
_UNANSWERABLE_TARGET = "unanswerable"
_TRUNCATION_REASONS = ("max_tokens", "model_length")
_F1_EXPLANATION = (
    "Inspect scores the whole reply, splits words at hyphens, normalizes numbers and rounds each F1 to two decimals, "
    "and it credits an abstention only if that matches the target's wording."
)


class _Choice(Struct):
    message: Message
    stop_reason: str | None = None


class _Usage(Struct):
    input_tokens: TokenCount | None = None
    output_tokens: TokenCount | None = None


class _Output(Struct):
    choices: list[_Choice] = []
    completion: str | None = None
    usage: _Usage | None = None
    time: float | None = None
    error: str | None = None


class _Score(Struct):
    value: Any = None


class _Failure(Struct):
    """An error or an invalidation. Only its presence is read."""


class _Sample(Struct):
    id: int | str
    input: str | list[Message]
    target: str | list[str] = ""
    epoch: int = 1
    choices: list[str] | None = None
    output: _Output = field(default_factory=_Output)
    scores: dict[str, _Score] | None = None
    metadata: dict[str, Any] | None = None
    error: _Failure | None = None
    invalidation: _Failure | None = None


class _DatasetSpec(Struct):
    sample_ids: list[int | str] | None = None


class _EvalSpec(Struct):
    task: str = ""
    model: str = ""
    dataset: _DatasetSpec = field(default_factory=_DatasetSpec)


class _EvalLog(Struct):
    eval: _EvalSpec
    status: str = "started"
    samples: list[_Sample] | None = None


def read_json_log(path: Path) -> Log:
    header = _get_only_value(read_values(path, _EvalLog))
    return _build_log(header, header.samples or [])


def read_eval_log(path: Path) -> Log:
    check_file_size(path.stat().st_size)
    try:
        with zipfile.ZipFile(path) as archive:
            # A sample that was logged again has two members of one name, and the last one is valid.
            members = {member.filename: member for member in archive.infolist()}
            header_member = next((members[name] for name in _HEADER_NAMES if name in members), None)
            if header_member is None:
                raise InputError(f"The ZIP archive has no {_HEADER_NAMES[0]}, so it is not a log of Inspect.")
            if any(name.endswith(_CHUNKED_SAMPLE_SUFFIX) for name in members):
                raise InputError("Its samples were converted to the chunked layout. Give the original log.")
            sample_members = [member for name, member in members.items() if _SAMPLE_NAME_PATTERN.fullmatch(name)]
            check_file_size(sum(member.file_size for member in (header_member, *sample_members)))
            header = _read_member(archive, header_member, _EvalLog)
            samples = [_read_member(archive, member, _Sample) for member in sample_members]
    # RuntimeError covers encryption and unknown compression methods, and ValueError invalid names and offsets.
    except (zipfile.BadZipFile, EOFError, RuntimeError, zlib.error, ZstdError, LZMAError, ValueError) as error:
        if isinstance(error, InputError):
            raise
        raise InputError(f"The .eval archive is corrupt or incomplete ({error}). Copy it again.") from error
    return _build_log(header, samples)


def _read_member[Value](archive: zipfile.ZipFile, member: zipfile.ZipInfo, schema: type[Value]) -> Value:
    with archive.open(member) as stream:
        # The size argument bounds decompression, even if `member.file_size` understates the content.
        content = stream.read(member.file_size)
    try:
        return _get_only_value(decode_values(content, schema))
    except InputError as error:
        raise InputError(f"Member {quote_text(member.filename)}: {error}") from error


def _get_only_value[Value](values: list[Value]) -> Value:
    if len(values) != 1:
        raise InputError(f"It contains {len(values):,} JSON values instead of one. Give one unedited log.")
    return values[0]


def _build_log(header: _EvalLog, samples: list[_Sample]) -> Log:
    task = header.eval.task
    if not samples:
        raise InputError(
            f"The log of {quote_text(task)} (status {quote_text(header.status)}) contains no samples. "
            "Run the task to completion, without --no-log-samples."
        )
    check_row_count(len(samples))
    if any(sample.choices for sample in samples):
        raise build_other_task_error(task, "its samples are multiple-choice questions")
    targets = {text.strip().lower() for sample in samples for text in _list_targets(sample)}
    if targets and targets <= _CLASS_LABELS:
        raise build_other_task_error(task, "its targets are class labels such as 'yes' or 'A'")

    # Samples are logged in order of completion.
    indices = {sample_id: index for index, sample_id in enumerate(header.eval.dataset.sample_ids or ())}
    samples.sort(key=lambda sample: (sample.epoch, indices.get(sample.id, len(indices))))
    has_epochs = samples[0].epoch != samples[-1].epoch
    log_samples: dict[str, LogSample] = {}
    runs: dict[str, dict[str, LogReply]] = {}
    for sample in samples:
        key = str(sample.id)
        if key not in log_samples:
            log_samples[key] = _convert_sample(sample)
        replies = runs.setdefault(f"epoch_{sample.epoch}" if has_epochs else REPLY_COLUMN, {})
        if reply := _convert_output(sample):
            replies[key] = reply

    notices: tuple[str, ...] = ()
    if header.status != "success":
        notices = (f"The run's status is {quote_text(header.status)}, so the log may lack samples.",)
    has_f1 = any("f1" in (sample.scores or ()) for sample in samples)
    explanation = _F1_EXPLANATION if has_f1 else "The task's scorers are not the official SQuAD metric."
    dataset_error = find_unparsed_prompt(log_samples.values())
    return Log("Inspect", log_samples, runs, task, header.eval.model, explanation, notices, dataset_error)


def _list_targets(sample: _Sample) -> list[str]:
    return list(filter(None, [sample.target] if isinstance(sample.target, str) else sample.target))


def _convert_sample(sample: _Sample) -> LogSample:
    prompt = get_prompt_text(sample.input)
    metadata = {name: value for name, value in (sample.metadata or {}).items() if name not in ("id", "context_hash")}
    record = build_record(str(sample.id), prompt, metadata) | {"answers": _list_targets(sample)}
    if sample.target == _UNANSWERABLE_TARGET:  # Even if the passage contains that word.
        record |= {"answers": [], "is_impossible": True}
    if isinstance(context := metadata.get("context"), str) and context not in prompt:
        prompt = f"{context}\n{prompt}"  # A solver's template inserts the passage.
    return LogSample(str(sample.id), prompt, record)


def _convert_output(sample: _Sample) -> LogReply | None:
    output = sample.output
    if sample.error or sample.invalidation or output.error or not (output.choices or output.completion):
        return None
    choice = output.choices[0] if output.choices else _Choice(Message())
    if choice.stop_reason == "content_filter":
        return None
    usage = output.usage or _Usage()
    return LogReply(
        output.completion or choice.message.text or "",
        choice.stop_reason in _TRUNCATION_REASONS,
        usage.input_tokens,
        usage.output_tokens,
        output.time,
        _convert_scores(sample.scores or {}),
    )


def _convert_scores(scores: Mapping[str, _Score]) -> dict[str, float]:
    """Return the grades and the numbers from 0 to 1 among `scores`. A dict value contributes a score per key."""
    numbers = {}
    for scorer_name, score in scores.items():
        for name, value in score.value.items() if isinstance(score.value, dict) else [(scorer_name, score.value)]:
            number = float(value) if isinstance(value, bool) else _GRADE_VALUES.get(str(value), to_number(value))
            if number is not None and 0 <= number <= 1:
                numbers[name] = number
    return numbers
