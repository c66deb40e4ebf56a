"""The two ends of the pipe between a Python session and the app's process.

Models stay in the session, so any object works and no weights are copied. The app calls them through `ModelProxy`.
"""

import dataclasses
import pickle
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from types import MappingProxyType
from typing import IO, Any, NamedTuple

from qa_data import Dataset, Example, InputError
from qa_models import Model, ModelInfo, Prediction, Settings

OPTIONAL_METHODS = ("explain", "attribute_span", "review", "answer_lengths", "get_card")


class ModelSnapshot(NamedTuple):
    """What the app knows of a model without calling it."""

    key: str
    """Identifies the model in a request."""
    info: ModelInfo
    method_names: tuple[str, ...]
    """The entries of `predict` and `OPTIONAL_METHODS` that the app may call."""
    predictions: Sequence[Prediction | None]
    """One for each example of the study."""

    @classmethod
    def create(cls, key: str, model: Model, predictions: Sequence[Prediction | None]) -> ModelSnapshot:
        # The disk cache holds raw texts, and `predictions` are extracted answers, so they get no fingerprint.
        info = dataclasses.replace(model.info, fingerprint=None)
        if info.is_metered:  # The pipe cannot carry the user's confirmation of a paid request.
            return cls(key, dataclasses.replace(info, reads_text=False, is_metered=False), (), predictions)
        names = [name for name in OPTIONAL_METHODS if callable(getattr(model, name, None))]
        return cls(key, info, ("predict", *names), predictions)


class LaunchMessage(NamedTuple):
    """The first message from the session to the app."""

    port: int
    data: Dataset
    is_named_dataset: bool
    """Whether the app lists `data` already, as it does dev."""
    snapshots: dict[str, dict[str, ModelSnapshot]]
    """The runs of each model, by name. A shipped model has none, because the app loads it itself."""
    settings: Settings


def _reduce_dataset(data: Dataset) -> tuple[Any, ...]:
    """Omit the cached properties of `data`."""
    return Dataset, tuple(getattr(data, field.name) for field in dataclasses.fields(data))


class _Pickler(pickle.Pickler):
    dispatch_table = MappingProxyType(
        {Dataset: _reduce_dataset, MappingProxyType: lambda mapping: (dict, (dict(mapping),))}
    )


def send_message(stream: IO[bytes], message: object) -> None:
    _Pickler(stream).dump(message)
    stream.flush()


def serve_requests(models: Mapping[str, Model], requests: IO[bytes], responses: IO[bytes]) -> None:
    """In the session: call the method that each request names, until either stream closes."""
    with suppress(EOFError, OSError, ValueError, pickle.UnpicklingError):
        while True:
            key, method_name, arguments, keywords = pickle.load(requests)
            try:
                response = getattr(models[key], method_name)(*arguments, **keywords)
                pickle.dumps(response)  # A failure in `send_message` would leave half a message in the pipe.
            except InputError as error:
                response = error if type(error).__module__.startswith("qa_") else InputError(str(error))
            except Exception as error:
                response = InputError(f"{method_name} failed in Python. {type(error).__name__}: {error!s:.300}")
            send_message(responses, response)


class SessionClient:
    """In the app: sends one request at a time. `on_close` is called when the session closes the pipe, or dies."""

    def __init__(self, requests: IO[bytes], responses: IO[bytes], on_close: Callable[[], object]) -> None:
        self._requests, self._lock = requests, threading.Lock()
        self._responses: SimpleQueue[Any] = SimpleQueue()
        threading.Thread(target=self._read_responses, args=(responses, on_close), daemon=True).start()

    def call_method(self, key: str, method_name: str, /, *arguments: object, **keywords: object) -> Any:
        with self._lock:
            send_message(self._requests, (key, method_name, arguments, keywords))
            response = self._responses.get()
        if isinstance(response, InputError):
            raise response
        return response

    def _read_responses(self, responses: IO[bytes], on_close: Callable[[], object]) -> None:
        try:
            with suppress(EOFError):
                while True:
                    self._responses.put(pickle.load(responses))
        finally:
            on_close()


class ModelProxy:
    """Returns the study's predictions for its own examples, and asks the session for anything else."""

    def __init__(self, snapshot: ModelSnapshot, data: Dataset, client: SessionClient) -> None:
        self.info, self._snapshot, self._data = snapshot.info, snapshot, data
        self._call_method = partial(client.call_method, snapshot.key)
        for name in set(snapshot.method_names) - {"predict"}:
            setattr(self, name, partial(self._call_method, name))

    def predict(self, examples: Sequence[Example]) -> Sequence[Prediction | None]:
        indices = list(map(self._find_index, examples))
        if None in indices and "predict" in self._snapshot.method_names:
            return self._call_method("predict", examples)
        return [None if index is None else self._snapshot.predictions[index] for index in indices]

    def _find_index(self, example: Example) -> int | None:
        index = self._data.positions.get(example.id)
        return index if index is not None and self._data[index][:3] == example[:3] else None
