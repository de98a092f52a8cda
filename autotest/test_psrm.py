"""The psrm product and the psrm command."""

import csv
import os
import signal
import subprocess

import numpy as np
import pytest
from osgeo import gdal
from support import GOLDEN, pixels_computed, read, run, url, write_raster

IMAGE = GOLDEN / "psrm" / "image.pgm"


def noise(*shape, levels=8, seed=0):
    return np.random.default_rng(seed).integers(100, 100 + levels, shape, np.uint8)


def describe(path, **options):
    """The counts of a whole image, with one projection."""
    return read(path, "psrm", psrm_size=1000001, projections=1, **options).ravel()


def flat_counts(device, folder, width, height):
    """The first unit's bins for a flat image, and what they must be.

    Every projection is 0. The unit has two sets, each with four mirror images; a greatest residual
    votes for its fourth bin and a least one for its third."""
    path = folder / f"flat{width}x{height}.vrt"
    flat = gdal.GetDriverByName("VRT").Create(str(path), width, height)
    flat.FlushCache()
    votes = 2 * 4 * (width - 5) * (height - 5)
    return describe(path, device=device), [0, 0, votes, votes, 0, 0]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("4x4_q1", {}),
        ("psrm_q1", {"variant": "reference"}),
        ("psrm_q3", {"variant": "reference", "step": 3}),
    ],
)
def test_matches_the_authors_program(device, name, options):
    lines = np.loadtxt(GOLDEN / "psrm" / f"features_{name}.txt", str)
    expected = lines[:, 1:].astype(float).ravel()
    found = read(IMAGE, "psrm", device=device, **options).ravel()
    assert np.abs(found - expected).sum() <= 1e-5 * expected.sum()


def test_bands_and_grid(tmp_path):
    transform = (500000, 2, 0, 4000000, 0, -2)
    path = write_raster(tmp_path / "a.tif", noise(300, 600), transform=transform, epsg=32631)
    dataset = gdal.Open(url(path, "psrm"))
    assert (dataset.RasterXSize, dataset.RasterYSize, dataset.RasterCount) == (3, 2, 12870)
    assert dataset.GetGeoTransform() == (500000, 512, 0, 4000000, 0, -512)
    assert dataset.GetRasterBand(1).DataType == gdal.GDT_Float64
    assert np.isnan(dataset.GetRasterBand(1).GetNoDataValue())
    names = [dataset.GetRasterBand(band + 1).GetDescription() for band in range(12870)]
    assert len(set(names)) == 12870
    assert names[0] == "s1_minmax22h_k1_b1"
    assert names[7] == "s1_minmax22h_k2_b2"
    assert names[37 * 330 + 165] == "s35_spam11_5x5_k1_b1"
    assert names[-1] == "s5x5_spam14hv_v_k55_b3"


@pytest.mark.parametrize("variant", ["shared", "reference"])
def test_fewer_projections_are_the_first_ones(device, variant):
    def by_name(projections):
        dataset = gdal.Open(
            url(IMAGE, "psrm", projections=projections, variant=variant, device=device)
        )
        counts = enumerate(dataset.ReadAsArray().ravel(), 1)
        return {dataset.GetRasterBand(band).GetDescription(): count for band, count in counts}

    few = by_name(10)
    assert len(few) == 2340
    assert few.items() <= by_name(55).items()


@pytest.mark.parametrize(("side", "shape"), [(9, (40, 50)), (50, (110, 160)), (270, (290, 310))])
def test_each_square_is_an_image_of_its_own(tmp_path, device, side, shape):
    pixels = noise(*shape)
    path = write_raster(tmp_path / "whole.tif", pixels)
    squares = read(path, "psrm", psrm_size=side, projections=1, device=device)
    assert squares[:, 0, 0].sum() > 0
    for row, column in np.ndindex(squares.shape[1:]):
        crop = pixels[row * side :, column * side :][:side, :side]
        alone = describe(write_raster(tmp_path / f"{row}_{column}.tif", crop), device=device)
        np.testing.assert_array_equal(squares[:, row, column], alone)


@pytest.mark.parametrize("variant", ["shared", "reference"])
def test_seams_between_parts_do_not_show(tmp_path, device, variant):
    """A patch of noise on a flat ground has the same counts wherever it lies."""

    def with_patch_at(corner):
        pixels = np.full((300, 300), 100, np.uint8)
        pixels[corner : corner + 30, corner : corner + 30] = noise(30, 30)
        path = write_raster(tmp_path / f"{corner}.tif", pixels)
        return describe(path, device=device, variant=variant)

    np.testing.assert_array_equal(with_patch_at(40), with_patch_at(243))


def test_every_position_of_a_large_square_counts_once(tmp_path, device):
    counts, expected = flat_counts(device, tmp_path, 700, 300)
    assert counts[:6].tolist() == expected


def test_counts_do_not_overflow(tmp_path, gpu):
    """It would take the CPU a minute; both devices add up their parts in the same code."""
    counts, expected = flat_counts("cuda", tmp_path, 10000, 10000)
    assert counts[:6].tolist() == expected
    counts, expected = flat_counts("cuda", tmp_path, 12000, 12000)
    assert counts.max() == 4 * expected[2] > 2**32


def test_only_the_squares_read_are_computed(tmp_path):
    path = write_raster(tmp_path / "a.tif", noise(1024, 1024))
    source = url(path, "psrm", projections=1)
    command = ["gdal_translate", "-srcwin", 2, 1, 1, 1, source, tmp_path / "square.tif"]
    log = run(*command, env={"CPL_DEBUG": "HAMLET"})
    assert pixels_computed(log.stderr, "psrm") == 256 * 256


def test_an_invalid_pixel_makes_its_square_nan(tmp_path, device):
    pixels = noise(20, 600)
    pixels[7, 299] = 0
    path = write_raster(tmp_path / "a.tif", pixels, nodata=0)
    squares = read(path, "psrm", psrm_size=300, projections=1, device=device)
    assert np.isnan(squares[:, 0, 0]).all()
    assert np.isfinite(squares[:, 0, 1]).all()
    assert np.isfinite(describe(path, nodata="none", device=device)).all()


def test_colour_becomes_rounded_grey(tmp_path):
    colour = noise(3, 100, 100, levels=40)
    thousandths = np.tensordot([299, 587, 114], colour.astype(int), 1)
    assert (thousandths % 1000 == 500).any()
    grey = write_raster(tmp_path / "grey.tif", ((thousandths + 500) // 1000).astype(np.uint8))
    path = write_raster(tmp_path / "rgb.tif", colour)
    np.testing.assert_array_equal(describe(path), describe(grey))
    green = write_raster(tmp_path / "green.tif", colour[1])
    np.testing.assert_array_equal(describe(path, bands=2), describe(green))


@pytest.mark.parametrize("dtype", [np.uint16, np.int16, np.float32])
def test_other_types_need_a_range(tmp_path, dtype):
    levels = np.random.default_rng(0).integers(-3, 6, (30, 30))
    levels[:, 15:] += 252
    path = write_raster(tmp_path / "deep.tif", (1000 + 8 * levels - 3).astype(dtype))
    with pytest.raises(RuntimeError, match="needs 8-bit ones: set range="):
        gdal.Open(url(path, "psrm"))
    expected = describe(write_raster(tmp_path / "byte.tif", levels.clip(0, 255).astype(np.uint8)))
    np.testing.assert_array_equal(describe(path, range="1000,3040"), expected)


def test_absurd_sizes_are_answered(tmp_path):
    path = write_raster(tmp_path / "a.tif", noise(10, 10))
    whole = read(path, "psrm", psrm_size=10, projections=1).ravel()
    np.testing.assert_array_equal(describe(path), whole)
    single_pixels = read(path, "psrm", psrm_size=1, projections=1)
    assert single_pixels.shape == (234, 10, 10)
    assert not single_pixels.any()
    with pytest.raises(RuntimeError, match="from 1 to 55"):
        gdal.Open(url(path, "psrm", projections=-1))


def test_command_writes_a_row_for_each_image_in_order(tmp_path, device):
    shapes = [(12, 12), (140, 270), (9, 30)]
    kinds = [write_raster(tmp_path / f"{i}.tif", noise(*shape)) for i, shape in enumerate(shapes)]
    order = [1, *np.random.default_rng(0).choice([0, 2], 300)]
    output = tmp_path / "features.npy"
    flags = ["--projections", 1, "--device", device, "-o", output]
    assert "100 - done" in run("hamlet", "psrm", *(kinds[i] for i in order), *flags).stdout
    expected = np.array([describe(path, device=device) for path in kinds])
    np.testing.assert_array_equal(np.load(output), expected[order])


def test_command_writes_csv(tmp_path):
    good = write_raster(tmp_path / 'a, "b".tif', noise(20, 20))
    holed = write_raster(tmp_path / "holed.tif", noise(20, 20), nodata=100)
    result = run("hamlet", "psrm", good, holed, "--projections", 1, "-o", tmp_path / "f.csv")
    assert "holed.tif has nodata" in result.stderr
    text = (tmp_path / "f.csv").read_text()
    header, first, second = csv.reader(text.splitlines())
    assert header[:2] == ["image", "s1_minmax22h_k1_b1"]
    assert first == [good, *(str(int(count)) for count in describe(good))]
    assert second == [holed] + ["nan"] * 234
    assert run("hamlet", "psrm", good, holed, "--projections", 1, "-o", "-").stdout == text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["good.tif", "missing.tif"], "missing.tif"),
        (["good.tif", "deep.tif"], "deep.tif holds UInt16 values"),
        (["good.tif", "cut.tif"], "cut.tif"),
        (["good.tif", "--projections", "56"], "from 1 to 55"),
    ],
)
def test_a_failed_command_keeps_the_old_output(tmp_path, arguments, message):
    write_raster(tmp_path / "good.tif", noise(10, 10))
    write_raster(tmp_path / "deep.tif", noise(10, 10).astype(np.uint16))
    os.truncate(write_raster(tmp_path / "cut.tif", noise(100, 100)), 5000)
    (tmp_path / "f.npy").write_text("old")
    before = sorted(tmp_path.iterdir())
    result = run(
        "hamlet", "psrm", *arguments, "-o", "f.npy", "--overwrite", fails=True, cwd=tmp_path
    )
    assert message in result.stderr
    assert (tmp_path / "f.npy").read_text() == "old"
    assert sorted(tmp_path.iterdir()) == before


def test_command_asks_for_a_known_output(tmp_path):
    assert "-o features.npy" in run("hamlet", "psrm", IMAGE, fails=True).stderr
    result = run("hamlet", "psrm", IMAGE, "-o", tmp_path / "f.mat", fails=True)
    assert ".npy or .csv" in result.stderr


def test_ctrl_c_stops_the_command_inside_an_image(tmp_path):
    gdal.GetDriverByName("VRT").Create(str(tmp_path / "vast.vrt"), 50000, 50000).FlushCache()
    command = ["hamlet", "psrm", "vast.vrt", "--projections", "1", "-o", "f.npy"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) as process:
        assert process.stdout.read(1) == b"0"
        process.send_signal(signal.SIGINT)
        assert process.wait(60) != 0
    assert os.listdir(tmp_path) == ["vast.vrt"]
