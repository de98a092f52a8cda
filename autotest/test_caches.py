"""Tiles kept in memory and in HAMLET_CACHE_DIR are reused, and never stale."""

import json
import os
import subprocess
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from osgeo import gdal
from scenes import TILED, town, write_mosaic, write_town
from support import ROOT, Log, config, pixels_computed, read, run, url, write_raster


class Cache:
    def __init__(self, folder):
        self.folder = folder / "cache [1]"
        self.output = folder / "map.tif"

    def command(self, source, output, product="probability", **options):
        if product in ("probability", "settlement"):
            options.setdefault("model", "builtin:textures")
        config = ["--config", "HAMLET_CACHE_DIR", str(self.folder), "--debug", "HAMLET"]
        return ["gdal_translate", "-q", *config, url(source, product, **options), str(output)]

    def map(self, source, env=None, **options):
        """The result of a new process, and how many pixels it computed."""
        log = run(*self.command(source, self.output, **options), env=env).stderr
        computed = pixels_computed(log, "records") + pixels_computed(log, "words")
        return gdal.Open(str(self.output)).ReadAsArray(), computed

    def entries(self):
        return sorted(self.folder.glob("hamlet-*/*.tile"))


@pytest.fixture
def cache(tmp_path):
    return Cache(tmp_path)


def test_a_second_run_computes_nothing(tmp_path, cache):
    source = write_town(tmp_path / "a.tif", 300, 400)
    first, computed = cache.map(source)
    assert computed == 300 * 400
    second, computed = cache.map(source)
    assert computed == 0
    np.testing.assert_array_equal(second, first)
    assert cache.map(source, product="settlement")[1] == 0
    assert cache.map(source, range="0,200")[1] == 300 * 400


def test_a_changed_member_or_model_is_never_served_stale(tmp_path, cache):
    member = write_town(tmp_path / "a.tif", 60, 80)
    inner = write_mosaic(tmp_path / "inner.vrt", member, 80, 60, [(0, 0)])
    mosaic = write_mosaic(tmp_path / "outer.vrt", inner, 80, 60, [(0, 0)])
    model = tmp_path / "model.json"
    content = json.loads((ROOT / "models" / "builtin.json").read_text())
    model.write_text(json.dumps(content))
    options = {"product": "texton_words", "model": model}
    cache.map(mosaic, **options)
    assert cache.map(mosaic, **options)[1] == 0

    before = os.stat(member)
    write_town(member, 60, 80, seed=1)
    os.utime(member, ns=(before.st_atime_ns, before.st_mtime_ns))
    words = read(member, "texton_words")
    np.testing.assert_array_equal(cache.map(mosaic, **options)[0], words)

    content["textons"]["codebook"].reverse()
    model.write_text(json.dumps(content))
    assert np.mean(cache.map(mosaic, **options)[0] == 31 - words) > 0.999


@pytest.mark.parametrize("place", ["disk", "memory", "archive", "nested"])
def test_a_rewritten_source_is_not_served_from_memory(tmp_path, place):
    for seed in range(3):
        name = write_town(
            "/vsimem/a.tif" if place == "memory" else tmp_path / "a.tif", 20, 20, seed
        )
        write_raster(name, np.roll(town(20, 20), seed, 1))
        expected = read(
            write_raster(tmp_path / f"{seed}.tif", gdal.Open(name).ReadAsArray()), "dsift"
        )
        if place == "archive":
            with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
                archive.write(name, "a.tif")
            name = f"/vsizip/{tmp_path}/a.zip/a.tif"
        elif place == "nested":
            name = write_mosaic(tmp_path / "a.vrt", f"GTIFF_DIR:1:{name}", 20, 20, [(0, 0)])
        np.testing.assert_array_equal(read(name, "dsift"), expected)


def test_damaged_entries_are_recomputed(tmp_path, cache):
    source = write_town(tmp_path / "a.tif", 300, 400)
    expected, _ = cache.map(source)
    entries = cache.entries()
    contents = [entry.read_bytes() for entry in entries]
    damaged = [b"", contents[1][:-3], contents[2][:50] + b"\xff\x00" + contents[2][52:]]
    for entry, content in zip(entries, [*damaged, *contents[2:]], strict=False):
        entry.write_bytes(content)  # the last ones hold another tile's entry
    actual, computed = cache.map(source)
    np.testing.assert_array_equal(actual, expected)
    assert computed == 300 * 400
    assert cache.map(source)[1] == 0


def test_the_cap_holds_and_other_files_stay(tmp_path, cache):
    (cache.folder / "hamlet-00").mkdir(parents=True)
    others = [
        cache.folder / name for name in ("notes.tile", "hamlet-00/notes.tile", "0" * 64 + ".tile")
    ]
    for other in others:
        other.write_bytes(bytes(300_000))
        os.utime(other, (0, 0))
    source = write_town(tmp_path / "a.tif", 800, 1300)
    cache.map(source, env={"HAMLET_CACHE_DIR_MAX": "250KB"}, product="texton_words")
    assert 0 < sum(e.stat().st_size for e in cache.entries() if e not in others) <= 256_000
    assert all(other.exists() for other in others)


def test_a_killed_run_resumes(tmp_path, cache):
    source = write_town(tmp_path / "a.tif", 2500, 1000, options=TILED)
    env = {**os.environ, "GDAL_NUM_THREADS": "1"}
    with subprocess.Popen(cache.command(source, cache.output, device="cpu"), env=env) as process:
        while len(cache.entries()) < 3 and process.poll() is None:
            time.sleep(0.002)
        process.kill()
    cache.output.unlink(missing_ok=True)
    actual, computed = cache.map(source, device="cpu")
    assert computed < 2500 * 1000
    np.testing.assert_array_equal(
        actual, read(source, "probability", device="cpu", model="builtin:textures")
    )


def test_several_processes_share_a_folder(tmp_path, cache):
    source = write_town(tmp_path / "a.tif", 600, 600)
    outputs = [tmp_path / f"{number}.tif" for number in range(4)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda output: run(*cache.command(source, output)), outputs))
    for output in outputs:
        np.testing.assert_array_equal(
            gdal.Open(str(output)).ReadAsArray(),
            read(source, "probability", model="builtin:textures"),
        )
    assert cache.map(source)[1] == 0
    assert sorted(cache.folder.glob("*/*")) == cache.entries()


def test_a_cache_that_cannot_be_written_costs_one_warning(tmp_path, cache):
    cache.folder.mkdir()
    for number in range(256):
        (cache.folder / f"hamlet-{number:02x}").touch()
    source = write_town(tmp_path / "a.tif", 40, 40)
    with config(HAMLET_CACHE_DIR=cache.folder), Log() as log:
        for product in ("settlement", "texton_words", "dsift_words"):
            assert 255 not in read(source, product)
    assert len(log.warnings) == 1
    assert "cannot keep tiles in" in log.warnings[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"HAMLET_CACHEMAX": "lots"}, "HAMLET_CACHEMAX=lots is not valid"),
        ({"HAMLET_CACHEMAX": "-1"}, "HAMLET_CACHEMAX=-1 is not valid"),
        ({"HAMLET_CACHE_DIR": __file__}, "is not a folder"),
        ({"HAMLET_CACHE_DIR": "/vsimem/tiles"}, "name a local folder"),
        ({"HAMLET_DEVICE": "gpu"}, "HAMLET_DEVICE=gpu is not valid"),
    ],
)
def test_bad_config_options(tmp_path, options, message):
    source = write_town(tmp_path / "a.tif", 20, 20)
    with config(**options), pytest.raises(RuntimeError, match=message):
        read(source, "settlement")
