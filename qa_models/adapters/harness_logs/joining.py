"""Joins a log's samples to examples: by id, or else by finding an example's question and passage in the prompt."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from qa_data import Example, InputError
from qa_data.logs import LogReply, LogSample
from qa_data.readers.ids import normalize_id
from qa_data.text.messages import format_count, quote_text

_KEY_LENGTH = 24
"""A passage is indexed by its first `_KEY_LENGTH` substrings of this length."""


class Join(NamedTuple):
    keys: dict[str, str]
    """Example id to key of `Log.samples`."""
    prompt_match_count: int
    """The number of `keys` that were not joined by id."""


def join_samples(
    samples: Mapping[str, LogSample], replies: Mapping[str, LogReply], examples: Sequence[Example]
) -> Join:
    """Raises `InputError` if one of `examples` matches several of `samples` whose `replies` differ."""
    examples_by_id = {normalize_id(example.id): example for example in examples}
    keys: dict[str, str] = {}
    unmatched_keys = []
    for key, sample in samples.items():
        example = examples_by_id.get(normalize_id(sample.id))
        if example and example.id not in keys and _is_consistent(sample, example):
            keys[example.id] = key
        elif sample.prompt:
            unmatched_keys.append(key)
    id_match_count = len(keys)
    if unmatched_keys and len(keys) < len(examples):
        index = _PromptIndex(examples)
        keys_by_group: dict[int, list[str]] = defaultdict(list)
        for key in unmatched_keys:
            if (group_index := index.find_group(samples[key].prompt)) is not None:
                keys_by_group[group_index].append(key)
        for group_index, group_keys in keys_by_group.items():
            if group := [example for example in index.groups[group_index] if example.id not in keys]:
                _check_unambiguous(group, group_keys, replies)
                if len(group_keys) > len(group):  # Prefer a retry to the request that failed.
                    group_keys.sort(key=lambda key: key not in replies)
                keys.update(zip((example.id for example in group), group_keys, strict=False))
    return Join(keys, len(keys) - id_match_count)


def _is_consistent(sample: LogSample, example: Example) -> bool:
    """Whether the prompt of `sample` confirms a match by id. Harnesses number the samples of every task from 0 or 1."""
    if not sample.prompt:
        return True
    texts = (example.question, example.context) if sample.id.isdecimal() else (example.question,)
    return all(text in sample.prompt or _remove_spaces(text) in _remove_spaces(sample.prompt) for text in texts)


def _check_unambiguous(group: Sequence[Example], keys: Sequence[str], replies: Mapping[str, LogReply]) -> None:
    if len(keys) > len(group) and len({replies[key].text for key in keys if key in replies}) > 1:
        raise InputError(
            f"The question {quote_text(group[0].question)} is in the prompts of {format_count(len(keys), 'sample')} "
            "whose replies differ. Use the data set's question ids as the samples' ids, or give one run per file."
        )


class _PromptIndex:
    """Finds the examples that a prompt quotes, in time linear in the prompt's length. Whitespace is ignored."""

    def __init__(self, examples: Sequence[Example]) -> None:
        passages = {context: _remove_spaces(context) for context in {example.context for example in examples}}
        groups: dict[tuple[str, str], list[Example]] = defaultdict(list)
        for example in examples:
            groups[passages[example.context], _remove_spaces(example.question)].append(example)
        self.groups = list(groups.values())
        """Examples with the same passage and question."""
        self._questions: dict[str, dict[str, int]] = defaultdict(dict)
        for group_index, (passage, question) in enumerate(groups):
            self._questions[passage][question] = group_index
        self._short_passages = [passage for passage in self._questions if len(passage) < 2 * _KEY_LENGTH]
        self._passages_by_key: dict[str, list[str]] = defaultdict(list)
        for passage in self._questions:
            if len(passage) >= 2 * _KEY_LENGTH:
                for offset in range(_KEY_LENGTH):
                    self._passages_by_key[passage[offset : offset + _KEY_LENGTH]].append(passage)

    def find_group(self, prompt: str) -> int | None:
        """Return the index in `groups` of the last question in `prompt`, which follows any few-shot examples."""
        text = _remove_spaces(prompt)
        # One of a passage's `_KEY_LENGTH` keys starts at a multiple of `_KEY_LENGTH` in `text`.
        windows = (text[offset : offset + _KEY_LENGTH] for offset in range(0, len(text), _KEY_LENGTH))
        passages = {passage for window in windows for passage in self._passages_by_key.get(window, ())}
        matches = []
        for passage in passages.union(self._short_passages):
            if passage in text:
                masked_text = text.replace(passage, "\0" * len(passage))  # A passage may contain a question.
                matches += [
                    (offset + len(question), len(question), text.rfind(passage) + len(passage), len(passage), index)
                    for question, index in self._questions[passage].items()
                    if (offset := masked_text.rfind(question)) >= 0
                ]
        return max(matches)[-1] if matches else None


def _remove_spaces(text: str) -> str:
    return "".join(text.split())
