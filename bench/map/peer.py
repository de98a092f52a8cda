"""Times `hamlet map` beside what a user would write instead: the same network in ONNX Runtime's
int8 on all cores, or in PyTorch's fp16 on the GPU, with rasterio for reading and outlining. The
script makes only the density and the roofs' outlines. Fails unless they are nearly Hamlet's.

It needs rasterio and SciPy, and either PyTorch or the wheels of bench/network/cpu.py.
"""

import argparse
import itertools
import json
import multiprocessing
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import rasterio
from common import HAMLET, ROOT, heading, row, run_in_turns
from osgeo import gdal, ogr
from rasterio import features, windows
from run import town, write_scene
from scipy import ndimage, special

sys.path += [str(ROOT / folder) for folder in ("bench/gpu", "bench/network", "models/network")]
import reference

TILE, HALO = 1024, 64  # enough to hide most seams, though the network reaches further
NETWORK = reference.load(ROOT / "models" / "network.json")
CORES = len(os.sched_getaffinity(0))
SIDES = {"cpu": 8192, "cuda": 14336}
MOST_DENSITY_ERROR, MOST_OUTLINES_ERROR = 0.1, 0.15

Array: TypeAlias = Any  # NumPy's or PyTorch's
Tile = tuple[np.ndarray, list[bytes]]  # its cells' counts, and its roofs as WKB


def read_tile(scene: Path, inner: windows.Window) -> reference.Bytes:
    """Tensor 0, with the halo."""
    side = TILE + 2 * HALO
    wanted = windows.Window(inner.col_off - HALO, inner.row_off - HALO, side, side)
    with rasterio.open(scene) as source:
        there = wanted.intersection(windows.Window(0, 0, source.width, source.height))
        pixels = np.zeros((side, side, 4), np.uint8)
        top, left = there.row_off - wanted.row_off, there.col_off - wanted.col_off
        part = pixels[top : top + there.height, left : left + there.width]
        part[..., :3], part[..., 3] = source.read(window=there).transpose(1, 2, 0), 255
    return reference.fold(pixels)


def decode(last: Array, exp: Callable[[Array], Array]) -> tuple[Array, Array, Array]:
    """From a batch's last tensor: its cells' counts, and folded roofs and cores."""
    logits = (last[:, :16, HALO // 4 : -HALO // 4, HALO // 4 : -HALO // 4] - 128) / 16
    near, roof, core, density = (logits[:, output::4] for output in range(4))
    counts = NETWORK.density_scale * exp(density) * (near >= special.logit(NETWORK.density_gate))
    roofs = roof >= special.logit(NETWORK.roof_threshold)
    cores = roofs & (core >= special.logit(NETWORK.core_threshold))
    return counts.reshape(-1, 4, TILE // 16, 4, TILE // 16, 4).sum((1, 3, 5)), roofs, cores


def outline(place: rasterio.Affine, counts: np.ndarray, *folded: np.ndarray) -> Tile:
    roofs, cores = (
        mask.reshape(2, 2, TILE // 4, -1).transpose(2, 0, 3, 1).reshape(TILE // 2, -1)
        for mask in folded
    )
    labels = np.where(roofs, ndimage.maximum_filter(ndimage.label(cores)[0], 3), 0)
    shapes = features.shapes(labels, labels > 0, transform=place * rasterio.Affine.scale(2))
    polygons = (ogr.CreateGeometryFromJson(json.dumps(shape)) for shape, _ in shapes)
    return counts, [polygon.Simplify(1).ExportToWkb() for polygon in polygons]


def map_on_cpu(scene: Path, places: dict[windows.Window, rasterio.Affine]) -> Iterator[Tile]:
    """Each thread takes a tile from start to end."""
    import onnx_peer

    options = onnx_peer.onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnx_peer.Session(scene.with_suffix(".onnx"), options, ["CPUExecutionProvider"])

    def map_tile(window: windows.Window) -> Tile:
        last = session.run(None, onnx_peer.feed(read_tile(scene, window)))[0]
        return outline(places[window], *(batch[0] for batch in decode(last, np.exp)))

    with ThreadPoolExecutor(CORES) as pool:
        yield from pool.map(map_tile, places)


def map_on_gpu(scene: Path, places: dict[windows.Window, rasterio.Affine]) -> Iterator[Tile]:
    """Threads read while PyTorch starts, the GPU takes a row of tiles at a time, and processes
    outline. cuDNN's search for kernels and a CUDA graph would cost more than they save."""
    with (
        multiprocessing.get_context("fork").Pool(CORES) as pool,
        ThreadPoolExecutor(CORES) as readers,
    ):
        tiles = readers.map(partial(read_tile, scene), places)
        import torch
        import torch_peer

        torch.set_grad_enabled(False)
        peer, outlined = torch_peer.Peer(NETWORK).cuda(), []
        for _, group in itertools.groupby(places, lambda window: window.row_off):
            across = list(group)
            batch = torch.stack([torch.from_numpy(next(tiles)).cuda() for _ in across])
            last = peer(batch.permute(0, 3, 1, 2).half()).float()
            found = [result.cpu().numpy() for result in decode(last, torch.exp)]
            tasks = zip(map(places.get, across), *found, strict=True)
            outlined.append(pool.starmap_async(outline, tasks))
            while outlined and outlined[0].ready():
                yield from outlined.pop(0).get()
        for rest in outlined:
            yield from rest.get()


def map_with_the_peer(scene: Path, device: str) -> None:
    with rasterio.open(scene) as source:
        side, crs, place = source.width, source.crs, source.transform * rasterio.Affine.scale(16)
        starts = range(0, side, TILE)
        grid = [windows.Window(x, y, TILE, TILE) for y in starts for x in starts]
        places = {window: source.window_transform(window) for window in grid}
    layers = ogr.GetDriverByName("GPKG").CreateDataSource(str(scene.with_suffix(".gpkg")))
    layer = layers.CreateLayer("buildings")
    layer.StartTransaction()
    shape = {"width": side // 16, "height": side // 16, "count": 1, "dtype": "float32"}
    tiles = (map_on_cpu if device == "cpu" else map_on_gpu)(scene, places)
    with rasterio.open(scene.with_stem("density"), "w", crs=crs, transform=place, **shape) as file:
        for window, (counts, roofs) in zip(grid, tiles, strict=True):
            cells = windows.Window(window.col_off // 16, window.row_off // 16, *counts.shape)
            file.write(counts, 1, window=cells)
            for roof in roofs:
                feature = ogr.Feature(layer.GetLayerDefn())
                feature.SetGeometryDirectly(ogr.CreateGeometryFromWkb(roof))
                layer.CreateFeature(feature)
    layer.CommitTransaction()


def read_results(density: Path, outlines: Path) -> tuple[np.ndarray, int]:
    layers = ogr.Open(str(outlines))
    with rasterio.open(density) as file:
        return file.read(1), layers.GetLayerByName("buildings").GetFeatureCount()


def compare(folder: Path, device: str, side: int, repeats: int) -> None:
    scene, district, land = folder / "scene.tif", folder / "district", town()
    write_scene(scene, land, side)
    commands: dict[str, list[object]] = {
        "`hamlet map`": [HAMLET, "map", scene, "--device", device, "--overwrite", "-o", district],
        "the script": [sys.executable, __file__, "--device", device, "--peer", scene],
    }
    if device == "cpu":
        import onnx_peer

        sample = reference.network_input(land[:, :TILE, :TILE].transpose(1, 2, 0))
        onnx_peer.quantise(NETWORK, reference.fold(sample), scene.with_suffix(".onnx"))
    else:
        start = "import torch; torch.ones(1).cuda()"
        commands["only starting PyTorch and CUDA"] = [sys.executable, "-c", start]
    runs = run_in_turns(commands.values(), repeats, HAMLET_CACHE_DIR="")
    title = f"{side**2 / 1e6:.0f} Mpixel of town, {device}"
    heading(title, "seconds", "times Hamlet's", "processor seconds", "MiB")
    for method, run in zip(commands, runs, strict=True):
        times = run.seconds, run.seconds / runs[0].seconds, run.processor_seconds
        row(method, *(f"{time:.2f}" for time in times), f"{run.mebibytes:.0f}")

    ours, our_roofs = read_results(district / "density.tif", district / "settlements.gpkg")
    theirs, their_roofs = read_results(scene.with_stem("density"), scene.with_suffix(".gpkg"))
    error = np.abs(theirs - ours).sum() / ours.sum()
    print(f"\nHamlet counts {ours.sum():.0f} buildings, and the script {theirs.sum():.0f}.")
    print(f"Cell by cell they differ by {error:.1%}. They outline {our_roofs} and {their_roofs}.")
    if not error <= MOST_DENSITY_ERROR or abs(their_roofs / our_roofs - 1) > MOST_OUTLINES_ERROR:
        sys.exit("the script does not give Hamlet's map")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    default = "cuda" if shutil.which("nvidia-smi") else "cpu"
    parser.add_argument("--device", choices=SIDES, default=default)
    parser.add_argument("--side", type=int, help=f"a multiple of {TILE}; by default, {SIDES}")
    parser.add_argument("--runs", type=int, default=1, help="of which the median counts")
    parser.add_argument("--peer", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    gdal.UseExceptions()
    if arguments.peer:
        map_with_the_peer(arguments.peer, arguments.device)
        return
    with tempfile.TemporaryDirectory() as name:
        side = arguments.side or SIDES[arguments.device]
        compare(Path(name), arguments.device, side, arguments.runs)


if __name__ == "__main__":
    main()
