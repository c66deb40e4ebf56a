import shutil

import pytest

import qa_models
from qa_models import Settings
from qa_models.adapters.transformer.probing import ProbeResult


@pytest.fixture(scope="session")
def template_directory(tmp_path_factory):
    from tests.qa_models.adapters.transformer.helpers import save_tiny_model  # Skips without transformers.

    return save_tiny_model(tmp_path_factory.mktemp("tiny"))


@pytest.fixture
def model_directory(template_directory, tmp_path):
    return shutil.copytree(template_directory, tmp_path / "tiny")


@pytest.fixture
def tiny_model(model_directory):
    return qa_models.load(f"hf:{model_directory}", Settings(precision="fp32"))


@pytest.fixture
def abstaining_model(tiny_model, monkeypatch):
    monkeypatch.setattr(ProbeResult, "measure", lambda _: ProbeResult(abstains=True, guesses=False))
    return tiny_model
