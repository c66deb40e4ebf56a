"""The `app` command."""

import os
import socket
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option

from qa_data import InputError
from qa_data.scorers import check_scorer_name
from qa_data.squad import DOWNLOAD_PROGRESS_LABEL
from spanscope.app import catalog
from spanscope.app.launch_options import LAUNCH_OPTIONS
from spanscope.app.source_store import Source
from spanscope.cli import options
from spanscope.cli.console import open_progress_bar
from spanscope.cli.generation import GenerationOptions, Judge

# A wheel carries app.py and its .streamlit/ inside this package; a checkout has them at the top.
_PACKAGED_SCRIPT = Path(__file__).parents[1] / "entry" / "app.py"
SCRIPT = _PACKAGED_SCRIPT if _PACKAGED_SCRIPT.is_file() else Path(__file__).parents[2] / "app.py"


def launch_app(
    generation_options: GenerationOptions,
    data: Annotated[str | None, Option(help="The data set to open. Default: dev.")] = None,
    model: Annotated[list[str] | None, Option(help=options.MODEL_HELP)] = None,
    column: options.Columns = None,
    scorer: options.Scorer = None,
    missing: options.MissingOption = options.Missing.SHARED,
    device: options.DeviceOption = options.Device.AUTO,
    judge: Judge = None,
    port: Annotated[int | None, Option(min=1, max=65535, help="Default: the first free one from 8501.")] = None,
    no_browser: Annotated[bool, Option("--no-browser", help="Do not open a browser.")] = False,
) -> None:
    """Open the app, for your account on this machine. This is also what plain `spanscope` does."""
    from click import Abort
    from streamlit.web import cli

    if port:
        _check_port_is_free(port)
    if scorer:
        check_scorer_name(scorer)
    LAUNCH_OPTIONS.device, LAUNCH_OPTIONS.scorer, LAUNCH_OPTIONS.missing = device.value, scorer, missing.value
    LAUNCH_OPTIONS.settings = replace(generation_options.build_settings(), judge=judge, max_unconfirmed_requests=0)
    named_specs = generation_options.split_models(model or [])
    if data or model:
        _load_sources(data, named_specs, options.parse_columns(column))
    elif column:
        raise InputError("--column applies to the files given by --data and --model. Give one of them.")
    flags = ["--server.headless=true"] if no_browser else []
    if port:
        flags.append(f"--server.port={port}")
    with suppress(Abort):  # Ctrl+C is the normal way to stop the server.
        cli.main(["run", str(SCRIPT), *flags], standalone_mode=False)


def _load_sources(data: str | None, named_specs: list[tuple[str | None, str]], columns: Mapping[str, str]) -> None:
    """Load and cache `data` and `named_specs` before the server starts, so that errors appear in the terminal."""
    from spanscope.app import cache

    data_source = catalog.build_source("data", data, columns) if data else None
    if data_source:
        with open_progress_bar(DOWNLOAD_PROGRESS_LABEL) as progress:
            cache.load_dataset(data_source, progress)

    def load_name(source: Source) -> str:
        model = cache.load_model(source)
        return source.alias or model.info.name

    catalog.set_launch_sources(data_source, catalog.build_model_sources(named_specs, columns), load_name)


def _check_port_is_free(port: int) -> None:
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError as error:
        raise InputError(f"Cannot use port {port}: {os.strerror(error.errno or 0)}. Give another --port.") from error
