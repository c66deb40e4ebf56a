"""Scores a predictor on a labeled dataset, and tunes its no-answer threshold there."""

import time

import numpy as np

from qa_data import Dataset
from qa_data.dataset import compute_passage_checksum
from qa_data.metrics import find_best_threshold
from qa_models.checkpoint.store import ThresholdTuning
from qa_models.network.predictor import Predictor
from qa_models.training.batches import build_targets


class Validation:
    def __init__(self, predictor: Predictor, dataset: Dataset) -> None:
        self._dataset = dataset
        tokenized = predictor.tokenize_examples(dataset)
        start_time = time.process_time()
        decoded = predictor.decode_features(tokenized, tokenized.features)
        self.predictions = predictor.build_predictions(tokenized, decoded)
        self.questions_per_core_second = round(len(dataset) / max(time.process_time() - start_time, 1e-3))
        losses = [
            -decoded[feature].log_probabilities[(0, 1), target].sum()
            for feature, target in build_targets(tokenized).items()
        ]
        self._nll = float(np.sum(losses) / max(1, len(losses)))
        self._no_answer_scores = np.array([prediction.no_answer_score for prediction in self.predictions])
        self._scores_if_answered = self._score_texts([prediction.text for prediction in self.predictions])
        self._scores_if_abstained = self._score_texts([""] * len(dataset))

    def tune_threshold(self) -> ThresholdTuning:
        f1_columns = self._scores_if_answered[:, 1], self._scores_if_abstained[:, 1]
        threshold, _ = find_best_threshold(self._no_answer_scores, *f1_columns)
        higher_scores = self._no_answer_scores[self._no_answer_scores > threshold]
        if len(higher_scores):  # Use the midpoint, so that rounding cannot move a tuning question across the threshold.
            threshold = float(threshold + higher_scores.min()) / 2
        checksums = " ".join(map(compute_passage_checksum, self._dataset.passages))
        return ThresholdTuning(threshold, self._dataset.name, checksums)

    def compute_scores(self, threshold: float) -> dict[str, float]:
        abstains = self._no_answer_scores > threshold
        means = 100 * np.where(abstains[:, None], self._scores_if_abstained, self._scores_if_answered).mean(0)
        return {"nll": self._nll, **dict(zip(("exact", "f1", "AvNA"), means.tolist(), strict=True))}

    def _score_texts(self, texts: list[str]) -> np.ndarray:  # (questions, 3): EM, F1, AvNA
        rows = zip(texts, self._dataset, self._dataset.metrics, strict=True)
        return np.array(
            [
                (*metric.score(text, example.gold_texts), bool(text) == bool(example.answers))
                for text, example, metric in rows
            ]
        )
