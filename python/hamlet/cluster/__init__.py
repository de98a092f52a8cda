"""Maps a mosaic to COG shards under one VRT on a Dask cluster, then labels its settlements."""

from hamlet.cluster.run import map_mosaic

__all__ = ["map_mosaic"]
