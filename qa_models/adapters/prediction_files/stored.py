"""A model that looks up stored answers."""

from collections.abc import Mapping, Sequence

from qa_data import Dataset, Example
from qa_data.text.messages import adapt_message, format_count, prefix_errors_with_path, quote_text
from qa_models.abstention import PLACEHOLDER, describe_markers, is_abstention, may_be_abstention
from qa_models.adapters.prediction_files.candidates import EMPTY_SPAN
from qa_models.adapters.prediction_files.discovery import PredictionFileSet
from qa_models.adapters.prediction_files.joining import Join, join_predictions
from qa_models.adapters.prediction_files.no_answer_scores import NoAnswerScores, decide_threshold, infer_scale
from qa_models.decoding import N_BEST_SIZE, sigmoid
from qa_models.interface import ModelInfo, NoOverlapError, Prediction, Span

_ABSTENTION = Prediction("")


class StoredPredictions:
    def __init__(self, name: str, file_set: PredictionFileSet, columns: Mapping[str, str]) -> None:
        self._file_set, self._columns = file_set, columns
        self._answers = file_set.answers.answers
        self._n_best_lists = (file_set.n_best or file_set.answers).n_best_lists
        texts = {span.text for span in self._answers.values()}
        self._markers = {text for text in texts if text and may_be_abstention(text)}
        self._last_join: tuple[Dataset, Join] | None = None
        self._notices = [notice for file in file_set.files for notice in file.notices] + list(file_set.notices)
        self._scores = self._read_no_answer_scores()
        self._restores_spans = bool(self._scores.values) and self._can_restore_spans()
        threshold = None
        if self._restores_spans:
            threshold = self._scores.default_threshold
            self._notices.append(
                f"The file's abstentions are those of its no-answer scores, read as {self._scores.scale} and cut at "
                f"{threshold:g}. A higher threshold restores the best spans from the n-best lists."
            )
        elif self._scores.values:
            threshold, notice = decide_threshold(self._answers, self._markers, self._scores)
            self._notices.append(notice)
        self.info = ModelInfo(
            name,
            threshold=threshold,
            description=f"Predictions from {' and '.join(file.path.name for file in file_set.files)}",
            reads_text=False,
            questions_per_call=1_000_000,
        )

    def _read_no_answer_scores(self) -> NoAnswerScores:
        file = self._file_set.scores or self._file_set.answers
        if any(file.scores.values()):
            with prefix_errors_with_path(file.path):
                return infer_scale(file.scores, file.is_named_probability)
        log_odds = {
            key: n_best_list.null_log_odds
            for key, n_best_list in self._n_best_lists.items()
            if n_best_list.null_log_odds is not None
        }
        # Hugging Face's scripts write a probability of 0 for every question, only to satisfy their metric.
        if not log_odds and (file.scores or file.has_score_field):
            values = "0" if file.scores else "NaN or empty"
            self._notices.append(f"Every no-answer score in {file.path.name} is {values}, so it is scored as written.")
        return NoAnswerScores(log_odds)

    def _can_restore_spans(self) -> bool:
        """Whether n-best lists have spans for the abstentions, and the default threshold reproduces the file."""
        scores, threshold = self._scores.values, self._scores.default_threshold
        return (
            self._markers <= {PLACEHOLDER}
            and any(
                n_best_list.spans and not self._answers.get(key, EMPTY_SPAN).text
                for key, n_best_list in self._n_best_lists.items()
            )
            and all(
                (scores.get(key, threshold) > threshold) == (not span.text)
                for key, span in self._answers.items()
                if span.text != PLACEHOLDER
                and (span.text or key not in self._n_best_lists or self._n_best_lists[key].spans)
            )
        )

    def _join(self, examples: Sequence[Example]) -> Join:
        """If `examples` is a subset, join its root data set, so that ambiguities and unmatched rows are correct."""
        if not isinstance(examples, Dataset):
            return join_predictions(self._file_set.answers, examples, self._columns)
        dataset = examples.root
        last_join = self._last_join
        if last_join is None or last_join[0] is not dataset:
            self._last_join = last_join = dataset, join_predictions(self._file_set.answers, dataset, self._columns)
        return last_join[1]

    def predict(self, examples: Sequence[Example]) -> list[Prediction | None]:
        keys = self._join(examples).keys
        return [
            None if (key := keys.get(example.id)) is None else self._build_prediction(key, example.context)
            for example in examples
        ]

    def _build_prediction(self, key: str, context: str) -> Prediction:
        best = self._answers[key]
        if self._markers and self._has_marker(key, context):
            best = EMPTY_SPAN
        # Fast path: most files contain only answers.
        if not (self._n_best_lists or self._scores.values) and best.start is None:
            return _ABSTENTION if best is EMPTY_SPAN else Prediction(*best)
        runners_up: tuple[Span, ...] = ()
        if n_best_list := self._n_best_lists.get(key):
            if self._restores_spans and not self._answers[key].text and n_best_list.spans:
                best = n_best_list.spans[0]
            best = next((span for span in n_best_list.spans if span.text == best.text), best)
            other_spans = [_drop_invalid_offsets(span, context) for span in n_best_list.spans if span.text != best.text]
            runners_up = tuple(other_spans[: N_BEST_SIZE - 1])
        score = self._scores.values.get(key)
        probability = score if score is None or self._scores.are_probabilities else sigmoid(score)
        return Prediction(*_drop_invalid_offsets(best, context), score, probability, runners_up)

    def _has_marker(self, key: str, context: str) -> bool:
        text = self._answers[key].text
        if text == PLACEHOLDER and key in self._n_best_lists and self._n_best_lists[key].has_placeholder:
            return True
        return text in self._markers and is_abstention(text, context)

    def review(self, examples: Sequence[Example]) -> list[str]:
        join, file = self._join(examples), self._file_set.answers
        contexts_by_key = {
            key: example.context for example in examples if (key := join.keys.get(example.id)) is not None
        }
        if examples and not contexts_by_key:
            raise NoOverlapError(self._describe_mismatch(examples, join))
        notices = [adapt_message(notice, file.path) for notice in self._notices]
        if join.method != "id":
            notices.append(f"Joined the predictions to the data set by {join.method}.")
        if self._scores.values and (count := len(contexts_by_key.keys() - self._scores.values.keys())):
            notices.append(f"No threshold affects {format_count(count, 'prediction')} without a no-answer score.")
        if self._markers:
            notices += describe_markers(
                sum(map(self._has_marker, contexts_by_key, contexts_by_key.values(), strict=True))
            )
        if count := len(self._answers.keys() - join.keys.values() - file.summary_keys):
            identity = "an id" if join.method == "id" else "a question"
            notices.append(f"Left out {format_count(count, 'prediction')} with {identity} that is not in the data set.")
        return notices

    def _describe_mismatch(self, examples: Sequence[Example], join: Join) -> str:
        file = self._file_set.answers
        if join.keys and isinstance(examples, Dataset):
            return (
                f"{file.path.name} has no prediction for {examples.name}, only for "
                f"{format_count(len(join.keys), 'other question')} of the same file. Choose a subset that holds them."
            )
        if join.method == "id":
            identity, actual, expected = "id", next(iter(self._answers)), examples[0].id
        else:
            identity, actual, expected = join.method, next(iter(file.questions.values())), examples[0].question
        return (
            f"{file.path.name} has no {identity} in common with the data set: its first is {quote_text(actual)}, and "
            f"the data's is {quote_text(expected)}. Choose the data set for which these predictions were made."
        )


def _drop_invalid_offsets(span: Span, context: str) -> Span:
    """Remove the offsets of `span` if its text is not at them in `context`: they may count tokens."""
    if span.start is None or context.startswith(span.text, span.start):
        return span
    return span._replace(start=None, end=None)
