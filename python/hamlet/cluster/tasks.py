"""What runs on the workers."""

from __future__ import annotations

import asyncio

from hamlet.cluster.files import write_atomically
from hamlet.cluster.identity import settings_of
from hamlet.cluster.shards import Shard, encode
from hamlet.product import HamletError, Product, checked

DEVICE = "device_name"


def read_setting(product: Product, key: str) -> str:
    """An item of the product's metadata, once a first read has resolved it."""
    with product.handle() as dataset:
        checked(dataset.ReadRaster(0, 0, 1, 1))
        return str(dataset.GetMetadataItem(key))


async def find_device(product: Product) -> str:
    """The name of the device that this worker computes the product on."""
    return await asyncio.to_thread(read_setting, product, DEVICE)


def write_shard(product: Product, shard: Shard, expected: dict[str, str]) -> None:
    """`expected` are settings that the worker's product must have, to give the run's bits."""
    if shard.path.exists():
        return
    if not shard.path.parent.is_dir():
        raise HamletError(f"a worker cannot see {shard.path.parent}: put it on a shared disk")
    with product.handle() as dataset:
        content = encode(dataset, shard)
        metadata = settings_of(dataset)
    for key, value in expected.items():
        if metadata.get(key) != value:
            raise HamletError(
                f"the run has {key} {value}, but a worker has {metadata.get(key)}: give every "
                "worker the same plugin, files and kind of device"
            )
    write_atomically(shard.path, content)
