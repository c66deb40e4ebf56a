"""The baseline for the networks: fp32, batches of 64, packed sequences, and a passage encoded for each question."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from qa_models.network.config import NetworkConfig
from qa_models.network.inputs import Feature, TokenizedDataset
from qa_models.network.layers.activations import Activations, HeadWeights
from qa_models.network.layers.attention import BidirectionalAttention, normalize_both_axes
from qa_models.network.layers.encoders import SequenceEncoder
from qa_models.network.layers.masks import SequenceMask
from qa_models.network.layers.recurrent import BiRNN
from qa_models.network.model import QANetwork

BATCH_SIZE = 64


class _PackedLSTM(SequenceEncoder):
    def __init__(self, rnn: BiRNN) -> None:
        super().__init__(rnn.g_size)
        cell = rnn.rightward[0]
        assert isinstance(cell, nn.LSTM)
        self.lstm = nn.LSTM(cell.input_size, cell.hidden_size, len(rnn.rightward), batch_first=True, bidirectional=True)
        self.dropout = rnn.dropout

    def encode(self, x: Tensor, mask: SequenceMask, head_weights: HeadWeights = None) -> Tensor:
        packed = pack_padded_sequence(x, mask.mask.sum(1), batch_first=True, enforce_sorted=False)
        return self.dropout(pad_packed_sequence(self.lstm(packed)[0], batch_first=True, total_length=x.shape[1])[0])


class _LiteralAttention(BidirectionalAttention):
    def forward(self, activations: Activations) -> Activations:
        c, q = activations.encoded.passage, activations.encoded.question
        question_weights, passage_weights = normalize_both_axes(self.similarity(c, q), activations.encoded)
        a, b = question_weights @ q, question_weights @ passage_weights @ c  # S₁ S₂ᵀ is N × N.
        return activations.update(g=torch.cat([c, a, c * a, c * b], -1))


class PlainLoop:
    """`bidaf` without optimizations: it also embeds every token, and multiplies in the order of the equations."""

    def __init__(self, config: NetworkConfig, vector_size: int, dataset: TokenizedDataset) -> None:
        self.dataset, self.network = dataset, QANetwork(config, vector_size)
        for name, module in list(self.network.named_modules()):
            if isinstance(module, BiRNN):
                self.network.set_submodule(name, _PackedLSTM(module))
        self.network.attention = _LiteralAttention(config, 2 * config.hidden_size)
        self.optimizer = torch.optim.AdamW(self.network.parameters())

    @torch.inference_mode()
    def predict(self, features: Sequence[Feature]) -> None:
        self.network.eval()
        start, end = self._compute_log_probabilities(features).exp().unbind(1)
        span_probabilities = (start[:, :, None] * end[:, None]).triu().tril(self.network.config.max_answer_tokens - 1)
        span_probabilities.flatten(1).argmax(1).tolist()

    def run_step(self, features: Sequence[Feature], targets: Sequence[tuple[int, int]]) -> None:
        self.network.train().zero_grad()
        (
            -self._compute_log_probabilities(features).gather(2, torch.tensor(targets)[:, :, None]).sum()
            / len(features)
        ).backward()
        nn.utils.clip_grad_norm_(self.network.parameters(), 5)
        self.optimizer.step()

    def _compute_log_probabilities(self, features: Sequence[Feature]) -> Tensor:
        batch = self.dataset.build_batch(features, torch.device("cpu"))
        passages, questions = batch.passages[batch.window_indices], batch.questions
        tokens = torch.cat([passages.flatten(), questions.flatten()])
        token_indices = torch.arange(len(tokens)).split([passages.numel(), questions.numel()])
        expanded_batch = batch._replace(
            words=batch.words._replace(vectors=batch.words.vectors[tokens]),
            passages=token_indices[0].view_as(passages),
            passage_lengths=batch.passage_lengths[batch.window_indices],
            questions=token_indices[1].view_as(questions),
            window_indices=torch.arange(len(features)),
        )
        return self.network(expanded_batch)[0]
