"""Starts a private Ray on loopback, or joins the user's cluster."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from qa_data import InputError
from qa_data.storage import write_atomically
from qa_models.runtime.ray_patch import disable_api_server

Files = dict[str, bytes]


@contextmanager
def connect_ray(address: str | None) -> Iterator[None]:
    """Join the cluster at `address`, or start a local one if it is None.

    For entry points only: it sets environment variables, which Ray reads once, on import.
    """
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    if address is None or address.startswith(("127.", "localhost")):
        # Otherwise Ray listens on every interface, and finds its address by routing to a public one.
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    try:
        import ray
    except ImportError as error:
        raise InputError(
            "This needs Ray, which has no build for Python 3.15. With Python 3.14, in the Spanscope directory, "
            'run: pip install -e ".[ray]"'
        ) from error

    logging_options = {"logging_level": logging.ERROR, "log_to_driver": False}
    try:
        if address is None:
            with disable_api_server():
                ray.init("local", include_dashboard=False, **logging_options)
        else:
            ray.init(address, **logging_options)
    except (ConnectionError, ValueError) as error:
        raise InputError(f"Cannot join Ray at {address}. Give the head's HOST:PORT, on one of its machines.") from error
    try:
        yield
    finally:
        ray.shutdown()


def count_gpus(device: str) -> int:
    """Return the number of cluster GPUs that `device` may use. Raises `InputError` if `cuda` has none."""
    import ray

    gpu_count = int(ray.cluster_resources().get("GPU", 0)) if device in ("auto", "cuda") else 0
    if device == "cuda" and not gpu_count:
        raise InputError("The device 'cuda' is unavailable: the cluster has no GPU. Use --device cpu or --device auto.")
    return gpu_count


def read_files(directory: Path) -> Files:
    """Return the contents of the non-hidden files directly in `directory`, to send through Ray."""
    return {path.name: path.read_bytes() for path in directory.glob("[!.]*") if path.is_file()}


def write_files(directory: Path, files: Files) -> None:
    """Replace the files in `directory` with `files`. Weights come first, since the config refers to them."""
    for name in sorted(files, key=lambda name: not name.startswith("weights")):
        write_atomically(directory / Path(name).name, files[name])
    for path in directory.glob("[!.]*"):
        if path.is_file() and path.name not in files:
            path.unlink()
