"""The harness-independent representation of a log."""

from collections.abc import Mapping
from typing import NamedTuple

from qa_data.errors import InputError
from qa_data.io.records import Record

REPLY_COLUMN = "reply"
"""The name of the only run of a log that has neither epochs nor filters."""


class LogSample(NamedTuple):
    id: str
    """Empty if the harness recorded no question id."""
    prompt: str
    """Text that contains the question and the passage. Empty for batch output without its input file."""
    record: Record
    """The fields that the dataset reader matches to roles."""


class LogReply(NamedTuple):
    text: str
    is_truncated: bool = False
    input_tokens: int | None = None
    output_tokens: int | None = None
    latency_seconds: float | None = None
    scores: Mapping[str, float] = {}
    """The harness's scores by name, from 0 to 1."""
    no_answer_probability: float | None = None


class Log(NamedTuple):
    harness: str
    samples: dict[str, LogSample]
    """By a key that is unique within the log, in the harness's dataset order."""
    runs: dict[str, dict[str, LogReply]]
    """The replies of each epoch or filter, by sample key. A failed sample has no entry."""
    task: str = ""
    model_name: str = ""
    score_explanation: str = ""
    """How the harness's scores differ from the official metric."""
    notices: tuple[str, ...] = ()
    dataset_error: InputError | None = None
    """Why the log cannot be read as a dataset. Its replies can still be joined to another one."""


def build_other_task_error(task: str, reason: str) -> InputError:
    name = f"the task {task!r}" if task else "a task"
    return InputError(
        f"It is a log of {name}, which is not question answering on a passage: {reason}. "
        "Give a log of a task such as SQuAD, in which the model generates an answer from a passage."
    )
