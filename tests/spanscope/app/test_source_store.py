"""Storage and naming of the sources that a user adds in the app."""

import json

import pytest

from qa_data import InputError
from qa_data.storage import get_data_directory
from spanscope.app import cache, catalog, source_store
from spanscope.app.source_store import Source


def write_index(content):
    get_data_directory().mkdir(parents=True, exist_ok=True)
    (get_data_directory() / "sources.json").write_text(json.dumps(content))


def test_read_sources_migrates_format_1():
    upload = get_data_directory() / "uploads" / "0123abcd" / "run"
    write_index({"format_version": 1, "data": {"/d.csv": "d"}, "models": {str(upload): "run (2)", "hf:x/y": "y"}})
    upload.mkdir(parents=True)
    expected_models = [(Source(str(upload)), "run (2)"), (Source("hf:x/y"), "y")]
    assert list(source_store.read_sources("models").items()) == expected_models

    new_source = Source("/e.csv", (("answer", "gold"),))
    catalog.add_source("data", new_source, "e")
    assert json.loads((get_data_directory() / "sources.json").read_bytes())["format_version"] == 3
    assert source_store.read_sources("data") == {Source("/d.csv"): "d", new_source: "e"}
    assert list(source_store.read_sources("models").items()) == expected_models
    catalog.remove_source("models", Source(str(upload)))
    assert not upload.parent.exists()


def test_read_sources_opens_format_2_and_stores_groups():
    record = {"name": "t", "spec": "/t.csv", "columns": {"prediction": "a"}}
    write_index({"format_version": 2, "data": [], "models": [record]})
    group = Source("/1.json", other_specs=("/2.json",))
    catalog.add_source("models", group, "seeds")
    assert source_store.read_sources("models") == {Source("/t.csv", (("prediction", "a"),)): "t", group: "seeds"}


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        ({"format_version": 4}, "Upgrade"),
        ({"format_version": 2, "data": {"a": "b"}, "models": []}, "damaged"),
        ({"format_version": 1, "data": [], "models": {}}, "damaged"),
    ],
)
def test_add_source_keeps_unreadable_index(content, expected_message):
    write_index(content)
    with pytest.raises(InputError, match=expected_message):
        catalog.add_source("models", Source("hf:x/y"), "y")
    assert json.loads((get_data_directory() / "sources.json").read_bytes()) == content


def test_add_source_distinguishes_columns_and_renames():
    first, second = (Source("/t.csv", (("prediction", name),)) for name in "ab")
    assert [catalog.add_source("models", source, "t") for source in (first, second, first)] == ["t", "t (2)", "t"]
    assert catalog.add_source("models", second, "t", "large") == "large"
    assert catalog.add_source("models", Source("bidaf"), "bidaf", "other") == "bidaf"
    assert source_store.read_sources("models") == {first: "t", second: "large"}


def test_remove_deletes_upload_with_its_last_source(tmp_path):
    table_path = tmp_path / "results.csv"
    table_path.touch()
    for kind in source_store.KINDS:
        with source_store.store_upload({"../results.csv": b"content"}) as path:
            catalog.add_source(kind, Source(str(path)), "results")
    catalog.remove_source("data", Source(str(path)))
    assert path.read_bytes() == b"content"
    assert get_data_directory().stat().st_mode & 0o077 == 0
    catalog.remove_source("models", Source(str(path)))
    assert list((get_data_directory() / "uploads").iterdir()) == []
    catalog.remove_source("data", Source(str(table_path)))
    assert table_path.exists()


def test_store_upload_keeps_identity_of_equal_upload():
    source_ids = set()
    for column in ("first", "second"):
        with source_store.store_upload({"results.csv": b"content"}) as path:
            catalog.add_source("models", Source(str(path), (("prediction", column),)), column)
        source_ids.add(cache.compute_source_id(Source(str(path))))
    assert len(source_ids) == 1


def test_store_upload_deletes_file_that_is_not_added():
    with pytest.raises(InputError), source_store.store_upload({"bad.json": b"{"}) as path:
        cache.load_dataset(Source(str(path)))
    assert list((get_data_directory() / "uploads").iterdir()) == []


@pytest.mark.parametrize("kind", ["models", "data"])
def test_add_and_remove_source_rename_no_other_source(kind, launch_examples, demo):
    launch_examples(demo[:4])
    entries, name = catalog.list_entries(kind), catalog.list_defaults(kind)[-1]
    new_names = [catalog.add_source(kind, Source(f"copy-{index}.json"), name) for index in range(2)]
    assert new_names == [f"{name} (2)", f"{name} (3)"]
    first, second = (catalog.list_entries(kind)[new_name] for new_name in new_names)
    catalog.remove_source(kind, first)
    assert catalog.list_entries(kind) == entries | {new_names[1]: second}
