"""The data sets and models that the app may open, by name.

A URL holds only these names, so a link can never make the app read a file, download a model or run code.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

import qa_data
import qa_models
from qa_models.specs import expand_spec, parse_spec
from spanscope.app.source_store import Kind, Source, create_source, delete_unused_upload, read_sources, update_sources

SQUAD_NAMES = ("dev", "dev-report", "dev-tune")
DEFAULT_MODELS = ("bidaf", "bidaf-plus")

_launch_sources: dict[Kind, dict[Source, str]] = {"data": {}, "models": {}}
"""Maps each source given on the command line to its name."""


def set_launch_sources(data: Source | None, models: Sequence[Source], load_name: Callable[[Source], str]) -> None:
    """Register the command line's sources. `load_name` loads one of `models` and returns its name."""
    _launch_sources["data"] = {data: Path(data.spec).name} if data else {}
    _launch_sources["models"] = dict.fromkeys(models, "")  # `load_name` needs `may_run_code` to be true.
    _launch_sources["models"] = {source: load_name(source) for source in models}


def build_source(kind: Kind, spec: str, columns: Mapping[str, str], other_specs: Sequence[str] = ()) -> Source:
    """Keep only the `columns` that apply, so that one data set or shipped model is never listed twice."""
    if not other_specs and spec in (qa_data.DATASET_NAMES if kind == "data" else qa_models.list_shipped_names()):
        return Source(spec)
    if kind == "data" and columns:
        from qa_data.io.roles import DATA_ROLES

        columns = {role: name for role, name in columns.items() if role in DATA_ROLES}
    return create_source(spec, columns, other_specs)


def build_model_sources(named_specs: Iterable[tuple[str | None, str]], columns: Mapping[str, str]) -> list[Source]:
    """Return a source per model. Specs with one name are a group, and an unnamed sweep has one per configuration."""
    groups: dict[str | int, list[str]] = {}
    for name, spec in named_specs:
        for part in [spec] if name else expand_spec(spec):
            groups.setdefault(name or len(groups), []).append(str(part))
    return [
        build_source("models", spec, columns, other_specs)._replace(alias=key if isinstance(key, str) else "")
        for key, (spec, *other_specs) in groups.items()
    ]


def list_entries(kind: Kind) -> dict[str, Source]:
    """Map each name to its source. The newest sources come last, so that adding one renames no other."""
    built_in = (*SQUAD_NAMES, "demo") if kind == "data" else qa_models.list_shipped_names()
    names = {Source(name): name for name in built_in} | _launch_sources[kind] | read_sources(kind)
    return dict(zip(_deduplicate_names(list(names.values())), names, strict=True))


def list_defaults(kind: Kind) -> list[str]:
    default_sources = _launch_sources[kind] or map(Source, ("dev",) if kind == "data" else DEFAULT_MODELS)
    names = _get_names(kind)
    return [names[source] for source in default_sources if source in names]


def may_run_code(spec: str) -> bool:
    return any(spec in source.specs for source in _launch_sources["models"])


def resolve_spec(user_input: str) -> str:
    """Strip quotes, and make an existing path absolute, so that it opens from any working directory."""
    spec = user_input.strip().strip("\"'")
    if spec in qa_data.DATASET_NAMES:
        return spec
    return parse_spec(spec).resolve_paths()


def add_source(kind: Kind, source: Source, default_name: str, custom_name: str = "") -> str:
    """Store `source` and return its name. A listed source keeps its name, unless `custom_name` renames a stored one."""
    names = _get_names(kind)
    if source not in names or (custom_name and source in read_sources(kind)):
        other_names = [name for other, name in names.items() if other != source]
        # The numeric suffix is stored, so that removing another source does not change it.
        name = _deduplicate_names([*other_names, custom_name or default_name])[-1]
        update_sources(kind, lambda sources: sources | {source: name})
    return _get_names(kind)[source]


def remove_source(kind: Kind, source: Source) -> None:
    """Remove `source` from the list. Delete its files only if they are the app's copy of an upload."""
    update_sources(kind, lambda sources: {stored: name for stored, name in sources.items() if stored != source})
    delete_unused_upload(Path(source.spec))


def _get_names(kind: Kind) -> dict[Source, str]:
    return {source: name for name, source in list_entries(kind).items()}


def _deduplicate_names(names: list[str]) -> list[str]:
    from analysis.results.attributes import deduplicate_names  # Imports pandas, which would delay the server.

    return deduplicate_names(names)
