import re

import pytest

from analysis import Labels, Study
from spanscope import report
from spanscope.presentation.downloads import Download


@pytest.fixture
def build_breakdowns(demo_study, monkeypatch):
    """Return the HTML of each breakdown by its heading. Charts are not rendered."""
    monkeypatch.setattr(report, "build_chart_downloads", lambda *_: [Download("SVG", "chart.svg", "image/svg", bytes)])

    def build_sections(**options):
        html = report.build_report(demo_study, demo_study.results(), **options).decode()
        breakdowns = html.partition("<h2>Breakdowns</h2>")[2].partition("<h2>")[0]
        return dict(re.findall(r"<h3>(.*?)</h3>(.*?</details>)", breakdowns))

    return build_sections


def test_build_report_splits_numeric_attributes_by_default(build_breakdowns):
    sections = build_breakdowns()
    assert "<td>unanswerable</td>" in sections["Passage length"]
    assert "<td>unanswerable</td>" not in sections["Question type"]


def test_build_report_uses_selected_edges_and_split(build_breakdowns):
    sections = build_breakdowns(
        edges={"context_length": [117]}, split={"context_length": False, "question_type": True, "answer_type": False}
    )
    assert "<td>under 117 words</td>" in sections["Passage length"]
    assert "<td>unanswerable</td>" not in sections["Passage length"]
    assert "<td>unanswerable</td>" in sections["Question type"]
    assert "Answer type" in sections


def test_build_report_has_ranking_grids_and_corrected_scores(demo, monkeypatch):
    monkeypatch.setattr(report, "build_chart_downloads", lambda *_: [Download("SVG", "chart.svg", "image/svg", bytes)])
    study = Study.open(demo.sample(20), {name: dict.fromkeys(demo.positions, "") for name in "abc"})
    Labels(study.data).correct([example.id for example in study.data if example.answers], "unanswerable")
    html = report.build_report(study, study.results(), crossed=("question_type", "answerable")).decode()
    assert "<th>Holm p</th>" in html.partition("<h2>Ranking</h2>")[2].partition("<h2>")[0]
    assert html.partition("<h3>Question type × Answerability</h3>")[2].count('alt="Chart: crossed"') == 3
    assert "<td>100.0 (" in html.partition("<h3>With your corrections</h3>")[2].partition("<h2>")[0]
