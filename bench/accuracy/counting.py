"""Counted squares, with the footprints as the counter: bias, intervals and clicks in many samples.

The estimate does not rest on the map being right, so this does not score the model.
"""

import argparse
import sys
import tempfile
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from common import DATA, HAMLET, ROOT, heading, load_plugin, row, run_in_turns
from osgeo import gdal, ogr, osr

sys.path.insert(0, str(ROOT / "python"))
import hamlet

PLACES = ("chateaugiron", "pardubice", "villages")
LEAST_IN_ZONE = 200
ZONE_GRIDS = (2, 3, 5)  # zones along a side of the map


@dataclass
class Place:
    name: str
    scenes: list[str]
    buildings: np.ndarray  # the middle of each, in the CRS of the scenes


def load(name: str, folder: Path) -> Place:
    """The villages all have one made-up position, so they are laid side by side."""
    home = DATA / name if name == "villages" else DATA / "scenes" / name
    scenes, middles = [], []
    for i, file in enumerate(sorted(home.glob("*_buildings.geojson.gz"))):
        image = str(file).replace("_buildings.geojson.gz", ".tif")
        shift = (400.0 * (i % 3), -240.0 * (i // 3)) if name == "villages" else (0.0, 0.0)
        scenes.append(str(folder / f"{name}{i}.vrt"))
        scene = gdal.Translate(scenes[-1], image)
        west, across, _, north, _, down = scene.GetGeoTransform()
        scene.SetGeoTransform((west + shift[0], across, 0, north + shift[1], 0, down))
        footprints = ogr.Open(f"/vsigzip/{file}")
        for footprint in footprints.GetLayer():
            x, y = footprint.geometry().Centroid().GetPoint_2D()
            if (
                0 < (x - west) / across < scene.RasterXSize
                and 0 < (y - north) / down < scene.RasterYSize
            ):
                middles.append((x + shift[0], y + shift[1]))
    if name == "pardubice_town":  # it shows the suburbs too, but leaves their footprints to them
        middles += list(load("pardubice", folder).buildings)
    return Place(name, scenes, np.array(middles))


def count_in(shape: ogr.Geometry, buildings: np.ndarray) -> int:
    west, east, south, north = shape.GetEnvelope()
    x, y = buildings.T
    near = buildings[(west <= x) & (x < east) & (south <= y) & (y < north)]
    if shape.GetArea() > 0.9999 * (east - west) * (north - south):
        return len(near)
    return sum(shape.Contains(ogr.CreateGeometryFromWkt(f"POINT ({x} {y})")) for x, y in near)


def write_zones(path: Path, density: Path, side: int, place: Place) -> dict[str, int]:
    """Gives the true count of each."""
    raster = gdal.Open(str(density))
    west, across, _, north, _, down = raster.GetGeoTransform()
    xs = np.linspace(west, west + across * raster.RasterXSize, side + 1)
    ys = np.linspace(north, north + down * raster.RasterYSize, side + 1)
    dataset = ogr.GetDriverByName("GPKG").CreateDataSource(str(path))
    layer = dataset.CreateLayer("zones", osr.SpatialReference(raster.GetProjection()))
    layer.CreateField(ogr.FieldDefn("name"))
    truth = {}
    for i, j in np.ndindex(side, side):
        ring = ",".join(
            f"{xs[i + u]} {ys[j + v]}" for u, v in ((0, 0), (1, 0), (1, 1), (0, 1), (0, 0))
        )
        zone = ogr.Feature(layer.GetLayerDefn())
        zone["name"] = f"zone {i} {j}"
        zone.SetGeometry(ogr.CreateGeometryFromWkt(f"POLYGON (({ring}))"))
        layer.CreateFeature(zone)
        truth[zone["name"]] = count_in(zone.geometry(), place.buildings)
    return truth


def draw_and_count(map_: Path, place: Place, seed: int, drawn: int, counted: int) -> str:
    path = "/vsimem/squares.shp"
    hamlet.sample(map_, drawn, squares=True, seed=seed, output=path, overwrite=True, progress=False)
    dataset = ogr.Open(path, 1)
    layer = dataset.GetLayer()
    for square in list(layer)[:counted]:
        square["count"] = count_in(square.geometry(), place.buildings)
        layer.SetFeature(square)
    return path


def weaken(density: Path, side: int, zone: str, times: float) -> Path:
    """A copy, in which that zone has so many times fewer buildings."""
    path = density.with_name("weakened.tif")
    copy = gdal.Translate(str(path), str(density))
    cells = copy.ReadAsArray()
    i, j = map(int, zone.split()[1:])
    down, across = (np.linspace(0, size, side + 1).round().astype(int) for size in cells.shape[1:])
    cells[:, down[j] : down[j + 1], across[i] : across[i + 1]] /= times
    copy.WriteArray(cells)
    return path


def simulate(place: Place, folder: Path, arguments: argparse.Namespace) -> None:
    first = assessed = folder / place.name
    hamlet.map(*place.scenes, output=first, model=arguments.model, progress=False)
    if arguments.later:
        assessed = folder / f"{place.name}_later"
        hamlet.map(*place.scenes, output=assessed, model=arguments.later, progress=False)
    zones = [folder / f"{place.name}_{side}.gpkg" for side in ZONE_GRIDS]
    truths = [
        write_zones(path, first / "density.tif", side, place)
        for path, side in zip(zones, ZONE_GRIDS, strict=True)
    ]
    truth = len(place.buildings)
    totals = []
    held: dict[tuple[int, str], list[tuple[bool, float]]] = {}
    for seed in range(arguments.samples):
        turn = seed % len(zones)
        scored = [name for name, own in truths[turn].items() if own >= LEAST_IN_ZONE]
        drawn_on, density = first / "density.tif", assessed / "density.tif"
        if arguments.weaken and scored:
            scored = [scored[seed // len(zones) % len(scored)]]
            drawn_on = density = weaken(density, ZONE_GRIDS[turn], scored[0], arguments.weaken)
        squares = draw_and_count(
            drawn_on, place, seed, arguments.drawn or arguments.squares, arguments.squares
        )
        result = hamlet.assess(density, squares, zones=zones[turn], progress=False)
        keys = "building_count", "building_count_low", "building_count_high", "counted_buildings"
        totals.append([result[key] for key in keys])
        for zone in result["zones"]:
            if zone["zone"] in scored:
                own = truths[turn][zone["zone"]]
                low, high = zone["estimated_count_low"], zone["estimated_count_high"]
                held.setdefault((turn, zone["zone"]), []).append(
                    (low <= own <= high, (high - low) / 2 / own)
                )
    estimate, low, high, clicks = np.array(totals).T
    holds, width = np.concatenate(list(held.values())).T if held else ([np.nan], [np.nan])
    worst = min((np.mean(each, axis=0)[0] for each in held.values()), default=np.nan)
    row(
        place.name,
        truth,
        f"{result['mapped_count'] / truth:.2f}",
        f"{clicks.mean():.0f}",
        f"{estimate.mean() / truth - 1:+.1%}",
        f"{np.mean(high - low) / 2 / truth:.1%}",
        f"{np.mean((low <= truth) & (truth <= high)):.1%}",
        len(held),
        f"{np.mean(width):.0%}",
        f"{np.mean(holds):.1%}; {worst:.1%}",
    )


def time_drawing(folder: Path, model: str | None) -> None:
    """A real density is repeated to make larger ones."""
    place = load("chateaugiron", folder)
    small, squares = folder / "timed", folder / "timed.gpkg"
    hamlet.map(*place.scenes, output=small, model=model, progress=False)
    gdal.VectorTranslate(
        str(squares), draw_and_count(small, place, 0, 100, 100), options="-nlt MULTIPOLYGON"
    )
    plain = [HAMLET, "map", *place.scenes, "-o", folder / "again", "--overwrite", "--quiet"]
    plain += ["--model", model] if model else []
    heading("command", "processor seconds", "MiB")
    runs = run_in_turns([plain, [*plain, "--counted", squares]], 3)
    for name, run in zip(("map", "map --counted"), runs, strict=True):
        row(name, f"{run.processor_seconds:.2f}", f"{run.mebibytes:.0f}")
    density = gdal.Open(str(small / "density.tif"))
    for times in (2, 4, 8, 16):
        size = density.RasterXSize * times, density.RasterYSize * times
        large = gdal.GetDriverByName("GTiff").Create(
            str(folder / "large.tif"), *size, 2, gdal.GDT_Float32, ["TILED=YES"]
        )
        large.SetProjection(density.GetProjection())
        large.SetGeoTransform(density.GetGeoTransform())
        for number, name in enumerate(("count", "roof_area"), 1):
            band = large.GetRasterBand(number)
            band.SetDescription(name)
            band.WriteArray(np.tile(density.GetRasterBand(number).ReadAsArray(), (times, times)))
        large = band = None
        command = [HAMLET, "sample", folder / "large.tif", "--squares", "--overwrite", "--quiet"]
        (run,) = run_in_turns([[*command, "-o", folder / "large.gpkg"]], 3, GDAL_CACHEMAX="64")
        row(
            f"sample --squares, {size[0] * size[1] / 1e6:.1f} Mcell",
            f"{run.processor_seconds:.2f}",
            f"{run.mebibytes:.0f}",
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("places", nargs="*", default=PLACES, help="or any other region's folder")
    parser.add_argument("--samples", type=int, default=1000)
    parser.add_argument("--squares", type=int, default=100, help="that are counted")
    parser.add_argument("--drawn", type=int, help="more than that, for counting that stops early")
    parser.add_argument("--model", help="of the map that the squares are drawn on")
    parser.add_argument("--later", help="the model of another map, which they then assess")
    parser.add_argument("--weaken", type=float, help="divide the map by this, in each zone in turn")
    parser.add_argument("--time", action="store_true", help="time the commands instead")
    arguments = parser.parse_args()
    load_plugin()
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as name:
        if arguments.time:
            return time_drawing(Path(name), arguments.model)
        heading(
            *("place", "buildings", "map over truth", "clicks", "bias", "interval, ±", "holds"),
            *(f"zones of {LEAST_IN_ZONE} or more", "theirs, ±", "hold: all; the worst"),
        )
        for place in arguments.places:
            simulate(load(place, Path(name)), Path(name), arguments)


if __name__ == "__main__":
    main()
