"""Training afresh with and without the network's features: F1 on the other half of a region."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from land import REGIONS, UNKNOWN, UNSEEN_MODEL, halves, keep_the_networks_work, load
from measuring import assess, print_header, print_row, train

TEXTURES = "textons,dsift,structure,colour"
FEATURES = (TEXTURES, f"{TEXTURES},network", "network")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=REGIONS, default=("east_africa", "vegas"))
    print_header("region", *(f"`{features}`" for features in FEATURES))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        keep_the_networks_work(folder)
        for region in parser.parse_args().only:
            scenes = load(region, UNSEEN_MODEL)
            known, scored = (
                [
                    (scene.image, scene.write(truth, folder / f"{half}_{number}.tif"))
                    for number, (scene, truth) in enumerate(zip(scenes, truths, strict=True))
                    if np.any(truth != UNKNOWN)
                ]
                for half, truths in enumerate(halves(scenes))
            )
            # The cells are those of the built-in model, so that the labels fit them.
            flags = ["--pixel-factor", scenes[0].grid.GetMetadataItem("pixel_factor")]
            figures = []
            for features in FEATURES:
                network = ["--network", UNSEEN_MODEL] if "network" in features else []
                model = train(known, folder / "m.json", "--features", features, *flags, *network)
                figures.append(f"{assess(scored, model)['f1']:.3f}")
            print_row(region, *figures)


if __name__ == "__main__":
    main()
