"""The Dubai benchmark: trains on tiles 1, 4 and 7 and tests on 5, 6 and 8, then the reverse.

Figures are over cells, pooled within a round, and averaged over the rounds and seeds.
"""

import argparse
import tempfile
from pathlib import Path

from measuring import (
    ACCURACY_TITLES,
    Figures,
    accuracy_cells,
    assess,
    dubai_tiles,
    print_header,
    print_row,
    train,
)

HALVES = ((1, 4, 7), (5, 6, 8))
SETTINGS = {  # flags, and how many seeds
    "default": ([], 3),
    "textons": (["--features", "textons", "--classifier", "svm"], 1),
    "dsift": (["--features", "dsift", "--classifier", "svm"], 1),
    "wordless": (["--features", "structure,colour"], 1),
}


def two_rounds(model: Path, flags: list[str], seed: int) -> list[Figures]:
    return [
        assess(dubai_tiles(*tested), train(dubai_tiles(*learnt), model, *flags, "--seed", seed))
        for learnt, tested in (HALVES, HALVES[::-1])
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SETTINGS, default=list(SETTINGS))
    names = parser.parse_args().only
    print_header("flags", "seeds", *ACCURACY_TITLES)
    with tempfile.TemporaryDirectory() as folder:
        for flags, seeds in (SETTINGS[name] for name in names):
            model = Path(folder) / "model.json"
            runs = [figures for seed in range(seeds) for figures in two_rounds(model, flags, seed)]
            print_row(
                f"`{' '.join(flags)}`" if flags else "none", str(seeds), *accuracy_cells(runs)
            )


if __name__ == "__main__":
    main()
