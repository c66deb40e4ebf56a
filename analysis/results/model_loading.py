"""Loads and names the models of a study, and joins runs into groups."""

import os
from collections.abc import Iterator, Mapping, Sequence, Set, ValuesView
from numbers import Number
from typing import Any, TypeGuard

import qa_models
from analysis.results.attributes import deduplicate_names
from qa_data import Dataset, InputError
from qa_data.io.columns import normalize_column_name
from qa_models import Model, Prediction, Settings
from qa_models.groups import MAX_RUNS, merge_runs
from qa_models.specs import expand_spec, parse_spec, split_name

type ModelInputs = object
"""One model, a list of models or of (name, model) pairs, or a mapping from names to models or to lists of runs."""


def load_models(models: ModelInputs, settings: Settings | None = None) -> dict[str, Model]:
    """Return the loaded `models` under unique names. Models that were given the same name become one group."""
    groups: dict[str | int, list[Model]] = {}
    for name, source in _list_named_sources(models):
        is_unnamed_spec = name is None and isinstance(source, str | os.PathLike)
        for part in expand_spec(source) if is_unnamed_spec else [source]:
            groups.setdefault(name or len(groups), []).append(qa_models.load(part, settings, name=name))
    if not groups:
        raise InputError("Give at least one model.")
    # An explicit name is kept, and a default name that equals it takes the suffix.
    keys = sorted(groups, key=lambda key: isinstance(key, int))
    requested_names = [key if isinstance(key, str) else groups[key][0].info.name for key in keys]
    names = dict(zip(keys, deduplicate_names(requested_names), strict=True))
    return {names[key]: merge_runs(names[key], runs) if runs[1:] else runs[0] for key, runs in groups.items()}


def is_answer_mapping(models: ModelInputs, data: Dataset) -> bool:
    """Whether `models` is one model's answers by question id, as opposed to models by name.

    A mapping too large for models is answers too, so that the error for foreign ids names the ids.
    """
    if not isinstance(models, Mapping) or all(map(_may_be_model, models.values())):
        return False
    return len(models) > MAX_RUNS or any(str(key) in data.positions for key in models)


def _may_be_model(value: object) -> bool:
    if not isinstance(value, str):
        return not isinstance(value, Prediction | Number | None)
    spec = parse_spec(value)
    return bool(spec.prefix or spec.is_shipped or spec.local_path or spec.is_glob)


def _list_named_sources(models: ModelInputs) -> Iterator[tuple[str | None, Any]]:
    if isinstance(models, Mapping):
        for name, source in models.items():
            runs = source if _is_model_list(source) else [source]
            if not runs:
                raise InputError(f"The group '{name}' is empty. Give at least one run.")
            yield from ((_validate_name(name), run) for run in runs)
        return
    sources = list(models) if isinstance(models, Iterator | Set | ValuesView) else models
    for source in sources if _is_model_list(sources) else [sources]:
        if isinstance(source, tuple) and len(source) == 2:
            yield None if source[0] is None else _validate_name(source[0]), source[1]
        else:
            yield split_name(source) if isinstance(source, str) else (None, source)


def _is_model_list(value: object) -> TypeGuard[Sequence[Any]]:
    """Whether `value` lists models, as opposed to being one, such as a frame or a list of prediction records."""
    if not isinstance(value, list | tuple):
        return False
    first_item = next(iter(value), None)
    field_names = map(normalize_column_name, map(str, first_item)) if isinstance(first_item, Mapping) else ()
    return not any(name.startswith(("id", "question", "pred", "answer")) and name.isalpha() for name in field_names)


def _validate_name(name: object) -> str:
    if not isinstance(name, str) or not name.strip():
        raise InputError(f"A model's name must be a non-empty string, not {name!r}.")
    return name.strip()
