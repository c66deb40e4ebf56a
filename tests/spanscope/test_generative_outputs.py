"""The report, the exports and `evaluate` on a generative model's replies, which come from a harness log."""

import csv
import io
import json
import subprocess
import sys

import pytest

from analysis import Study
from analysis.export.sample_sheet import SampleSettings
from spanscope import report
from spanscope.presentation.downloads import Download, build_sample_downloads
from tests.qa_data.logs import builders

RAW_REPLY = "<think>A <b>guess</b> | 50%.</think>\nAnswer: the old mill"


@pytest.fixture
def log_path(tmp_path):
    samples = builders.build_inspect_samples([RAW_REPLY, "unanswerable", "=1+1"])
    samples[2]["output"]["choices"][0]["stop_reason"] = "max_tokens"
    return builders.write_inspect_eval(tmp_path, samples)


@pytest.fixture
def study(log_path, fake_model):
    return Study.open(log_path, [log_path, fake_model(lambda _: "dusk", "extractive")])


def test_report_shows_harness_score_and_escaped_raw_reply(study, monkeypatch):
    monkeypatch.setattr(report, "build_chart_downloads", lambda *_: [Download("SVG", "chart.svg", "image/svg", bytes)])
    html = report.build_report(study, study.results()).decode()
    scoreboard = html.partition("<h2>Scoreboard</h2>")[2].partition("</table>")[0]
    assert all(cell in scoreboard for cell in ("<th>Harness score</th>", "<td>78.0</td>", "<td>–</td>"))
    assert "A &lt;b&gt;guess&lt;/b&gt;" in html
    assert html.count('class="ss-reply"') == 2
    assert "Raw reply, cut off at the token limit" in html
    assert "splits words at hyphens" in html
    assert "tiny generates text without span probabilities" in html


def test_sample_downloads_have_raw_reply_beside_answer(study):
    settings = SampleSettings(correct=5, wrong=5, seed=0)
    downloads = build_sample_downloads(settings.draw(study.results()), study.data, settings)
    csv_text, markdown, latex = (download.make().decode("utf-8-sig") for download in downloads)
    rows = {(row["model"], row["id"]): row for row in csv.DictReader(io.StringIO(csv_text))}
    assert (rows["tiny", "q1"]["prediction"], rows["tiny", "q1"]["reply"]) == ("the old mill", RAW_REPLY)
    assert (rows["tiny", "q3"]["reply"], rows["extractive", "q1"]["reply"]) == ("'=1+1", "")
    assert "| Prediction | Raw reply |" in markdown
    assert r"guess\</b\> \| 50%" in markdown
    assert r"50\%" in latex


def test_evaluate_json_has_harness_score(log_path):
    command = [sys.executable, "-m", "spanscope", "evaluate", log_path, "--data", log_path, "--json"]
    [record] = json.loads(subprocess.check_output(command))
    assert (record["f1"], record["harness_score"]) == pytest.approx((100 / 3, 78))
