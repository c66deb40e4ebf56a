"""Model specs: their syntax, default names, local paths and loaders.

A spec is a shipped name, a path, a glob, or `PREFIX:TARGET`, to which a generative model may add `,prompt=FILE`.
A new kind of model is an adapter and one entry in `MODEL_KINDS`.
"""

import glob
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from qa_data import InputError
from qa_models.adapters.checkpoint_model import TrainedModel
from qa_models.checkpoint.store import CONFIG_FILE, HISTORY_FILE, RESUME_FILE, SHIPPED_DIRECTORY
from qa_models.groups import MAX_RUNS, ModelGroup, check_run_count, merge_runs
from qa_models.interface import Model, Settings
from qa_models.network.config import PRESETS
from qa_models.prompts import read_template
from qa_models.sweeps.seeds import find_seed_group, is_sweep_directory, list_seed_groups

PROMPT_SEPARATOR = ",prompt="
_WILDCARD = re.compile(r"[*?]|\[[^]]+]")
_NAMED_SPEC = re.compile(r"(?P<name>[^=:/\\]*[^=:/\\\s])\s*=(?P<spec>.+)", re.DOTALL)


@dataclass(frozen=True)
class ModelKind:
    """How to load the specs that have one prefix."""

    load: Callable[[ModelSpec, Settings], Model]
    target_syntax: str
    """The text after the prefix, as help and error messages show it."""
    accepts_path: bool = False
    """Whether the target may be a local path, which the app watches for changes and Ray copies to its workers."""
    runs_code: bool = False
    """Whether the target selects code to execute. Such specs are refused when they come from a browser."""
    accepts_prompt: bool = False
    """Whether the kind includes generative models."""


@dataclass(frozen=True)
class ModelSpec:
    """The result of `parse_spec`. `prefix` is a key of `MODEL_KINDS`, or empty for a shipped name or a path."""

    prefix: str
    target: str
    is_shipped: bool = False
    prompt_path: Path | None = None

    def __str__(self) -> str:
        suffix = f"{PROMPT_SEPARATOR}{self.prompt_path}" if self.prompt_path else ""
        return f"{self.prefix}:{self.target}{suffix}" if self.prefix else self.target

    @property
    def runs_code(self) -> bool:
        return bool(self.prefix) and MODEL_KINDS[self.prefix].runs_code

    @property
    def accepts_prompt(self) -> bool:
        return bool(self.prefix) and MODEL_KINDS[self.prefix].accepts_prompt

    @property
    def local_path(self) -> Path | None:
        """The existing file or directory that `target` names. None for a shipped model and for any other target."""
        return path if (path := self._expand_target()) and path.exists() else None

    @property
    def is_glob(self) -> bool:
        return bool(self._expand_target() and _WILDCARD.search(self.target) and not self.local_path)

    def list_paths(self) -> list[Path]:
        """Return `local_path`, or the matches of a glob in natural order. Too many matches are an InputError."""
        if not self.is_glob:
            return [path] if (path := self.local_path) else []
        limit = 4 * MAX_RUNS  # A run can have sidecar files.
        matches = list(islice(glob.iglob(str(self._expand_target())), limit + 1))  # noqa: PTH207
        if len(matches) > limit:
            check_run_count(self.target, len(matches))
        return sorted(map(Path, matches), key=lambda path: re.sub(r"\d+", lambda match: match[0].zfill(20), str(path)))

    def _expand_target(self) -> Path | None:
        if self.is_shipped or not self.target or (self.prefix and not MODEL_KINDS[self.prefix].accepts_path):
            return None
        # `Path.expanduser` raises for an unknown user name, which a partly typed path can contain.
        return Path(os.path.expanduser(self.target))  # noqa: PTH111

    @property
    def default_name(self) -> str:
        """The last component of a path or of `OWNER/NAME`, or the object of `MODULE:OBJECT`, and the prompt's name.

        A glob is named after its first component with a wildcard, or else after that component's parent.
        """
        path = self.local_path
        name = path.resolve().name if path else self.target.rpartition(":" if self.runs_code else "/")[2]
        if self.is_glob:
            prefix = _WILDCARD.split(str(self._expand_target()))[0]
            directory, stem = os.path.split(prefix)
            name = re.sub(r"(?i)(?:^|[\W_]+)(?:seed|run|trial|s)?[\W_]*$", "", stem) or Path(directory).resolve().name
        return f"{name} ({self.prompt_path.stem})" if self.prompt_path else name

    def replace_path(self, path: Path) -> str:
        """Return the spec of the same kind of model at `path`."""
        return str(ModelSpec(self.prefix, str(path), prompt_path=self.prompt_path))

    def resolve_paths(self) -> str:
        """Return this spec with absolute paths, so that it loads from any working directory."""
        path, prompt_path = self.local_path, self.prompt_path and self.prompt_path.resolve()
        target = str(path.resolve()) if path else self.target
        if self.is_glob:
            target = str(Path(glob.escape(str(Path.cwd())), str(self._expand_target())))
        return str(replace(self, target=target, prompt_path=prompt_path))

    def apply_prompt(self, settings: Settings) -> Settings:
        """Return `settings` with the template in `prompt_path`, if there is one."""
        return replace(settings, prompt=read_template(self.prompt_path)) if self.prompt_path else settings


def _load_transformer(spec: ModelSpec, settings: Settings) -> Model:
    from qa_models.adapters.generative.local_model import LocalModel
    from qa_models.adapters.transformer import TransformerModel
    from qa_models.adapters.transformer.files import ModelFiles

    files = ModelFiles.find(spec.target, spec.local_path)
    if files.is_generative:
        return LocalModel(spec, files, settings)
    if spec.prompt_path:
        raise InputError(f"hf:{spec.target} is an extractive model, so it takes no prompt. Remove {PROMPT_SEPARATOR}.")
    return TransformerModel(spec, files, settings)


def _load_server_model(spec: ModelSpec, settings: Settings) -> Model:
    from qa_models.adapters.generative.server_model import ServerModel

    return ServerModel(spec, settings)


def _load_user_code(spec: ModelSpec, settings: Settings) -> Model:
    from qa_models.adapters.user_code import load_user_model

    return load_user_model(spec.target, spec.default_name)


def _load_seeds(spec: ModelSpec, settings: Settings) -> Model:
    name, directories = find_seed_group(spec.local_path or Path(spec.target))
    runs = [TrainedModel(directory, settings) for directory in directories]
    return ModelGroup(name, {run.info.name: run for run in runs})


MODEL_KINDS: dict[str, ModelKind] = {
    "seeds": ModelKind(_load_seeds, "TRIAL", accepts_path=True),
    "hf": ModelKind(_load_transformer, "NAME", accepts_path=True, accepts_prompt=True),
    "openai": ModelKind(_load_server_model, "NAME", accepts_prompt=True),
    "py": ModelKind(_load_user_code, "MODULE:OBJECT", runs_code=True),
}


def list_shipped_names() -> list[str]:
    return list(filter(_is_shipped, PRESETS))


def _is_shipped(name: str | Path) -> bool:
    return name in PRESETS and (SHIPPED_DIRECTORY / name / CONFIG_FILE).is_file()


def parse_spec(spec: str | Path) -> ModelSpec:
    """Split `spec` at a known prefix, without loading anything. A `Path` is never a shipped name."""
    prefix, separator, target = str(spec).partition(":")
    if separator and prefix in MODEL_KINDS:
        if MODEL_KINDS[prefix].accepts_prompt and PROMPT_SEPARATOR in target:
            target, _, prompt_path = target.partition(PROMPT_SEPARATOR)
            return ModelSpec(prefix, target, prompt_path=Path(os.path.expanduser(prompt_path)))  # noqa: PTH111
        return ModelSpec(prefix, target)
    return ModelSpec("", str(spec), is_shipped=_is_shipped(spec))


def split_name(text: str) -> tuple[str | None, str]:
    """Split `NAME=MODEL`. The name is None if `text` has none, or is itself a path or a glob with matches."""
    match = _NAMED_SPEC.fullmatch(text)
    if not match or parse_spec(text).list_paths():
        return None, text
    return match["name"].strip(), match["spec"]


def expand_spec(spec: str | os.PathLike[str]) -> list[str | Path]:
    """Return one spec per model in `spec`. Only a sweep directory has several: one for each configuration."""
    spec = spec if isinstance(spec, str) else Path(spec)
    parsed = parse_spec(spec)
    if not parsed.prefix and (path := parsed.local_path) and is_sweep_directory(path):
        return [f"seeds:{group.directories[0]}" for group in list_seed_groups(path)]
    return [spec]


def describe_spec_syntax(*, allow_code: bool = True) -> str:
    """List the forms of a spec in a phrase for help texts. Without `allow_code`, omit the kinds that run code."""
    forms = ["a shipped name", "a checkpoint directory", "a predictions file or directory", "a harness log", "a glob"]
    forms += [
        f"{prefix}:{kind.target_syntax}" for prefix, kind in MODEL_KINDS.items() if allow_code or not kind.runs_code
    ]
    return f"{', '.join(forms[:-1])} or {forms[-1]}"


def load(spec: object, settings: Settings | None = None, *, allow_code: bool = True, name: str | None = None) -> Model:
    """Load a shipped name, a path, `PREFIX:TARGET`, or a Python object, which `name` names in error messages.

    A glob, a sweep's seeds and a log's epochs give a `ModelGroup`.
    Pass `allow_code=False` for a `spec` that came from a browser.
    """
    if not isinstance(spec, str | os.PathLike):
        from qa_models.adapters.objects import load_object

        return load_object(spec, settings, name)
    parsed, settings = parse_spec(spec if isinstance(spec, str) else Path(spec)), settings or Settings()
    if parsed.is_glob:
        return _load_glob(parsed, settings, allow_code)
    if parsed.is_shipped:
        return TrainedModel(SHIPPED_DIRECTORY / parsed.target, settings)
    if parsed.prefix:
        kind = MODEL_KINDS[parsed.prefix]
        if kind.runs_code and not allow_code:
            raise InputError(
                f"{parsed.prefix}: models run code, so the app takes them only as "
                f"`spanscope --model {parsed.prefix}:{kind.target_syntax}`."
            )
        return kind.load(parsed, parsed.apply_prompt(settings))
    if path := parsed.local_path:
        return _load_path(path, settings)
    if parsed.target in PRESETS:
        raise InputError(f"{spec} has no shipped weights. Train it with: spanscope train {spec} --out DIRECTORY")
    raise InputError(
        f"No model '{spec}'. Give {describe_spec_syntax()}. The shipped names are {', '.join(list_shipped_names())}."
    )


def _load_glob(spec: ModelSpec, settings: Settings, allow_code: bool) -> Model:
    from qa_models.adapters.prediction_files.names import is_n_best_name, is_scores_name

    paths = [path for path in spec.list_paths() if path.is_dir() or not is_scores_name(path)]
    # A sidecar file belongs to a run, and is not one.
    paths = [path for path in paths if path.is_dir() or not is_n_best_name(path)] or paths
    if not paths:
        raise InputError(f"No run matches the glob '{spec.target}'. Check it against the directory's contents.")
    check_run_count(spec.target, len(paths))
    specs = [spec.replace_path(path.absolute()) for path in paths]
    return merge_runs(spec.default_name, [load(run_spec, settings, allow_code=allow_code) for run_spec in specs])


def _load_path(path: Path, settings: Settings) -> Model:
    if is_sweep_directory(path):
        first_spec, *other_specs = expand_spec(path)
        if other_specs:
            raise InputError(
                f"The sweep {path} has {len(other_specs) + 1} configurations, which are not one model. "
                f"Select the seeds of one, as in {first_spec}."
            )
        return load(first_spec, settings)
    if _contains_any(path, "weights-*.safetensors", HISTORY_FILE, RESUME_FILE):
        return TrainedModel(path, settings)
    from qa_models.adapters.prediction_files import has_prediction_file, read_predictions

    # The output directory of run_qa.py contains both weights and predictions.
    if _contains_any(path, "model*.safetensors", "pytorch_model*.bin") and not has_prediction_file(path):
        raise InputError(f"{path} looks like a Hugging Face model. Give it as hf:{path}")
    return read_predictions(path, dict(settings.columns))


def _contains_any(directory: Path, *patterns: str) -> bool:
    return directory.is_dir() and any(match for pattern in patterns for match in directory.glob(pattern))
