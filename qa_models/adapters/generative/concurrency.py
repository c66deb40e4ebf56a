"""Runs blocking requests concurrently, and finishes those in flight when the caller is interrupted."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from queue import SimpleQueue
from threading import Thread


@contextmanager
def map_concurrently[Job, Result](
    function: Callable[[Job], Result], jobs: Sequence[Job], worker_count: int
) -> Iterator[Iterator[tuple[Job, Result | Exception]]]:
    """Yield an iterator of each job with its result or exception, in order of completion.

    On exit, jobs that have not started are dropped, and running ones are awaited. Unlike those of a
    `ThreadPoolExecutor`, the workers are daemon threads, so a second Ctrl-C ends the process at once.
    """
    pending = deque(jobs)
    outcomes: SimpleQueue[tuple[Job, Result | Exception]] = SimpleQueue()

    def run_jobs() -> None:
        with suppress(IndexError):  # `pending` is empty.
            while True:
                job = pending.popleft()
                try:
                    outcomes.put((job, function(job)))
                except Exception as error:
                    outcomes.put((job, error))

    workers = [Thread(target=run_jobs, daemon=True) for _ in range(min(worker_count, len(jobs)))]
    try:
        for worker in workers:
            worker.start()
        yield (outcomes.get() for _ in jobs)
    finally:
        pending.clear()
        for worker in filter(Thread.is_alive, workers):
            worker.join()
