"""The roles that a file's columns can have, and the errors that `--column ROLE=NAME` resolves."""

import shlex
from collections.abc import Iterable, Sequence

from qa_data.errors import InputError

DATA_ROLES = ("id", "question", "context", "answer", "answer_start", "is_impossible", "answerable", "title")
PREDICTION_ROLES = ("prediction", "prediction_id", "no_answer_score", "no_answer_probability", "probability", "start")
ROLES = (*DATA_ROLES, *PREDICTION_ROLES)


class ColumnError(InputError):
    """No column could be selected for `role`. `candidates` are the columns to choose from."""

    def __init__(self, message: str, role: str = "", candidates: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.role, self.candidates = role, tuple(candidates)


class AmbiguousColumnError(ColumnError):
    """Several columns could have the role, and their values differ."""


class MissingColumnError(ColumnError):
    """No column has a required role, or an override names a column that does not exist."""


def check_roles(roles: Iterable[str]) -> None:
    for role in roles:
        if role not in ROLES:
            raise InputError(f"Unknown column role {role!r}. Use one of: {', '.join(ROLES)}.")


def format_column_option(role: str, name: str) -> str:
    """Return the option that assigns column `name` to `role`, quoted for a shell."""
    return f"--column {shlex.quote(f'{role}={name}')}"
