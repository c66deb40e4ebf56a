"""What earlier releases stored opens whole, and damage to it is reported."""

import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

import qa_data
import qa_models
from analysis import Labels, Study, apply_filters
from qa_data import InputError
from qa_data.storage import hash_values
from qa_models import Settings
from qa_models.checkpoint.identity import NETWORK_SCHEMA, get_identity
from qa_models.checkpoint.store import VECTORS_FILE, Checkpoint, ThresholdTuning, read_history
from qa_models.checkpoint.vectors import WordVectors
from qa_models.network.config import NetworkConfig
from qa_models.network.reranking_config import RerankingConfig
from qa_models.sweeps.record import SweepRecord
from qa_models.training.base_model import RerankerBase, WarmStart
from qa_models.training.job import TrainingJob
from qa_models.training.recipe import build_configs
from qa_models.training.trainer import train
from spanscope.app import catalog
from spanscope.cli.training import build_job
from tests.qa_models.isolated_python import run_isolated

FIXTURES = Path(__file__).with_name("fixtures")
QUESTIONS, GLOVE = str(FIXTURES / "questions.jsonl"), str(FIXTURES / "glove.txt")
CHANGES = {"hidden_size": "3", "modelling_layers": "1", "batch_size": "6", "precision": "fp32"}


@pytest.fixture
def copy_fixture(tmp_path):
    return lambda name: shutil.copytree(FIXTURES / name, tmp_path / name)


@pytest.fixture
def user_data(home):
    """`sources.json` holds absolute paths, so they are pointed at the copy."""
    directory = shutil.copytree(FIXTURES / "user-data-1", home / "data")
    sources = directory / "sources.json"
    sources.write_text(sources.read_text().replace("/tmp/spanscope-home", home.as_posix()))


def build_fixture_job(vectors=None, limit=None, base_model=None):
    return build_job(
        "bidaf", "default", CHANGES | {"epochs": "2"}, QUESTIONS, None, vectors, limit, base_model=base_model
    )


def predict_questions(directory):
    return qa_models.load(directory, Settings(precision="fp32")).predict(qa_data.load(QUESTIONS)[:6])


def edit_config(directory, section, **changes):
    config = json.loads((directory / "config.json").read_bytes())
    (directory / "config.json").write_text(json.dumps(config | {section: config.get(section, {}) | changes}))


@pytest.mark.parametrize("version", [2, 3])
def test_checkpoint_gives_its_original_answers_before_and_after_saving(copy_fixture, version):
    directory = copy_fixture(f"checkpoint-{version}")
    assert json.loads((directory / "config.json").read_bytes())["format_version"] == version
    texts, scores = zip(*json.loads((directory / "answers.json").read_bytes()), strict=True)
    predictions = predict_questions(directory)
    assert tuple(prediction.text for prediction in predictions) == texts
    assert [prediction.no_answer_score for prediction in predictions] == pytest.approx(scores, abs=1e-4)
    assert ("Second reader" in qa_models.load(directory).get_card().facts) == (version == 3)

    checkpoint = Checkpoint.open(directory)
    assert checkpoint.save(checkpoint.read_weights()) == Checkpoint.open(directory)
    assert predict_questions(directory) == predictions


def test_checkpoint_stores_its_reranking_config(copy_fixture, tmp_path):
    directory = copy_fixture("checkpoint-3")
    checkpoint, fingerprint = Checkpoint.open(directory), qa_models.load(directory).info.fingerprint
    assert checkpoint.reranking == RerankingConfig(55, 0.75, 0.4, 1.0, 1.5)
    predictions, reranking = predict_questions(directory), RerankingConfig(weight=0.9)
    replace(checkpoint, reranking=reranking).save(checkpoint.read_weights())
    assert qa_models.load(directory).info.fingerprint != fingerprint
    assert predict_questions(directory) != predictions
    train(build_fixture_job(base_model=WarmStart.from_checkpoint(Checkpoint.open(directory))), tmp_path / "further")
    assert Checkpoint.open(tmp_path / "further").reranking == reranking


def test_checkpoint_may_have_an_untuned_threshold(copy_fixture):
    checkpoint = Checkpoint.open(copy_fixture("checkpoint-2"))
    replace(checkpoint, tuning=ThresholdTuning(0.0, "", "")).save(checkpoint.read_weights())
    info = qa_models.load(checkpoint.directory).info
    assert (info.threshold, info.tuned_on, info.tuning_passages) == (0, None, frozenset())


@pytest.mark.parametrize(
    ("section", "changes", "message"),
    [
        ("network", {"hidden_size": 4}, "does not match the tensors"),
        ("second_reader", {"modelling_layers": 2}, "does not match the tensors"),
        ("network", {"hidden_size": 0}, "network.hidden_size=0"),
        ("network", {"attention": "unknown"}, "network.attention='unknown'"),
        ("network", {"hiden_size": 3}, "network.hiden_size"),
        ("tuning", {"threshold": float("nan")}, "threshold=nan"),
        ("reranking", {"zero_weight_margin": 1.0}, "must exceed"),
    ],
)
def test_checkpoint_with_invalid_config_is_refused_in_one_line(copy_fixture, section, changes, message):
    directory = copy_fixture("checkpoint-3")
    edit_config(directory, section, **changes)
    for use_checkpoint in (predict_questions, lambda path: WarmStart.from_checkpoint(Checkpoint.open(path))):
        with pytest.raises(InputError, match=rf"^The checkpoint .*config\.json.*{message}.*$"):
            use_checkpoint(directory)


def test_word_vectors_round_trip_to_the_same_bytes():
    path = FIXTURES / "checkpoint-3" / VECTORS_FILE
    vectors = WordVectors.read(path)
    assert vectors.lookup_vectors(vectors.rows["built"]) == pytest.approx([-1, 0.25, 1], abs=0.01)
    assert vectors.to_bytes() == path.read_bytes()


def test_unfinished_run_resumes_to_its_original_result(copy_fixture):
    directory, statuses = copy_fixture("unfinished-run-1"), []
    assert train(build_fixture_job(GLOVE, limit=18), directory, cores=1, report=statuses.append)
    assert len(statuses) == 2
    assert [record["tune_nll"] for record in read_history(directory)] == pytest.approx([6.068902, 6.065259], abs=1e-4)
    assert Checkpoint.open(directory).training["epochs"] == 2


def test_job_fingerprints_of_runs_on_a_trained_model_are_unchanged():
    checkpoint = Checkpoint.open(FIXTURES / "checkpoint-3")
    assert (
        build_fixture_job(base_model=RerankerBase.from_checkpoint(checkpoint)).fingerprint
        == "dfbf403640bb83e5bb2ecb01fbff9b07"
    )
    assert (
        build_fixture_job(base_model=WarmStart.from_checkpoint(checkpoint)).fingerprint
        == "fc0366f3d0915ab31f2d763f28b49fb0"
    )


@pytest.mark.parametrize(
    ("preset", "expected"),
    [
        ("bidaf", "a2aca7c6 c36ee35d"),
        ("bidaf-char", "aa435ee9 44a234bd"),
        ("coattention", "98658e40 6fa457c6"),
        ("gated-self-attention", "8fa8f5ca c9bf2b1a"),
        ("rnet-cbb", "10554949 5d369e25"),
        ("rnet-bsb", "70db2422 1b55a5dc"),
        ("rnet-bbr", "a12a7fc1 1923dde0"),
        ("rnet-prime", "e8ab356b 08c19c78"),
        ("bidaf-plus", "f1a96210"),
    ],
)
def test_job_fingerprints_of_presets_are_unchanged(preset, expected):
    data, vectors = qa_data.load(QUESTIONS), WordVectors.read(FIXTURES / "checkpoint-3" / VECTORS_FILE)
    recipe_names = ["default"] if preset == "bidaf-plus" else ["default", "classic"]
    jobs = [TrainingJob(preset, *build_configs(preset, name, {}), data, data, vectors) for name in recipe_names]
    assert [job.fingerprint[:8] for job in jobs] == expected.split()


def test_config_identity_ignores_the_class_name_and_new_fields_at_their_default():
    @dataclass(frozen=True)
    class ExtendedConfig(NetworkConfig):
        new_setting: int = 1

    configs = NetworkConfig(), ExtendedConfig(), ExtendedConfig(new_setting=2)
    original, extended, changed = (hash_values(get_identity(config, NETWORK_SCHEMA)) for config in configs)
    assert original == extended != changed


def test_unfinished_sweep_resumes_to_the_end(copy_fixture):
    directory = copy_fixture("sweep-1")
    record = SweepRecord.open(directory)
    assert [(trial.status, len(record.read_validations(trial))) for trial in record.trials] == [
        ("finished", 2),
        ("waiting", 0),
    ]
    finished_config = (directory / "trial-01" / "config.json").read_bytes()
    options = [f"--set={name}={value}" for name, value in CHANGES.items()]
    options += ["--recipe=default", "--grid", "--space=learning_rate=0.01,0.02", "--epochs=2", "--full-epochs=1"]
    run_isolated(
        "-m", "spanscope", "sweep", "bidaf", "--data", QUESTIONS, "--vectors", GLOVE, *options, "--out", directory
    )
    record = SweepRecord.open(directory)
    trials = [*record.trials, record.winner]
    assert [(trial.status, len(record.read_validations(trial))) for trial in trials] == [
        ("finished", count) for count in (2, 2, 1)
    ]
    assert (directory / "trial-01" / "config.json").read_bytes() == finished_config


def test_sweep_with_invalid_record_is_refused(copy_fixture):
    path = copy_fixture("sweep-1") / "sweep.json"
    path.write_text(path.read_text().replace("waiting", "wbiting"))
    with pytest.raises(InputError, match=r"sweep\.json is damaged \(trials\.1\.status='wbiting'"):
        SweepRecord.open(path.parent)


@pytest.mark.usefixtures("user_data")
def test_labels_and_saved_filters_open(fake_model):
    labels = Labels(qa_data.load(QUESTIONS))
    assert labels.all() == {"q0": (("naïve", "wrong gold"), "First line.\nSecond line."), "q5": ((), "Only a note.")}
    saved = labels.list_saved_filters()
    assert saved == {"Unanswerable": ["answerable=no"], "Wrong, with a tag": ["right=no", "tag=wrong gold"]}
    results = labels.attach(Study.open(labels.data, [fake_model(lambda example: "river")]).results(attributes=False))
    assert apply_filters(results, saved["Wrong, with a tag"])["id"].tolist() == ["q0"]
    assert len(apply_filters(results, saved["Unanswerable"])) == 8


@pytest.mark.usefixtures("user_data")
def test_labels_format_1_is_migrated_by_the_first_successful_write():
    labels = Labels(qa_data.load(QUESTIONS))
    content, stored = labels.path.read_bytes(), (labels.all(), labels.list_saved_filters())
    assert labels.read_corrections() == {}
    with pytest.raises(InputError, match="does not contain"):
        labels.correct("q0", "accept", "text of no passage")
    assert labels.path.read_bytes() == content
    labels.correct("q0", "exclude")
    assert labels.read_corrections() == {"q0": ("exclude", ())}
    assert (labels.all(), labels.list_saved_filters()) == stored
    with closing(sqlite3.connect(labels.path)) as database:
        assert database.execute("PRAGMA user_version").fetchone() == (2,)


@pytest.mark.usefixtures("user_data")
def test_added_sources_open():
    data = qa_data.load(catalog.list_entries("data")["mine.jsonl"].spec)
    predictions = qa_models.load(catalog.list_entries("models")["answers"].spec).predict(data)
    assert [(answer.text, answer.no_answer_score) for answer in predictions] == [("Ann", -2), ("1901", -1), ("Ann", 3)]


def test_checkpoint_format_1_gives_its_recorded_answers(demo):
    """Written by release 0.1.0, with int8 matrices."""
    directory = FIXTURES / "checkpoint-1"
    expected = json.loads((directory / "answers.json").read_bytes())
    model = qa_models.load(directory, Settings(precision="fp32"))
    predictions = model.predict(demo[:60:10])
    assert [prediction.text for prediction in predictions] == [text for text, _ in expected]
    expected_scores = [score for _, score in expected]
    assert [prediction.no_answer_score for prediction in predictions] == pytest.approx(expected_scores, abs=1e-3)
    assert model.get_card().preset == "bidaf"
