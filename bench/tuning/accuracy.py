"""What tuning gains in one half of a place, from labels or a teacher in the other half.

Each half teaches in turn, and the scores of the two are pooled. Objects match at an IoU over 0.5,
in pixels of product=buildings. Pairs match if each is the other's largest overlap. Neither model
may have been trained on a place, so builtin:large teaches only in the villages.
"""

import argparse
import json
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from common import HAMLET, ROOT, heading, load_plugin, row, run_once
from numpy.typing import NDArray
from places import PLACES, Scene, figures, halves, tally, write_labels

LESSONS = [f"{kind} {ha}" for kind in ("footprints", "clicks") for ha in (25, 5, 2)]
LESSONS += ["shifted 25", "teacher alone", "teacher"]


@dataclass
class Learner:
    model: Path
    teacher: str
    folder: Path
    hold_outs: list[dict[str, Any]] = field(default_factory=list)

    def learn(self, lesson: str, scenes: list[Scene]) -> object:
        if lesson in ("nothing", "teacher alone"):
            return self.model if lesson == "nothing" else self.teacher
        operands: list[object] = [scene.image for scene in scenes]
        if lesson != "teacher":
            kind, hectares, *_ = lesson.split()
            operands = [*write_labels(scenes, float(hectares), kind, self.model, self.folder)]
        if "teacher" in lesson:
            operands += ["--teacher", self.teacher]
        path = self.folder / "tuned.json"
        run_once(
            [HAMLET, "train", *operands, "--from", self.model, "-q", "--overwrite", "-o", path]
        )
        self.hold_outs.append(json.loads(path.read_text())["training"]["hold_out"])
        return path

    def tallies(self, lesson: str, sides: list[list[Scene]]) -> NDArray[np.float64]:
        """Of each side, after learning from the other."""
        models = (self.learn(lesson, scenes) for scenes in sides[::-1])
        pairs = zip(sides, models, strict=True)
        return np.array([sum(tally(scene, model) for scene in side) for side, model in pairs])

    def held_out_f1(self, key: str) -> float:
        scores = [(each["buildings"], each[key]) for each in self.hold_outs if each["in_floats"]]
        found = sum(score["found"] for _, score in scores)
        return float(2 * found / (found + sum(true + score["invented"] for true, score in scores)))


def describe(scores: NDArray[np.float64]) -> str:
    return f"{scores[0]:.2f}; {scores[1]:.2f}; {scores[2]:+.0%}"


def compare(learner: Learner, lessons: list[str], places: list[str]) -> None:
    sides = {place: halves(place, learner.folder) for place in places}
    before = {place: learner.tallies("nothing", sides[place]) for place in places}
    print("Each cell has object F1, pair F1, and the error of the count.")
    heading(
        "taught by", *places, "mean gain in object F1", "least gain in pair F1: a place; a half"
    )
    row("nothing", *(describe(figures(before[place].sum(0))) for place in places), "", "")
    for lesson in lessons:
        is_unfit = "teacher" in lesson and learner.teacher == "builtin:large"
        cells, gains, in_halves = [], [], []
        for place in places:
            if is_unfit and place != "villages":
                cells.append("")
                continue
            after = learner.tallies(lesson, sides[place])
            cells.append(describe(figures(after.sum(0))))
            gains.append(figures(after.sum(0)) - figures(before[place].sum(0)))
            in_halves += list(figures(after.T)[1] - figures(before[place].T)[1])
        least = f"{np.min(gains, 0)[1]:+.3f}; {min(in_halves):+.3f}"
        row(lesson, *cells, f"{np.mean(gains, 0)[0]:+.3f}", least)
    if not learner.hold_outs:
        return
    integers, floats = map(learner.held_out_f1, ("after", "in_floats"))
    print(f"\nPair F1 in all held-out land: {integers:.4f} in integers, {floats:.4f} in floats.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, default=ROOT / "models/network/validation.json")
    parser.add_argument("--teacher", default="builtin:large", help="see models/README.md")
    parser.add_argument("--places", nargs="+", choices=PLACES, default=PLACES)
    parser.add_argument("--lessons", nargs="+", default=LESSONS, help="or 'clicks 5 and teacher'")
    arguments = parser.parse_args()
    load_plugin()
    with tempfile.TemporaryDirectory() as name:
        learner = Learner(arguments.model, arguments.teacher, Path(name))
        compare(learner, arguments.lessons, arguments.places)


if __name__ == "__main__":
    main()
