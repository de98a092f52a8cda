"""Optimisers whose rates are tensors, so that a CUDA graph can hold a whole step."""

from collections.abc import Iterable
from typing import NamedTuple

import torch
from torch import Tensor, nn


class Muon(torch.optim.Optimizer):
    """Momentum, made orthogonal (Jordan et al. 2024), for convolutions; rates are like Adam's."""

    def __init__(self, parameters: Iterable[nn.Parameter], decay: float) -> None:
        self.weights, self.decay = list(parameters), decay
        super().__init__(self.weights, {"lr": torch.zeros((), device=self.weights[0].device)})
        self.momenta = [torch.zeros_like(weight) for weight in self.weights]

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        rate = self.param_groups[0]["lr"]
        gradients = [weight.grad for weight in self.weights if weight.grad is not None]
        torch._foreach_lerp_(self.momenta, gradients, 0.05)
        ahead = torch._foreach_lerp(gradients, self.momenta, 0.95)
        # Padding with zeros changes nothing, and makes all layers one batch of matrices.
        rows, columns = max(len(w) for w in ahead), max(w[0].numel() for w in ahead)
        stack = torch.zeros(len(ahead), rows, columns, device=rate.device)
        views = [
            matrix[: len(weight), : weight[0].numel()].unflatten(1, weight.shape[1:])
            for matrix, weight in zip(stack, ahead, strict=True)
        ]
        torch._foreach_copy_(views, ahead)
        stack.copy_(orthogonalise(stack) * rate)
        torch._foreach_mul_(self.weights, 1 - rate * self.decay)
        for weight, view in zip(self.weights, views, strict=True):
            weight.sub_(view, alpha=0.2 * max(len(weight), weight[0].numel()) ** 0.5)


def orthogonalise(matrices: Tensor) -> Tensor:
    """Five Newton-Schulz steps, which bring every singular value near 1."""
    x = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    x = x.bfloat16() if x.is_cuda else x
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(
            x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445
        )
    return x.float()


class Group(NamedTuple):
    optimiser: torch.optim.Optimizer
    peak_rate: float


def adam(parameters: list[nn.Parameter], peak_rate: float, decay: float = 0) -> Group:
    rate = torch.zeros((), device=parameters[0].device)
    optimiser = torch.optim.AdamW(
        parameters, rate, (0.9, 0.99), weight_decay=decay, fused=True, capturable=rate.is_cuda
    )
    return Group(optimiser, peak_rate)
