"""PSRM with shared kernels, as one would write it in SciPy and in PyTorch."""

from collections.abc import Callable, Iterator
from functools import reduce
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from scipy import ndimage

KERNELS = Path(__file__).resolve().parents[2] / "tests/golden/psrm/kernels_4x4.txt"
COMPASS = {"N": (-1, 0), "S": (1, 0), "W": (0, -1), "E": (0, 1)}
DIAGONALS = {"NE": (-1, 1), "NW": (-1, -1), "SE": (1, 1), "SW": (1, -1)}
AXES = {"H": (0, 1), "V": (1, 0), "D": (1, 1), "A": (-1, 1)}

# A unit is its sets, and the place in its list of the unit whose sets it takes transposed.
COMPASS_UNITS = [
    ("E,W", 2),
    ("W,N,E W,S,E", 4),
    ("N,S", 0),
    ("N,E S,E N,W S,W", 3),
    ("N,W,S N,E,S", 1),
    ("N,S,E,W", 5),
    ("N,E,NE S,E,SE N,W,NW S,W,SW", 6),
    ("N,E,NE,NW S,W,SW,SE S,E,SE,SW N,W,NW,NE", 8),
    ("S,E,SE,NE N,W,NW,SW N,E,NE,SE S,W,SW,NW", 7),
    ("N,E,NE,NW,SE S,E,SE,NE,SW N,W,NW,NE,SW S,W,SW,NW,SE", 9),
    ("E", 11),
    ("N", 10),
]
AXIS_UNITS = [
    ("H,V", 0),
    ("H,V,D,A", 1),
    ("H,V,D H,V,A", 2),
    ("H,D H,A", 4),
    ("V,D V,A", 3),
    ("H", 6),
    ("V", 5),
]
EDGE_UNITS = [("N,W S,E N,E S,W", 0), ("N,S", 2), ("W,E", 1), ("N,S,E,W", 3)]
HALF_UNITS = [("N S", 1), ("W E", 0)]

Masks = dict[str, np.ndarray]
Plane = Any  # an array or a tensor
Histograms = Callable[[Plane, int], np.ndarray]


def lines(directions: dict[str, tuple[int, int]], taps: list[int]) -> Masks:
    margin = len(taps) - 2
    masks = {name: np.zeros((2 * margin + 1, 2 * margin + 1)) for name in directions}
    for name, (down, right) in directions.items():
        for step, tap in enumerate(taps, -1):
            masks[name][margin + step * down, margin + step * right] = tap
    return masks


def halves(rows: list[list[int]]) -> Masks:
    square = np.array(rows + rows[-2::-1], float)
    y, x = np.indices(square.shape) - len(square) // 2
    return {"Q": square} | {n: square * (y * d + x * r >= 0) for n, (d, r) in COMPASS.items()}


def runs() -> Iterator[tuple[Masks, int, list[tuple[str, int]]]]:
    """Filters, bin width and units, in the order of the features."""
    small = halves([[-1, 2, -1], [2, -4, 2]])
    large = halves([[-1, 2, -2, 2, -1], [2, -6, 8, -6, 2], [-2, 8, -12, 8, -2]])
    yield lines(COMPASS | DIAGONALS, [0, -1, 1]), 1, COMPASS_UNITS
    yield lines(AXES, [1, -2, 1]), 2, AXIS_UNITS
    yield lines(COMPASS | DIAGONALS, [1, -3, 3, -1]), 3, COMPASS_UNITS
    yield from [(small, 4, EDGE_UNITS), (small, 4, HALF_UNITS), (large, 12, EDGE_UNITS)]
    yield from [(small, 4, [("Q", 0)]), (large, 12, [("Q", 0)]), (large, 12, HALF_UNITS)]


def kernel_bank(projections: int) -> np.ndarray:
    """The kernels by transposition, projection and mirror image."""
    kernels = np.loadtxt(KERNELS)[:projections, 4:].reshape(-1, 4, 4)
    both = np.stack([kernels, kernels.transpose(0, 2, 1)])
    mirrors = [np.flip(both, axes) for axes in [(), (2,), (3,), (2, 3)]]
    return np.stack(mirrors, axis=2).reshape(-1, 4, 4).astype(np.float32)


def features(
    projections: int,
    residual: Callable[[np.ndarray], Plane],
    histograms: Histograms,
    library: ModuleType,
) -> np.ndarray:
    """`histograms` gives 8 bins for each kernel of the bank; the outer two are dropped."""

    def count(plane: Plane, width: int) -> np.ndarray:
        return histograms(plane, width).reshape(2, projections, 4, 8).sum(axis=2)[..., 1:-1]

    vector = []
    for masks, width, units in runs():
        residuals = {name: residual(mask) for name, mask in masks.items()}
        sums = np.zeros((len(units), projections, 6), np.int64)
        for unit, (sets, partner) in enumerate(units):
            for names in sets.split():
                members = [residuals[name] for name in names.split(",")]
                counts = count(reduce(library.maximum, members), width)
                if len(members) > 1:
                    counts += count(reduce(library.minimum, members), width)[..., ::-1]
                sums[unit] += counts[0]
                sums[partner] += counts[1]
        for (sets, _), bins in zip(units, sums, strict=True):
            vector.append((bins if "," in sets else bins[:, 3:] + bins[:, 2::-1]).ravel())
    return np.concatenate(vector)


def with_scipy(image: np.ndarray, projections: int) -> np.ndarray:
    bank, pixels = kernel_bank(projections), image.astype(np.float32)

    def correlate(plane: np.ndarray, mask: np.ndarray) -> np.ndarray:
        inside = slice(len(mask) // 2, -((len(mask) - 1) // 2))
        return ndimage.correlate(plane, mask)[inside, inside]

    def histograms(plane: np.ndarray, width: int) -> np.ndarray:
        bins = (np.floor(correlate(plane, kernel)).clip(-4, 3) + 4 for kernel in bank / width)
        return np.array([np.bincount(b.astype(np.intp).ravel(), minlength=8) for b in bins])

    return features(projections, lambda mask: correlate(pixels, mask), histograms, np)


def with_pytorch(image: np.ndarray, projections: int) -> np.ndarray:
    """One convolution and one histogram for each plane, over all of its kernels at once."""
    import torch

    torch.backends.cudnn.allow_tf32 = False  # too coarse for the edges of the bins
    bank = torch.from_numpy(kernel_bank(projections)).cuda()[:, None]
    pixels = torch.from_numpy(image).cuda().float()[None, None]
    bins = 8 * len(bank)
    middles = torch.arange(4.5, bins, 8, device="cuda")[:, None, None]

    def residual(mask: np.ndarray) -> Plane:
        return torch.conv2d(pixels, torch.from_numpy(mask).cuda().float()[None, None]).round_()

    def histograms(plane: Plane, width: int) -> np.ndarray:
        places = torch.conv2d(plane, bank / width).floor_().clamp_(-4, 3).add_(middles)
        return torch.histc(places, bins, 0, bins).long().cpu().numpy()

    return features(projections, residual, histograms, torch)
