"""The inputs of a training run: network config, recipe, datasets, word vectors and an optional base model."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property

from qa_data import TRAINING_NAMES, Dataset, InputError
from qa_data.dataset import compute_passage_checksum
from qa_data.storage import hash_file, hash_values
from qa_models.checkpoint.identity import NETWORK_SCHEMA, RECIPE_SCHEMA, ConfigIdentity, get_identity
from qa_models.checkpoint.store import SHIPPED_DIRECTORY, VECTORS_FILE
from qa_models.checkpoint.vectors import WordVectors
from qa_models.network.config import NetworkConfig
from qa_models.training.base_model import RerankerBase, WarmStart
from qa_models.training.recipe import Recipe

WEIGHT_INDEPENDENT_SETTINGS = ("dropout", "word_dropout", "max_answer_tokens")


@dataclass(frozen=True)
class TrainingJob:
    preset: str
    network: NetworkConfig
    recipe: Recipe
    training: Dataset
    tuning: Dataset
    custom_vectors: WordVectors | None = None
    """None selects the shipped vectors."""
    base_model: RerankerBase | WarmStart | None = None

    def with_base_model(self, base_model: RerankerBase | WarmStart) -> TrainingJob:
        """Return a copy that depends on `base_model` and uses its word vectors."""
        checkpoint = base_model.checkpoint
        if isinstance(base_model, WarmStart):
            for name, trained_value in vars(checkpoint.network).items():
                if name not in WEIGHT_INDEPENDENT_SETTINGS and getattr(self.network, name) != trained_value:
                    raise InputError(
                        f"The weights in {checkpoint.directory} need {name}={trained_value}, "
                        f"not {getattr(self.network, name)}. "
                        f"Of the network's settings, only these can change: {', '.join(WEIGHT_INDEPENDENT_SETTINGS)}."
                    )
        path = checkpoint.verify_vectors_path()
        custom_vectors = WordVectors.read(path) if checkpoint.has_own_vectors else None
        return replace(self, custom_vectors=custom_vectors, base_model=base_model)

    @cached_property
    def vectors(self) -> WordVectors:
        return self.custom_vectors or WordVectors.read(SHIPPED_DIRECTORY / VECTORS_FILE)

    @cached_property
    def vectors_sha256(self) -> str:
        if self.custom_vectors:
            return hashlib.sha256(self.custom_vectors.to_bytes()).hexdigest()
        return hash_file(SHIPPED_DIRECTORY / VECTORS_FILE)

    @cached_property
    def training_passage_checksums(self) -> str:
        """Stored in the checkpoint, so that a run that uses it as a base model holds out other passages."""
        passages = () if self.training.name in TRAINING_NAMES else self.training.passages  # SQuAD's would add 170 kB.
        base_checksums = self.base_model.checkpoint.learnt_passages if self.base_model else set()
        return " ".join(sorted(base_checksums.union(map(compute_passage_checksum, passages))))

    @property
    def config_identity(self) -> tuple[str, ConfigIdentity, ConfigIdentity]:
        return self.preset, get_identity(self.network, NETWORK_SCHEMA), get_identity(self.recipe, RECIPE_SCHEMA)

    @cached_property
    def fingerprint(self) -> str:
        """An unfinished run resumes only if its job has the same fingerprint."""
        dataset_fingerprints = (self.training.gold_fingerprint, self.tuning.gold_fingerprint)
        base_identity = [self.base_model.checkpoint.weights_sha256] if self.base_model else []
        if isinstance(self.base_model, WarmStart):
            base_identity.append("start")
        return hash_values(*self.config_identity, dataset_fingerprints, self.vectors_sha256, *base_identity)
