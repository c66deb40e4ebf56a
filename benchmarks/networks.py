"""The networks' throughput against the plain loop, and the effect of bf16 on their answers.

The plain loop is timed on the default allocator, so only the first of these parts in a process has a fair baseline.
"""

import random
from collections.abc import Iterator
from functools import partial

import analysis
import qa_data
import qa_models
from benchmarks.measurement import Row, measure_seconds
from benchmarks.plain_loop import BATCH_SIZE, PlainLoop
from qa_models import Settings
from qa_models.checkpoint.store import SHIPPED_DIRECTORY, VECTORS_FILE
from qa_models.checkpoint.vectors import WordVectors
from qa_models.network.config import PRESETS
from qa_models.network.inputs import TokenizedDataset
from qa_models.runtime.allocator import configure_allocator
from qa_models.runtime.cpu import CORE_COUNT
from qa_models.training import batches
from qa_models.training.recipe import Recipe
from qa_models.training.train_step import Learner

CONFIG = PRESETS["bidaf"].network
INFERENCE_QUESTION_COUNT, TRAINING_QUESTION_COUNT = 2_000, 4_000
PLAIN_INFERENCE_BATCH_COUNT, PLAIN_TRAINING_BATCH_COUNT = 12, 4
WARMUP_STEP_COUNT, TRAINING_STEP_COUNT = 15, 25


def measure_inference() -> Iterator[Row]:
    """Time a sample of dev. Both sides start from tokenized text."""
    vectors, sample = (
        WordVectors.read(SHIPPED_DIRECTORY / VECTORS_FILE),
        qa_data.load("dev").sample(INFERENCE_QUESTION_COUNT),
    )
    dataset = TokenizedDataset(sample, vectors, 800, 200)  # Also fills the tokenizer's cache for the models.
    plain_loop = PlainLoop(CONFIG, vectors.size, dataset)
    start_indices = random.Random(0).sample(
        range(0, len(sample) - BATCH_SIZE, BATCH_SIZE), 1 + PLAIN_INFERENCE_BATCH_COUNT
    )
    _, *durations = (
        measure_seconds(partial(plain_loop.predict, dataset.features[index : index + BATCH_SIZE]))
        for index in start_indices
    )
    plain_rate = BATCH_SIZE * len(durations) / sum(durations)

    configure_allocator()
    rates = {}
    for name in ("bidaf", "bidaf-plus"):
        model = qa_models.load(name)
        model.predict(sample[:1])
        rates[name] = len(sample) / measure_seconds(partial(model.predict, sample))
    yield _build_rate_row("bidaf inference", rates["bidaf"], "the plain loop", plain_rate)
    yield _build_rate_row("bidaf-plus inference", rates["bidaf-plus"], "bidaf", rates["bidaf"])


def measure_training_steps() -> Iterator[Row]:
    vectors = WordVectors.read(SHIPPED_DIRECTORY / VECTORS_FILE)
    sample = qa_data.load("train").sample(TRAINING_QUESTION_COUNT)
    dataset = TokenizedDataset(sample, vectors, batches.WINDOW_TOKENS, batches.WINDOW_OVERLAP)
    targets, rng = batches.build_targets(dataset), random.Random(0)
    plain_loop = PlainLoop(CONFIG, vectors.size, dataset)
    shuffled_batches = [rng.sample(list(targets), BATCH_SIZE) for _ in range(1 + PLAIN_TRAINING_BATCH_COUNT)]
    _, *durations = (
        measure_seconds(partial(plain_loop.run_step, features, [targets[feature] for feature in features]))
        for features in shuffled_batches
    )
    plain_rate = BATCH_SIZE * len(durations) / sum(durations)

    configure_allocator()
    learner = Learner(CONFIG, vectors.size, Recipe(), CORE_COUNT)
    epoch_batches = batches.build_epoch_batches(dataset, list(targets), Recipe.batch_size, 0, 0)
    epoch_batches = epoch_batches[: WARMUP_STEP_COUNT + TRAINING_STEP_COUNT]
    durations = [
        measure_seconds(
            partial(learner.run_step, dataset, {feature: targets[feature] for feature in features}, step, 1e-3)
        )
        for step, features in enumerate(epoch_batches)
    ]
    rate = sum(map(len, epoch_batches[WARMUP_STEP_COUNT:])) / sum(durations[WARMUP_STEP_COUNT:])
    yield _build_rate_row("bidaf training, all cores", rate, "the plain loop", plain_rate)


def compare_precisions() -> Iterator[Row]:
    """Score all of dev in both precisions. This is slow on a CPU that emulates bf16."""
    dev = qa_data.load("dev")
    for name in ("bidaf", "bidaf-plus"):
        models = [qa_models.load(name, Settings(precision=precision)) for precision in ("fp32", "bf16")]
        # New ids keep the shipped fp32 predictions from being used.
        data = qa_data.Dataset("dev", tuple(example._replace(id=f"{example.id}-0") for example in dev))
        study = analysis.Study.open(data, models)
        results = study.results(attributes=False)
        fp32_f1, bf16_f1 = analysis.scoreboard(results)["f1"]
        changed_count = len(analysis.disagreements(analysis.pair(results, *study.runs)))
        yield {
            "Model": name,
            "F1 in fp32": fp32_f1,
            "F1 in bf16": bf16_f1,
            f"Answers changed, of {len(dev):,}": changed_count,
        }


def _build_rate_row(name: str, rate: float, baseline_name: str, baseline_rate: float) -> Row:
    return {
        "What": name,
        "Questions/s": rate,
        "Baseline": baseline_name,
        "Baseline questions/s": baseline_rate,
        "Ratio": rate / baseline_rate,
    }
