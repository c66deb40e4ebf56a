"""Fixed features of how the words of a passage match those of its question. S is the number of sentences."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from qa_models.network.inputs import Batch

PAIR_FEATURE_COUNT = 4
PASSAGE_FEATURE_COUNT = 8
QUESTION_FEATURE_COUNT = 8


class WordMatches(NamedTuple):
    pairs: Tensor  # (B, PAIR_FEATURE_COUNT, M, N)
    passage: Tensor  # (B, N, PASSAGE_FEATURE_COUNT)
    question: Tensor  # (B, M, QUESTION_FEATURE_COUNT)
    sentence_membership: Tensor  # (B, N, S), one-hot
    sentence_maxima: Tensor  # (B, PAIR_FEATURE_COUNT, M, S): each question word's best match in each sentence


def compute_word_matches(batch: Batch, dtype: torch.dtype) -> WordMatches:
    """Compute in fp32 and cast to `dtype` last, so that precision never decides which sentence matches best."""
    words, question = batch.words, batch.questions
    passage, sentence_indices = batch.passages[batch.window_indices], batch.sentences[batch.window_indices]  # (B, N)
    mask = (question != 0)[:, :, None] & (passage != 0)[:, None]  # (B, M, N)
    with torch.autocast(passage.device.type, enabled=False):
        same_word = (words.lowercase_ids[question][:, :, None] == words.lowercase_ids[passage][:, None]) & mask
        same_stem = (words.stem_ids[question][:, :, None] == words.stem_ids[passage][:, None]) & mask
        follows_match = same_stem & nn.functional.pad(same_stem, (1, -1, 1, -1))
        in_phrase = follows_match | nn.functional.pad(follows_match, (-1, 1, -1, 1))
        unit_vectors = nn.functional.normalize(words.vectors, dim=1)
        question_words, inverse_index = question.unique(return_inverse=True)
        cosines = (unit_vectors[question_words] @ unit_vectors.T)[inverse_index]  # (B, M, W)
        similarity = torch.maximum(cosines.gather(2, passage[:, None].expand_as(mask)).relu().square(), same_word)
        pairs = torch.stack([same_word, same_stem, in_phrase, similarity], 1)  # (B, 4, M, N)
        if batch.question_scales is not None and batch.passage_scales is not None:
            # Every other feature derives from `pairs`, so the two words of a match share its attribution.
            passage_scales = batch.passage_scales[batch.window_indices]
            pairs = pairs * batch.question_scales[:, None, :, None] * passage_scales[:, None, None]

        sentence_count = int(sentence_indices.max()) + 1
        sentence_maxima = pairs.new_zeros(*pairs.shape[:3], sentence_count)  # (B, 4, M, S)
        sentence_maxima.scatter_reduce_(3, sentence_indices[:, None, None].expand_as(pairs), pairs, "amax")

        # A question word weighs more if it is rare in the language and in this passage.
        occurrences = pairs[:, 1].sum(2)  # (B, M)
        word_weights = words.rarity[question].square() / occurrences.clamp(min=1).sqrt()
        word_weights = word_weights / word_weights.sum(1, keepdim=True).clamp(min=1e-6)
        coverage = (sentence_maxima[:, 1:] * word_weights[:, None, :, None]).sum(2)  # (B, 3, S)
        relevance = (10 * (coverage[:, 2] - coverage[:, 2].amax(1, keepdim=True))).exp()  # (B, S): 1 for the best
        sentence_features = torch.cat([coverage, relevance[:, None]], 1)  # (B, 4, S)

        passage_features = [pairs.amax(2), sentence_features.gather(2, sentence_indices[:, None].expand(-1, 4, -1))]
        question_features = [sentence_maxima.amax(3), (sentence_maxima * relevance[:, None, None]).amax(3)]
    features = (
        pairs,
        torch.cat(passage_features, 1).transpose(1, 2),
        torch.cat(question_features, 1).transpose(1, 2),
        nn.functional.one_hot(sentence_indices, sentence_count),
        sentence_maxima,
    )
    return WordMatches(*(feature.to(dtype) for feature in features))


class MatchBias(nn.Module):
    """A learned sum of the pair features, added to a similarity matrix."""

    def __init__(self) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.full((PAIR_FEATURE_COUNT,), 0.25))

    def forward(self, matches: WordMatches) -> Tensor:  # → (B, N, M)
        # The factor 4 lets these weights move as fast as the logits that they are added to.
        return (matches.pairs * (4 * self.weight).to(matches.pairs.dtype)[:, None, None]).sum(1).transpose(1, 2)
