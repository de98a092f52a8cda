#!/usr/bin/env python3
"""Sets a model file's density_scale, so that counts are right on average in training regions."""

import argparse
from pathlib import Path

import numpy as np
import reference
from evaluate import Score, predict
from predict import open_integers
from scenes import read_scenes

# These have a well-placed polygon for each building, and none is in the validation split.
COUNTED = ("banepa", "catanduanes", "molndal", "pardubice")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", type=Path, help="the folder that pack.py wrote")
    parser.add_argument("model", type=Path, help="is changed in place")
    arguments = parser.parse_args()
    predictor, network = open_integers(arguments.model)
    ratios = []
    for region in COUNTED:
        score = Score(network)
        for scene in read_scenes(arguments.scenes, [region]):
            score.add(scene, predict(scene, predictor))
        ratios.append(score.figures()["density/true"])
        print(f"{region}: {ratios[-1]:.3f} of the true count", flush=True)
    network.density_scale = round(network.density_scale / float(np.mean(ratios)), 5)
    reference.save(network, arguments.model)


if __name__ == "__main__":
    main()
