"""Training targets, and the seeded batches of an epoch."""

from collections import defaultdict

import numpy as np

from qa_models.network.inputs import Feature, TokenizedDataset

WINDOW_TOKENS, WINDOW_OVERLAP = 400, 100
QUESTIONS_PER_GROUP = 4  # A group's window is encoded once. Larger groups would make a batch less diverse.


def build_targets(dataset: TokenizedDataset) -> dict[Feature, tuple[int, int]]:
    """Return each feature's start and end position of the answer, or (0, 0) if its window contains none.

    Answerable questions whose answers are not spans of the passage are omitted.
    """
    targets = {}
    for feature in dataset.features:
        answers, window = dataset.examples[feature.example_index].answers, dataset.windows[feature.window_index]
        passage_spans = [
            tokens
            for answer in answers or ()
            if answer.span and (tokens := window.tokens.find_covering_tokens(*answer.span))
        ]
        if answers and not passage_spans:
            continue
        bounds = window.token_range
        span = next((tokens for tokens in passage_spans if tokens[0] in bounds and tokens[-1] in bounds), None)
        offset = 1 - bounds.start
        targets[feature] = (span[0] + offset, span[-1] + offset) if span else (0, 0)
    return targets


def build_epoch_batches(
    dataset: TokenizedDataset, features: list[Feature], batch_size: int, seed: int, epoch: int
) -> list[list[Feature]]:
    """Shuffle `features` into length-bucketed batches, keeping small groups on the same window together."""
    rng = np.random.default_rng([seed, epoch])
    features_by_window = defaultdict(list)
    for index in rng.permutation(len(features)).tolist():
        features_by_window[features[index].window_index].append(features[index])
    groups = []
    for window_features in features_by_window.values():
        group_count = -(-len(window_features) // QUESTIONS_PER_GROUP)
        groups += [window_features[start::group_count] for start in range(group_count)]
    # Batches are padded to a multiple of 8, so lengths are bucketed by that multiple.
    sort_keys = np.array([-(-dataset.get_length(group[0]) // 8) for group in groups]) + rng.random(len(groups))
    ordered = [feature for index in sort_keys.argsort().tolist() for feature in groups[index]]
    batches = [ordered[start : start + batch_size] for start in range(0, len(ordered), batch_size)]
    return [batches[index] for index in rng.permutation(len(batches))]
