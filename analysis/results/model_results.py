"""One model on one data set: its predictions, and their scores before any threshold is applied."""

from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from analysis.equivalence.judge import Judge
from analysis.results import cache, predictions
from analysis.results.error_kinds import KINDS, RIGHT, RULES, classify_error
from analysis.results.metrics import score_answers
from analysis.results.notices import describe_runs
from analysis.results.prediction_table import get_reply_field, list_predictions, normalize_predictions
from analysis.results.question_table import QuestionTable
from qa_data import Progress
from qa_data.dataset import compute_passage_checksum
from qa_data.text.messages import format_count
from qa_models import Model, Prediction, Reply, Settings
from qa_models.extraction import TRUNCATED_ANSWER
from qa_models.groups import ModelGroup, get_runs
from qa_models.interface import SupportsAnswerLengths, SupportsReview

MIN_EXAMPLES_FOR_WARNING = 30


class ModelResults:
    """The constructor runs `model` on `questions`, unless its predictions are cached.

    For a group, the predictions and columns are those of its first run, and `run_results` has every run's.
    """

    def __init__(
        self, questions: QuestionTable, model: Model, progress: Progress | None = None, settings: Settings | None = None
    ) -> None:
        self.settings = settings or Settings()
        judge = Judge(self.settings.judge, self.settings) if self.settings.judge else None
        self.questions, self.data, self.model = questions, questions.data, model
        self._run_results: dict[str, ModelResults] = {}
        (self._run_name, model), *other_runs = get_runs(model).items()
        table = predictions.predict_dataset(model, self.data, _scale_progress(progress, 0, len(other_runs) + 1))
        self._table, extraction_notices = normalize_predictions(table, self.data, self.settings)
        self._review_notices = list(model.review(self.data)) if isinstance(model, SupportsReview) else []
        self._review_notices += extraction_notices
        self._verdicts: dict[int, bool] = {}
        if judge and self.data.has_gold:
            self._verdicts, judge_notices = judge.grade_answers(self._texts, self.data, progress)
            self._review_notices += judge_notices
        for index, (name, run) in enumerate(other_runs, 1):
            run_progress = _scale_progress(progress, index, len(other_runs) + 1)
            self._run_results[name] = ModelResults(questions, run, run_progress, settings)

    @property
    def run_results(self) -> dict[str, ModelResults]:
        """The results of each run by name, beginning with this object."""
        return {self._run_name: self, **self._run_results}

    def get_prediction(self, example_index: int) -> Prediction | None:
        return list_predictions(self._table.slice(example_index, 1))[0]

    def list_predictions(self) -> list[Prediction | None]:
        return list_predictions(self._table)

    def list_answers(self, threshold: float | None) -> list[str | None]:
        """Return the answer to each question at `threshold`, or None where the prediction is missing."""
        rows = zip(self._texts, self._table["no_answer_score"].to_pylist(), strict=True)
        return [text and Prediction(text, no_answer_score=score).answer(threshold) for text, score in rows]

    @cached_property
    def scoring_columns(self) -> pd.DataFrame:
        """The columns that scoring needs. They need no tokenization."""
        frame = (
            self._table.drop_columns(["row", "runners_up", "reply"]).to_pandas().rename(columns={"text": "best_answer"})
        )
        frame["missing"] = frame["best_answer"].isna()
        for name in Reply._fields:
            if (field := get_reply_field(self._table, name)).null_count < len(field):
                frame["reply" if name == "text" else name] = field.to_pandas()
        frame["threshold"] = np.float64(self.model.info.threshold)  # NaN for None.
        checksums = self.model.info.tuning_passages
        is_tuning_passage = np.array(
            [bool(checksums) and compute_passage_checksum(context) in checksums for context in self.data.passages]
        )
        frame["tuned_on"] = is_tuning_passage[self.questions.scoring_columns["passage"]]
        if self.data.has_gold:
            indices = [index for index, text in enumerate(self._texts) if text]
            examples, scorers = self.data.examples, self.data.metrics
            answer_scores = score_answers(
                list(filter(None, self._texts)),
                [examples[index] for index in indices],
                [scorers[index] for index in indices],
            )
            for name, values in answer_scores.items():
                scores = np.where(frame["missing"], np.nan, self.questions.scoring_columns[f"{name}_if_abstained"])
                scores[indices] = values
                if name == "equivalent":
                    scores[list(self._verdicts)] = list(self._verdicts.values())
                frame[f"{name}_if_answered"] = scores
        return frame

    @cached_property
    def all_columns(self) -> pd.DataFrame:
        if not self.data.has_gold:
            return self.scoring_columns
        return self.scoring_columns.assign(kind_if_answered=self._classify_answers(), reachable=self._is_reachable)

    def notices(self, with_reach: bool = True) -> list[str]:
        """Return warnings on this model's scores. `with_reach` adds the answer length check, which tokenizes."""
        notices_by_run = {name: run._list_run_notices(with_reach) for name, run in self.run_results.items()}
        if not isinstance(self.model, ModelGroup):
            return notices_by_run[self._run_name]
        return describe_runs(notices_by_run, {name: run._texts for name, run in self.run_results.items()})

    def _list_run_notices(self, with_reach: bool) -> list[str]:
        info, notices = self.model.info, list(self._review_notices)
        if self._cut_off_indices:
            notices.append(
                f"The token limit cut off {format_count(len(self._cut_off_indices), 'answer')}. "
                "Raise --max-answer-tokens, or the limit in the harness, or ask for shorter answers."
            )
        if self._is_always_abstaining():
            notices.append(
                f"At its default threshold of {info.threshold:.2f} it abstains on every question, as a barely trained "
                "model does. Raise the threshold to see its answers."
            )
        if info.english_only and (other_script_count := len(self.data) - self.data.scripts.count("spaced")):
            notices.append(
                f"It supports only English, so its answers to {format_count(other_script_count, 'question')} "
                "in another script are unreliable."
            )
        if with_reach and self.data.has_gold and (unreachable_count := int((~self._is_reachable).sum())):
            fraction = unreachable_count / self.questions.scoring_columns["answerable"].sum()
            notices.append(
                f"Its longest answer, {info.max_answer_tokens} tokens, puts "
                f"{format_count(unreachable_count, 'gold answer')} out of reach "
                f"({fraction:.1%} of those in {self.data.name})."
            )
        return notices

    @cached_property
    def _texts(self) -> list[str | None]:
        return list(self._table["text"].to_pylist())

    @cached_property
    def _cut_off_indices(self) -> set[int]:
        """The rows whose reply ends before or within the answer, and not in text that extraction dropped."""
        replies = get_reply_field(self._table, "text").to_pylist()
        rows = zip(self._texts, replies, get_reply_field(self._table, "is_truncated").to_pylist(), strict=True)
        return {
            index
            for index, (text, reply, is_truncated) in enumerate(rows)
            if text == TRUNCATED_ANSWER or (is_truncated and text and reply.rstrip().endswith(text.rstrip()))
        }

    def _is_always_abstaining(self) -> bool:
        scores = self._table["no_answer_score"].to_numpy()
        lowest_prediction = Prediction("", no_answer_score=float(scores.min(initial=np.inf)))
        return len(scores) >= MIN_EXAMPLES_FOR_WARNING and lowest_prediction.abstains(self.model.info.threshold)

    def _classify_answers(self) -> pd.Categorical[str]:
        starts = self._table["start"].to_pylist()
        is_equivalent = (self.scoring_columns["equivalent_if_answered"] == 1).tolist()

        def build_table() -> pa.Table:
            exact = self.scoring_columns["exact_if_answered"].to_numpy()
            codes = np.where(exact == 1, KINDS.index(RIGHT), -1).astype(np.int8)
            error_indices = np.flatnonzero(exact == 0)
            gold_sentences = self.questions.linguistics["gold_sentences"].take(error_indices).to_pylist()
            for index, sentence_ranges in zip(error_indices.tolist(), gold_sentences, strict=True):
                text, scorer = self._texts[index] or "", self.data.metrics[index]
                example, is_cut_off = self.data[index], index in self._cut_off_indices
                codes[index] = KINDS.index(
                    classify_error(
                        example, text, starts[index], sentence_ranges, scorer, is_equivalent[index], is_cut_off
                    )
                )
            return pa.table({"code": codes})

        inputs = (self._texts, starts, is_equivalent, sorted(self._cut_off_indices))
        table = cache.get_or_build_table(("error kinds", RULES, self.data.gold_fingerprint, *inputs), build_table)
        return pd.Categorical.from_codes(table["code"].to_numpy(), pd.Index(KINDS))

    @cached_property
    def _is_reachable(self) -> np.ndarray:
        """For each question, whether some gold answer has at most `max_answer_tokens` tokens."""
        model, max_answer_tokens = self.model, self.model.info.max_answer_tokens
        if not isinstance(model, SupportsAnswerLengths) or max_answer_tokens is None:
            return np.ones(len(self.data), bool)

        return predictions.get_shortest_answer_lengths(model, self.data) <= max_answer_tokens


def _scale_progress(progress: Progress | None, run_index: int, run_count: int) -> Progress | None:
    return progress and (lambda fraction: progress((run_index + fraction) / run_count))
