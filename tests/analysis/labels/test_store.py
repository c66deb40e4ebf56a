import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

import analysis
from analysis import Labels
from analysis.labels.store import FORMAT_VERSION, Label
from qa_data import Dataset, InputError

FIRST_ID, SECOND_ID = "demo-001", "demo-002"


@pytest.fixture
def labels(demo):
    labels = Labels(demo)
    labels.add(FIRST_ID, ["Negation, date"], "=odd'); DROP TABLE labels; --")
    return labels


def test_labels_are_keyed_by_content_and_survive_cache_deletion(labels, demo, home):
    shutil.rmtree(home / "cache", ignore_errors=True)
    expected_labels = {FIRST_ID: Label(("date", "negation"), "=odd'); DROP TABLE labels; --")}
    assert Labels(demo.subset("renamed", demo[:5])).all() == expected_labels
    assert Labels(demo.subset("demo", [demo[0]._replace(question="Another?")])).all() == {}


def test_attach_makes_tags_countable_filterable_and_exportable(labels, demo_study):
    labels.add(SECOND_ID, ["date"])
    results = labels.attach(demo_study.results())
    assert analysis.tag_counts(results)[["tag", "total"]].to_numpy().tolist() == [["date", 2], ["negation", 1]]
    tagged = analysis.apply_filters(results, "tag=Negation")
    assert analysis.export_frame(tagged, demo_study.data)["tags"].tolist() == ["date; negation"] * 2
    assert analysis.apply_filters(results, "tag=neg").empty


def test_change_merges_edits_from_stale_base(demo):
    labels = Labels(demo)
    labels.change([(FIRST_ID, Label(), Label(("a",), "one"))])
    labels.change([(FIRST_ID, Label(), Label(("b",), "two"))])
    labels.change([(FIRST_ID, Label(("a",), "one"), Label((), "one"))])
    assert labels.all() == {FIRST_ID: Label(("b",), "one\ntwo")}


def test_add_keeps_all_concurrent_writes(demo):
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda index: Labels(demo).add(FIRST_ID, [f"t{index}"]), range(24)))
    assert len(Labels(demo).all()[FIRST_ID].tags) == 24


def test_change_rolls_back_when_process_exits(labels):
    script = """
import os, qa_data
from analysis.labels.store import FORMAT_VERSION, Label, Labels
def generate_changes():
    yield "demo-002", Label(), Label(("half",))
    os._exit(9)
Labels(qa_data.load("demo")).change(generate_changes())
"""
    initial_labels = labels.all()
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 9
    assert labels.all() == initial_labels


def test_labels_reject_newer_or_corrupt_store(labels):
    with closing(sqlite3.connect(labels.path)) as database:
        database.execute(f"PRAGMA user_version = {FORMAT_VERSION + 1}")
    with pytest.raises(InputError, match="Upgrade"):
        labels.add(SECOND_ID, ["x"])
    labels.path.write_text("not a database" * 20)
    with pytest.raises(InputError, match="Nothing was changed"):
        labels.all()


def test_saved_filter_is_listed_until_deleted(labels, demo):
    labels.save_filter("hard", ["answerable=no", "question~why"])
    with pytest.raises(InputError, match="already saved"):
        labels.save_filter("hard", [])
    assert Labels(demo).list_saved_filters() == {"hard": ["answerable=no", "question~why"]}
    labels.delete_filter("hard")
    assert labels.list_saved_filters() == {}


@pytest.mark.parametrize("replacement", [b'{"date"', b'["d\xffte"', b"[123456"])
def test_labels_name_corrupt_file(labels, replacement):
    content = labels.path.read_bytes().replace(b'["date"', replacement)
    labels.path.write_bytes(content)
    for operation in (labels.all, lambda: labels.add(FIRST_ID, ["x"])):
        with pytest.raises(InputError, match=r"^[^\n]*labels\.sqlite[^\n]*$"):
            operation()
    assert labels.path.read_bytes() == content


def test_labels_open_store_without_history_table(labels):
    expected_labels = labels.all()
    with closing(sqlite3.connect(labels.path)) as database:
        database.execute("DROP TABLE history")
    assert (labels.all(), labels.read_history()) == (expected_labels, set())
    labels.add(SECOND_ID, ["x"])
    assert labels.all() == expected_labels | {SECOND_ID: Label(("x",))}


def test_labels_and_saved_filters_are_shared_with_samples(demo):
    sample = demo.sample(50).sample(20)
    Labels(demo).save_filter("from root", ["answerable=no"])
    Labels(sample).save_filter("from sample", ["answerable=yes"])
    Labels(sample).add(sample[0].id, ["date"])
    for data in (demo, sample, demo.sample(30)):
        assert list(Labels(data).list_saved_filters()) == ["from root", "from sample"]
    assert Labels(demo).all() == Labels(sample).all() == {sample[0].id: Label(("date",))}
    Labels(sample).delete_filter("from root")
    assert list(Labels(demo).list_saved_filters()) == ["from sample"]


def test_labels_and_saved_filters_are_not_inherited_through_dataset_name(labels, demo):
    labels.save_filter("hard", ["answerable=no"])
    other_labels = Labels(Dataset(demo.name, tuple(example._replace(context="Other text.") for example in demo)))
    assert (other_labels.all(), other_labels.list_saved_filters()) == ({}, {})


def test_saved_filter_under_subset_fingerprint_takes_precedence(demo):
    subset = demo.subset("first half", demo[:100])
    Labels(Dataset("same fingerprint", subset.examples)).save_filter("hard", ["answerable=no"])
    Labels(demo).save_filter("hard", ["answerable=yes"])
    assert Labels(subset).list_saved_filters() == {"hard": ["answerable=no"]}
    Labels(subset).delete_filter("hard")
    assert Labels(subset).list_saved_filters() == {"hard": ["answerable=yes"]}
