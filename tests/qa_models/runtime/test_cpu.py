"""The library leaves the settings of the user's process unchanged."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
import torch

import qa_models
from qa_models.runtime import allocator, cpu
from qa_models.training.trainer import train
from tests.qa_models.training.jobs import FIXTURES, build_job

USER_THREAD_COUNT = 3


def get_thread_count_of_new_thread():
    with ThreadPoolExecutor(1) as executor:
        return executor.submit(torch.get_num_threads).result()


@pytest.fixture(autouse=True)
def user_thread_count():
    """Set the count as a user would, and discard the pools so that their workers start during the test."""
    original_count = torch.get_num_threads()
    torch.set_num_threads(USER_THREAD_COUNT)
    cpu._get_pool.cache_clear()
    yield
    torch.set_num_threads(original_count)


def test_map_parallel_runs_concurrent_single_threaded_workers():
    barrier = Barrier(4, timeout=60)

    def get_thread_count(_):
        barrier.wait()
        return torch.get_num_threads()

    assert cpu.map_parallel(get_thread_count, range(4), torch.device("cpu"), cores=4) == [1] * 4
    assert get_thread_count_of_new_thread() == USER_THREAD_COUNT


@pytest.mark.parametrize("operation", ["predict", "train"])
def test_library_keeps_the_thread_count_and_the_allocator(operation, demo, tmp_path):
    allocator.configure_allocator.cache_clear()
    if operation == "predict":
        qa_models.load(FIXTURES / "checkpoint-3", qa_models.Settings(device="cpu")).predict(demo[:2])
    else:
        train(build_job(demo.subset("small", demo[:4]), epochs=1), tmp_path / "run", device="cpu")
    assert torch.get_num_threads() == get_thread_count_of_new_thread() == USER_THREAD_COUNT
    assert allocator.configure_allocator.cache_info().misses == 0
