"""Assignment of a record's fields to roles: by override, otherwise by name. Conflicting candidates are an error."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from qa_data.io.columns import MAX_COLUMN_NAME_LENGTH, Columns, get_field, normalize_column_name, to_text
from qa_data.io.roles import AmbiguousColumnError, MissingColumnError, format_column_option
from qa_data.text.messages import format_field_names, quote_text


class ColumnMatch(NamedTuple):
    columns: dict[str, str]
    """The field name or dotted path of each role that the record has."""
    alternatives: dict[str, tuple[str, ...]]
    """For each role, the other fields that have one of its names."""


def _is_conflict(_role: str, selected: Any, alternative: Any) -> bool:
    return bool(selected != alternative and (to_text(selected) or selected) != (to_text(alternative) or alternative))


class ColumnMatcher:
    """Matches field names to roles. No field is matched to two roles by name.

    Args:
        aliases: The names of each role, in order of preference. Two of them in one record are alternatives.
        fallbacks: Generic names, such as `text`, that apply only if the role has no other column.
        overrides: The user's field name or dotted path for a role. A role that is not in `aliases` only removes
            its field from the candidates of roles that have another candidate.
    """

    def __init__(
        self, aliases: Columns, fallbacks: Columns | None = None, overrides: Mapping[str, str] | None = None
    ) -> None:
        self._aliases, self._fallbacks = aliases, fallbacks or {}
        self.overrides = {role: name for role, name in (overrides or {}).items() if role in aliases}
        self._reserved = {
            normalize_column_name(name) for role, name in (overrides or {}).items() if role not in aliases
        }
        self.match = lru_cache(maxsize=256)(self._match_names)

    @property
    def header_names(self) -> Columns:
        """All names of each role, for `read_records`."""
        return {role: (*names, *self._fallbacks.get(role, ())) for role, names in self._aliases.items()}

    def _match_names(self, names: tuple[str, ...]) -> ColumnMatch:
        columns = {role: path for role, name in self.overrides.items() if (path := find_column(name, names))}
        unmatched: dict[str, list[str]] = {}
        for name in names:
            if len(name) <= MAX_COLUMN_NAME_LENGTH and name not in columns.values():
                unmatched.setdefault(normalize_column_name(name), []).append(name)
        alternatives = {}
        for role, aliases in self._aliases.items():
            if role in self.overrides:
                continue
            candidates = [name for alias in aliases for name in unmatched.pop(normalize_column_name(alias), ())]
            unreserved = [name for name in candidates if normalize_column_name(name) not in self._reserved]
            candidates = unreserved or candidates
            fallback_keys = map(normalize_column_name, self._fallbacks.get(role, ()))
            if candidates:
                columns[role] = candidates[0]
            elif key := next((key for key in fallback_keys if key in unmatched), None):
                columns[role] = unmatched.pop(key)[0]
            if len(candidates) > 1:
                alternatives[role] = tuple(candidates[1:])
        return ColumnMatch(columns, alternatives)


def find_column(name: str, names: Sequence[str]) -> str | None:
    """Return the entry of `names` that matches `name`, or `name` itself if it is a dotted path into one."""
    if name in names or any(name.startswith(f"{field}.") for field in names):
        return name
    return next((field for field in names if normalize_column_name(field) == normalize_column_name(name) != ""), None)


def check_unambiguous(
    record: Mapping[str, Any], match: ColumnMatch, differ: Callable[[str, Any, Any], bool] = _is_conflict
) -> None:
    """Raise `AmbiguousColumnError` if `differ(role, selected_value, alternative_value)` holds in `record`."""
    for role, alternatives in match.alternatives.items():
        selected = get_field(record, match.columns[role])
        if any(differ(role, selected, record[name]) for name in alternatives):
            raise build_ambiguity_error(role, (match.columns[role], *alternatives))


def build_ambiguity_error(role: str, candidates: Sequence[str]) -> AmbiguousColumnError:
    options = " or ".join(format_column_option(role, name) for name in candidates)
    message = (
        f"The columns {format_field_names(candidates)} could each be the {role} column, and their values differ. "
        f"Select one with {options}."
    )
    return AmbiguousColumnError(message, role, candidates)


def build_unknown_column_error(role: str, name: str, field_names: Iterable[str]) -> MissingColumnError:
    names = list(field_names)
    message = f"No column is named {quote_text(name)} (given for {role}). The columns are {format_field_names(names)}."
    return MissingColumnError(message, role, names)
