"""The built-in network in PyTorch: fp16, channels last, and replayed as a CUDA graph."""

import numpy as np
import torch
from reference import Bytes, Layer, Network
from timing import milliseconds
from torch import Tensor
from torch.nn import functional


class Convolution(torch.nn.Module):
    """Its results hold the values of Hamlet's bytes. It pads with zeros, and so has no halo."""

    def __init__(self, layer: Layer) -> None:
        super().__init__()
        scales = layer.multipliers / 2**32
        weights = layer.weights.transpose(0, 3, 1, 2) * scales[:, None, None, None]
        self.layer = layer
        self.register_buffer("weights", torch.tensor(weights))
        self.register_buffer("biases", torch.tensor(layer.bias * scales - 0.5))  # it rounds down
        if layer.add_weights is not None:
            self.register_buffer("gains", torch.tensor(layer.add_weights * scales)[:, None, None])

    def forward(self, tensors: list[Tensor]) -> Tensor:
        layer = self.layer
        value = functional.conv2d(
            tensors[layer.input], self.weights, self.biases, layer.stride, layer.size // 2
        )
        if layer.add is not None:
            added = tensors[layer.add]
            if added.shape != value.shape:
                added = functional.interpolate(added, scale_factor=2)
            value.addcmul_(added, self.gains)
        return value.clamp_(0, 255)


class Peer(torch.nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.layers = torch.nn.ModuleList(map(Convolution, network.layers))
        self.to(dtype=torch.float16, memory_format=torch.channels_last)

    def forward(self, folded: Tensor) -> Tensor:
        tensors = [folded]
        for layer in self.layers:
            tensors.append(layer(tensors))
        return tensors[-1]


def make_batch(folded: Bytes, count: int) -> Tensor:
    """Copies of tensor 0, already in fp16."""
    return torch.from_numpy(np.stack([folded] * count)).permute(0, 3, 1, 2).half()


@torch.inference_mode()
def run_on_gpu(network: Network, folded: Bytes, count: int, runs: int) -> tuple[np.ndarray, float]:
    """The last tensor of a batch's first member, and the seconds of the whole batch."""
    torch.backends.cudnn.benchmark = True
    peer, batch = Peer(network).cuda(), make_batch(folded, count).cuda()
    peer(batch)  # cuDNN chooses its kernels, which it cannot do during a capture
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        last = peer(batch)
    seconds = milliseconds(graph.replay, runs) / 1e3
    return last[0].float().cpu().numpy(), seconds
