"""The child process of `open_app`. Its standard input and output are the pipe to the Python session."""

import os
import pickle
import sys
import uuid

from qa_models import Model
from qa_models.groups import ModelGroup
from qa_models.specs import MODEL_KINDS, ModelKind
from spanscope.app import catalog
from spanscope.app.launch_options import LAUNCH_OPTIONS
from spanscope.app.source_store import Source
from spanscope.cli.launching import SCRIPT
from spanscope.notebook.model_proxy import LaunchMessage, ModelProxy, SessionClient

SPEC_PREFIX = "session"


def main() -> None:
    from streamlit.web import cli

    requests, responses = os.fdopen(os.dup(sys.stdout.fileno()), "wb"), os.fdopen(os.dup(sys.stdin.fileno()), "rb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # Printed text must not enter the pipe.
    message: LaunchMessage = pickle.load(responses)
    _register_sources(message, SessionClient(requests, responses, on_close=lambda: os._exit(0)))
    cli.main(["run", str(SCRIPT), "--server.headless=true", f"--server.port={message.port}"], standalone_mode=False)


def _register_sources(message: LaunchMessage, client: SessionClient) -> None:
    """Each spec has a random part, so that a threshold in an old link does not apply to another session's model."""
    data, settings = message.data, message.settings
    data_spec = data.name if message.is_named_dataset else f"{uuid.uuid4().hex}/{data.name.replace('/', ' ')}"
    LAUNCH_OPTIONS.datasets[data_spec] = data
    LAUNCH_OPTIONS.scorer, LAUNCH_OPTIONS.device, LAUNCH_OPTIONS.settings = data.scorer, settings.device, settings
    models: dict[str, Model] = {}
    names: dict[Source, str] = {}
    for name, snapshots in message.snapshots.items():
        spec = f"{SPEC_PREFIX}:{uuid.uuid4().hex}" if snapshots else name
        names[Source(spec)] = name
        if snapshots:
            runs = {run_name: ModelProxy(snapshot, data, client) for run_name, snapshot in snapshots.items()}
            models[spec] = ModelGroup(name, runs) if len(runs) > 1 else runs.popitem()[1]
    MODEL_KINDS[SPEC_PREFIX] = ModelKind(lambda spec, _settings: models[str(spec)], "KEY", runs_code=True)
    catalog.set_launch_sources(Source(data_spec), list(names), names.__getitem__)


if __name__ == "__main__":
    main()
