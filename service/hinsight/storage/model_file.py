"""A model as one file that can be mapped: a JSON manifest, and then its arrays. Nothing in it is executable."""

import mmap
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from hinsight.storage import format_1
from hinsight_core.arrays import pack, unpack
from hinsight_core.errors import Conflict
from hinsight_core.model.model import Model

FORMAT_VERSION = 2

_HEADER = struct.Struct("<8sQQ")  # The mark, the format version and the length of the manifest.
_MARK = b"hinsight"
_ALIGNMENT = 64


def _padded(size: int) -> int:
    return size + -size % _ALIGNMENT


def file_parts(model: Model, about: Any = None) -> Iterator[bytes | memoryview]:
    """`about` is JSON data to keep with the model."""
    outline, arrays = pack(model)
    places, offset = [], 0
    for array in arrays:
        places.append({"dtype": array.dtype.str, "shape": array.shape, "offset": offset})
        offset += _padded(array.nbytes)
    manifest = orjson.dumps({"model": outline, "arrays": places, "about": about})
    header = _HEADER.pack(_MARK, FORMAT_VERSION, len(manifest)) + manifest
    yield header.ljust(_padded(len(header)))
    for array in arrays:
        yield np.ascontiguousarray(array).reshape(-1).view(np.uint8).data
        yield bytes(-array.nbytes % _ALIGNMENT)


def map_model(path: Path) -> Model:
    return read_model(map_file(path))[0]


def map_file(path: Path) -> memoryview:
    with path.open("rb") as file:
        # Pages are shared with other processes as nobody writes them. Read-only arrays would compile kernels twice.
        return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))


def read_model(content: memoryview) -> tuple[Model, Any]:
    """The model, whose arrays lie in `content`, and what was kept with it."""
    _, version, length = _HEADER.unpack_from(content)
    if version > FORMAT_VERSION:
        raise Conflict(
            f"The model has format version {version}, and this hinsight reads up to {FORMAT_VERSION}. "
            "Upgrade hinsight, or train again."
        )
    manifest = orjson.loads(content[_HEADER.size : _HEADER.size + length])
    start = _padded(_HEADER.size + length)
    arrays = [np.ndarray(each["shape"], each["dtype"], content, start + each["offset"]) for each in manifest["arrays"]]
    if version == 1:
        return format_1.convert(manifest["model"], arrays), None
    return unpack(Model, manifest["model"], arrays), manifest["about"]
