"""A checkpoint directory: `config.json`, the weights that it names, and a model card. Nothing is pickled."""

import hashlib
import json
import math
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import safetensors.numpy
from annotated_types import Ge

from qa_data import InputError
from qa_data.storage import check_format_version, hash_file, hash_values, write_atomically
from qa_models.checkpoint.identity import NETWORK_SCHEMA, RERANKING_SCHEMA, get_identity
from qa_models.checkpoint.stored_schema import validate_stored
from qa_models.checkpoint.vectors import WordVectors
from qa_models.checkpoint.weights import Weights, decompress_weights
from qa_models.network.config import NetworkConfig
from qa_models.network.reranking_config import DEFAULT_RERANKING, RerankingConfig

FORMAT_VERSION = 4
CONFIG_FILE, CARD_FILE, HISTORY_FILE = "config.json", "README.md", "history.json"
VECTORS_FILE, RESUME_FILE = "word-vectors.safetensors", "resume.safetensors"

# A wheel carries checkpoints/ inside this package; a checkout has it at the top.
_PACKAGED_DIRECTORY = Path(__file__).parents[1] / "checkpoints"
SHIPPED_DIRECTORY = _PACKAGED_DIRECTORY if _PACKAGED_DIRECTORY.is_dir() else Path(__file__).parents[2] / "checkpoints"


class ThresholdTuning(NamedTuple):
    """The no-answer threshold, and where it was chosen. `data` and `passages` are empty if it was not tuned."""

    threshold: Annotated[float, Ge(-math.inf)]  # Any value but NaN.
    data: str
    passages: str
    """`compute_passage_checksum` values, separated by spaces."""


@dataclass(frozen=True)
class Checkpoint:
    directory: Path
    preset: str
    network: NetworkConfig
    vectors_sha256: str
    tuning: ThresholdTuning
    training: dict[str, Any] = field(default_factory=dict)
    """The record behind the model card."""
    second_reader: NetworkConfig | None = None
    """The reranker: a network that rescores the best span's sentence where the top-2 margin is small."""
    weights_sha256: str = ""
    reranking: RerankingConfig = DEFAULT_RERANKING
    """Applies only with a `second_reader`."""

    @property
    def weights_path(self) -> Path:
        return self.directory / f"weights-{self.weights_sha256[:12]}.safetensors"

    @property
    def fingerprint(self) -> str:
        """Covers all that determines the predictions: the weights, the word vectors and the configs."""
        configs = [get_identity(self.network, NETWORK_SCHEMA)]
        if self.second_reader:
            configs += get_identity(self.second_reader, NETWORK_SCHEMA), get_identity(self.reranking, RERANKING_SCHEMA)
        return hash_values(self.weights_sha256, self.vectors_sha256, configs)

    @property
    def has_own_vectors(self) -> bool:
        return (self.directory / VECTORS_FILE).is_file()

    @property
    def learnt_passages(self) -> set[str]:
        """The checksums of the training passages of all its runs. Runs on SQuAD's whole training sets list none."""
        return set(self.training.get("learnt_passages", "").split())

    @classmethod
    def open(cls, directory: Path) -> Checkpoint:
        """Read the config in `directory`, and verify the checksum of the weights."""
        if (directory / RESUME_FILE).exists() and not (directory / CONFIG_FILE).exists():
            raise InputError(f"The run in {directory} has no weights yet. They are saved at the end of each epoch.")
        try:
            stored = json.loads((directory / CONFIG_FILE).read_bytes())
            check_format_version(directory, stored.pop("format_version"), FORMAT_VERSION)
            checkpoint = validate_stored(cls, stored | {"directory": directory})
            is_intact = hash_file(checkpoint.weights_path) == checkpoint.weights_sha256
        except OSError as error:
            raise build_damage_error(directory, f"{error.filename}: {error.strerror}") from error
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise build_damage_error(directory, f"{CONFIG_FILE}: {error}") from error
        if not is_intact:
            raise build_damage_error(directory, f"{checkpoint.weights_path.name} does not match its checksum")
        return checkpoint

    def save(self, weights: Weights) -> Checkpoint:
        """Write `weights` under a new name before the config refers to them, so an interrupted save loses nothing."""
        content = safetensors.numpy.save(weights)
        saved = replace(self, weights_sha256=hashlib.sha256(content).hexdigest())
        write_atomically(saved.weights_path, content)
        config = {"format_version": FORMAT_VERSION, **asdict(saved), "tuning": saved.tuning._asdict()}
        del config["directory"]
        if not self.second_reader:
            del config["reranking"]
        write_atomically(self.directory / CONFIG_FILE, json.dumps(config, indent=1).encode() + b"\n")
        remove_outdated_weights(saved.weights_path)
        return saved

    def read_weights(self) -> Weights:
        try:
            return decompress_weights(safetensors.numpy.load_file(self.weights_path))
        except FileNotFoundError as error:
            raise InputError(f"The weights in {self.directory} were replaced while in use. Try again.") from error

    def read_vectors(self) -> WordVectors:
        return WordVectors.read(self.verify_vectors_path())

    def verify_vectors_path(self) -> Path:
        """Return the path of the word vectors, in `directory` or shipped, after checking `vectors_sha256`."""
        path = (self.directory if self.has_own_vectors else SHIPPED_DIRECTORY) / VECTORS_FILE
        if not path.is_file() or hash_file(path) != self.vectors_sha256:
            raise build_damage_error(self.directory, f"{path} is not the table of word vectors that it was trained on")
        return path


def remove_outdated_weights(current_path: Path) -> None:
    """Delete every weights file beside `current_path`."""
    for path in set(current_path.parent.glob("weights-*.safetensors")) - {current_path}:
        path.unlink()


def read_history(directory: Path) -> list[dict[str, float]]:
    path = directory / HISTORY_FILE
    try:
        return list(json.loads(path.read_bytes())) if path.is_file() else []
    except ValueError as error:
        raise build_damage_error(directory, f"{HISTORY_FILE}: {error}") from error


def build_damage_error(directory: Path, cause: str) -> InputError:
    return InputError(f"The checkpoint {directory} is damaged ({cause}). Restore it from a copy, or train it again.")
