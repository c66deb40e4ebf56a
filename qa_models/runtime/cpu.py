"""Runs one job per CPU core, without changing the torch thread count of the caller's threads."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from threading import Lock, Thread

import torch

CORE_COUNT = torch.get_num_threads()  # Honors OMP_NUM_THREADS.
_thread_count_lock = Lock()


def map_parallel[Job, Result](
    function: Callable[[Job], Result], jobs: Iterable[Job], device: torch.device, cores: int = CORE_COUNT
) -> list[Result]:
    """Apply `function` to `jobs` on `cores` single-threaded workers, or sequentially if `device` is a GPU.

    Intra-op parallelism barely speeds up a small LSTM or matrix product.
    """
    if device.type != "cpu":
        return [function(job) for job in jobs]
    return list(_get_pool(cores).map(function, jobs))


@cache
def _get_pool(cores: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(cores, "spanscope-core", initializer=_initialize_worker)


def _initialize_worker() -> None:
    # `set_num_threads` sets both the calling thread's count and the default that each new thread copies on its first
    # use of torch. A temporary thread restores that default.
    with _thread_count_lock:
        default_count = torch.get_num_threads()
        torch.set_num_threads(1)
        restoring_thread = Thread(target=torch.set_num_threads, args=(default_count,))
        restoring_thread.start()
        restoring_thread.join()
    torch.set_flush_denormal(True)  # Thread-local. Vanishing gradients become denormals, which are slow.
