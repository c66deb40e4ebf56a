"""Renders charts in a worker process, which runs this file.

vl-convert embeds V8, which aborts its process if it cannot reserve address space, as under `ulimit -v`.
"""

import atexit
import pickle
import subprocess
import sys
import threading
from contextlib import suppress
from functools import cache
from typing import Literal

_WORKER_LOCK = threading.Lock()


def render_chart(output_format: Literal["svg", "png", "pdf"], source: str) -> bytes:
    """Convert `source` to `output_format`: a Vega-Lite spec in JSON to SVG, or an SVG to PNG or PDF."""
    from qa_data import InputError

    with _WORKER_LOCK:
        worker = _start_worker()
        assert worker.stdin and worker.stdout
        try:
            pickle.dump((output_format, source), worker.stdin)
            worker.stdin.flush()
            response: bytes | str = pickle.load(worker.stdout)
        except BaseException as error:  # After an interrupt too: the next request must not read this response.
            _stop_worker(worker)
            if not isinstance(error, EOFError | OSError | pickle.UnpicklingError):
                raise
            raise InputError(
                f"The chart renderer exited with status {worker.returncode}. "
                "If virtual memory is limited (ulimit -v), remove the limit: it reserves far more than it uses."
            ) from error
    if isinstance(response, str):
        raise InputError(f"The chart could not be rendered: {response}")
    return response


@cache
def _start_worker() -> subprocess.Popen[bytes]:
    worker = subprocess.Popen(
        [sys.executable, "-P", __file__], stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    )
    atexit.register(_stop_worker, worker)
    return worker


def _stop_worker(worker: subprocess.Popen[bytes]) -> None:
    _start_worker.cache_clear()
    with suppress(BrokenPipeError), worker:
        worker.kill()


def _serve_requests() -> None:
    """Read pickled requests from stdin, and write each result or error message to stdout."""
    import vl_convert

    while sys.stdin.buffer.peek():  # type: ignore[union-attr]
        output_format, source = pickle.load(sys.stdin.buffer)
        response: bytes | str
        try:
            if output_format == "svg":
                response = vl_convert.vegalite_to_svg(source, allowed_base_urls=[]).encode()
            elif output_format == "pdf":
                response = vl_convert.svg_to_pdf(source)
            else:
                response = vl_convert.svg_to_png(source, scale=2)
        except (ValueError, RuntimeError) as error:
            response = " ".join(str(error).split())[:200]
        pickle.dump(response, sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    _serve_requests()
