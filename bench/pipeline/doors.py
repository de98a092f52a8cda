"""Times each model product through the driver and through /vsihamlet/, copied and read by blocks.

Needs a build, and real imagery in HAMLET_DATA.
"""

import itertools
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from common import Command, heading, load_plugin, row, run_in_turns
from run import make_parser, make_scene

PRODUCTS = ("settlement", "density", "buildings", "building_probability")
BY_BLOCKS = """
import sys
from osgeo import gdal
gdal.UseExceptions()
dataset = gdal.Open(sys.argv[1])
width, height = dataset.RasterXSize, dataset.RasterYSize
across, down = dataset.GetRasterBand(1).GetBlockSize()
for y in range(0, height, down):
    for x in range(0, width, across):
        dataset.ReadRaster(x, y, min(across, width - x), min(down, height - y))
"""
READERS: dict[str, Callable[[str], Command]] = {
    "gdal_translate": lambda name: ["gdal_translate", "-q", name, "/vsimem/map.tif"],
    "by blocks": lambda name: [sys.executable, "-c", BY_BLOCKS, name],
}


def main() -> None:
    arguments = make_parser(__doc__, repeats=5).parse_args()
    load_plugin()
    with tempfile.TemporaryDirectory() as folder:
        scene = Path(folder, "scene.tif")
        make_scene(scene, arguments.side)
        heading("product", "reader", "the driver, s", "/vsihamlet/", "ratio", "ratio of CPU times")
        for product, (reader, command) in itertools.product(PRODUCTS, READERS.items()):
            name = f"{scene}?product={product}&device={arguments.device}"
            commands = [command(door + name) for door in ("hamlet://", "/vsihamlet/")]
            driver, served = run_in_turns(commands, arguments.repeats)
            figures = (
                driver.seconds,
                served.seconds,
                served.seconds / driver.seconds,
                served.processor_seconds / driver.processor_seconds,
            )
            row(product, reader, *(f"{figure:.2f}" for figure in figures))


if __name__ == "__main__":
    main()
