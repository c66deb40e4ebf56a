import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import qa_data
from qa_data import InputError
from qa_data.dataset import compute_passage_checksum
from qa_models.checkpoint.store import SHIPPED_DIRECTORY, Checkpoint
from qa_models.training.splits import load_splits

PASSAGES = [f"Passage {index} is here." for index in range(40)]
SHIPPED = Checkpoint.open(SHIPPED_DIRECTORY / "bidaf")


@pytest.fixture(scope="module")
def dataset_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("splits") / "custom.jsonl"
    answers = {"text": ["Passage"], "answer_start": [0]}
    rows = [{"id": passage, "question": "What?", "context": passage, "answers": answers} for passage in PASSAGES]
    path.write_text("\n".join(map(json.dumps, rows)))
    return str(path)


def build_checkpoint(trained_on, tuned_on):
    tuning = SHIPPED.tuning._replace(passages=" ".join(map(compute_passage_checksum, tuned_on)))
    return replace(
        SHIPPED, tuning=tuning, training={"learnt_passages": " ".join(map(compute_passage_checksum, trained_on))}
    )


def get_held_out_passages(dataset_path, seed, base_checkpoint=None):
    training, tuning = load_splits(dataset_path, None, None, seed, base_checkpoint=base_checkpoint)
    assert sorted([*training.passages, *tuning.passages]) == sorted(PASSAGES)
    return set(tuning.passages)


@given(st.sets(st.sampled_from(PASSAGES), min_size=1, max_size=39), st.sets(st.sampled_from(PASSAGES)), st.integers())
def test_load_splits_holds_out_a_tenth_unseen_by_the_base_model(dataset_path, trained_on, tuned_on, seed):
    held_out = get_held_out_passages(dataset_path, seed, build_checkpoint(trained_on, tuned_on))
    assert tuned_on - trained_on <= held_out
    assert not held_out & trained_on
    assert len(held_out) == max(len(tuned_on - trained_on), min(4, 40 - len(trained_on)))


def test_load_splits_needs_tune_data_if_every_passage_was_trained_on(dataset_path):
    base_checkpoint = build_checkpoint(PASSAGES, [])
    with pytest.raises(InputError, match=r"trained on every passage of custom\.jsonl.*--tune-data"):
        get_held_out_passages(dataset_path, 0, base_checkpoint)
    assert len(load_splits(dataset_path, "demo", None, 0, base_checkpoint=base_checkpoint)[0]) == 40


def test_load_splits_holds_out_only_tuning_passages_without_training_checksums(dataset_path):
    assert get_held_out_passages(dataset_path, 3, build_checkpoint([], PASSAGES[:2])) == set(PASSAGES[:2])


@pytest.mark.parametrize("base_checkpoint", [SHIPPED, build_checkpoint([], []), build_checkpoint([], PASSAGES)])
def test_load_splits_falls_back_to_the_seeded_sample(dataset_path, base_checkpoint):
    assert (
        get_held_out_passages(dataset_path, 3, base_checkpoint)
        == get_held_out_passages(dataset_path, 3)
        != get_held_out_passages(dataset_path, 4)
    )


def test_load_splits_holds_out_disjoint_passages():
    training, tuning = load_splits(str(qa_data.resolve_dataset_path("demo")), None, None, 0)
    assert len(training) + len(tuning) == 200
    assert not training.passages.keys() & tuning.passages.keys()
    assert len(load_splits("demo", None, 3, 0)[0]) == 3


@pytest.mark.parametrize(("data", "tune_data"), [("dev", None), ("dev-tune", None), ("demo", "dev-report")])
def test_load_splits_refuses_dev(data, tune_data):
    with pytest.raises(InputError, match="dev"):
        load_splits(data, tune_data, None, 0)
