"""What the accuracy benchmarks share. They run Hamlet as a user would."""

import json
import os
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from osgeo import gdal

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "models"))

import train_builtin as recipe  # noqa: E402

VALIDATION = ("chateaugiron", "east_africa", "rio", "vegas")

Pair = tuple[Path, Path]
Figures = dict[str, Any]

os.environ["GDAL_DRIVER_PATH"] = str(recipe.BUILD / "gdalplugins")
gdal.AllRegister()  # again, now that it can find the plugin


def run(*command: object) -> str:
    words = [str(word) for word in command]
    result = subprocess.run(words, capture_output=True, text=True)
    if result.returncode:
        sys.exit(result.stderr)
    return result.stdout


def hamlet(*arguments: object) -> str:
    return run(recipe.BUILD / "bin" / "hamlet", *arguments)


def train(pairs: Iterable[Pair], model: Path, *flags: object) -> Path:
    hamlet("train", *(path for pair in pairs for path in pair), *flags, "--overwrite", "-o", model)
    return model


def assess(pairs: Iterable[Pair], model: Path | str = "builtin", options: str = "") -> Figures:
    """Maps each image, and pools the comparisons with the references."""
    operands = [
        name
        for image, reference in pairs
        for name in (f"hamlet://{image}?product=settlement&model={model}{options}", reference)
    ]
    figures: Figures = json.loads(hamlet("assess", *operands, "--json"))
    return figures


def settled_share(figures: Figures) -> float:
    """Of land whose reference has no settlement, the share that was mapped as settlement."""
    return 1 - float(figures["overall_accuracy"])


def dubai_tiles(*numbers: int) -> list[Pair]:
    scenes = recipe.labelled_scenes(recipe.DATA / "scenes" / "dubai")
    return [next(pair for pair in scenes if pair[0].stem == f"tile{n}") for n in numbers]


def print_header(*titles: str) -> None:
    print_row(*titles)
    print_row(*["---"] * len(titles))


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


ACCURACY_TITLES = ("overall", "user's", "producer's", "F1")


def accuracy_cells(runs: list[Figures]) -> list[str]:
    """The means of several assessments."""
    keys = ("overall_accuracy", "users_accuracy", "producers_accuracy", "f1")
    *shares, f1 = (sum(figures[key] or 0 for figures in runs) / len(runs) for key in keys)
    return [*(f"{share:.2%}" for share in shares), f"{f1:.3f}"]
