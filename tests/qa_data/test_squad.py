import gzip
import hashlib
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pooch
import pytest

import qa_data
from qa_data import DownloadError, InputError, squad

CONTENT = qa_data.resolve_dataset_path("demo").read_bytes()


@pytest.fixture
def server(monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.request_count += 1
            self.send_response(self.server.status)
            self.send_header("Content-Length", str(len(CONTENT)))
            self.end_headers()
            self.wfile.write(self.server.body)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as http_server:
        http_server.request_count, http_server.status, http_server.body = 0, 200, CONTENT
        threading.Thread(target=http_server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.delenv("SPANSCOPE_DATA", raising=False)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(squad, "OFFICIAL_URL", f"http://127.0.0.1:{http_server.server_port}/")
        official_file = squad.DEV._replace(sha256=hashlib.sha256(CONTENT).hexdigest(), size=len(CONTENT))
        monkeypatch.setattr(squad, "DEV", official_file)
        yield http_server
        http_server.shutdown()


def test_download_runs_once_and_reports_progress(server):
    fractions = []
    assert len(qa_data.load("dev", fractions.append)) == len(qa_data.load("dev")) == 200
    assert server.request_count == 1
    assert fractions == sorted(fractions)
    assert 0 < fractions[0] < fractions[-1] == 1


@pytest.mark.parametrize(
    ("status", "body", "cause"),
    [(200, CONTENT[:999], "transfer failed"), (200, CONTENT[::-1], "checksum"), (404, CONTENT, "transfer failed")],
    ids=["truncated", "corrupt", "not-found"],
)
def test_download_failure_leaves_no_file(server, home, status, body, cause):
    server.status, server.body = status, body
    with pytest.raises(DownloadError, match=f"{cause}.*SPANSCOPE_DATA"):
        qa_data.load("dev")
    assert [path for path in home.rglob("*") if path.is_file() and path.stat().st_size] == []


def test_download_restarts_after_process_is_killed(server, home):
    program = (
        "import os; from qa_data import squad; from qa_data.squad import OfficialFile;"
        f"squad.OFFICIAL_URL = {squad.OFFICIAL_URL!r};"
        f"squad.download_if_missing({squad.DEV!r}, lambda _: os._exit(9))"
    )
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 9
    assert len(qa_data.load("dev")) == 200
    assert [path.name for path in (home / "cache" / "squad").iterdir()] == ["dev-v2.0.json"]


def test_download_replaces_corrupt_file(server):
    qa_data.resolve_dataset_path("dev").write_text("{")
    assert len(qa_data.load("dev")) == 200
    assert server.request_count == 2


def test_download_is_skipped_with_data_directory(server, tmp_path, monkeypatch):
    monkeypatch.setenv("SPANSCOPE_DATA", str(tmp_path))
    with pytest.raises(InputError, match="holds no dev-v2"):
        qa_data.load("dev")
    (tmp_path / "dev-v2.0.json.gz").write_bytes(gzip.compress(CONTENT))
    assert len(qa_data.load("dev")) == 200
    assert server.request_count == 0


def test_download_is_silent_and_preserves_pooch_logger(server, monkeypatch):
    logger, records = pooch.get_logger(), []
    monkeypatch.setattr(logger, "callHandlers", records.append)
    qa_data.load("dev")
    logger.info("After the download.")
    assert (server.request_count, [record.getMessage() for record in records]) == (1, ["After the download."])
