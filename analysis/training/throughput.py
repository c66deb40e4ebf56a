"""Measures the prediction throughput of several models on this machine."""

import platform
import time
from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from analysis.results import cache
from qa_data import Dataset, Progress
from qa_models import Model

SAMPLE_SIZE, ROUND_COUNT = 200, 3


def measure_throughput(
    models: Mapping[str, Model], data: Dataset, progress: Progress | None = None
) -> dict[str, float]:
    """Return each model's questions per second on a sample of `data`, from its fastest round.

    The result is cached per machine. `progress` is called only if the models have to run.
    """
    names = sorted(models)

    def build_table() -> pa.Table:
        sample = data.sample(SAMPLE_SIZE)
        seconds = np.empty((ROUND_COUNT, len(names)))
        for index in range(seconds.size):  # Round-robin, so that varying system load affects all models equally.
            if progress:
                progress(index / seconds.size)
            start_time = time.perf_counter()
            models[names[index % len(names)]].predict(sample)
            seconds.flat[index] = time.perf_counter() - start_time
        return pa.table({"speed": len(sample) / seconds.min(axis=0)})  # The first round includes loading the weights.

    key = ("speeds", platform.node(), data.fingerprint, [models[name].info.fingerprint for name in names])
    return dict(zip(names, cache.get_or_build_table(key, build_table)["speed"].to_pylist(), strict=True))
