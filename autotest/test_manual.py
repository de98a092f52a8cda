"""The manual is current, its links hold, and the commands of its guide work."""

import os
import re
import sys
from collections import Counter
from pathlib import Path

import pytest
from osgeo import gdal, ogr
from support import ROOT, SANITIZED, run

sys.path += [str(ROOT / "scripts"), str(ROOT / "python")]

import practice_files
import synthetic_scene
import write_reference

DOCS = ROOT / "docs"
PAGES = [*ROOT.glob("*.md"), *(ROOT / "models").glob("*.md"), *sorted(DOCS.rglob("*.md"))]
GUIDE = ["install", "map", "improve", "count", "growth", "qgis", "python", "large-jobs"]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.M | re.S)


def text_of(page):
    return page.read_text(encoding="utf-8")


def blocks(page, language):
    return [code for kind, code in BLOCK.findall(text_of(page)) if kind == language]


def commands_of(page):
    lines = "".join(blocks(page, "sh")).splitlines()
    return [line.partition("  #")[0].strip() for line in lines]


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", text_of(page)), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def links_of(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", BLOCK.sub("", text_of(page))):
        name, _, anchor = link.partition("#")
        yield (page.parent / name).resolve() if name else page, anchor


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_and_named_files_exist(page):
    for target, anchor in links_of(page):
        assert target.exists()
        assert not anchor or anchor in anchors_of(target)
    named = re.findall(r"`((?:src|cpu|cuda|bench|scripts|models)/[\w./-]*)`", text_of(page))
    assert [name for name in named if not (ROOT / name).exists()] == []


def test_the_readme_lists_every_page_and_every_picture_is_shown():
    assert set(DOCS.rglob("*.md")) <= {target for target, _ in links_of(ROOT / "README.md")}
    shown = {target for page in PAGES for target, _ in links_of(page)}
    assert set((DOCS / "pictures").iterdir()) <= shown


def test_the_manual_is_short():
    assert sum(len(text_of(page).split()) for page in DOCS.rglob("*.md")) <= 22_000


def test_the_generated_pages_are_current():
    """If not, run scripts/write_reference.py."""
    for path, page in write_reference.pages().items():
        assert text_of(path) == page


def test_the_drivers_page_has_every_option():
    page = text_of(DOCS / "reference" / "driver.md")
    section = page.partition("## Open options")[2].partition("\n## ")[0]
    listed = gdal.GetDriverByName("HAMLET").GetMetadataItem("DMD_OPENOPTIONLIST")
    options = gdal.ParseXMLString(listed)[2:]
    assert len(options) > 20
    for option in options:
        attributes = {node[1]: node[2][1] for node in option[2:] if node[0] == gdal.CXT_Attribute}
        (row,) = re.findall(rf"^\| `{attributes['name']}` \|.*", section, re.M)
        assert attributes["description"].split(" (")[0] in row
        assert attributes.get("default", "") in row


def test_the_readmes_commands_are_the_guides():
    """But for the two scripts: one is running now, and the other's work is tested below."""
    assert {page.stem for page in (DOCS / "guide").iterdir()} == set(GUIDE)
    guide = {line for name in GUIDE for line in commands_of(DOCS / "guide" / f"{name}.md")}
    assert set(commands_of(ROOT / "README.md")) - guide == {"scripts/demo", "scripts/test"}


BY_EYE = {"squares.gpkg": practice_files.count_squares, "check.gpkg": practice_files.label_points}
PYTHON_CHECKS = """
assert patches["settlements"] == len(geopandas.read_file("patches.gpkg")) > 0
assert 0.9 * buildings < district["building_count"] <= buildings
"""


def total(path, layer, field):
    dataset = ogr.Open(path)
    return sum(feature[field] for feature in dataset.GetLayerByName(layer))


@pytest.mark.skipif(SANITIZED, reason="tuning takes minutes under a sanitizer")
def test_the_guide_from_the_demo_on(tmp_path, monkeypatch):
    pytest.importorskip("geopandas")
    monkeypatch.chdir(tmp_path)
    taught = {"HAMLET_CACHE_DIR": str(tmp_path / "taught")}  # so that the slow teacher runs once
    run(sys.executable, ROOT / "scripts" / "demo_scene.py", ".", env=taught)
    assert Path("report.html").exists()
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    packages = os.pathsep.join([str(ROOT / "python"), os.environ["PYTHONPATH"]])
    environment = {"PATH": path, "PYTHONPATH": packages}
    for page in (DOCS / "guide" / f"{name}.md" for name in GUIDE):
        for command in commands_of(page):
            if setting := re.fullmatch(r"export (\w+)=(\S+)", command):
                environment[setting[1]] = setting[2]
            run("bash", "-c", command, env=environment | (taught if "--adapt" in command else {}))
            if command.startswith("hamlet sample"):
                BY_EYE[command.split()[-1]](Path(command.split()[-1]))
        if program := "".join(blocks(page, "python")):
            run(sys.executable, "-c", program + PYTHON_CHECKS, env=environment)

    houses = total("extents.gpkg", "extents", "building_count")
    estimate = total("district/settlements.gpkg", "zones", "estimated_count")
    assert estimate == pytest.approx(houses, rel=0.1)
    growth = ogr.Open("growth/settlements.gpkg")
    statuses = Counter(each["status"] for each in growth.GetLayerByName("buildings"))
    assert statuses["new"] == pytest.approx(synthetic_scene.CAMP_HOUSES, abs=1)
    assert statuses["gone"] == 0
