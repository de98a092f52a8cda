"""What a run leaves in its folder. A layer is NAME.vrt and the shards in NAME-DIGEST/, where the
digest covers all that the pixels depend on: so shards can never be mistaken for another run's."""

from __future__ import annotations

import json
import os
import re
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from hamlet.cluster.files import write_atomically
from hamlet.cluster.identity import digest
from hamlet.product import HamletError

NAMES = ("map", "labels")
MANIFEST = "run.json"


@dataclass(frozen=True)
class Layer:
    output: Path
    name: str
    identity: dict[str, str]

    @property
    def folder(self) -> Path:
        return self.output / f"{self.name}-{digest(self.identity)}"

    @property
    def vrt(self) -> Path:
        return self.output / f"{self.name}.vrt"


def _left_by_others(output: Path, layers: list[Layer]) -> list[Path]:
    """VRTs come first, so that one is never left without its shards."""
    begun = [layer for layer in layers if layer.folder.is_dir()]
    ours = {path for layer in begun for path in (layer.folder, layer.vrt)}
    pattern = re.compile(rf"({'|'.join(NAMES)})(\.vrt|-[0-9a-f]{{16}})")
    found = (path for path in output.iterdir() if pattern.fullmatch(path.name))
    return sorted((path for path in found if path not in ours), key=Path.is_dir)


def _differences(others: list[Path], layers: list[Layer]) -> str:
    for layer in layers:
        for other in others:
            if other.name.startswith(f"{layer.name}-"):
                try:
                    old = json.loads((other / MANIFEST).read_text())
                except (OSError, ValueError):
                    continue
                keys = {*old, *layer.identity}
                changed = sorted(key for key in keys if old.get(key) != layer.identity.get(key))
                return f" (it differs in: {', '.join(changed)})"
    return ""


def _refuse_to_remove_inputs(others: list[Path], inputs: Iterable[str]) -> None:
    doomed = {path.resolve() for path in others}
    for name in inputs:
        path = Path(os.path.realpath(name))
        if doomed & {path, *path.parents}:
            raise HamletError(f"the run would replace its own input {name}: choose another folder")


def prepare(output: Path, layers: list[Layer], inputs: Iterable[str], overwrite: bool) -> None:
    """Makes the layers' folders. Another run's results are removed only with `overwrite`."""
    output.mkdir(parents=True, exist_ok=True)
    if others := _left_by_others(output, layers):
        _refuse_to_remove_inputs(others, inputs)
        if not overwrite:
            raise HamletError(
                f"{others[0]} is from another run{_differences(others, layers)}: choose another "
                "folder, or add --overwrite to replace it"
            )
    for path in others:
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()
    for layer in layers:
        layer.folder.mkdir(exist_ok=True)
        manifest = json.dumps(layer.identity, indent=2, sort_keys=True)
        write_atomically(layer.folder / MANIFEST, f"{manifest}\n".encode())
