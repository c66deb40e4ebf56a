"""Tiny training jobs for tests."""

import itertools
from pathlib import Path

import numpy as np

from qa_models.checkpoint.store import Checkpoint
from qa_models.checkpoint.vectors import WordVectors
from qa_models.training.job import TrainingJob
from qa_models.training.recipe import build_configs

FIXTURES = Path(__file__).parents[2] / "fixtures"
VECTORS = WordVectors.from_matrix(["the", "of"], np.eye(2, 4, dtype=np.float32))
TINY_SETTINGS = {"hidden_size": 12, "character_size": 4, "character_channels": 8, "epochs": 2, "batch_size": 16}


def build_job(dataset, preset="bidaf", recipe="default", vectors=VECTORS, **overrides):
    return TrainingJob(preset, *build_configs(preset, recipe, TINY_SETTINGS | overrides), dataset, dataset, vectors)


def read_weights_hash(directory):
    return Checkpoint.open(directory).weights_sha256


def stop_after(step_count):
    """Return a `should_stop` callback that is true after `step_count` steps."""
    steps = itertools.count()
    return lambda: next(steps) == step_count
