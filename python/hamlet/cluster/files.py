"""Files that appear whole or not at all."""

import os
import uuid
from pathlib import Path

PART = ".part"


def write_atomically(path: Path, content: bytes) -> None:
    """Two writers may race, as when a worker that was given up for lost is still at work."""
    part = path.with_name(f"{path.name}.{uuid.uuid4().hex}{PART}")
    try:
        with part.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        part.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        part.unlink(missing_ok=True)
