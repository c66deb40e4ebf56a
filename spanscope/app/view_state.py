"""The state of a browser tab's view, and its representation as URL query parameters."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, Field, ValidationError

_LIST_FIELDS = ("model", "where", "threshold", "other_data")
_MAPPING_FIELDS = {"split": "splits", "edges": "bucket_edges", "map": "maps", "layer": "layers", "head": "heads"}
"""Maps the last word of a parameter to its field. The words before it are the key: `a_map` is `maps["a"]`."""


def _parse_sample_size(value: object) -> object:
    """Links can hold the menu's label, as in `sample=Sample of 500`."""
    return (re.sub(r"^(Sample of |All$)", "", value) or None) if isinstance(value, str) else value


class ViewState(BaseModel, frozen=True, extra="forbid"):
    """Each field has the name of its URL parameter. An empty string or None selects the page's default."""

    # Sidebar
    data: str = ""
    model: tuple[str, ...] | None = None
    sample: Annotated[Annotated[int, Field(ge=1)] | None, BeforeValidator(_parse_sample_size)] = None
    one_per_passage: bool = False
    sample_seed: Annotated[int, Field(ge=0, lt=2**53)] = 0
    longest: Annotated[int, Field(ge=1, le=800)] | None = None
    scorer: str = ""
    missing: str = ""
    where: tuple[str, ...] = ()
    threshold: tuple[str, ...] = ()
    """Entries of the form `NAME=VALUE` or `NAME=VALUE@MODEL_ID`. VALUE is a number or `tuned`."""

    # Several pages
    id: str = ""
    show: str = ""
    """The model in focus."""
    min_size: Annotated[int, Field(ge=5, le=100_000)] = 30
    splits: dict[str, bool] = {}
    bucket_edges: dict[str, str] = {}
    maps: dict[str, str] = {}
    layers: dict[str, str] = {}
    heads: dict[str, str] = {}

    # Overview
    all_pairs: bool = False
    more: bool = False
    by: str = ""
    crossed: str = ""
    adversarial: str = ""
    """The model whose adversarial pairs are open."""

    # Examples
    outcome: str = ""
    search: str = ""
    sort: str = ""
    side: str = ""

    # Compare
    a: str = ""
    b: str = ""
    view_of_pair: str = ""
    cell: str = ""
    gap_by: str = ""

    # Errors
    view_of_errors: str = ""
    wrong: Annotated[int, Field(ge=0, lt=2**53)] = 15
    correct: Annotated[int, Field(ge=0, lt=2**53)] = 15
    seed: Annotated[int, Field(ge=0, lt=2**53)] = 0
    stratify: str = ""
    errors_only: bool = False
    cause_measure: str = ""
    slice_outcome: str = ""
    suspects: str = ""
    untagged_reviewed: bool = False

    # Abstention
    view_of_abstention: str = ""
    rate: Annotated[float, Field(ge=0, le=100)] | None = None

    # What if
    view_of_what_if: str = ""
    leave_out: str = ""
    rewrite: str = ""
    rewrite_outcome: str = ""
    suite: str = ""
    """A hash of the inputs for which the user started the robustness suite."""
    suite_size: Annotated[int, Field(ge=10, le=100_000)] = 200
    suite_seed: Annotated[int, Field(ge=0, lt=2**53)] = 0
    suite_test: str = ""
    other_data: tuple[str, ...] = ()

    # Models
    view_of_models: str = ""
    sort_models: str = ""
    card: str = ""
    curve: str = ""
    curve_metric: str = ""

    @classmethod
    def from_query(cls, query: Mapping[str, Sequence[str]]) -> Self:
        """Parse `query`, which maps a parameter to its values. Unknown parameters and invalid values are ignored."""
        view = cls()
        for name, values in query.items():
            if name in _LIST_FIELDS:
                view = view.replace(**{name: tuple(dict.fromkeys(filter(None, values)))})
            elif values:
                with suppress(ValidationError):
                    view = view.replace(**{name: values[-1]})
        return view

    def to_query(self) -> dict[str, list[str]]:
        """Return the parameters whose values differ from the defaults."""
        parameters = self.model_dump(exclude_defaults=True)
        for suffix, field in _MAPPING_FIELDS.items():
            items = parameters.pop(field, {}).items()
            parameters |= {f"{key}_{suffix}" if key else suffix: value for key, value in items if value}
        return {name: _format_values(value) for name, value in parameters.items()}

    def get_parameter(self, name: str) -> Any:
        key, _, suffix = name.rpartition("_")
        if field := _MAPPING_FIELDS.get(suffix):
            return getattr(self, field).get(key, False if field == "splits" else "")
        return getattr(self, name)

    def replace(self, /, **parameters: object) -> Self:
        """Return a validated copy with `parameters` changed. None resets a parameter to its default."""
        fields = self.model_dump()
        for name, value in parameters.items():
            key, _, suffix = name.rpartition("_")
            target, target_key = (fields[_MAPPING_FIELDS[suffix]], key) if suffix in _MAPPING_FIELDS else (fields, name)
            if value is None:
                target.pop(target_key, None)
            else:
                target[target_key] = value
        return self.model_validate(fields)


def _format_values(value: object) -> list[str]:
    if isinstance(value, tuple):
        return list(value) or [""]
    return [str(value).lower() if isinstance(value, bool) else str(value)]
