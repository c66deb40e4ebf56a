"""The gated attention-based recurrent layer of R-NET (Wang and others, 2017)."""

import torch
from torch import Tensor, nn

from qa_models.network.config import NetworkConfig
from qa_models.network.layers.activations import Activations, AttentionWeights, EncoderOutput, Layer
from qa_models.network.layers.dropout import SequenceDropout
from qa_models.network.layers.masks import build_mask_bias
from qa_models.network.layers.recurrent import reverse_sequences


class GatedRecurrentAttention(Layer):
    """h_t = GRU(σ(W_g [c_t; a_t]) ⊙ [c_t; a_t], h_{t−1}), where a_t is attention over the question.

    a_t = Σ_j softmax_j(vᵀ tanh(W_q q_j + W_p c_t + W_h h_{t−1})) q_j.
    The two directions share the attention and the gate, have a GRU cell each, and run as one batch of 2B rows.
    """

    def __init__(self, config: NetworkConfig, input_size: int) -> None:
        super().__init__(input_size)
        hidden_size = config.hidden_size
        self.question_projection = nn.Linear(input_size, hidden_size)
        self.passage_projection = nn.Linear(input_size, hidden_size, bias=False)
        self.state_projection = nn.Linear(hidden_size, hidden_size, bias=False)
        self.v = nn.Parameter(torch.randn(hidden_size) * hidden_size**-0.5)
        self.gate = nn.Linear(2 * input_size, 2 * input_size, bias=False)
        self.cells = nn.ModuleList(nn.GRUCell(2 * input_size, hidden_size) for _ in range(2))
        self.dropout = SequenceDropout(config.dropout)
        with torch.no_grad():  # The score starts as a function of c_t − q_j, which shows the matching words.
            self.question_projection.weight.copy_(-self.passage_projection.weight)

    def forward(self, activations: Activations) -> Activations:
        encoded = activations.encoded
        with torch.autocast(encoded.passage.device.type, enabled=False):
            outputs = self._run_steps(encoded)
        (forward_states, backward_states), (attention, _), (forward_gates, backward_gates) = (
            (forward.transpose(0, 1), reverse_sequences(backward, encoded.passage_mask).transpose(0, 1))
            for forward, backward in (output.chunk(2, 1) for output in outputs)
        )
        g = torch.cat([forward_states, backward_states], -1).to(encoded.passage.dtype)  # (B, N, 2H)
        attention_description = "The question words that each passage word attends to, from left to right."
        gate_description = "The fraction of each passage word's input that the gate lets into the GRU, on average."
        gates = torch.cat([forward_gates, backward_gates], -1).mT  # (B, 2, N)
        return activations.update(
            AttentionWeights("Passage → question", attention_description, "passage", "question", attention),
            AttentionWeights("Gate values", gate_description, "step", "passage", gates, False, ("forward", "backward")),
            g=self.dropout(g),
        )

    def _run_steps(self, encoded: EncoderOutput) -> tuple[Tensor, Tensor, Tensor]:
        """Return the states (N, 2B, H), attention weights (N, 2B, M) and mean gates (N, 2B, 1), in fp32.

        Every product that does not depend on the state is computed before the loop, once for both directions.
        """
        c, q = encoded.passage.float().transpose(0, 1), encoded.question.float()  # (N, B, 2H), (B, M, 2H)
        gate_passage_weight, gate_question_weight = self.gate.weight.float().chunk(2, 1)
        # tanh(x) = 2 σ(2x) − 1. Softmax ignores the constant, and σ is faster on a CPU.
        v, state_weight = 2 * self.v.float(), 2 * self.state_projection.weight.float().T
        keys = 2 * (q @ self.question_projection.weight.float().T + self.question_projection.bias).repeat(2, 1, 1)
        values = torch.cat([q, q @ gate_question_weight.T], -1).repeat(2, 1, 1)  # (2B, M, 2H + 4H)
        question_bias = build_mask_bias(encoded.question_mask.mask, q.dtype).repeat(2, 1).flatten()
        step_inputs = (
            torch.cat([x, reverse_sequences(x, encoded.passage_mask)], 1)  # (N, 2B, ·)
            for x in (c, c @ (2 * self.passage_projection.weight.float().T), c @ gate_passage_weight.T)
        )
        input_weight, hidden_weight, input_bias, hidden_bias = (
            torch.stack(parameters).float()
            for parameters in zip(*(cell.parameters() for cell in self.cells), strict=True)
        )
        input_weight, hidden_weight = input_weight.mT.contiguous(), hidden_weight.mT.contiguous()

        h = keys.new_zeros(len(keys), len(v))  # (2B, H)
        states, attention, gate_means = [], [], []
        for c_t, query, passage_gate_logits in zip(*step_inputs, strict=True):
            hidden = (keys + torch.addmm(query, h, state_weight)[:, None]).sigmoid_()  # (2B, M, H)
            weights = torch.addmv(question_bias, hidden.flatten(0, 1), v).view(len(h), 1, -1).softmax(-1)
            a_t, question_gate_logits = (weights @ values)[:, 0].split([self.g_size, 2 * self.g_size], -1)
            gate = (passage_gate_logits + question_gate_logits).sigmoid_()  # (2B, 4H)
            gated = gate * torch.cat([c_t, a_t], -1)
            input_gates = torch.baddbmm(input_bias[:, None], gated.unflatten(0, (2, -1)), input_weight)
            hidden_gates = torch.baddbmm(hidden_bias[:, None], h.unflatten(0, (2, -1)), hidden_weight)
            h = _update_gru_state(input_gates.flatten(0, 1), hidden_gates.flatten(0, 1), h)
            states.append(h)
            attention.append(weights.detach()[:, 0])
            gate_means.append(gate.detach().mean(-1, keepdim=True))
        return torch.stack(states), torch.stack(attention), torch.stack(gate_means)


def _update_gru_state(input_gates: Tensor, hidden_gates: Tensor, h: Tensor) -> Tensor:  # (B, 3H), (B, 3H), (B, H)
    (input_r, input_z, input_n), (hidden_r, hidden_z, hidden_n) = input_gates.chunk(3, -1), hidden_gates.chunk(3, -1)
    n = torch.addcmul(input_n, (input_r + hidden_r).sigmoid(), hidden_n).tanh()
    return torch.lerp(n, h, (input_z + hidden_z).sigmoid())
