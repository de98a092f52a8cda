"""How a network's map changes with the pixel size, the CRS, the bands and a collar.

It takes the validation split, and by default the model that was trained without it.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from measuring import ROOT, VALIDATION, Pair, assess, print_header, print_row, recipe
from osgeo import gdal
from scipy import ndimage

FINE = ("east_africa", "vegas")  # the regions whose imagery is finer than 0.3 m
SIZES = (0.3, 0.34, 0.36, 0.5, 0.7, 0.72, 1.0)
NORTH_58 = (500_000, 6_430_000)  # in UTM zone 33


def scenes_of(region: str) -> list[Pair]:
    return recipe.labelled_scenes(recipe.DATA / "scenes" / region)


def to_metres(source: Path, output: Path, size: float, method: str) -> Path:
    """On a true grid of that size, moved to 58 degrees north."""
    (longitude, latitude), *_ = gdal.Info(str(source), format="json")["wgs84Extent"]["coordinates"][
        0
    ]
    local = f"+proj=tmerc +lat_0={latitude} +lon_0={longitude} +ellps=WGS84"
    mask = {"dstNodata": 255} if method == "near" else {"dstAlpha": True}
    warped = gdal.Warp(
        str(output), str(source), dstSRS=local, xRes=size, yRes=size, resampleAlg=method, **mask
    )
    warped.SetProjection("EPSG:32633")
    warped.SetGeoTransform((NORTH_58[0], size, 0, NORTH_58[1], 0, -size))
    return output


def in_metres(pair: Pair, size: float, folder: Path) -> Pair:
    image, reference = (folder / f"{size}_{path.name}" for path in pair)
    return to_metres(pair[0], image, size, "average"), to_metres(pair[1], reference, size, "near")


def settled_area(image: Path, model: str) -> float:
    """In square metres, counting only the part of a cell that lies on the image."""
    source, dataset = (
        gdal.Open(str(image)),
        gdal.Open(f"hamlet://{image}?product=settlement&model={model}"),
    )
    size = source.GetGeoTransform()[1]
    span = dataset.GetGeoTransform()[1] / size
    rows, columns = (
        (np.arange(side) / span).astype(int) for side in (source.RasterYSize, source.RasterXSize)
    )
    settled = dataset.ReadAsArray()[rows][:, columns] == 1
    return float((settled & (source.GetRasterBand(4).ReadAsArray() > 0)).sum() * size**2)


def compare_sizes(model: str, folder: Path) -> None:
    print_header("settled area, against 0.5 m", *(f"{size} m" for size in SIZES))
    for region in FINE:
        images = [image for image, _ in scenes_of(region)]
        areas = {
            size: sum(
                settled_area(
                    to_metres(image, folder / f"{size}_{image.name}", size, "average"), model
                )
                for image in images
            )
            for size in SIZES
        }
        print_row(region, *(f"{area / areas[0.5] - 1:+.1%}" for area in areas.values()))


def compare_degrees(model: str, folder: Path) -> None:
    print_header("F1 at 58 north", "in metres", "in degrees")
    for region in (*FINE, "chateaugiron"):
        flat = [
            in_metres(pair, 0.85 if region not in FINE else 0.3, folder)
            for pair in scenes_of(region)
        ]
        turned = [
            (image.with_stem(f"degrees_{image.stem}"), reference) for image, reference in flat
        ]
        for (image, _), (output, _) in zip(flat, turned, strict=True):
            gdal.Warp(str(output), str(image), dstSRS="EPSG:4326", resampleAlg="cubic")
        print_row(region, *(f"{assess(pairs, model)['f1']:.3f}" for pairs in (flat, turned)))


def compare_bands(model: str) -> None:
    print_header("F1", "three bands", "green alone")
    for region in VALIDATION:
        scores = (assess(scenes_of(region), model, options)["f1"] for options in ("", "&bands=2"))
        print_row(region, *(f"{score:.3f}" for score in scores))


def compare_collars(model: str, folder: Path) -> None:
    """Cuts a slanted collar from each empty scene, and looks at the cells within three of it."""
    print_header("settlement beside a collar", "with none", "nodata", "black, not flagged")
    counts = np.zeros(4)
    for image, _ in recipe.labelled_scenes(recipe.DATA / "empty"):
        cut = gdal.Translate(str(folder / f"cut_{image.name}"), str(image))
        pixels = cut.ReadAsArray()
        y, x = np.indices(pixels.shape[1:])
        cut.WriteArray(pixels * (x + y / 3 > pixels.shape[2] / 2))
        cut.FlushCache()
        names = [(image, ""), (cut.GetDescription(), "&nodata=0"), (cut.GetDescription(), "")]
        maps = [
            gdal.Open(f"hamlet://{name}?product=settlement&model={model}{options}").ReadAsArray()
            for name, options in names
        ]
        collar = maps[1] == 255
        ring = ndimage.binary_dilation(collar, iterations=3) & ~collar
        counts += [*((classes[ring] == 1).sum() for classes in maps), ring.sum()]
    print_row(f"{counts[3]:.0f} cells", *(f"{count / counts[3]:.2%}" for count in counts[:3]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=str(ROOT / "models/network/validation.json"))
    model = parser.parse_args().model
    gdal.UseExceptions()
    with tempfile.TemporaryDirectory() as folder:
        for compare in (compare_sizes, compare_degrees, compare_collars):
            compare(model, Path(folder))
            print()
    compare_bands(model)


if __name__ == "__main__":
    main()
