"""Starts the app on a study. It runs in a child process, because a Streamlit server changes process-wide settings."""

import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
import uuid
import webbrowser
from contextlib import suppress
from typing import Self

import qa_data
import qa_models
from analysis import Study
from qa_data import Dataset, InputError
from qa_models import Model
from qa_models.groups import get_runs
from spanscope.app import catalog
from spanscope.notebook.model_proxy import LaunchMessage, ModelSnapshot, send_message, serve_requests
from spanscope.presentation.markup import render_element

HOST = "127.0.0.1"
START_TIMEOUT_SECONDS = 120
_POLL_SECONDS = 0.05
_LOG_TAIL_LENGTH = 500

_running_apps: list[RunningApp] = []


class RunningApp:
    """The app's process. It ends with `stop`, at the end of a `with` block, or when this Python process ends."""

    def __init__(self, message: LaunchMessage, models: dict[str, Model]) -> None:
        self.port, self.url = message.port, f"http://{HOST}:{message.port}"
        with tempfile.TemporaryFile() as log:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "spanscope.notebook.app_process"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
                start_new_session=True,  # Interrupting a cell signals the kernel's whole process group.
            )
            threading.Thread(target=self._serve_process, args=(message, models), daemon=True).start()
            try:
                if not self._wait_for_port():
                    log.seek(0)
                    output = log.read().decode(errors="replace").strip()[-_LOG_TAIL_LENGTH:]
                    raise InputError(f"The app did not start on port {self.port}. Its output ends: {output}")
            except BaseException:
                self.stop()
                raise

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()

    def wait(self) -> None:
        """Block until Ctrl+C, so that a script keeps the app open."""
        with self, suppress(KeyboardInterrupt):
            self._process.wait()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.stop()

    def __repr__(self) -> str:
        return f"RunningApp({self.url!r}{'' if self.is_running else ', stopped'})"

    def _repr_html_(self) -> str | None:
        link = render_element("a", self.url, href=self.url, target="_blank")
        return str(render_element("p", "Spanscope is open at ", link)) if self.is_running else None

    def _serve_process(self, message: LaunchMessage, models: dict[str, Model]) -> None:
        stdin, stdout = self._process.stdin, self._process.stdout
        assert stdin and stdout
        with suppress(OSError), stdin, stdout:
            send_message(stdin, message)
            serve_requests(models, stdout, stdin)

    def _wait_for_port(self) -> bool:
        deadline = time.monotonic() + START_TIMEOUT_SECONDS
        while self.is_running and time.monotonic() < deadline:
            with suppress(OSError), socket.create_connection((HOST, self.port), 1):
                return True
            time.sleep(_POLL_SECONDS)
        return False


def open_app(study: Study, *, port: int | None = None, open_browser: bool = True) -> RunningApp:
    """Start the app on the data set and models of `study`, and return once it listens. No model is run again.

    The app of an earlier call is stopped, so that running a cell again leaves no process behind.

    Args:
        port: The default is any free port.
        open_browser: Open the app in the default browser of this machine.
    """
    if not isinstance(study, Study):
        raise InputError(f"`study` has the type {type(study).__name__}. Give the result of analysis.Study.open.")
    if not (port is None or (isinstance(port, int) and 0 < port < 2**16)):
        raise InputError(f"`port` must be an integer from 1 to 65535, not {port!r}.")
    while _running_apps:
        _running_apps.pop().stop()
    models: dict[str, Model] = {}
    snapshots: dict[str, dict[str, ModelSnapshot]] = {}
    for name, results in study.runs.items():
        snapshots[name] = {}
        for run_name, model in ({} if _is_shipped_model(name, results.model) else get_runs(results.model)).items():
            key, predictions = uuid.uuid4().hex, results.run_results[run_name].list_predictions()
            models[key], snapshots[name][run_name] = model, ModelSnapshot.create(key, model, predictions)
    settings = next(iter(study.runs.values())).settings
    message = LaunchMessage(_find_port(port), study.data, _is_named_dataset(study.data), snapshots, settings)
    _running_apps.append(app := RunningApp(message, models))
    if open_browser:
        webbrowser.open(app.url)
    return app


def _is_shipped_model(name: str, model: Model) -> bool:
    """Whether the app's own model `name` equals `model`."""
    return name in qa_models.list_shipped_names() and qa_models.load(name).info == model.info


def _is_named_dataset(data: Dataset) -> bool:
    """Whether the app's own data set of the same name equals `data`. Only a file on this machine is compared."""
    is_listed = data.name == "demo" or (
        data.name in catalog.SQUAD_NAMES and not qa_data.squad.may_need_download(qa_data.squad.DEV)
    )
    return is_listed and qa_data.load(data.name).examples == data.examples


def _find_port(port: int | None) -> int:
    """Return `port` if it is free, or any free port if it is None."""
    try:
        with socket.create_server((HOST, port or 0)) as probe:
            return probe.getsockname()[1]
    except OSError as error:
        raise InputError(f"Cannot use port {port}: {os.strerror(error.errno or 0)}. Give another `port`.") from error
