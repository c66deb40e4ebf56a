"""Confirmation of paid requests. The check is in the model, so that no caller can start a run by omission."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple, Protocol, runtime_checkable

from qa_data import Example, InputError, Progress
from qa_data.text.messages import format_count
from qa_models.interface import Prediction


class RequestPlan(NamedTuple):
    """The requests that a call would send. Cached replies and duplicate prompts are not counted."""

    model_name: str
    host: str
    request_count: int
    estimated_input_tokens: int

    def describe(self) -> str:
        return (
            f"{self.model_name} needs {format_count(self.request_count, 'request')} to {self.host}, "
            f"with about {self.estimated_input_tokens:,} input tokens."
        )


class UnconfirmedRequestsError(InputError):
    """Raised before any request of `plan` is sent."""

    def __init__(self, plan: RequestPlan) -> None:
        super().__init__(
            f"{plan.describe()} None was sent. To confirm them, add --yes to the command, "
            "or make the call inside `with qa_models.confirm_requests():`."
        )
        self.plan = plan


@runtime_checkable
class SupportsRequests(Protocol):
    """A model that caches each reply itself, and must receive a whole run in one call to count its requests."""

    def request_predictions(
        self, examples: Sequence[Example], progress: Progress | None = None
    ) -> Sequence[Prediction | None]:
        """Like `predict`. `progress` is called only if requests are sent."""
        ...


Confirm = Callable[[RequestPlan], bool]
_confirm: ContextVar[Confirm] = ContextVar("confirm", default=lambda _plan: False)


@contextmanager
def confirm_requests(confirm: Confirm = lambda _plan: True) -> Iterator[None]:
    """In this block and thread, send each run that needs confirmation if `confirm` returns True for its plan."""
    token = _confirm.set(confirm)
    try:
        yield
    finally:
        _confirm.reset(token)


def require_confirmation(plan: RequestPlan, max_unconfirmed_requests: int) -> None:
    if plan.request_count > max_unconfirmed_requests and not _confirm.get()(plan):
        raise UnconfirmedRequestsError(plan)
