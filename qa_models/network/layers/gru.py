"""GRUs for the CPU, where torch has no fused kernel and the overhead of each step's small operations dominates."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn


def run_grus(grus: Sequence[nn.GRU], inputs: Sequence[Tensor]) -> list[Tensor]:  # (T, B, input) → (T, B, H) each
    """Step the G one-layer `grus` of one size together, each over its entry of `inputs`. States stay in fp32."""
    input_weights, hidden_weights, input_biases, hidden_biases = zip(*(gru.parameters() for gru in grus), strict=True)
    projected = map(nn.functional.linear, inputs, input_weights, input_biases, strict=True)
    gates = torch.stack(list(projected), 1)  # (T, G, B, 3H)
    with torch.autocast("cpu", enabled=False):
        states = _GRUSteps.apply(
            gates, torch.stack(hidden_weights).float(), torch.stack(hidden_biases)[:, None].float()
        )
    return list(states.unbind(1))


class _GRUSteps(torch.autograd.Function):
    """With u = W h + b: r = σ(x_r + u_r), z = σ(x_z + u_z), n = tanh(x_n + r ⊙ u_n), h' = (1 − z) ⊙ n + z ⊙ h."""

    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        size, transposed = weight.shape[2], weight.mT.contiguous()
        gates = x.to(torch.float32, copy=True)  # (T, G, B, 3H); becomes r, z and n in place
        u, states = torch.empty_like(gates), gates.new_zeros(len(x) + 1, *x.shape[1:3], size)
        views = (u, *u.split(2 * size, -1), gates[..., : 2 * size], *gates.chunk(3, -1), states[:-1], states[1:])
        for u_all, u_rz, u_n, rz, r, z, n, h, next_h in zip(*views, strict=True):
            torch.baddbmm(bias, h, transposed, out=u_all)
            rz.add_(u_rz).sigmoid_()
            torch.lerp(n.addcmul_(r, u_n).tanh_(), h, z, out=next_h)
        context.save_for_backward(weight, gates, u[..., 2 * size :], states)
        return states[1:]

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        weight, gates, u_n, states = context.saved_tensors
        (r, z, n), h = gates.chunk(3, -1), states[:-1]
        # The local derivatives ∂h'/∂u are known for all steps at once. Only the chain rule needs a loop.
        dh_dx_n = (1 - z) * (1 - n * n)
        dh_du_n = dh_dx_n * r
        u_gradients = torch.stack([dh_du_n * u_n * (1 - r), (h - n) * z * (1 - z), dh_du_n], -2)  # (T, G, B, 3, H)
        h_gradients = torch.cat([torch.zeros_like(gradient[:1]), gradient])  # (1 + T, G, B, H)
        steps = zip(u_gradients, z, h_gradients[:-1], h_gradients[1:], strict=True)
        for u_gradient, z_t, h_gradient, next_h_gradient in reversed(list(steps)):
            u_gradient.mul_(next_h_gradient[:, :, None])
            h_gradient.addcmul_(next_h_gradient, z_t).baddbmm_(u_gradient.flatten(2), weight)
        x_gradients = torch.cat([u_gradients[..., :2, :].flatten(3), dh_dx_n * h_gradients[1:]], -1)
        u_gradients = u_gradients.flatten(3)
        return x_gradients, torch.einsum("tgbo,tgbi->goi", u_gradients, h), u_gradients.sum((0, 2))[:, None]
