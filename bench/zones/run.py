"""`hamlet zones` beside exactextract: agreement, time and memory.

It needs `pip install exactextract`, and GNU time.

Agreement is on Pardubice's roofs, in an equal-area CRS, under real outlines: its settlements, and
its footprints, which cover few pixels and so are nearly all edge.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from exactextract import exact_extract
from osgeo import gdal, ogr

ROOT = Path(__file__).resolve().parents[2]
HAMLET = Path(os.environ.get("HAMLET_BUILD", ROOT / "build"), "bin/hamlet")
SCENES = Path(os.environ.get("HAMLET_DATA", ROOT.parent / "shared/data"), "scenes/pardubice")
EQUAL_AREA = "EPSG:3035"
PEER = "import exactextract, sys; exactextract.exact_extract(*sys.argv[1:], 'sum')"


def timed(*command: object) -> tuple[float, float]:
    """Seconds of processor time, and megabytes at the peak."""
    words = ["time", "--format", "%U %S %M", *map(str, command)]
    result = subprocess.run(words, capture_output=True, text=True, check=True)
    user, system, peak = map(float, result.stderr.split()[-3:])
    return user + system, peak / 1024


def print_agreement(name: str, roofs: Path, zones: Path) -> None:
    table = zones.with_suffix(".csv")
    timed(HAMLET, "zones", roofs, zones, "-q", "-o", table)
    rows = ogr.Open(str(table))
    ours = np.array([row["class_1_m2"] for row in rows.GetLayer(0)])
    theirs = np.array(
        [f["properties"]["sum"] for f in exact_extract(str(roofs), str(zones), "sum")]
    )
    some = theirs > 1
    worst = np.abs(ours[some] / theirs[some] - 1).max()
    print(f"| {name} | {len(ours)} | {worst:.5%} | {ours.sum() / theirs.sum() - 1:+.5%} |")


def agreement(folder: Path) -> None:
    roofs, footprints = folder / "roofs.tif", folder / "footprints.gpkg"
    source = str(SCENES / "northwest_buildings.tif")
    gdal.Warp(str(roofs), source, dstSRS=EQUAL_AREA, xRes=1, yRes=1, dstNodata=255)
    source = f"/vsigzip/{SCENES}/northwest_buildings.geojson.gz"
    gdal.VectorTranslate(str(footprints), source, dstSRS=EQUAL_AREA)
    timed(HAMLET, "extents", footprints, "-q", "-o", folder / "settlements.gpkg")
    print("| zones | number | worst difference | of the total |\n|---|---|---|---|")
    print_agreement("settlements", roofs, folder / "settlements.gpkg")
    print_agreement("footprints", roofs, footprints)


def speed(folder: Path) -> None:
    source, side = folder / "map.tif", 3000
    dataset = gdal.GetDriverByName("GTiff").Create(str(source), side, side, options=["TILED=YES"])
    dataset.SetGeoTransform((4000003, 8, 0, 3000003, 0, -8))
    dataset.SetProjection(EQUAL_AREA)
    dataset.WriteArray(np.random.default_rng(0).integers(0, 2, (side, side), np.uint8))
    del dataset
    print("\n| zones | `hamlet zones` | exactextract |\n|---|---|---|")
    for squares in (100, 316):
        zones = folder / f"{squares}.gpkg"
        timed(HAMLET, "zones", source, "--grid", f"{8 * side / squares}m", "-q", "-o", zones)
        layers = ogr.Open(str(zones))
        runs = (
            timed(HAMLET, "zones", source, zones, "-q", "-o", zones.with_suffix(".csv")),
            timed(sys.executable, "-c", PEER, source, zones),
        )
        cells = " | ".join(f"{seconds:.1f} s, {peak:.0f} MB" for seconds, peak in runs)
        print(f"| {layers.GetLayer(0).GetFeatureCount():,} | {cells} |", flush=True)


def main() -> None:
    gdal.UseExceptions()
    with tempfile.TemporaryDirectory() as folder:
        agreement(Path(folder))
        speed(Path(folder))


if __name__ == "__main__":
    main()
