"""Random views of labelled imagery, as other sensors, skies and processing would have shown it."""

from typing import TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

Pixels: TypeAlias = NDArray[np.uint8]
Floats: TypeAlias = NDArray[np.float32]

UNKNOWN = 255
SIDE = 512
LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def cut(
    image: Pixels, labels: Pixels, centre: tuple[int, int], zoom: float, rng: np.random.Generator
) -> tuple[Pixels, Pixels]:
    """Up to SIDE x SIDE pixels around a row and column, scaled by `zoom`, turned and stretched."""
    reach = int(0.75 * SIDE / zoom)
    top, left = (
        int(np.clip(at - reach, 0, max(size - 2 * reach, 0)))
        for at, size in zip(centre, labels.shape, strict=True)
    )
    window = np.s_[top : top + 2 * reach, left : left + 2 * reach]
    method = cv2.INTER_AREA if zoom < 1 else int(rng.choice([cv2.INTER_LINEAR, cv2.INTER_CUBIC]))
    image = cv2.resize(image[window], None, fx=zoom, fy=zoom, interpolation=method)
    labels = cv2.resize(labels[window], image.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)

    height, width = labels.shape
    size = (min(width, SIDE) - int(rng.integers(16)), min(height, SIDE) - int(rng.integers(16)))
    angle = rng.uniform(-45, 45) if rng.random() < 0.7 else 0.0
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), angle, 1)
    if rng.random() < 0.25:  # square degrees are oblong on the ground: 2 to 1 at latitude 60
        stretch = log_uniform(rng, 1, 2) ** np.array([0.5, -0.5])
        matrix *= stretch[:, None]
        matrix[:, 2] += (1 - stretch) * (width / 2, height / 2)
    matrix[:, 2] -= (width - size[0]) // 2, (height - size[1]) // 2
    # Mirrored surroundings fill the corners of a small image, and teach nothing.
    image = cv2.warpAffine(image, matrix, size, None, cv2.INTER_CUBIC, cv2.BORDER_REFLECT)
    labels = cv2.warpAffine(
        labels, matrix, size, None, cv2.INTER_NEAREST, cv2.BORDER_CONSTANT, (UNKNOWN,)
    )
    turns, step = int(rng.integers(4)), int(rng.choice([-1, 1]))
    return np.rot90(image, turns)[::step].copy(), np.rot90(labels, turns)[::step].copy()


def recolour(rgb: Floats, rng: np.random.Generator) -> Floats:
    """Another exposure, haze, tone curve and colour balance."""
    if rng.random() < 0.35:  # as a viewer would stretch it, which brings dull scenes to life
        low, high = np.percentile(rgb[::4, ::4], [0.5, 99.5], axis=(0, 1)).astype(np.float32)
        amount = np.float32(rng.uniform(0.4, 1))
        stretched = (rgb - low) / np.maximum(high - low, 0.3) * 0.8 + 0.05
        rgb = np.clip(amount * stretched + (1 - amount) * rgb, 0, 1)
    saturation = log_uniform(rng, 0.6, 1.5)
    mixing = saturation * np.eye(3) + (1 - saturation) * LUMA
    rgb = np.maximum(cv2.transform(rgb, mixing), 1e-4) ** np.float32(log_uniform(rng, 0.7, 1.4))
    gain = log_uniform(rng, 0.3, 0.8) if rng.random() < 0.25 else log_uniform(rng, 0.75, 1.3)
    haze = rng.uniform(0, max(0.9 - gain, 0.1) * 0.6) if rng.random() < 0.5 else 0.0
    cast = gain * np.exp(rng.normal(0, 0.06, 3))
    veil = haze * np.exp(rng.normal((-0.1, 0, 0.1), 0.15))
    return cv2.transform(rgb, np.column_stack([np.diag(cast), veil]))


def panchromatic(rgb: Floats, rng: np.random.Generator) -> Floats:
    """One band. A satellite's reaches into the infrared, where vegetation is bright."""
    grey = rgb @ LUMA
    if rng.random() < 0.5:
        greenness = np.clip(rgb @ np.array([-1, 2, -1], np.float32) / (grey + 0.1), 0, 0.5)
        grey *= 1 + np.float32(rng.uniform(0, 1.5)) * cv2.GaussianBlur(greenness, (0, 0), 1)
    return grey


def refocus(image: Floats, rng: np.random.Generator) -> Floats:
    """Another sharpness and noise."""
    chance = rng.random()
    if chance < 0.3:
        image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.4, 1.2))
    elif chance < 0.55:
        image = image + np.float32(rng.uniform(0.3, 1.2)) * (image - cv2.blur(image, (3, 3)))
    if rng.random() < 0.3:
        noise = rng.standard_normal(image.shape[:2], np.float32) * np.float32(rng.uniform(0, 0.012))
        image = image + (noise[..., None] if image.ndim == 3 else noise)
    return image


def repaint(image: Pixels, rng: np.random.Generator) -> Pixels:
    """The same ground in RGB or, one time in four, in one band."""
    values = image.astype(np.float32) / 255
    if rng.random() < 0.85:
        values = recolour(values, rng)
    if rng.random() < 0.25:
        values = panchromatic(values, rng)
    if rng.random() < 0.15:  # as Hamlet stretches imagery that is not Byte
        sample = values[::4, ::4] @ LUMA if values.ndim == 3 else values[::4, ::4]
        values = values / np.float32(max(float(np.percentile(sample, 99.5)), 0.2))
    return (np.clip(refocus(values, rng), 0, 1) * 255 + 0.5).astype(np.uint8)


def billows(size: tuple[int, ...], rng: np.random.Generator) -> Floats:
    """Smooth random shapes around zero."""
    layers = [
        cv2.resize(rng.standard_normal((n, n), np.float32), size, interpolation=cv2.INTER_CUBIC) / n
        for n in (3, 6, 12, 24, 48)
    ]
    return np.sum(layers, axis=0)


def add_water(image: Pixels, labels: Pixels, rng: np.random.Generator) -> Pixels:
    """Floods a part. On calm water, JPEG's blocks are the only edges, and all are straight."""
    size = labels.shape[::-1]
    colour = log_uniform(rng, 10, 150) * np.exp(rng.normal((-0.2, 0, 0.1), 0.2))
    noise = rng.standard_normal((*labels.shape, 3)) / 2 + rng.standard_normal((*labels.shape, 1))
    swell = billows(size, rng)[..., None] * rng.uniform(0, 10)
    ripples = log_uniform(rng, 0.8, 3) * np.exp(billows(size, rng))[..., None]
    water = np.clip(colour + swell + noise * ripples, 0, 255).astype(np.uint8)
    if rng.random() < 0.8:
        quality = int(rng.integers(55, 91))
        _, stream = cv2.imencode(".jpg", water, [cv2.IMWRITE_JPEG_QUALITY, quality])
        water = np.roll(cv2.imdecode(stream, cv2.IMREAD_COLOR), rng.integers(8, size=2), (0, 1))
    flooded = cv2.GaussianBlur(billows(size, rng), (0, 0), 8) > 0
    labels[flooded] = 0
    if image.ndim == 2:
        return np.where(flooded, (water @ LUMA + 0.5).astype(np.uint8), image)
    return np.where(flooded[..., None], water, image)


def add_cloud(image: Pixels, labels: Pixels, rng: np.random.Generator) -> Pixels:
    """Ground under thick cloud becomes other, and under thinner cloud unknown."""
    cover = np.clip(billows(labels.shape[::-1], rng) * np.float32(rng.uniform(0.8, 2.5)), 0, 1)
    labels[(cover > 0.5) & (labels == 1)] = UNKNOWN
    labels[cover > 0.9] = 0
    cover = cover[..., None] if image.ndim == 3 else cover
    return (image + cover * (np.float32(rng.uniform(150, 255)) - image)).astype(np.uint8)


def add_collar(image: Pixels, labels: Pixels, rng: np.random.Generator) -> None:
    """Blacks out a thin strip along an edge, or a slanted part, as tiling and warping leave."""
    turns = int(rng.integers(4))
    image, labels = np.rot90(image, turns), np.rot90(labels, turns)
    rows, columns = np.indices(labels.shape)
    if rng.random() < 0.6:
        black = rows < rng.integers(1, 12)
    else:
        black = rows < rng.uniform(0, 0.3) * len(labels) + rng.uniform(-0.5, 0.5) * columns
    image[black] = labels[black] = 0


def obscure(image: Pixels, labels: Pixels, rng: np.random.Generator) -> tuple[Pixels, bool]:
    """May add water, cloud and a collar, with labels to match. Says whether 0 is nodata."""
    if rng.random() < 0.1:
        image = add_water(image, labels, rng)
    if rng.random() < 0.12:
        image = add_cloud(image, labels, rng)
    collars = rng.choice([0, 1, 2], p=[0.65, 0.2, 0.15])
    for _ in range(collars):
        add_collar(image, labels, rng)
    return image, bool(collars and rng.random() < 0.3)
