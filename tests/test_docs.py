"""The examples in the docs run, and what the docs restate from the code is true."""

import re
import shlex
from pathlib import Path
from unittest import mock

import pytest

from analysis import Labels, Study, apply_filters
from analysis.results.attributes import ATTRIBUTES
from analysis.results.error_kinds import RULES
from analysis.results.metrics import METRICS
from qa_models.network.config import NetworkConfig
from qa_models.specs import MODEL_KINDS
from qa_models.training.recipe import Recipe
from spanscope.cli import main

ROOT = Path(__file__).parents[1]


def read_page(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def extract_code(name, language):
    return "".join(re.findall(rf"```{language}\n(.*?)```", read_page(name), re.DOTALL))


def run_python_examples(name):
    namespace = {}
    exec(extract_code(name, "python"), namespace)
    return namespace


def run_command(line):
    with pytest.raises(SystemExit) as exit_info:
        main(shlex.split(line)[1:])
    assert not exit_info.value.code, line


def list_anchors(path):
    headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.fixture(autouse=True)
def use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_python_page_examples_run(tmp_path):
    assert len(run_python_examples("python.md")["results"]) == 400
    assert "<h2>Scoreboard</h2>" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("name", "variable"),
    [("many-models.md", "hard"), ("robustness.md", "tried"), ("attribution.md", "attribution")],
)
def test_analysis_page_examples_run(name, variable):
    assert len(run_python_examples(name)[variable])


def test_ci_page_example_runs():
    assert run_python_examples("ci.md")["check"].passed


def test_notebooks_page_examples_run():
    assert list(run_python_examples("notebooks.md")["example"].answers) == ["bidaf", "stored", "last word"]


def test_extending_page_examples_add_a_model_and_a_metric():
    with mock.patch.dict(METRICS), mock.patch.dict(MODEL_KINDS):
        assert set(run_python_examples("extending.md")["results"]["prediction"]) == {"Paris"}
        assert "contains" in Study.open("demo", ["constant:Paris"]).results()


@pytest.mark.parametrize(
    ("name", "expected_files"),
    [
        ("commands.md", {"answers.json", "errors.csv", "report.html"}),
        ("models.md", {"runs"}),
        ("robustness.md", set()),
        ("attribution.md", set()),
    ],
)
def test_page_commands_run(tmp_path, name, expected_files):
    for line in extract_code(name, "sh").splitlines():
        run_command(line)
    assert {path.name for path in tmp_path.iterdir()} - {"home"} == expected_files


@pytest.mark.usefixtures("dev")
def test_guide_reproduces_its_figures():
    namespace = run_python_examples("guide.md")
    assert list(namespace["by_negation"]["f1"]) == pytest.approx([57.1, 95.5, 67.0, 78.6], abs=0.05)
    assert list(namespace["causes"].query("mismatch == 'negation'")["total"]) == [42]
    assert namespace["differences"] == pytest.approx([-23.7, -0.6], abs=0.6)


@pytest.mark.usefixtures("dev")
def test_findings_commands_run(capsys):
    lines = extract_code("findings.md", "sh").splitlines()
    assert lines
    for line in lines:
        run_command(line)
        assert "F1" in capsys.readouterr().out, line


def test_documented_filters_select_rows(demo_study):
    results = Labels(demo_study.data).attach(demo_study.results())
    section = read_page("commands.md").partition("## Filters")[2].partition("\n## ")[0]
    examples = re.findall(r"^\| `(.*?)`", section, re.MULTILINE)
    assert len(examples) == 11
    for example in examples:
        assert len(apply_filters(results, example.replace("\\|", "|").replace("@bidaf", "@a"))) < len(results), example


def test_rules_attributes_and_settings_are_documented():
    assert all(f"| {kind} | {rule} |" in read_page("methods.md") for kind, rule in RULES.items())
    assert all(f"`{name}`" in read_page("methods.md") for name in ATTRIBUTES)
    assert all(f"`{name}`" in read_page("models.md") for name in (*vars(NetworkConfig()), *vars(Recipe())))


def test_links_resolve_to_files_and_headings():
    for path in (*ROOT.glob("*.md"), *(ROOT / "docs").glob("*.md")):
        for target, anchor in re.findall(r"\]\((?!http)([\w./-]*)(?:#([\w-]+))?\)", path.read_text(encoding="utf-8")):
            target_path = path.parent / target if target else path
            assert target_path.exists(), (path.name, target)
            assert not anchor or anchor in list_anchors(target_path), (path.name, target, anchor)
