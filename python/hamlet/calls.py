"""A Python call as a command: keywords become flags, and progress is drawn."""

from __future__ import annotations

import numbers
import sys
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias

from hamlet import library
from hamlet.errors import HamletWarning
from hamlet.inputs import as_text, for_gdal, is_list
from hamlet.library import Result

Progress: TypeAlias = bool | Callable[[float], object] | None

BAR_WIDTH = 30
UNITS = {"length": "m", "area": "m2", "optional area": "m2"}


class _Bar:
    """One line on standard error, redrawn in place, as terminals and notebooks both allow."""

    def __init__(self, title: str) -> None:
        self.title, self.line = title, ""

    def draw(self, share: float) -> None:
        line = f"\r{self.title} [{'#' * int(share * BAR_WIDTH):{BAR_WIDTH}}] {int(share * 100):3}%"
        if line != self.line:
            self.line = line
            print(line, end="", file=sys.stderr, flush=True)

    def end(self) -> None:
        if self.line:
            print(file=sys.stderr, flush=True)


def _is_watched() -> bool:
    return "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())


def _flag(keyword: str) -> str:
    return keyword.rstrip("_").replace("_", "-")


def _words(flag: str, kind: str | None, value: Any) -> list[str]:  # noqa: ANN401
    if isinstance(value, bool):
        return [f"--{flag}"] if value else [] if kind else [f"--{flag}=no"]
    if isinstance(value, numbers.Real):
        return [f"--{flag}={value}{UNITS.get(kind or '', '')}"]
    return [f"--{flag}={as_text(flag, value)}"]


def call(command: str, operands: Iterable[object], arguments: Mapping[str, Any]) -> Result:
    """`arguments` are all that a function of commands.py was given: its flags by name, `progress`,
    and the product's `options`. None leaves a flag at its default, and an operand out."""
    progress = arguments["progress"]
    kinds = {flag["name"]: flag["kind"] for flag in library.commands()[command]["flags"]}
    flags = {key: value for key, value in arguments.items() if _flag(key) in kinds}
    flags.update(arguments.get("options", {}))
    inputs: list[tuple[str | None, Any]] = [
        (None, for_gdal(thing)) for thing in operands if thing is not None
    ]
    words = []
    for keyword, value in flags.items():
        flag = _flag(keyword)
        if value is None:
            continue
        if kinds.get(flag) == "input" and not is_list(value):
            inputs.append((flag, for_gdal(value)))
        else:
            words += _words(flag, kinds.get(flag), value)

    bar = _Bar(f"hamlet {command}")
    if not callable(progress):
        shown = _is_watched() if progress is None else progress
        progress = bar.draw if shown else lambda share: None
    try:
        result = library.run(command, inputs, words, progress)
    finally:
        bar.end()
    for text in result.warnings:
        warnings.warn(text, HamletWarning, stacklevel=3)
    return result
