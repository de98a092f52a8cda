"""Times `hamlet polygons` on 102,400 settlements, by format, beside gdal_polygonize.py."""

import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from osgeo import gdal, ogr

BUILD = Path(os.environ.get("HAMLET_BUILD", Path(__file__).resolve().parents[2] / "build"))
SIDE = 320  # in settlements


def write_map(path: Path) -> None:
    dataset = gdal.GetDriverByName("GTiff").Create(str(path), 3 * SIDE, 3 * SIDE)
    dataset.SetGeoTransform((500000, 8, 0, 3500000, 0, -8))
    dataset.SetProjection("EPSG:32641")
    dataset.GetRasterBand(1).SetNoDataValue(0)
    dataset.WriteArray(np.tile(np.array([[1, 1, 0], [1, 0, 0], [0, 0, 0]], np.uint8), (SIDE, SIDE)))


def best_time(command: list[str | Path], output: Path) -> float:
    times = []
    for _ in range(3):
        start = time.perf_counter()
        subprocess.run([*command, output], check=True)
        times.append(time.perf_counter() - start)
        dataset = ogr.Open(str(output))
        if dataset.GetLayer(0).GetFeatureCount() != SIDE**2:
            raise SystemExit(f"{command[0]} wrote a wrong number of polygons")
        driver, dataset = dataset.GetDriver(), None
        driver.DeleteDataSource(str(output))
    return min(times)


def main() -> None:
    gdal.UseExceptions()
    print("| format | `hamlet polygons`, s | `gdal_polygonize.py`, s |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "map.tif")
        write_map(source)
        for name, extension in [("GeoPackage", "gpkg"), ("Shapefile", "shp")]:
            output = Path(folder, f"out.{extension}")
            ours = best_time([BUILD / "bin/hamlet", "polygons", source, "-q", "-o"], output)
            peer = best_time(["gdal_polygonize.py", "-q", "-8", source], output)
            print(f"| {name} | {ours:.2f} | {peer:.2f} |", flush=True)


if __name__ == "__main__":
    main()
