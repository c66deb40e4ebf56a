import re
import socket
import time
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

NOTEBOOK_PATH = Path(__file__).parents[3] / "docs" / "example.ipynb"


def wait_until_port_closes(port):
    for _ in range(300):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)):
                return
        time.sleep(0.1)
    pytest.fail(f"The app still listens on port {port} after its kernel has stopped.")


def test_example_notebook_runs_in_kernel(tmp_path, monkeypatch):
    notebook = nbformat.read(NOTEBOOK_PATH, 4)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert not any(cell.outputs or cell.execution_count for cell in cells)

    monkeypatch.setenv("BROWSER", "true")  # A command that opens nothing.
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": str(tmp_path)}}).execute()

    _, study, breakdown, comparison, example, explanation, heatmap, app = (cell.outputs[-1].data for cell in cells)
    for output, type_name in ((study, "Study"), (example, "ExampleResults"), (explanation, "Explanation")):
        assert output["text/plain"].startswith(f"{type_name}(")
        assert len(output["text/plain"]) < 300
        assert 'class="ss-inline' in output["text/html"]
    assert "first year" in breakdown["image/svg+xml"]
    assert "first year" in comparison["image/svg+xml"]
    assert heatmap["application/vnd.plotly.v1+json"]["data"][0]["type"] == "heatmap"
    wait_until_port_closes(int(re.search(r"127\.0\.0\.1:(\d+)", app["text/html"])[1]))
