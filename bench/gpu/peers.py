"""Textons and dense SIFT in PyTorch: tuned peers, and plain float64 references.

Each takes grey with a halo of 24 pixels and a codebook. A peer is prepared once, as the product's
plan is, and returns a function that gives each pixel's word.
"""

import math
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

HALO = 24
CELL = 16
SCALES = 5
EPSILON = 2.0**-23
BANK = Path(__file__).resolve().parents[2] / "tests/golden/lm/lml_48x49x49.f32"

Words = Callable[[Tensor], Tensor]


def bands(words: Tensor, count: int) -> Tensor:
    """Each word's share of the five windows around each cell."""
    cells = len(words) // CELL
    by_cell = words.view(cells, CELL, cells, CELL).transpose(1, 2).reshape(cells * cells, -1)
    counts = torch.zeros(cells * cells, count, device=words.device)
    counts.scatter_add_(1, by_cell.long(), counts.new_ones(1).expand(by_cell.shape))
    shares = counts.view(1, cells, cells, count).permute(0, 3, 1, 2) / CELL**2
    windows = [
        functional.avg_pool2d(shares, 2 * reach + 1, 1, reach, count_include_pad=False)
        for reach in range(SCALES)
    ]
    return torch.cat(windows, 1)[0]


def folded_filters(codebook: Tensor) -> tuple[Tensor, Tensor]:
    """In float64, one filter and one offset for each word: the nearest has the highest sum."""
    bank = torch.from_numpy(np.fromfile(BANK, "<f4")).to(codebook).view(48, 49, 49)
    bank -= bank.mean((1, 2), keepdim=True)
    return torch.tensordot(codebook, bank, 1), -codebook.square().sum(1) / 2


def textons_by_fft(codebook: Tensor, size: int, dtype: torch.dtype = torch.float32) -> Words:
    """Overlap-save in squares of `size`. Two filters share each complex transform, and the offsets
    ride in the constant term."""
    filters, offsets = folded_filters(codebook)
    spectra = torch.fft.fft2(filters, (size, size), norm="forward")
    spectra[:, 0, 0] = offsets
    paired = (spectra[0::2] + 1j * spectra[1::2]).to(dtype.to_complex())
    step = size - 2 * HALO

    def words(grey: Tensor) -> Tensor:
        side = len(grey) - 2 * HALO
        across = -(-side // step)
        extra = across * step - side
        squares = functional.pad(grey.to(dtype), (0, extra, 0, extra))
        spectrum = torch.fft.fft2(squares.unfold(0, size, step).unfold(1, size, step))
        spectrum[..., 0, 0] = 1
        scores = torch.fft.ifft2(paired[:, None, None] * spectrum, norm="forward")
        best, pair = torch.view_as_real(scores)[..., 2 * HALO :, 2 * HALO :, :].max(0)
        found = torch.where(best[..., 1] > best[..., 0], 2 * pair[..., 1] + 1, 2 * pair[..., 0])
        return found.transpose(1, 2).reshape(across * step, -1)[:side, :side].contiguous()

    return words


def textons_by_convolution(codebook: Tensor, block: int) -> Words:
    """cuDNN in fp16. With each `block` x `block` pixels as the channels of one, the convolution is
    deep enough for the tensor cores."""
    filters, offsets = folded_filters(codebook)
    gain = 1 / filters.abs().max()
    count, side = len(filters), 2 * HALO + block
    shifted = filters.new_zeros(block, block, count, 1, side, side)
    for y in range(block):
        for x in range(block):
            shifted[y, x, :, 0, y : y + 49, x : x + 49] = gain * filters.flip(1, 2)
    weights = functional.pixel_unshuffle(shifted.flatten(0, 2), block).half()
    weights = weights.contiguous(memory_format=torch.channels_last)
    bias = (gain * offsets).repeat(block * block).half()

    def words(grey: Tensor) -> Tensor:
        pixels = functional.pixel_unshuffle((grey - grey.mean()).half()[None, None], block)
        pixels = pixels.contiguous(memory_format=torch.channels_last)
        scores = functional.conv2d(pixels, weights, bias)[0].permute(1, 2, 0)
        found = scores.unflatten(2, (block, block, count)).argmax(4)
        return found.transpose(1, 2).reshape(len(found) * block, -1)

    return words


def root(square: Tensor) -> Tensor:
    """VLFeat's square root."""
    return torch.where(square < 1e-8, 0, square.sqrt())


def smoothed_bins(grey: Tensor, dtype: torch.dtype) -> Tensor:
    """8 orientations x rows x columns, reaching 6 pixels beyond the image."""
    near = grey[HALO - 10 : 10 - HALO, HALO - 10 : 10 - HALO]
    gx, gy = (near[1:-1, 2:] - near[1:-1, :-2]) / 2, (near[2:, 1:-1] - near[:-2, 1:-1]) / 2
    magnitude = root(gx * gx + gy * gy)
    run, rise = gx.abs(), gy.abs() + EPSILON
    ratio = (run - rise) / (run + rise)
    angle = 1 + (0.1821 * ratio * ratio - 0.9675) * ratio * (4 / math.pi)
    angle = torch.where(gx < 0, 4 - angle, angle)
    angle = torch.where(gy < 0, 8 - angle, angle)
    lower = angle.floor()
    upper_share = (angle - lower) * magnitude
    planes = torch.zeros(8, *angle.shape, dtype=dtype, device=grey.device)
    index = lower.long()[None]
    planes.scatter_(0, index & 7, (magnitude - upper_share).to(dtype)[None])
    planes.scatter_(0, (index + 1) & 7, upper_share.to(dtype)[None])
    for axis in (1, 2):
        for gap in (1, 1, 2, 2):  # together, the triangle 1 2 3 4 3 2 1
            length = planes.shape[axis] - gap
            planes = planes.narrow(axis, 0, length) + planes.narrow(axis, gap, length)
    return planes / 16


def gather_bins(bins: Tensor) -> Tensor:
    """A view with two more axes in front, for the 4 x 4 bins of each pixel."""
    spread = bins.unfold(-2, 13, 1).unfold(-2, 13, 1)[..., ::4, ::4]
    return spread.movedim((-2, -1), (0, 1))


def bin_weights(like: Tensor) -> Tensor:
    offsets = np.arange(-3, 4) + 4 * (np.arange(4)[:, None] - 1.5)
    weights = np.exp(-(offsets**2) / 128).mean(1)
    return torch.from_numpy(np.outer(weights, weights)).to(like).view(4, 4, 1, 1, 1)


def dsift_in_fp16(codebook: Tensor) -> Words:
    """Descriptors are written once, as planes, and already capped: the cap is scaled in their
    place. The weights of the bins go into the codebook, and the lengths into the offsets."""
    weights = bin_weights(codebook).float()
    centres = (codebook * weights.expand(4, 4, 8, 1, 1).flatten()).half()
    offsets = (-codebook.square().sum(1, keepdim=True) / 2).half()
    square_weights = weights.square().view(1, 16)

    def lengths(norms: Tensor) -> Tensor:
        return root(square_weights @ norms.square().reshape(16, -1)) + EPSILON

    def words(grey: Tensor) -> Tensor:
        side = len(grey) - 2 * HALO
        bins = smoothed_bins(grey, torch.float16)
        norms = torch.linalg.vector_norm(bins, dim=0, dtype=torch.float32)
        caps = lengths(gather_bins(norms)).view(side, side) * (0.2 / weights)
        capped = bins.new_empty(4, 4, 8, side, side)
        torch.minimum(gather_bins(bins), caps.half(), out=capped)
        norms = torch.linalg.vector_norm(capped, dim=2, dtype=torch.float32)
        scores = centres @ capped.view(128, -1)
        scores.addcmul_(offsets, lengths(norms).half())
        return scores.max(0).indices.view(side, side)

    return words


def reference_textons(grey: Tensor, codebook: Tensor) -> Tensor:
    return textons_by_fft(codebook, 512, torch.float64)(grey)


def reference_dsift(grey: Tensor, codebook: Tensor) -> Tensor:
    rows = []
    for strip in gather_bins(smoothed_bins(grey.double(), torch.float64)).split(128, 3):
        values = (strip * bin_weights(codebook)).flatten(0, 2)
        values = (values / (root(values.square().sum(0)) + EPSILON)).clamp(max=0.2)
        values = values / (root(values.square().sum(0)) + EPSILON)
        offsets = -codebook.square().sum(1).view(-1, 1, 1) / 2
        rows.append((torch.tensordot(codebook, values, 1) + offsets).argmax(0))
    return torch.cat(rows)
