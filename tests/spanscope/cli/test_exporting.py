import csv
import json
import re
from pathlib import Path


def test_export_writes_sample_with_its_settings(run_command):
    run_command("export bidaf --data demo --correct 2 --wrong 3 --seed 5 --where answerable=yes --out sample.csv")
    with Path("sample.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["exact"] for row in rows] == ["0", "0", "0", "1", "1"]
    assert {(row["sample_seed"], row["sample_filters"]) for row in rows} == {("5", "answerable=yes")}


def test_report_is_self_contained_and_escapes_text(run_command, demo):
    Path("<i>odd.json").write_text(json.dumps({example.id: "<script>alert(1)</script>" for example in demo}))
    run_command("report bidaf <i>odd.json --data demo --out report.html")
    html = Path("report.html").read_text()
    expected_sections = ["Scoreboard", "Breakdowns", "Comparison", "Error kinds", "Weakest slices", "Sampled errors"]
    assert [title.split(":")[0] for title in re.findall("<h2>(.*?)</h2>", html)] == expected_sections
    assert "<script" not in html
    assert "&lt;script&gt;alert(1)" in html
    assert set(re.findall(r'(?:src|href)="(\w+):', html)) == {"data"}
