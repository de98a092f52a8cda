"""All that a product's pixels depend on, to tell one run from another."""

from __future__ import annotations

import hashlib
import json
import os

from osgeo import gdal

from hamlet.product import checked, gdal_errors, is_recipe

# These spell out a choice. Other items (device_name, model_hash) record what came of it.
NOT_IDENTIFYING = ("device", "model", "algorithm")


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def settings_of(product: gdal.Dataset) -> dict[str, str]:
    """The version, the source's absolute name, the options as resolved and the model's hash."""
    metadata = {**product.GetMetadata(), **product.GetMetadata("RECIPE")}
    return {key: text for key, text in metadata.items() if key not in NOT_IDENTIFYING}


def _size_and_time(name: str) -> tuple[int, int] | None:
    if os.path.exists(name):
        status = os.stat(name)
        return status.st_size, status.st_mtime_ns
    remote = gdal.VSIStatL(name)
    return (remote.size, remote.mtime) if remote else None


def _add_dataset(name: str, inputs: dict[str, object]) -> None:
    dataset = checked(gdal.Open(name))
    if is_recipe(name):
        inputs[name] = settings = settings_of(dataset)
        _add_dataset(settings["source"], inputs)
        return
    inputs[name] = _size_and_time(name)
    for member in dataset.GetFileList() or []:
        if member in inputs:
            continue
        if is_recipe(member) or member.lower().endswith(".vrt"):
            _add_dataset(member, inputs)
        else:
            inputs[member] = _size_and_time(member)


def inputs_of(product: gdal.Dataset) -> dict[str, object]:
    """The size and time of each file behind a product, and the settings of each nested one."""
    inputs: dict[str, object] = {}
    with gdal_errors():
        _add_dataset(settings_of(product)["source"], inputs)
    return inputs
