"""Uses an installed Hamlet on scene.tif, for check-pip. The arguments name the checks to run."""

import subprocess
import sys
import tempfile
from pathlib import Path

SCENE = "scene.tif"


def command(*words: object) -> None:
    subprocess.run(["hamlet", *map(str, words), "--quiet"], check=True, stdout=subprocess.PIPE)


def check_commands(folder: Path) -> str:
    import hamlet
    from osgeo import gdal

    found = hamlet.map(SCENE, output=folder / "python")
    command("map", SCENE, "-o", folder / "command")
    saved = [folder / maker / "settlement.tif" for maker in ("python", "command")]
    maps = [gdal.Open(str(name)) for name in (*saved, f"hamlet://{SCENE}?product=settlement")]
    assert len({bytes(each.ReadRaster()) for each in maps}) == 1
    assert found["settlements"] > 0
    return f"{found['settlements']} settlements, with GDAL {gdal.__version__}"


def check_numpy(folder: Path) -> str:
    """What was built for the environment's NumPy still works."""
    import numpy
    from osgeo import gdal_array
    from scipy import ndimage

    assert ndimage.label(gdal_array.LoadFile(SCENE)[0] > 150)[1] > 0
    return f"NumPy {numpy.__version__}"


def check_arrays(folder: Path) -> str:
    import hamlet.cluster
    import numpy
    import xarray

    array = hamlet.open_xarray(SCENE)
    assert array.values.tobytes() == hamlet.open(SCENE).ReadRaster()
    assert hamlet.polygons(array, output=folder / "towns.gpkg")["settlements"] > 0
    return f"xarray {xarray.__version__} on NumPy {numpy.__version__}"


def check_rasterio(folder: Path) -> str:
    """Either GDAL may be loaded first."""
    import rasterio

    assert Path(rasterio.__file__).parent.with_name("rasterio.libs").is_dir()
    script = f"""
from rasterio.vrt import WarpedVRT
with rasterio.open("{SCENE}") as image:
    maps = [hamlet.open_xarray(source) for source in ("{SCENE}", image, WarpedVRT(image))]
assert maps[0].any() and maps[0].equals(maps[1]) and maps[0].equals(maps[2])
"""
    for order in ("rasterio, hamlet", "hamlet, rasterio"):
        subprocess.run([sys.executable, "-c", f"import {order}{script}"], check=True)
    return f"its own GDAL is {rasterio.__gdal_version__}"


def check_large(folder: Path) -> str:
    import hamlet
    from osgeo import gdal

    village = folder / "village.tif"
    gdal.Translate(str(village), SCENE, srcWin=(300, 280, 224, 224))
    found = hamlet.buildings(village, model="builtin:large", output=folder / "python.csv")
    command("buildings", village, "--model", "builtin:large", "-o", folder / "command.csv")
    assert (folder / "python.csv").read_text() == (folder / "command.csv").read_text()
    assert found["buildings"] > 0
    return f"{found['buildings']} buildings"


if __name__ == "__main__":
    for name in sys.argv[1:]:
        with tempfile.TemporaryDirectory() as scratch:
            print(f"ok {name}: {globals()[f'check_{name}'](Path(scratch))}", flush=True)
