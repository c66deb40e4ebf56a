"""Reads the files of the OpenAI Batch API: replies from the output files, and prompts from the input files."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from msgspec import Struct

from qa_data.errors import InputError
from qa_data.logs.decoding import Message, TokenCount, get_prompt_text, read_values
from qa_data.logs.detection import LogFile, LogFormat, list_logs
from qa_data.logs.prompts import build_record, find_unparsed_prompt
from qa_data.logs.schema import REPLY_COLUMN, Log, LogReply, LogSample, build_other_task_error
from qa_data.text.messages import format_count, format_list, prefix_errors_with_path, quote_text

_HTTP_OK = 200
_TRUNCATION_REASONS = ("length", "max_output_tokens")


class _RequestBody(Struct):
    messages: list[Message] | None = None
    """Chat Completions."""
    input: str | list[Message | str] | None = None
    """Responses."""
    prompt: Any = None
    """Completions."""
    metadata: dict[str, Any] | None = None


class _Request(Struct):
    custom_id: str
    body: _RequestBody


class _Choice(Struct):
    message: Message | None = None
    text: str | None = None
    finish_reason: str | None = None


class _Usage(Struct):
    prompt_tokens: TokenCount | None = None
    completion_tokens: TokenCount | None = None
    input_tokens: TokenCount | None = None
    output_tokens: TokenCount | None = None


class _IncompleteDetails(Struct):
    reason: str | None = None


class _ResponseBody(Struct):
    model: str | None = None
    choices: list[_Choice] | None = None
    output: list[Message] | None = None
    incomplete_details: _IncompleteDetails | None = None
    usage: _Usage | None = None
    error: Any = None


class _Response(Struct):
    status_code: int = _HTTP_OK
    body: _ResponseBody | None = None


class _Result(Struct):
    custom_id: str
    response: _Response | None = None
    error: Any = None


def read_batch(file: LogFile) -> Log:
    """Read `file` with its counterpart in the same directory. An input file alone has no run."""
    siblings = list_logs(file.path.parent)
    input_paths = [sibling.path for sibling in siblings if sibling.format is LogFormat.BATCH_INPUT]
    output_paths = [sibling.path for sibling in siblings if sibling.format is LogFormat.BATCH_OUTPUT]
    if not file.is_directory_selected:
        if file.format is LogFormat.BATCH_INPUT:
            input_paths, output_paths = [file.path], []
        else:
            output_paths = [file.path]
    results = [result for path in output_paths for result in _read_lines(path, _Result, file)]
    result_ids = dict.fromkeys(result.custom_id for result in results)
    samples_by_path = {path: _read_requests(path, file) for path in input_paths}
    if results and not file.is_directory_selected:
        samples_by_path = _select_input(file.path, result_ids.keys(), samples_by_path)
    samples = _merge_unique((pair for requests in samples_by_path.values() for pair in requests.items()), "request")

    notices: tuple[str, ...] = ()
    if samples:
        dataset_error = find_unparsed_prompt(samples.values())
        if results:
            notices = (f"Read the prompts from {format_list(path.name for path in samples_by_path)}.",)
    else:
        advice = "Put the output file and its input file in a directory of their own, and give that directory."
        dataset_error = InputError(f"Batch output contains no questions, and no single input file matches it. {advice}")
    samples |= {key: LogSample(key, "", {"id": key}) for key in result_ids if key not in samples}
    bodies = [(result.custom_id, body) for result in results if (body := _get_successful_body(result))]
    replies = _merge_unique(((key, reply) for key, body in bodies if (reply := _convert_body(body))), "reply")
    model_names = {body.model or "" for _, body in bodies}
    if len(model_names) > 1:
        notices += (
            f"The replies are from {format_count(len(model_names), 'model')}: {format_list(sorted(model_names))}.",
        )
    model_name = model_names.pop() if len(model_names) == 1 else ""
    runs = {REPLY_COLUMN: replies} if results else {}
    return Log("OpenAI batch", samples, runs, model_name=model_name, notices=notices, dataset_error=dataset_error)


def _read_lines[Value](path: Path, schema: type[Value], file: LogFile) -> list[Value]:
    """Errors name `path`, unless it is that of `file`, which the caller names."""
    if path == file.path:
        return read_values(path, schema)
    with prefix_errors_with_path(path):
        return read_values(path, schema)


def _read_requests(path: Path, file: LogFile) -> dict[str, LogSample]:
    requests = _read_lines(path, _Request, file)
    return _merge_unique(((request.custom_id, _convert_request(request)) for request in requests), "request")


def _convert_request(request: _Request) -> LogSample:
    body = request.body
    source = body.messages or body.input or (body.prompt if isinstance(body.prompt, str) else "")
    if isinstance(source, str):
        prompt = source
    else:
        prompt = get_prompt_text([Message("user", item) if isinstance(item, str) else item for item in source])
    return LogSample(request.custom_id, prompt, build_record(request.custom_id, prompt, body.metadata or {}))


def _select_input(
    output_path: Path, result_ids: Iterable[str], samples_by_path: dict[Path, dict[str, LogSample]]
) -> dict[Path, dict[str, LogSample]]:
    """Keep the one input file that has all `result_ids`, or none: ids such as `request-1` recur in every batch."""
    paths = [path for path, samples in samples_by_path.items() if all(key in samples for key in result_ids)]
    paths = [path for path in paths if path.name == output_path.name.replace("output", "input")] or paths
    return {paths[0]: samples_by_path[paths[0]]} if len(paths) == 1 else {}


def _merge_unique[Value](pairs: Iterable[tuple[str, Value]], noun: str) -> dict[str, Value]:
    values: dict[str, Value] = {}
    for key, value in pairs:
        if values.setdefault(key, value) != value:
            raise InputError(
                f"The custom_id {quote_text(key)} has more than one {noun}, so the files contain several runs. "
                "Give one run's output file, or a directory with only that run's files."
            )
    return values


def _get_successful_body(result: _Result) -> _ResponseBody | None:
    response = result.response
    if result.error or not response or response.status_code != _HTTP_OK or not response.body or response.body.error:
        return None
    return response.body


def _convert_body(body: _ResponseBody) -> LogReply | None:
    """Return None if `body` has no text, as after a tool call, or if a content filter stopped it."""
    usage = body.usage or _Usage()
    if body.choices is not None:
        choice = body.choices[0] if body.choices else _Choice()
        text, stop_reason = choice.message.text if choice.message else choice.text, choice.finish_reason
        token_counts = usage.prompt_tokens, usage.completion_tokens
    elif body.output is not None:
        text = next((item.text for item in reversed(body.output) if item.role == "assistant"), None)
        stop_reason = body.incomplete_details.reason if body.incomplete_details else None
        token_counts = usage.input_tokens, usage.output_tokens
    else:
        raise build_other_task_error("", "its responses contain no generated text")
    is_truncated = stop_reason in _TRUNCATION_REASONS  # Reasoning may use all tokens, and leave no text.
    if (text is None and not is_truncated) or stop_reason == "content_filter":
        return None
    return LogReply(text or "", is_truncated, *token_counts)
