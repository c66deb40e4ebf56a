"""The user's tags, notes, corrections and saved filters, stored in SQLite in the data directory."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd

from analysis.labels.decisions import DECISIONS, Correction, Decision
from analysis.results.question_table import find_example_indices
from analysis.results.schema import require_dataset
from analysis.selection import filters
from qa_data import Answer, Dataset, InputError
from qa_data.storage import check_format_version, get_data_directory, hash_values

TAG_SEPARATOR = "; "
MAX_TAG_LENGTH, MAX_NOTE_LENGTH = 100, 10_000
BASELINE_COLUMNS = {"tags": "exported_tags", "note": "exported_note"}
"""The columns in which an export repeats each field, so that an import can tell which cells were edited."""
# Entry N holds the statements that take format N to N + 1. Format 0 is an empty file.
_MIGRATIONS = (
    (
        "CREATE TABLE IF NOT EXISTS labels ("
        "id TEXT NOT NULL, content TEXT NOT NULL, tags TEXT NOT NULL, note TEXT NOT NULL, PRIMARY KEY (id, content))",
        "CREATE TABLE IF NOT EXISTS saved_filters ("
        "data TEXT NOT NULL, name TEXT NOT NULL, filters TEXT NOT NULL, PRIMARY KEY (data, name))",
    ),
    (
        "CREATE TABLE IF NOT EXISTS corrections ("
        "id TEXT NOT NULL, content TEXT NOT NULL, decision TEXT NOT NULL, answers TEXT NOT NULL, "
        "PRIMARY KEY (id, content))",
    ),
)
FORMAT_VERSION = len(_MIGRATIONS)
# Optional in every format, and created by the first change. See `Labels.get_history_key`.
_HISTORY_SCHEMA = "CREATE TABLE IF NOT EXISTS history (key TEXT PRIMARY KEY) WITHOUT ROWID"


def parse_tags(texts: Iterable[str]) -> tuple[str, ...]:
    """Return the distinct tags in `texts`, sorted and in lowercase. Commas and semicolons separate tags."""
    tags = (" ".join(tag.lower().split()) for text in texts for tag in text.replace(",", ";").split(";"))
    return tuple(sorted(set(filter(None, tags))))


def parse_note(text: str) -> str:
    return text.replace("\r\n", "\n").strip()


class Label(NamedTuple):
    tags: tuple[str, ...] = ()
    note: str = ""

    @classmethod
    def parse(cls, tags: Iterable[str], note: str) -> Label:
        """Return the normalized label for user input. An InputError reports a tag or `note` that is too long."""
        label = cls(parse_tags(tags), parse_note(note))
        if len(label.note) > MAX_NOTE_LENGTH:
            raise InputError(f"The note has {len(label.note):,} characters. Shorten it to {MAX_NOTE_LENGTH:,}.")
        for tag in label.tags:
            if len(tag) > MAX_TAG_LENGTH:
                raise InputError(f"The tag '{tag[:20]}…' has {len(tag):,} characters. Shorten it to {MAX_TAG_LENGTH}.")
        return label

    def format(self, field: str) -> str:
        """Return `field`, which is `tags` or `note`, as cell text."""
        return TAG_SEPARATOR.join(self.tags) if field == "tags" else self.note


class Labels:
    """The labels, corrections and saved filters of `data`. All are keyed by content, never by the data set's name.

    A label's key is its question's id, text and passage. A correction's key also covers the gold answers that it
    judges. A saved filter's key is the fingerprint of the root data set. All therefore apply to samples, subsets
    and renamed files too.
    """

    def __init__(self, data: Dataset) -> None:
        require_dataset(data)
        self.data, self.path = data, get_data_directory() / "labels.sqlite"

    def all(self) -> dict[str, Label]:
        """Return the stored labels by question id."""
        if not self.path.exists():
            return {}
        with self._open_transaction() as database:
            rows = database.execute("SELECT id, content, tags, note FROM labels").fetchall()
        return {
            question_id: self._decode_label(tags, note)
            for question_id, content_hash, tags, note in rows
            if question_id in self.data.positions and content_hash == self._hash_content(question_id)
        }

    def change(self, changes: Iterable[tuple[str, Label, Label]], history_keys: Iterable[str] = ()) -> None:
        """Store `changes` and `history_keys` in one transaction.

        A change is a question id, the label before the user's edit, and the label after it. It is merged with
        concurrent edits by `_merge_labels`.
        """
        history_keys = list(history_keys)
        with self._open_transaction(write=True) as database:
            for question_id, base, edited in changes:
                key = (question_id, self._hash_content(question_id))
                row = database.execute("SELECT tags, note FROM labels WHERE id = ? AND content = ?", key).fetchone()
                stored = self._decode_label(*row) if row else Label()
                tags, note = _merge_labels(stored, base, edited)
                database.execute("DELETE FROM labels WHERE id = ? AND content = ?", key)
                if tags or note:
                    database.execute("INSERT INTO labels VALUES (?, ?, ?, ?)", (*key, json.dumps(tags), note))
                history_keys += (
                    self.get_history_key(question_id, field, stored.format(field)) for field in Label._fields
                )
            database.execute(_HISTORY_SCHEMA)
            database.executemany("INSERT OR IGNORE INTO history VALUES (?)", ((key,) for key in history_keys))

    def get_history_key(self, question_id: str, field: str, value: str | None, cells: Sequence[str] = ()) -> str:
        """Return the key that records that `field` had `value`, or that importing `cells` resulted in `value`."""
        return hash_values(question_id, self._hash_content(question_id), field, value, list(cells))

    def read_history(self) -> set[str]:
        if not self.path.exists():
            return set()
        with self._open_transaction() as database:
            if not _has_table(database, "history"):
                return set()
            return {key for [key] in database.execute("SELECT key FROM history")}

    def add(self, question: str, tags: Sequence[str] = (), note: str = "") -> None:
        """Add `tags` and `note` to the label of the question with the id `question`."""
        self.change([(question, Label(), Label.parse([tags] if isinstance(tags, str) else tags, note))])

    def attach(self, results: pd.DataFrame) -> pd.DataFrame:
        """Return `results` with `tags` and `note` columns."""
        labels_by_id = self.all()
        labels = [Label(), *labels_by_id.values()]
        # Indexed by example. Rows of other data sets have the example index -1, which selects the extra entry.
        label_indices = np.zeros(len(self.data) + 1, np.int64)
        label_indices[[self.data.positions[question_id] for question_id in labels_by_id]] = np.arange(1, len(labels))
        row_label_indices = label_indices[find_example_indices(results, self.data)]
        return results.assign(
            tags=pd.array([label.format("tags") for label in labels], "str").take(row_label_indices),
            note=pd.array([label.note for label in labels], "str").take(row_label_indices),
        )

    def read_corrections(self) -> dict[str, Correction]:
        """Return the stored corrections by question id."""
        if not self.path.exists():
            return {}
        with self._open_transaction() as database:
            if not _has_table(database, "corrections"):
                return {}
            rows = database.execute("SELECT id, content, decision, answers FROM corrections").fetchall()
        return {
            question_id: self._decode_correction(decision, answers)
            for question_id, content_hash, decision, answers in rows
            if question_id in self.data.positions and content_hash == self._hash_gold(question_id)
        }

    def correct(self, ids: str | Iterable[str], decision: Decision, answer: str = "", start: int | None = None) -> None:
        """Store `decision` on the gold of one question id or several, in one transaction.

        `accept` and `replace` take an `answer`, and optionally its offset `start` in the passage. A decision
        replaces the previous one, except that `accept` keeps the answers that were given before.
        """
        query = "SELECT decision, answers FROM corrections WHERE id = ? AND content = ?"
        with self._open_transaction(write=True) as database:
            for key in self._list_correction_keys(ids):
                row = database.execute(query, key).fetchone()
                correction = Correction.parse(self.data[self.data.positions[key[0]]], decision, answer, start)
                correction = correction.merge(self._decode_correction(*row) if row else None)
                values = (*key, correction.decision, json.dumps(correction.answers))
                database.execute("INSERT OR REPLACE INTO corrections VALUES (?, ?, ?, ?)", values)

    def delete_corrections(self, ids: str | Iterable[str]) -> None:
        keys = self._list_correction_keys(ids)
        with self._open_transaction(write=True) as database:
            database.executemany("DELETE FROM corrections WHERE id = ? AND content = ?", keys)

    def list_saved_filters(self) -> dict[str, list[str]]:
        if not self.path.exists():
            return {}
        with self._open_transaction() as database:
            saved_filters = self._read_saved_filters(database)
        return {name: self._decode_strings(where) for name, (_, where) in sorted(saved_filters.items())}

    def save_filter(self, name: str, where: Sequence[str]) -> None:
        if not (name := name.strip()):
            raise InputError("The filter's name is empty. Enter a name.")
        with self._open_transaction(write=True) as database:
            if name in self._read_saved_filters(database):
                raise InputError(f"A filter is already saved as '{name}'. Choose another name, or delete that one.")
            row = (self.data.root.fingerprint, name, json.dumps(list(where)))
            database.execute("INSERT INTO saved_filters VALUES (?, ?, ?)", row)

    def delete_filter(self, name: str) -> None:
        with self._open_transaction(write=True) as database:
            if saved_filter := self._read_saved_filters(database).get(name):
                fingerprint, _ = saved_filter
                database.execute("DELETE FROM saved_filters WHERE data = ? AND name = ?", (fingerprint, name))

    def _read_saved_filters(self, database: sqlite3.Connection) -> dict[str, tuple[str, str]]:
        """Map each name to its fingerprint and encoded filters.

        A store may also key a filter by a subset's fingerprint. That entry takes precedence in that subset.
        """
        query = "SELECT name, filters FROM saved_filters WHERE data = ?"
        return {
            name: (fingerprint, where)
            for fingerprint in (self.data.root.fingerprint, self.data.fingerprint)
            for name, where in database.execute(query, (fingerprint,))
        }

    def _decode_label(self, tags: str, note: object) -> Label:
        if not isinstance(note, str):
            raise self._build_corruption_error(note)
        return Label(tuple(self._decode_strings(tags)), note)

    def _decode_correction(self, decision: Decision, answers: str) -> Correction:
        if decision not in DECISIONS:
            raise self._build_corruption_error(decision)
        try:
            decoded = tuple(Answer(*pair) for pair in json.loads(answers))
        except (ValueError, TypeError) as error:
            raise self._build_corruption_error(answers) from error
        if not all(isinstance(text, str) and isinstance(start, int | None) for text, start in decoded):
            raise self._build_corruption_error(answers)
        return Correction(decision, decoded)

    def _decode_strings(self, text: str) -> list[str]:
        try:
            values = json.loads(text)
        except (ValueError, TypeError) as error:
            raise self._build_corruption_error(text) from error
        if not isinstance(values, list) or not all(isinstance(value, str) for value in values):
            raise self._build_corruption_error(text)
        return values

    def _build_corruption_error(self, value: object) -> InputError:
        return InputError(
            f"{self.path} is corrupt: it holds the invalid value {value!r:.60}. "
            "Nothing was changed. Restore the file from a copy, or correct that value with sqlite3."
        )

    def _hash_content(self, question_id: str) -> str:
        if question_id not in self.data.positions:
            raise InputError(f"{self.data.name} has no question with the id '{question_id}'.")
        example = self.data[self.data.positions[question_id]]
        return hash_values(example.question.encode(), example.context.encode())

    def _list_correction_keys(self, ids: str | Iterable[str]) -> list[tuple[str, str]]:
        return [(question_id, self._hash_gold(question_id)) for question_id in ([ids] if isinstance(ids, str) else ids)]

    def _hash_gold(self, question_id: str) -> str:
        content_hash = self._hash_content(question_id)
        gold_texts = self.data[self.data.positions[question_id]].gold_texts
        return hash_values(content_hash, sorted({text.encode() for text in gold_texts}))

    @contextmanager
    def _open_transaction(self, write: bool = False) -> Iterator[sqlite3.Connection]:
        """Open a transaction. Only a write migrates an earlier format, so a read-only store stays readable."""
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.path, timeout=30, isolation_level=None)) as database, database:
                write = write or _read_version(database) == 0
                database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                version = _read_version(database)  # Under the lock: another process may have migrated the file.
                check_format_version(self.path, version, FORMAT_VERSION)
                if write and version < FORMAT_VERSION:
                    for statement in chain.from_iterable(_MIGRATIONS[version:]):
                        database.execute(statement)
                    database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
                yield database
        except (sqlite3.Error, OSError, UnicodeDecodeError) as error:
            cause = " ".join(str(error).split())[:200]  # SQLite quotes the whole of an undecodable value.
            raise InputError(f"Cannot use the labels in {self.path}: {cause}. Nothing was changed.") from error


def _read_version(database: sqlite3.Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])


def _has_table(database: sqlite3.Connection, name: str) -> bool:
    return database.execute("SELECT 1 FROM sqlite_master WHERE name = ?", (name,)).fetchone() is not None


def _merge_labels(stored: Label, base: Label, edited: Label) -> Label:
    """Apply the edit from `base` to `edited` to `stored`. If both changed the note, the two notes are joined."""
    removed_tags, added_tags = set(base.tags) - set(edited.tags), set(edited.tags) - set(base.tags)
    if edited.note == base.note:
        note = stored.note
    elif stored.note in (base.note, edited.note):
        note = edited.note
    else:
        note = f"{stored.note}\n{edited.note}".strip()
    return Label(tuple(sorted((set(stored.tags) - removed_tags) | added_tags)), note)


def tag_counts(results: pd.DataFrame) -> pd.DataFrame:
    """Return the number of questions per tag, in descending order. `results` must have labels attached."""
    tagged = results.loc[results["tags"] != "", ["question_key", "tags"]].drop_duplicates("question_key")
    counts = tagged["tags"].str.split(TAG_SEPARATOR).explode().value_counts()
    where = pd.Series([(filters.format_equality_filter("tag", tag),) for tag in counts.index], dtype=object)
    return pd.DataFrame({"tag": counts.index, "total": counts.to_numpy(), "where": where})
