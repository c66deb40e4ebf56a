"""The transformer adapter's throughput, against plain transformers on one question at a time in fp32."""

import random
from collections.abc import Callable, Iterator, Sequence

import torch
import transformers

import qa_data
import qa_models
from benchmarks.measurement import Row, measure_seconds
from qa_data import Example
from qa_models.adapters.transformer.files import ModelFiles
from qa_models.adapters.transformer.inputs import WindowSizes
from qa_models.runtime.device import select_device

MODEL = "deepset/tinyroberta-squad2"
WARMUP_QUESTION_COUNT, QUESTION_COUNT = 4, 48


def measure_transformer() -> Iterator[Row]:
    """Both sides answer the same seeded sample of dev-report on every core. Loading is not timed."""
    sample = random.Random(0).sample(qa_data.load("dev-report").examples, QUESTION_COUNT)

    def measure_rate(predict: Callable[[Sequence[Example]], object]) -> float:
        predict(sample[:WARMUP_QUESTION_COUNT])
        return len(sample) / measure_seconds(lambda: predict(sample))

    baseline_rate = measure_rate(_build_baseline())
    rate = measure_rate(qa_models.load(f"hf:{MODEL}").predict)
    yield {"Model": MODEL, "Questions/s": rate, "Baseline questions/s": baseline_rate, "Ratio": rate / baseline_rate}


def _build_baseline() -> Callable[[Sequence[Example]], None]:
    """Return a function that tokenizes and runs the network. It decodes no span, which favors the baseline."""
    files = ModelFiles.find(MODEL)
    sizes, device = WindowSizes.from_config(files.config), select_device()
    tokenizer = transformers.AutoTokenizer.from_pretrained(files.directory)
    network = transformers.AutoModelForQuestionAnswering.from_pretrained(files.directory, dtype=torch.float32).to(
        device
    )

    @torch.inference_mode()
    def predict(examples: Sequence[Example]) -> None:
        for example in examples:
            windows = tokenizer(
                example.question,
                example.context,
                truncation="only_second",
                max_length=sizes.window,
                stride=sizes.overlap,
                return_overflowing_tokens=True,
            )
            for input_ids in windows["input_ids"]:
                network(torch.tensor([input_ids], device=device)).start_logits.cpu()

    return predict
