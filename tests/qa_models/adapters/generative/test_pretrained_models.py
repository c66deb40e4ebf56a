import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

import qa_models
from qa_data import Example
from qa_models import Settings
from qa_models.adapters.transformer.files import ModelFiles
from tests.qa_models.adapters.transformer.test_pretrained_model import load_hub_model

CHAT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
EXAMPLE = Example("bridge", "Who designed the bridge?", "The bridge was designed by Anna Keller. It opened in 1871.")
STARTUP_TIMEOUT_SECONDS = 300


@pytest.mark.parametrize("name", ["google/flan-t5-small", CHAT_MODEL])
def test_pretrained_model_answers_and_attends_to_answer(name):
    model = load_hub_model(name)
    [prediction] = model.predict([EXAMPLE])
    assert "Anna Keller" in prediction.text
    assert not prediction.reply.is_truncated
    attention = model.explain(EXAMPLE).maps[0]
    row_index = [token.text for token in attention.rows.tokens].index("Keller")
    assert attention.columns.tokens[attention.weights.mean(axis=(0, 1))[row_index].argmax()].text == "Keller"


@pytest.fixture
def served_model_name(monkeypatch, tmp_path):
    """Serve `CHAT_MODEL` on loopback with `transformers serve`."""
    for module_name in ("openai", "fastapi", "accelerate"):
        pytest.importorskip(module_name, reason="needs the test extra")
    load_hub_model(CHAT_MODEL)
    directory = str(ModelFiles.find(CHAT_MODEL).directory)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{port}/v1")
    monkeypatch.setenv("OPENAI_API_KEY", "unused")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    command = [Path(sys.executable).with_name("transformers"), "serve", directory, "--host=127.0.0.1", f"--port={port}"]
    log_path, environment = tmp_path / "server.log", os.environ | {"HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "1"}
    with log_path.open("w") as log, subprocess.Popen(command, env=environment, stdout=log, stderr=log) as server:
        try:
            deadline = time.monotonic() + STARTUP_TIMEOUT_SECONDS
            while "Uvicorn running" not in log_path.read_text():
                assert server.poll() is None and time.monotonic() < deadline, log_path.read_text()
                time.sleep(0.1)
            yield directory
        finally:
            server.kill()


def test_real_server_answers_and_reports_truncation(served_model_name):
    [prediction] = qa_models.load(f"openai:{served_model_name}", Settings(32)).predict([EXAMPLE])
    assert "Anna Keller" in prediction.text
    assert not prediction.reply.is_truncated
    [truncated] = qa_models.load(f"openai:{served_model_name}", Settings(1)).predict([EXAMPLE])
    assert (truncated.reply.is_truncated, truncated.reply.output_tokens) == (True, 1)
    assert truncated.reply.input_tokens == prediction.reply.input_tokens > 30
