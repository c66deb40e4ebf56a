"""Persistent storage of the sources that the user added in the app, and of uploaded files."""

import hashlib
import json
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

from filelock import FileLock

from qa_data import InputError
from qa_data.storage import check_format_version, get_data_directory, hash_values, write_atomically

FORMAT_VERSION = 3
Kind = Literal["data", "models"]
KINDS: tuple[Kind, ...] = get_args(Kind)


class Source(NamedTuple):
    """A data set or a model. One file with two different `columns` is two sources."""

    spec: str
    columns: tuple[tuple[str, str], ...] = ()
    """Sorted (role, column name) pairs that override the reader's inference."""
    other_specs: tuple[str, ...] = ()
    """Further runs, which form one group with those of `spec`."""
    alias: str = ""
    """The NAME of `--model NAME=MODEL`. It is never stored, and lists a spec once for each name."""

    @property
    def specs(self) -> tuple[str, ...]:
        return self.spec, *self.other_specs


def create_source(spec: str, columns: Mapping[str, str], other_specs: Iterable[str] = ()) -> Source:
    return Source(spec, tuple(sorted(columns.items())), tuple(other_specs))


def read_sources(kind: Kind) -> dict[Source, str]:
    """Return the name of each stored source, oldest first."""
    path = _get_index_path()
    if not path.exists():
        return {}
    try:
        stored = json.loads(path.read_bytes())
        check_format_version(path, stored["format_version"], FORMAT_VERSION)
        records = _migrate_format_1(stored[kind]) if stored["format_version"] == 1 else stored[kind]
        return {
            create_source(record["spec"], record["columns"], record.get("other_specs", ())): record["name"]
            for record in records
        }
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path}, the list of added files, is damaged. Delete it and add them again.") from error


def update_sources(kind: Kind, update: Callable[[dict[Source, str]], dict[Source, str]]) -> None:
    with FileLock(_get_index_path().with_suffix(".lock")):
        sources = {stored_kind: read_sources(stored_kind) for stored_kind in KINDS}
        sources[kind] = update(sources[kind])
        records = {
            stored_kind: [
                {"name": name, "spec": source.spec, "columns": dict(source.columns), "other_specs": source.other_specs}
                for source, name in names.items()
            ]
            for stored_kind, names in sources.items()
        }
        write_atomically(
            _get_index_path(), json.dumps({"format_version": FORMAT_VERSION, **records}, indent=1).encode()
        )


def write_upload(root: Path, files: Mapping[str, bytes]) -> Path:
    """Write `files` to a subdirectory of `root`. Return the file if there is one, else that directory."""
    from qa_models.adapters.prediction_files.names import is_scores_name

    names = [Path(name.replace("\\", "/")).name.lstrip(".") or "upload" for name in files]
    directory = root / Path(min(names, key=lambda name: is_scores_name(Path(name)))).stem
    for name, content in zip(names, files.values(), strict=True):
        # A new modification time would change the identity of a source that shares this upload.
        if not (path := directory / name).is_file() or path.read_bytes() != content:
            write_atomically(path, content)
    return directory / names[0] if len(names) == 1 else directory


@contextmanager
def store_upload(files: Mapping[str, bytes]) -> Iterator[Path]:
    """Yield the stored path of `files`. Equal uploads share it. It is deleted on exit unless a source refers to it."""
    content_hashes = sorted((name, hashlib.sha256(content).hexdigest()) for name, content in files.items())
    root = _get_uploads_directory() / hash_values(content_hashes)
    try:
        yield write_upload(root, files)
    finally:
        delete_unused_upload(root)


def delete_unused_upload(path: Path) -> None:
    """Delete the upload that contains `path` unless a source refers to it. Other paths are never deleted."""
    uploads, path = _get_uploads_directory(), path.resolve()
    if uploads not in path.parents:
        return
    root = uploads / path.relative_to(uploads).parts[0]
    if not any(root in Path(source.spec).resolve().parents for kind in KINDS for source in read_sources(kind)):
        shutil.rmtree(root, ignore_errors=True)


def _migrate_format_1(names: dict[str, str]) -> list[dict[str, Any]]:
    """Format 1 mapped each spec to its name."""
    return [{"name": name, "spec": spec, "columns": {}} for spec, name in names.items()]


def _get_index_path() -> Path:
    return get_data_directory() / "sources.json"


def _get_uploads_directory() -> Path:
    return (get_data_directory() / "uploads").resolve()
