"""The built wheel, and the declared dependencies."""

import ast
import json
import re
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
PACKAGES = PYPROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
EXTRAS = PYPROJECT["project"]["optional-dependencies"].keys()
WHEEL_PROGRAM = """
import json, sys
from spanscope.cli import launching, main
print(json.dumps([str(launching.SCRIPT), *(sys.modules[name].__file__ for name in ("qa_data", "qa_models"))]))
main(["predict", "bidaf", "--data", "demo", "--out", sys.argv[1]])
"""


def parse_names(requirements):
    matches = (re.match(r"\w[\w.-]*", requirement) for requirement in requirements)
    return {re.sub(r"[_.]", "-", match[0]).lower() for match in matches if match}


def get_declared_names(*extras):
    project = PYPROJECT["project"]
    return parse_names(project["dependencies"]).union(
        *(parse_names(project["optional-dependencies"][extra]) for extra in extras)
    )


def find_imported_names(*directories):
    """Return the distributions that the Python files in `directories` import."""
    modules = set()
    for path in (path for directory in directories for path in (ROOT / directory).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                modules.update(alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                modules.add(node.module.partition(".")[0])
    modules -= {*sys.stdlib_module_names, *PACKAGES, "tests", "benchmarks"}
    distributions = packages_distributions()
    return parse_names(distributions.get(module, [module])[0] for module in modules)


def test_dependencies_cover_the_imports_of_the_packages():
    assert find_imported_names(*PACKAGES) - get_declared_names(*EXTRAS - {"test"}) == set()


def test_test_dependencies_cover_the_imports_of_tests_and_benchmarks():
    assert find_imported_names("tests", "benchmarks") - get_declared_names(*EXTRAS) == set()


def test_requirements_pin_every_dependency():
    lines = [line for path in ROOT.glob("requirements*.txt") for line in path.read_text().splitlines()]
    assert parse_names(line for line in lines if "==" in line) == get_declared_names(*EXTRAS)


@pytest.fixture(scope="module")
def wheel_directory(tmp_path_factory):
    """The unpacked wheel."""
    directory = tmp_path_factory.mktemp("wheel")
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", directory], cwd=ROOT, check=True)
    [wheel_path] = directory.glob("*.whl")
    with zipfile.ZipFile(wheel_path) as wheel:
        wheel.extractall(directory / "unpacked")
    return directory / "unpacked"


def test_wheel_contains_every_package_file(wheel_directory):
    paths = [path.relative_to(ROOT) for package in PACKAGES for path in (ROOT / package).rglob("[!.]*.*")]
    assert {".css", ".svg", ".json"} <= {path.suffix for path in paths}
    assert [path for path in paths if "__pycache__" not in path.parts and not (wheel_directory / path).exists()] == []


def test_wheel_runs_a_shipped_model_and_finds_the_app(wheel_directory, demo, tmp_path):
    output_path = tmp_path / "answers.json"
    output = subprocess.check_output([sys.executable, "-c", WHEEL_PROGRAM, output_path], cwd=wheel_directory)
    script_path, *module_paths = map(Path, json.loads(output.splitlines()[0]))
    assert all(path.is_relative_to(wheel_directory) for path in (script_path, *module_paths))
    for name in ("app.py", ".streamlit/config.toml"):
        assert (script_path.parent / name).read_bytes() == (ROOT / name).read_bytes()
    answers = json.loads(output_path.read_bytes())
    assert answers.keys() == {example.id for example in demo}
    assert sum(answers[example.id] in example.gold_texts for example in demo if example.answers) > 20
