"""The texture model's recipe, on each region in turn when that region is left out of training.

Each model also maps the scenes that have no buildings, which no model is trained on.
"""

import argparse
import tempfile
from pathlib import Path

from measuring import (
    ACCURACY_TITLES,
    accuracy_cells,
    assess,
    print_header,
    print_row,
    recipe,
    settled_share,
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=recipe.REGIONS, default=list(recipe.REGIONS))
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="where to keep the models")
    arguments = parser.parse_args()
    empty = recipe.labelled_scenes(recipe.DATA / "empty")
    runs, alarms = [], []
    print_header("left out", *ACCURACY_TITLES, "empty land called settlement")
    with tempfile.TemporaryDirectory() as folder:
        views = recipe.write_all_views(Path(folder))
        for region in arguments.only:
            model = (arguments.keep or Path(folder)) / f"without_{region}.json"
            recipe.train((views[name] for name in views if name != region), model, "--quiet")
            runs.append(assess(recipe.labelled_scenes(recipe.DATA / "scenes" / region), model))
            alarms.append(settled_share(assess(empty, model)))
            print_row(region, *accuracy_cells(runs[-1:]), f"{alarms[-1]:.2%}")
    print_row("mean", *accuracy_cells(runs), f"{sum(alarms) / len(alarms):.2%}")
    share = settled_share(assess(empty, "builtin:textures"))
    print(f"\nbuiltin:textures calls {share:.2%} of the empty land settlement.")


if __name__ == "__main__":
    main()
