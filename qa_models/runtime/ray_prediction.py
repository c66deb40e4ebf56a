"""A model whose inference is distributed over a Ray cluster."""

import math
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import ray

from qa_data import Example, InputError
from qa_data.storage import hash_values
from qa_models import Model, Prediction, Settings, load
from qa_models.runtime.allocator import configure_allocator
from qa_models.runtime.ray_connection import count_gpus, read_files, write_files
from qa_models.runtime.resolution import Runtime, resolve_runtime
from qa_models.specs import parse_spec

Precision = Literal["fp32", "bf16"]
CHUNKS_PER_WORKER = 4  # Balances the load between machines of different speeds.


class _Worker:
    def __init__(self, spec: str, settings: Settings) -> None:
        os.environ["OMP_NUM_THREADS"] = "1"  # There is one worker per core.
        configure_allocator()
        self._spec, self._settings, self._directory = spec, settings, tempfile.TemporaryDirectory()
        self._model: Model | None = None

    def resolve_runtime(self) -> Runtime:
        return resolve_runtime(self._settings)

    def predict(
        self, examples: Sequence[Example], files: list[Any], precision: Precision
    ) -> Sequence[Prediction | None]:
        """`files` holds an object reference to the model's files, if any. Nesting it defers the fetch."""
        if self._model is None:
            spec = self._spec
            if files:
                write_files(Path(self._directory.name), ray.get(files[0]))
                spec = parse_spec(spec).replace_path(Path(self._directory.name))
            self._model = load(spec, replace(self._settings, precision=precision))
        return self._model.predict(examples)


class ClusterModel:
    """On CPUs its fingerprint equals that of the local model. Ray restarts a crashed worker."""

    def __init__(self, spec: str, settings: Settings) -> None:
        local_settings = replace(settings, device="cpu")  # Only the workers need `settings.device`.
        info = load(spec, local_settings).info
        if not info.reads_text:
            raise InputError(
                f"{info.name} is a file of stored answers, so there is nothing to distribute. Omit --address."
            )
        gpu_count = count_gpus(settings.device)
        worker_count = gpu_count or max(1, int(ray.cluster_resources().get("CPU", 1)))
        parsed_spec = parse_spec(spec)
        path = parsed_spec.local_path
        self._files = [ray.put(read_files(path))] if path and path.is_dir() else []
        worker_class = ray.remote(num_cpus=1, num_gpus=min(1, gpu_count), max_restarts=3, max_task_retries=3)(_Worker)
        self._workers = [worker_class.remote(spec, settings) for _ in range(worker_count)]

        # The cache key names one precision, so all workers use it: bf16 only if every worker selects it.
        with _wrap_worker_errors():
            runtimes = ray.get([worker.resolve_runtime.remote() for worker in self._workers])
        self._precision: Precision = "bf16" if all(runtime.precision == "bf16" for runtime in runtimes) else "fp32"
        if not parsed_spec.runs_code:  # User code takes no settings.
            info = load(spec, replace(local_settings, precision=self._precision)).info
        devices = sorted({runtime.device for runtime in runtimes})
        fingerprint = (
            info.fingerprint if devices == ["cpu"] else info.fingerprint and hash_values(info.fingerprint, devices)
        )
        self.info = replace(info, fingerprint=fingerprint, questions_per_call=info.questions_per_call * worker_count)

    def predict(self, examples: Sequence[Example]) -> list[Prediction | None]:
        chunk_size = max(1, math.ceil(len(examples) / (CHUNKS_PER_WORKER * len(self._workers))))
        chunks = [examples[start : start + chunk_size] for start in range(0, len(examples), chunk_size)]
        results = ray.util.ActorPool(self._workers).map(
            lambda worker, chunk: worker.predict.remote(chunk, self._files, self._precision), chunks
        )
        with _wrap_worker_errors():
            return [prediction for chunk in results for prediction in chunk]


@contextmanager
def _wrap_worker_errors() -> Iterator[None]:
    try:
        yield
    except ray.exceptions.RayError as error:
        cause = str(getattr(error, "cause", error)).strip().splitlines()[-1]
        raise InputError(f"A worker failed: {cause} Every machine needs this version of Spanscope.") from error
