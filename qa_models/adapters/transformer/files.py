"""Locates, validates and hashes a model's files, without importing torch or transformers."""

import json
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from qa_data import InputError
from qa_data.storage import get_cache_directory, get_or_build_text, hash_file, hash_values

CONFIG_FILE = "config.json"
WEIGHTS_FILE = "model.safetensors"
SHARD_INDEX_FILE = "model.safetensors.index.json"
VOCABULARY_PATTERNS = ("tokenizer.json", "vocab.json", "vocab.txt", "*.model")
METADATA_PATTERNS = (
    CONFIG_FILE,
    *VOCABULARY_PATTERNS,
    "merges.txt",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
)
GENERATION_CONFIG_FILE = "generation_config.json"
GENERATION_PATTERNS = (GENERATION_CONFIG_FILE, "chat_template.jinja")
_GENERATIVE_SUFFIXES = ("ForCausalLM", "LMHeadModel", "ForConditionalGeneration")
MAX_UNCACHED_HASH_BYTES = 4_000_000
NO_HEAD_MESSAGE = (
    "hf:{name} has no trained question-answering head, so its answers would be random. "
    "Choose a model fine-tuned for extractive QA, such as hf:deepset/tinyroberta-squad2, "
    "or a generative one, such as hf:google/flan-t5-small."
)


@dataclass(frozen=True)
class ModelFiles:
    name: str
    directory: Path
    config: dict[str, Any]
    weight_paths: tuple[Path, ...]
    is_generative: bool = False

    @classmethod
    def find(cls, name: str, local_path: Path | None = None) -> ModelFiles:
        """Use `local_path` if it is a directory, else a complete cached snapshot of `name`, else download one."""
        if find_spec("transformers") is None:
            raise InputError(
                "hf: models need the transformers extra. In Spanscope's directory, run: pip install '.[transformers]'"
            )
        if local_path and local_path.is_dir():
            return cls._open(name, local_path.resolve())
        if snapshot := _find_cached_snapshot(name):
            with suppress(_MissingFileError):
                files = cls._open(name, snapshot)
                if files.is_generative and not files.read_generation_config():
                    with suppress(InputError):  # The snapshot may have been downloaded without its chat template.
                        return cls._open(name, _download_snapshot(name))
                return files
        return cls._open(name, _download_snapshot(name))

    @classmethod
    def _open(cls, name: str, directory: Path) -> ModelFiles:
        if not (directory / CONFIG_FILE).is_file():
            raise _MissingFileError(f"hf:{name} has no {CONFIG_FILE}. Give the directory that `save_pretrained` wrote.")
        files = cls(name, directory, _read_json(directory / CONFIG_FILE), _list_weight_paths(directory))
        if not files.weight_paths or not all(path.is_file() for path in files.weight_paths):
            raise _MissingFileError(
                f"hf:{name} has no complete {WEIGHTS_FILE}, and pickled weights are never read because they can run "
                "code. If you trust the model, load it with transformers and give the directory that "
                "`save_pretrained` writes."
            )
        if not files._find_files(VOCABULARY_PATTERNS):
            raise _MissingFileError(f"hf:{name} has no tokenizer. Add it with `tokenizer.save_pretrained(directory)`.")
        has_standard_head = any(tensor.startswith("qa_outputs.") for tensor in files._list_tensor_names())
        architectures = str(files.config.get("architectures"))
        if has_standard_head or "QuestionAnswering" in architectures:
            return files
        if any(suffix in architectures for suffix in _GENERATIVE_SUFFIXES):
            return replace(files, is_generative=True)
        raise InputError(NO_HEAD_MESSAGE.format(name=name))

    def compute_content_hash(self) -> str:
        patterns = METADATA_PATTERNS + GENERATION_PATTERNS if self.is_generative else METADATA_PATTERNS
        paths = [*self._find_files(patterns), *self.weight_paths]
        return hash_values([(path.name, _hash_file_cached(path)) for path in paths])

    def verify_unchanged(self, content_hash: str) -> None:
        """Check the files against `content_hash`. Predictions of new weights must not get the old fingerprint."""
        if not all(path.is_file() for path in self.weight_paths) or self.compute_content_hash() != content_hash:
            raise InputError(f"hf:{self.name} changed on disk after it was opened. Load it again to use it.")

    def read_generation_config(self) -> dict[str, Any]:
        path = self.directory / GENERATION_CONFIG_FILE
        return _read_json(path) if path.is_file() else {}

    def _find_files(self, patterns: tuple[str, ...]) -> list[Path]:
        return sorted(path for pattern in patterns for path in self.directory.glob(pattern) if path.is_file())

    def _list_tensor_names(self) -> list[str]:
        names: list[str] = []
        for path in self.weight_paths:
            try:
                with safe_open(path, "numpy") as tensors:
                    names += tensors.keys()
            except (SafetensorError, OSError) as error:
                raise InputError(f"{path} is not a safetensors file ({error}). Download or save it again.") from error
        return names


class _MissingFileError(InputError):
    """A required file is missing, as after an interrupted download."""


def _list_weight_paths(directory: Path) -> tuple[Path, ...]:
    if (directory / WEIGHTS_FILE).is_file() or not (directory / SHARD_INDEX_FILE).is_file():
        return (directory / WEIGHTS_FILE,)
    shards = set(_read_json(directory / SHARD_INDEX_FILE).get("weight_map", {}).values())
    return tuple(directory / Path(shard).name for shard in sorted(shards))


def _read_json(path: Path) -> dict[str, Any]:
    with suppress(ValueError, OSError):
        if isinstance(document := json.loads(path.read_bytes()), dict):
            return document
    raise InputError(f"{path} is not a readable JSON object. Download or save the model again.")


def _find_cached_snapshot(name: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache
    from huggingface_hub.errors import HFValidationError

    try:
        config = try_to_load_from_cache(name, CONFIG_FILE)
    except HFValidationError as error:
        raise InputError(
            f"hf:{name} is neither a directory nor a model name. Give hf:DIRECTORY or hf:OWNER/NAME."
        ) from error
    return Path(config).parent if isinstance(config, str) else None


def _download_snapshot(name: str) -> Path:
    from huggingface_hub import snapshot_download

    try:
        # The weights are downloaded last, so a snapshot that contains them is complete.
        snapshot_download(name, allow_patterns=[*METADATA_PATTERNS, *GENERATION_PATTERNS], max_workers=1)
        return Path(
            snapshot_download(
                name, allow_patterns=[WEIGHTS_FILE, SHARD_INDEX_FILE, "model-*.safetensors"], max_workers=1
            )
        )
    except Exception as error:  # The hub library, its HTTP client and the file system raise unrelated types.
        raise InputError(
            f"hf:{name} is not a directory, and downloading it from huggingface.co failed ({type(error).__name__}). "
            "Check the name and the connection; a private or gated model needs HF_TOKEN."
        ) from error


def _hash_file_cached(path: Path) -> str:
    """Hash a large `path` once per write. The ctime in the cache key detects copies that preserve the mtime."""
    stat = path.stat()
    if stat.st_size <= MAX_UNCACHED_HASH_BYTES:
        return hash_file(path)
    cache_key = hash_values(str(path.resolve()), stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
    return get_or_build_text(get_cache_directory() / "transformers" / f"{cache_key}.sha256", lambda: hash_file(path))
